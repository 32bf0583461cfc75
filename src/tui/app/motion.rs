//! Moves within one list.

use anyhow::{Context, Result};

use super::App;
use crate::navigate::Target;
use crate::os::progress::Progress;
use crate::tui::call_list::CallList;
use crate::tui::keys::{Direction, View};
use crate::tui::outline::Outline;

/// Further than any list or file is long, and safe to add to.
const FAR: usize = 1 << 30;

impl App {
    /// The outline, if it is in sight.
    pub(super) fn outline(&mut self) -> Option<&mut Outline> {
        let open = self.open.as_mut().filter(|_| self.view == View::Trace);
        open?.outline.as_mut()
    }

    /// The call list, if it is in sight.
    pub(super) fn call_list(&mut self) -> Option<&mut CallList> {
        let shown = matches!(self.view, View::Trace | View::Messages) && !self.shows_outline();
        self.open.as_mut().filter(|_| shown)?.call_list.as_mut()
    }

    pub(super) fn move_by(&mut self, direction: Direction, rows: usize) {
        let signed = direction.pick(1, -1) * rows as isize;
        if let Some(top) = &mut self.display.help {
            *top = top.saturating_add_signed(signed);
            return;
        } else if self.display.source.is_focused {
            self.display.source.scroll += signed;
            return;
        }
        if let Some(row) = self.selection().map(|it| it.moved(signed)) {
            return self.select_row(row);
        }
        self.display.cursor_moved(self.view, signed);
        if let Some(outline) = self.outline() {
            outline.move_by(signed);
        } else if let Some(call_list) = self.call_list() {
            call_list.move_by(direction, rows);
        }
    }

    pub(super) fn move_to_end(&mut self, direction: Direction) {
        if self.selection().is_some()
            || self.display.help.is_some()
            || self.display.source.is_focused
        {
            return self.move_by(direction, FAR);
        }
        self.display.cursor_moved(self.view, FAR as isize);
        if let Some(outline) = self.outline() {
            outline.move_to_end(direction);
        } else if let Some(call_list) = self.call_list() {
            let inwards = direction.pick(Direction::Back, Direction::Forward);
            let kept = call_list
                .kept
                .as_ref()
                .and_then(|it| inwards.nearest(it, &(0..u64::MAX)));
            call_list.cursor = kept.unwrap_or(direction.pick(call_list.len().saturating_sub(1), 0));
        }
    }

    pub(super) fn unfold(&mut self, progress: &Progress) -> Result<()> {
        if let Some(outline) = self.outline() {
            if outline.current().is_open || outline.unfold() {
                self.move_by(Direction::Forward, 1);
            }
        } else if let Some(call_list) = self.call_list() {
            call_list.unfold();
        } else {
            self.open_row(progress)?;
        }
        Ok(())
    }

    pub(super) fn fold(&mut self) {
        if let Some(outline) = self.outline() {
            let moved = outline.fold();
            self.display.cursor_moved(self.view, moved);
        } else if let Some(call_list) = self.call_list() {
            call_list.fold();
        }
    }

    pub(super) fn open_row(&mut self, progress: &Progress) -> Result<()> {
        let is_fold = |call_list: &mut CallList| call_list.current().is_some_and(|row| row.is_fold);
        let view = self.view;
        match view {
            View::Overview => return self.open_entry(progress),
            View::Sites => return self.open_site(progress),
            View::Changes => return self.open_change(progress),
            View::Output => return self.open_line(progress),
            _ if self.call_list().is_some_and(is_fold) => return self.unfold(progress),
            _ if self.selected_calls() != [None; 2] => return self.go_to_other_end(progress),
            _ => {}
        }
        if let Some(outline) = self.outline() {
            match outline.current().is_open {
                true => _ = outline.fold(),
                false => _ = outline.unfold(),
            }
        }
        Ok(())
    }

    pub(super) fn step(&mut self, direction: Direction, progress: &Progress) -> Result<()> {
        if self.view != View::Trace {
            return self.show(View::Trace, progress);
        }
        let Some(outline) = self.outline() else {
            self.move_by(direction, 1);
            return Ok(());
        };
        let position = outline.here().position().clone();
        let step = match direction {
            Direction::Forward => Some(outline.navigator().seek(&Target::after(&position)))
                .filter(|step| !step.position().is_empty())
                .context("both runs end here")?,
            Direction::Back => (outline.navigator().before(&Target::at(&position)))
                .context("both runs begin here")?,
        };
        outline.step_to(step);
        self.display.cursor_moved(self.view, direction.pick(1, -1));
        Ok(())
    }
}
