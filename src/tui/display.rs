//! What the screen keeps between frames: scrolling, focus, and what lies where for the mouse.

use std::time::Instant;

use anyhow::Context;
use provscope_trace::position::Position;
use ratatui::layout::Rect;

use super::frame::Frame;
use super::keys::{Direction, View};
use super::source::Sources;
use super::stack::{Places, Stack};
use crate::navigate::Coverage;

/// What the mouse is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hit {
    Tab(View),
    /// This far from the selected row.
    Row(isize),
    /// Where the runs together have come this far.
    Strip(u64),
    Source,
}

pub struct Display {
    pub source: Pane,
    /// The first line shown of the help, if that is open.
    pub help: Option<usize>,
    pub frame: Frame,
    /// When the event came that the next frame answers.
    pub key_pressed: Option<Instant>,
    pub sources: Sources,
    /// For each view, the line of its list that the cursor is on. `None` after a jump.
    pub cursor_lines: [Option<isize>; View::ALL.len()],
    /// How far the user has scrolled long lines sideways. Else each shows its first change.
    pub shift: Option<usize>,
    pub shown_shift: usize,
    /// How much is compared, while that is not all.
    pub filled: Option<f64>,
    /// The line of each row in sight, by its view and its offset from the selected one.
    pub row_lines: Vec<((View, isize), isize)>,
    pub list_height: u16,
    pub hits: Vec<(Rect, Hit)>,
}

impl Display {
    pub fn new(with_source: bool) -> Self {
        Self {
            source: Pane {
                is_shown: with_source,
                ..Pane::default()
            },
            help: None,
            frame: Frame::new(None),
            key_pressed: None,
            sources: Sources::default(),
            cursor_lines: [
                Some(isize::MAX),
                None,
                Some(0),
                None,
                Some(isize::MAX),
                None,
            ],
            shift: None,
            shown_shift: 0,
            filled: None,
            row_lines: Vec::new(),
            list_height: 0,
            hits: Vec::new(),
        }
    }

    /// How many rows make a page.
    pub fn page(&self) -> usize {
        self.list_height.saturating_sub(2).max(1).into()
    }

    pub fn hit(&self, x: u16, y: u16) -> Option<Hit> {
        let mut hits = self.hits.iter();
        hits.find_map(|(area, hit)| area.contains((x, y).into()).then_some(*hit))
    }

    pub fn cursor_moved(&mut self, view: View, rows: isize) {
        let mut in_sight = self.row_lines.drain(..);
        let line = in_sight.find_map(|(row, line)| (row == (view, rows)).then_some(line));
        let edge = if rows < 0 { 0 } else { isize::MAX };
        self.cursor_lines[view as usize] = line.or(Some(edge));
    }

    pub fn cursor_jumped(&mut self) {
        self.cursor_lines[View::Trace as usize..].fill(None);
    }

    pub fn begin_frame(&mut self) {
        self.hits.clear();
        self.row_lines.clear();
        (self.frame, self.shown_shift) = (Frame::new(self.key_pressed.take()), 0);
    }

    pub fn shift_by(&mut self, direction: Direction) {
        const COLUMNS: isize = 24;
        const MOST: usize = 2000;
        let from = self.shift.unwrap_or(self.shown_shift);
        self.shift = Some(
            from.saturating_add_signed(direction.pick(COLUMNS, -COLUMNS))
                .min(MOST),
        );
    }
}

/// The source pane.
#[derive(Default)]
pub struct Pane {
    pub is_shown: bool,
    pub is_focused: bool,
    /// Whether the list has left it no room.
    pub is_crowded_out: bool,
    /// Whether it has the whole screen for as long as it has the focus.
    pub is_zoomed: bool,
    /// Lines from where its frame puts it.
    pub scroll: isize,
    pub stack: Stack,
    /// Which of those frames it shows.
    pub depth: usize,
    /// With the rank, and the call or iteration, that it is of.
    pub coverage: Option<((u32, Position), Coverage)>,
}

impl Pane {
    pub fn toggle(&mut self) {
        (self.is_shown, self.is_focused) = (!self.is_shown, false);
    }

    pub fn toggle_focus(&mut self) {
        (self.is_shown, self.is_focused) = (true, !self.is_focused);
        self.is_zoomed = false;
    }

    pub fn fills_screen(&self) -> bool {
        self.is_zoomed && self.is_focused
    }

    pub fn zoom_in(&mut self) {
        (self.is_shown, self.is_focused, self.is_zoomed) = (true, true, true);
    }

    pub fn toggle_zoom(&mut self) {
        match self.fills_screen() {
            true => self.toggle_focus(),
            false => self.zoom_in(),
        }
    }

    /// Another stack is shown from the user's own frame.
    pub fn turn_to(&mut self, stack: Stack) {
        if self.stack != stack {
            (self.scroll, self.depth, self.stack) = (0, stack.start, stack);
        }
    }

    pub fn frame(&self) -> Option<&Places> {
        self.stack.frames.get(self.depth)
    }

    pub fn next_frame(&mut self, direction: Direction) -> anyhow::Result<()> {
        let depth = direction.from(self.depth, self.stack.frames.len());
        self.depth =
            depth.context(direction.pick("no caller is known", "this is the innermost frame"))?;
        (self.scroll, self.is_shown) = (0, true);
        Ok(())
    }
}
