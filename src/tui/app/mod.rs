//! The viewer's state, and which key does what to it.

mod commands;
mod input;
mod jumps;
mod lists;
mod motion;
mod places;
mod search;

use std::process::Command;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::display::Display;
use super::edits::Edited;
use super::entries::Entries;
use super::keys::{Action, View};
use super::rank::{Cursors, OpenRank};
use super::selection::Selection;
use super::stack::Stack;
use super::theme::Theme;
use crate::align::Alignment;
use crate::explain::Explainer;
use crate::findings::{Event, Findings};
use crate::navigate::Step;
use crate::navigate::lines::FirstRuns;
use crate::os::progress::Progress;

/// What a key asks of the terminal.
#[derive(Debug)]
pub enum Effect {
    Quit,
    Suspend,
    Mouse(bool),
    Copy(String),
    Edit(Command),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Search,
    Filter,
    GoTo,
    Export,
    Replace,
}

#[derive(Clone)]
pub(super) struct Prompt {
    pub question: Question,
    pub answer: String,
}

/// Where the user was before a jump.
struct Bookmark {
    view: View,
    rank: u32,
    selected: [usize; View::ALL.len()],
    cursors: Option<Cursors>,
}

pub struct App {
    pub(super) alignment: Arc<Alignment>,
    explainer: Explainer,
    pub(super) findings: Findings,
    pub(super) view: View,
    pub(super) entries: Entries,
    shows_caveats: bool,
    /// By view, for those of the findings.
    pub(super) lists: [Selection; View::ALL.len()],
    pub(super) edited: Edited,
    /// When a rank first ran each edit, as far as that is known.
    pub(super) first_runs: Option<(u32, FirstRuns)>,
    /// The line to show in place of the row's own, for as long as the cursors stay there.
    pinned: Option<(Cursors, Stack)>,
    /// The selected rank, which Trace, Messages and Output show.
    pub(super) rank: u32,
    /// While one of those views is shown, this is the selected rank.
    pub(super) open: Option<OpenRank>,
    pub(super) prompt: Option<Prompt>,
    /// What the footer says until the next key: news, or a complaint.
    pub(super) notice: Option<Result<String, String>>,
    pub(super) display: Display,
    pub(super) theme: Theme,
    history: Vec<Bookmark>,
    /// Where the user was, if Output has turned to another rank by itself.
    detour: Option<Bookmark>,
    /// The id of the link that the last jump went to, and where that left the cursors. One call
    /// can be two links, so the cursors alone would not tell which.
    link: Option<(usize, u32, Cursors)>,
    query: String,
    mouse: bool,
}

impl App {
    pub fn new(alignment: Arc<Alignment>, ignore: &[String], theme: Theme) -> Self {
        let explainer = Explainer::new(&alignment);
        let findings = explainer.findings(ignore);
        let recorded = (alignment.runs.iter()).any(|run| run.manifest().is_some());
        let mut app = Self {
            view: View::Overview,
            entries: Entries::default(),
            shows_caveats: false,
            lists: Default::default(),
            edited: Edited::of(&alignment),
            first_runs: None,
            pinned: None,
            rank: 0,
            open: None,
            prompt: None,
            notice: None,
            display: Display::new(recorded),
            alignment,
            explainer,
            findings,
            theme,
            history: Vec::new(),
            detour: None,
            link: None,
            query: String::new(),
            mouse: false,
        };
        app.fill_lists();
        app
    }

    /// Opens two ranks of one run, which are compared as two runs of one rank, at an event of the first.
    pub(super) fn of_ranks(
        alignment: Arc<Alignment>,
        event: Event,
        theme: Theme,
        progress: &Progress,
    ) -> Result<Self> {
        let mut app = Self::new(alignment, &[], theme);
        app.open_rank(0, progress)?.go_to(event.on(0, 0));
        app.arrive(View::Trace);
        Ok(app)
    }

    /// The two ranks, if it is of those.
    pub(super) fn ranks(&self) -> Option<(u32, u32)> {
        self.alignment.runs[0].only.zip(self.alignment.runs[1].only)
    }

    /// Whether a key would leave two ranks for the run that they are of.
    pub(super) fn is_left_by(&self, action: Action) -> bool {
        let is_free = self.prompt.is_none() && self.display.help.is_none();
        is_free
            && (action == Action::Show(View::Overview)
                || (action == Action::Return && self.history.is_empty()))
    }

    /// Whether only the start of the runs was compared.
    pub(super) fn is_partial(&self) -> bool {
        self.alignment.runs[0].is_start_only()
    }

    /// Goes on where the user is in a view of the same runs' start.
    pub(super) fn take_place_of(&mut self, old: &Self, progress: &Progress) {
        (self.prompt, self.query, self.mouse) = (old.prompt.clone(), old.query.clone(), old.mouse);
        (self.display.help, self.display.source.is_shown) =
            (old.display.help, old.display.source.is_shown);
        let mut place = old.bookmark();
        place.cursors.take_if(|_| !old.view.is_of_rank());
        place.selected[View::Overview as usize] = self.entries.answer;
        if old.view != View::Overview
            && let Err(error) = self.return_to(place, progress)
        {
            self.complain(&error);
        }
    }

    pub fn is_settled(&self) -> bool {
        self.display.frame.is_settled
    }

    /// The event that the cursor of the Trace is on.
    pub fn position(&self) -> Option<&Step> {
        Some(self.open.as_ref()?.outline.as_ref()?.here())
    }

    pub fn complain(&mut self, error: &anyhow::Error) {
        self.notice = Some(Err(format!("{error:#}")));
    }

    fn tell(&mut self, text: String) {
        self.notice = Some(Ok(text));
    }

    fn act(&mut self, action: Action, progress: &Progress) -> Result<Option<Effect>> {
        let is_of_runs = matches!(
            action,
            Action::Rank(_) | Action::Class(_) | Action::Cause | Action::Ignore | Action::Export
        );
        ensure!(
            !is_of_runs || self.ranks().is_none(),
            "that key needs two runs; press 1 to go back to this one"
        );
        ensure!(
            !matches!(action, Action::Ignore | Action::Export) || !self.is_partial(),
            "that key must wait until all is compared"
        );
        if matches!(action, Action::Pane | Action::Zoom | Action::Cancel) {
            self.display.shift = None;
        }
        let pane = &mut self.display.source;
        if pane.is_crowded_out && matches!(action, Action::Source | Action::Frame(_)) {
            pane.toggle_focus();
            return Ok(None);
        }
        match action {
            Action::Move(direction) => self.move_by(direction, 1),
            Action::Page(direction) => self.move_by(direction, self.display.page()),
            Action::End(direction) => self.move_to_end(direction),
            Action::Unfold => self.unfold(progress)?,
            Action::Fold => self.fold(),
            Action::Open => self.open_row(progress)?,
            Action::Step(direction) => self.step(direction, progress)?,
            Action::First => self.first_divergence(progress)?,
            Action::Divergence(direction) => self.next_divergence(direction, progress)?,
            Action::Rank(direction) => self.next_rank(direction, progress)?,
            Action::Class(direction) => self.next_class(direction, progress)?,
            Action::Cause => self.follow_cause(progress)?,
            Action::Return => self.go_back(progress)?,
            Action::Search => self.ask(Question::Search, ""),
            Action::Match(direction) => self.search(direction, progress)?,
            Action::GoTo => self.ask(Question::GoTo, ""),
            Action::Ignore => self.toggle_ignored(progress)?,
            Action::Show(view) => self.show(view, progress)?,
            Action::Pane => self.display.source.toggle_focus(),
            Action::Source => self.display.source.toggle(),
            Action::Zoom => self.display.source.toggle_zoom(),
            Action::Frame(direction) => {
                let stack = self.selected_stack();
                self.display.source.turn_to(stack);
                self.display.source.next_frame(direction)?;
            }
            Action::Shift(direction) => self.display.shift_by(direction),
            Action::Filter => {
                ensure!(
                    !self.shows_outline(),
                    "the trace has no filter; / searches it"
                );
                self.ask(Question::Filter, "");
            }
            Action::Export => self.ask(Question::Export, ""),
            Action::Copy => return self.copy().map(Some),
            Action::Debug => return self.debug().map(Some),
            Action::Edit => return self.edit().map(Some),
            Action::Mouse => return Ok(Some(self.toggle_mouse())),
            Action::Help => self.display.help = Some(0),
            Action::Cancel if self.display.source.is_focused => self.display.source.toggle_focus(),
            Action::Cancel if self.is_filtered() => self.filter("", progress)?,
            Action::Cancel => {}
            Action::Suspend => return Ok(Some(Effect::Suspend)),
            Action::Quit => return Ok(Some(Effect::Quit)),
        }
        Ok(None)
    }

    fn ask(&mut self, question: Question, answer: &str) {
        let answer = answer.to_owned();
        self.prompt = Some(Prompt { question, answer });
    }

    fn toggle_mouse(&mut self) -> Effect {
        self.mouse = !self.mouse;
        self.tell(format!("mouse {}", if self.mouse { "on" } else { "off" }));
        Effect::Mouse(self.mouse)
    }

    /// Whether the rows in sight are the outline's, and not the call list's or the findings'.
    pub(super) fn shows_outline(&self) -> bool {
        self.view == View::Trace && self.position().is_some()
    }
}
