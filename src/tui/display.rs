//! What the screen keeps between frames: scrolling, focus, and what lies where for the mouse.

use std::time::Instant;

use provscope_trace::position::Position;
use ratatui::layout::Rect;

use super::frame::Frame;
use super::keys::View;
use super::source::Sources;
use crate::findings::Place;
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
    pub cursor_lines: [Option<isize>; 4],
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
            cursor_lines: [Some(isize::MAX), None, Some(0), None],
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
        self.cursor_lines[View::Trace as usize] = None;
        self.cursor_lines[View::Messages as usize] = None;
    }
}

/// The source pane.
#[derive(Default)]
pub struct Pane {
    pub is_shown: bool,
    pub is_focused: bool,
    /// Lines from where the selected row puts it.
    pub scroll: isize,
    pub scrolled_at: Option<[Place; 2]>,
    /// With the rank, and the call or iteration, that it is of.
    pub coverage: Option<((u32, Position), Coverage)>,
}

impl Pane {
    pub fn toggle(&mut self) {
        (self.is_shown, self.is_focused) = (!self.is_shown, false);
    }

    pub fn toggle_focus(&mut self) {
        (self.is_shown, self.is_focused) = (true, !self.is_focused);
    }
}
