//! The one table of keys. It gives the dispatch, the footer, the help and the manual's table.

use std::ops::Range;

use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{KeyEvent, KeyModifiers};

use crate::align::Numbers;
use View::{Changes, Messages, Output, Overview, Sites, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Overview,
    Trace,
    Sites,
    Messages,
    Changes,
    Output,
}

impl View {
    pub const ALL: [Self; 6] = [Overview, Trace, Sites, Messages, Changes, Output];

    /// Whether it shows one rank, and not the findings.
    pub fn is_of_rank(self) -> bool {
        matches!(self, Trace | Messages | Output)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Back,
}

impl Direction {
    pub fn pick<T>(self, forward: T, back: T) -> T {
        match self {
            Self::Forward => forward,
            Self::Back => back,
        }
    }

    /// The neighbour of `index` among `len` things.
    pub fn from(self, index: usize, len: usize) -> Option<usize> {
        (index.checked_add_signed(self.pick(1, -1))).filter(|next| *next < len)
    }

    /// The first of the numbers in a range, or going back, the last.
    pub fn nearest(self, numbers: &Numbers, within: &Range<u64>) -> Option<u64> {
        match self {
            Self::Forward => numbers.first_in(within),
            Self::Back => numbers.last_in(within),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Direction),
    Page(Direction),
    End(Direction),
    Unfold,
    Fold,
    Open,
    Step(Direction),
    First,
    Divergence(Direction),
    Rank(Direction),
    Class(Direction),
    Cause,
    Return,
    Search,
    Match(Direction),
    GoTo,
    Ignore,
    Show(View),
    Pane,
    Source,
    Zoom,
    Frame(Direction),
    Shift(Direction),
    Filter,
    Export,
    Copy,
    Debug,
    Edit,
    Mouse,
    Help,
    Cancel,
    Suspend,
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Plain(KeyCode),
    Control(char),
}

pub struct Binding {
    pub keys: &'static [(Key, Action)],
    pub help: &'static str,
    /// The views whose footer shows the first key, each with its label.
    pub hints: &'static [(View, &'static str)],
}

macro_rules! bindings {
    ($($($key:expr => $action:expr),+; $help:literal $(, $($view:ident)|+: $hint:literal)*;)*) => {
        &[$(Binding {
            keys: &[$(($key, $action)),+],
            help: $help,
            hints: &[$($(($view, $hint),)+)*],
        }),*]
    };
}

const fn letter(letter: char) -> Key {
    Key::Plain(Char(letter))
}

pub const BINDINGS: &[Binding] = {
    use Action::*;
    use Direction::{Back, Forward};
    use Key::{Control, Plain};
    bindings! {
        letter('j') => Move(Forward), letter('k') => Move(Back),
        Plain(KeyCode::Down) => Move(Forward), Plain(KeyCode::Up) => Move(Back);
            "move down, up", Overview: "move";
        Plain(KeyCode::PageDown) => Page(Forward), Plain(KeyCode::PageUp) => Page(Back);
            "move a page down, up";
        letter('g') => End(Back), letter('G') => End(Forward),
        Plain(KeyCode::Home) => End(Back), Plain(KeyCode::End) => End(Forward);
            "go to the top, the bottom";
        Plain(KeyCode::Enter) => Open;
            "open the row; on a message, go to its other end",
            Overview | Sites | Changes: "open", Messages: "other end", Output: "in the trace";
        letter('1') => Show(Overview), letter('2') => Show(Trace),
        letter('3') => Show(Sites), letter('4') => Show(Messages),
        letter('5') => Show(Changes), letter('6') => Show(Output);
            "Overview, Trace, Sites, Messages, Changes, Output";
        letter('d') => Divergence(Forward), letter('D') => Divergence(Back);
            "next, previous divergence, or differing call or line",
            Trace: "next divergence", Messages | Output: "next difference";
        letter('f') => First;
            "first divergence of this rank";
        letter('s') => Step(Forward), letter('S') => Step(Back);
            "step one block forward, back, on both sides", Trace: "step";
        letter('l') => Unfold, Plain(KeyCode::Right) => Unfold;
            "unfold", Trace: "unfold";
        letter('h') => Fold, Plain(KeyCode::Left) => Fold;
            "fold, or go to the parent", Trace: "fold";
        letter('c') => Cause;
            "follow the cause to the rank that sent the differing message",
            Overview | Trace | Messages: "cause";
        Plain(KeyCode::Backspace) => Return;
            "go back to where the last jump began";
        letter('i') => Ignore;
            "ignore this site, or stop ignoring it",
            Overview | Trace | Sites | Messages: "ignore";
        letter(']') => Rank(Forward), letter('[') => Rank(Back);
            "next, previous rank", Trace | Messages: "next rank";
        letter('}') => Class(Forward), letter('{') => Class(Back);
            "next, previous class of ranks";
        letter('/') => Search;
            "search the rows; in Trace, for a function or MPI call",
            Trace | Sites | Messages: "search";
        letter('n') => Match(Forward), letter('N') => Match(Back);
            "next, previous match";
        letter('F') => Filter;
            "keep only the rows that have some text; Esc brings all back", Sites | Messages | Changes: "filter";
        letter(':') => GoTo;
            "go to a rank (17), an iteration (i 4812) or a line (cg.c:140)", Trace: "go to";
        Plain(KeyCode::Tab) => Pane;
            "move between the list and the source";
        letter('v') => Source;
            "show or hide the source", Sites | Trace: "source";
        letter('z') => Zoom;
            "give the whole screen to the source, or back", Overview | Changes: "zoom source";
        letter('u') => Frame(Forward), letter('U') => Frame(Back);
            "up the stack to the caller, back down";
        letter('L') => Shift(Forward), letter('H') => Shift(Back);
            "scroll long lines right, left", Changes | Output: "scroll right";
        letter('e') => Export;
            "export a report, as .txt, .json, .md or .html", Overview | Sites: "export";
        letter('y') => Copy;
            "copy the location";
        letter('b') => Debug;
            "show and copy the command that stops gdb here";
        letter('o') => Edit;
            "open $EDITOR at the location";
        letter('M') => Mouse;
            "mouse on or off (off at first)";
        Plain(KeyCode::Esc) => Cancel;
            "cancel";
        Control('z') => Suspend;
            "suspend to the shell";
        letter('?') => Help;
            "help", Overview | Trace | Sites | Messages | Changes | Output: "help";
        letter('q') => Quit, Control('c') => Quit;
            "quit", Overview | Trace | Sites | Messages | Changes | Output: "quit";
    }
};

impl Key {
    pub fn of(event: KeyEvent) -> Self {
        match event.code {
            Char(letter) if event.modifiers.contains(KeyModifiers::CONTROL) => {
                Self::Control(letter)
            }
            code => Self::Plain(code),
        }
    }

    pub fn action(self) -> Option<Action> {
        let mut keys = BINDINGS.iter().flat_map(|binding| binding.keys);
        keys.find(|(key, _)| *key == self)
            .map(|(_, action)| *action)
    }

    pub fn name(self) -> String {
        match self {
            Self::Plain(KeyCode::PageDown) => "PgDn".into(),
            Self::Plain(KeyCode::PageUp) => "PgUp".into(),
            Self::Plain(code) => code.to_string(),
            Self::Control(letter) => format!("Ctrl-{}", letter.to_ascii_uppercase()),
        }
    }
}

impl Binding {
    pub fn names(&self) -> Vec<String> {
        self.keys.iter().map(|(key, _)| key.name()).collect()
    }
}

/// Each key that a view's footer offers, with its word.
pub fn hints(view: View) -> impl Iterator<Item = (String, &'static str)> {
    BINDINGS.iter().filter_map(move |binding| {
        let (_, word) = binding.hints.iter().find(|(shown, _)| *shown == view)?;
        Some((binding.keys[0].0.name(), *word))
    })
}
