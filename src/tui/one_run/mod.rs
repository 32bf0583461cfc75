//! The screen of one run: its findings, and the tree of its ranks' stacks.

mod rows;
mod view;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use crossterm::event::{Event as Input, KeyCode};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::{App, Effect};
use super::display::Display;
use super::driver::Viewer;
use super::keys::{Action, Key, View};
use super::stack::leader;
use super::theme::Theme;
use crate::align::Alignment;
use crate::findings::{Checked, Event};
use crate::os::printable::printable;
use crate::os::progress::Progress;
use crate::parse::Run;
use rows::Row;

type Opener = fn(&Path, &Progress) -> Result<Run>;

pub struct OneRun {
    run: Run,
    checked: Checked,
    /// Each rank that is stepped through takes the run anew.
    reopen: Opener,
    rows: Vec<Row>,
    selected: usize,
    display: Display,
    theme: Theme,
    /// What has been typed after `:`.
    prompt: Option<String>,
    complaint: Option<String>,
    /// While it is there, it has the screen.
    ranks: Option<App>,
}

impl OneRun {
    pub fn new(run: Run, checked: Checked, reopen: Opener, theme: Theme) -> Self {
        let mut display = Display::new(run.manifest().is_some());
        display.cursor_lines[View::Overview as usize] = Some(0);
        Self {
            rows: rows::of(&checked),
            run,
            checked,
            reopen,
            selected: 0,
            display,
            theme,
            prompt: None,
            complaint: None,
            ranks: None,
        }
    }

    fn press(&mut self, key: Key, progress: &Progress) -> Result<Option<Effect>> {
        if let Some(answer) = self.prompt.take() {
            return self.type_into(answer, key, progress).map(|()| None);
        }
        let (row, last) = (&self.rows[self.selected], self.rows.len() - 1);
        let is_helping = self.display.help.is_some();
        match key.action() {
            Some(Action::Move(direction)) => self.move_by(direction.pick(1, -1)),
            Some(Action::Page(direction)) => {
                self.move_by(direction.pick(1, -1) * self.display.page() as isize)
            }
            Some(Action::End(direction)) => self.move_by(direction.pick(1, -1) * last as isize),
            Some(Action::Suspend) => return Ok(Some(Effect::Suspend)),
            _ if is_helping => self.display.help = None,
            Some(Action::Open) => self.open(
                [row.rank, row.beside.unwrap_or(row.rank)],
                row.event,
                progress,
            )?,
            Some(Action::Step(_) | Action::Show(View::Trace)) => {
                let event = if let Event::Divergence(_) = row.event {
                    Event::End
                } else {
                    row.event
                };
                self.open([row.rank; 2], event, progress)?
            }
            Some(Action::GoTo) => self.prompt = Some(String::new()),
            Some(Action::Source) => self.display.source.toggle(),
            Some(Action::Zoom) => self.display.source.toggle_zoom(),
            Some(Action::Pane) => self.display.source.toggle_focus(),
            Some(Action::Cancel) => self.display.source.is_focused = false,
            Some(Action::Frame(direction)) => self.display.source.next_frame(direction)?,
            Some(Action::Shift(direction)) => self.display.shift_by(direction),
            Some(Action::Copy) => {
                self.display.source.turn_to(row.stack.clone());
                let place = self.display.source.frame().and_then(leader);
                return Ok(place
                    .map(|(_, place)| Effect::Copy(printable(&place.to_string()).into_owned())));
            }
            Some(Action::Help) => self.display.help = Some(0),
            Some(Action::Quit) => return Ok(Some(Effect::Quit)),
            _ => {}
        }
        Ok(None)
    }

    fn move_by(&mut self, rows: isize) {
        if let Some(top) = &mut self.display.help {
            *top = top.saturating_add_signed(rows);
            return;
        } else if self.display.source.is_focused {
            self.display.source.scroll += rows;
            return;
        }
        let next = self
            .selected
            .saturating_add_signed(rows)
            .min(self.rows.len() - 1);
        self.display
            .cursor_moved(View::Overview, next as isize - self.selected as isize);
        self.selected = next;
    }

    fn type_into(&mut self, mut answer: String, key: Key, progress: &Progress) -> Result<()> {
        match key {
            Key::Plain(KeyCode::Enter) => {
                let ranks = answer
                    .split([' ', ','])
                    .filter(|it| !it.is_empty())
                    .map(|it| it.parse().ok());
                let ranks = ranks
                    .collect::<Option<Vec<u32>>>()
                    .filter(|it| (1..=2).contains(&it.len()));
                let ranks = ranks.context("give one rank or two, such as: 2 0")?;
                return self.open([ranks[0], ranks[ranks.len() - 1]], Event::End, progress);
            }
            Key::Plain(KeyCode::Esc) | Key::Control('c') => return Ok(()),
            Key::Plain(KeyCode::Backspace) if answer.pop().is_none() => return Ok(()),
            Key::Plain(KeyCode::Char(letter)) => answer.push(letter),
            _ => {}
        }
        self.prompt = Some(answer);
        Ok(())
    }

    fn open(&mut self, ranks: [u32; 2], event: Event, progress: &Progress) -> Result<()> {
        let narrowed = |rank: u32| {
            let count = self.run.rank_count;
            ensure!(rank < count, "there is no rank {rank}: the run has {count}");
            Ok((self.reopen)(&self.run.path, progress)?.narrowed(rank))
        };
        let alignment = Alignment::new([narrowed(ranks[0])?, narrowed(ranks[1])?], progress)?;
        self.ranks = Some(App::of_ranks(
            Arc::new(alignment),
            event,
            self.theme,
            progress,
        )?);
        Ok(())
    }
}

impl Viewer for OneRun {
    fn handle(&mut self, event: &Input, progress: &Progress) -> Option<Effect> {
        let key = event
            .as_key_event()
            .filter(|key| !key.is_release())
            .map(Key::of);
        if let Some(app) = &mut self.ranks {
            let is_left = key
                .and_then(Key::action)
                .is_some_and(|it| app.is_left_by(it));
            let effect = (!is_left).then(|| app.handle(event, progress)).flatten();
            // A click can lead to the tab too.
            self.ranks
                .take_if(|app| is_left || app.view == View::Overview);
            return effect;
        }
        self.complaint = None;
        self.press(key?, progress)
            .map_err(|error| self.complain(&error))
            .ok()?
    }

    fn draw(&mut self, area: Rect) -> Buffer {
        match &mut self.ranks {
            Some(app) => Viewer::draw(app, area),
            None => view::draw(self, area),
        }
    }

    fn is_settled(&self) -> bool {
        self.ranks
            .as_ref()
            .map_or(self.display.frame.is_settled, App::is_settled)
    }

    fn complain(&mut self, error: &anyhow::Error) {
        match &mut self.ranks {
            Some(app) => app.complain(error),
            None => self.complaint = Some(format!("{error:#}")),
        }
    }
}
