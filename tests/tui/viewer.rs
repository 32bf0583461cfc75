//! A viewer with no terminal, on the runs that are checked in.

use std::path::PathBuf;

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use provscope::commands::diff::Pair;
use provscope::navigate::Step;
use provscope::os::progress::Progress;
use provscope::tui::{App, Effect, Theme, draw};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier};

use crate::harness::repo;

pub const COLOUR: Theme = Theme {
    colour: true,
    unicode: true,
};
pub const BARE: Theme = Theme {
    colour: false,
    unicode: false,
};

/// Two of the runs of `heat.c` that `record-runs` makes.
pub fn heat(first: &str, second: &str) -> [PathBuf; 2] {
    [first, second].map(|run| repo("tests/tui/runs").join(run))
}

pub fn text_pair(name: &str) -> [PathBuf; 2] {
    ["run_orig", "run_replay"].map(|run| repo("tests/text/runs").join(name).join(run))
}

pub fn all_pairs() -> Vec<[PathBuf; 2]> {
    vec![
        heat("warm", "hot"),
        heat("edited", "warm"),
        heat("plain_warm", "plain_hot"),
        heat("hot", "plain_warm"),
        heat("warm", "warm"),
        ["run_orig", "run_replay"].map(|run| repo("exs/sample").join(run)),
        text_pair("shapes"),
        text_pair("every-call"),
        text_pair("message-race"),
    ]
}

pub struct Viewer {
    pub app: App,
    pub area: Rect,
    pub screen: Buffer,
    /// What the last event asked of the terminal.
    pub effect: Option<Effect>,
}

impl Viewer {
    pub fn new(runs: [PathBuf; 2]) -> Self {
        Self::with(runs, COLOUR, (80, 24))
    }

    pub fn with([first, second]: [PathBuf; 2], theme: Theme, (width, height): (u16, u16)) -> Self {
        let pair = Pair {
            first,
            second,
            lenience: Default::default(),
            loops: None,
        };
        let mut viewer = Self {
            app: App::new(pair.align(&Progress::default()).unwrap(), &[], theme),
            area: Rect::new(0, 0, width, height),
            screen: Buffer::default(),
            effect: None,
        };
        viewer.settle();
        viewer
    }

    pub fn send(&mut self, event: Event) -> &mut Self {
        self.effect = self.app.handle(&event, &Progress::default());
        self.settle();
        self
    }

    /// Types letters, with `\n` for Enter, `\t` for Tab, `\x08` for Backspace and `\x1b` for Esc.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            let code = match key {
                '\n' => KeyCode::Enter,
                '\t' => KeyCode::Tab,
                '\x08' => KeyCode::Backspace,
                '\x1b' => KeyCode::Esc,
                letter => KeyCode::Char(letter),
            };
            self.send(Event::Key(code.into()));
        }
        self
    }

    /// Clicks where these words begin.
    pub fn click(&mut self, words: &str) -> &mut Self {
        let lines = self.lines();
        let found = lines
            .iter()
            .zip(0..)
            .find_map(|(line, y)| Some((line[..line.find(words)?].chars().count() as u16, y)));
        let at = found.unwrap_or_else(|| panic!("no `{words}` in\n{}", self.text()));
        self.send(mouse(MouseEventKind::Down(MouseButton::Left), at))
    }

    fn settle(&mut self) {
        self.screen = draw(&mut self.app, self.area);
        while !self.app.is_settled() {
            self.screen = draw(&mut self.app, self.area);
        }
    }

    /// Without the offsets and marks, which depend on the moves that led there.
    pub fn position(&self) -> Step {
        let mut step = self.app.position().expect("a rank is open").clone();
        step.offsets = [0; 2];
        let next = (step.parting.iter_mut()).flat_map(|parting| parting.next.iter_mut().flatten());
        next.for_each(|level| level.mark = 0);
        step
    }

    fn lines(&self) -> Vec<String> {
        let line = |row: Rect| -> String {
            (row.positions().map(|cell| self.screen[cell].symbol())).collect()
        };
        self.area.rows().map(line).collect()
    }

    fn is_selected(&self, y: u16) -> bool {
        let cell = &self.screen[(0, y)];
        y > 0 && (cell.bg == Color::Indexed(238) || cell.modifier.contains(Modifier::REVERSED))
    }

    /// The screen, with a star in the margin of each selected line.
    pub fn text(&self) -> String {
        let lines = self.lines().into_iter().zip(0..).map(|(line, y)| {
            let margin = if self.is_selected(y) { '*' } else { ':' };
            format!("{margin}{}\n", line.trim_end())
        });
        lines.collect()
    }

    #[track_caller]
    pub fn shows(&mut self, words: &str) -> &mut Self {
        assert!(
            self.text().contains(words),
            "no `{words}` in\n{}",
            self.text()
        );
        self
    }

    /// Whether just these characters are marked as changed somewhere.
    #[track_caller]
    pub fn marks(&mut self, characters: &str) -> &mut Self {
        let is_marked = |cell: &Cell| {
            cell.fg == Color::Indexed(16) || cell.modifier.contains(Modifier::UNDERLINED)
        };
        let runs = self.screen.content.split(|cell| !is_marked(cell));
        let found = runs
            .map(|run| String::from_iter(run.iter().map(Cell::symbol)))
            .any(|it| it == characters);
        assert!(found, "`{characters}` is not marked in\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn selects(&mut self, words: &str) -> &mut Self {
        let text = self.text();
        let found = text
            .lines()
            .any(|it| it.starts_with('*') && it.contains(words));
        assert!(found, "`{words}` is not selected in\n{text}");
        self
    }
}

pub fn mouse(kind: MouseEventKind, (column, row): (u16, u16)) -> Event {
    Event::Mouse(MouseEvent {
        kind,
        column,
        row,
        modifiers: KeyModifiers::NONE,
    })
}
