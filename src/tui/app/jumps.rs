//! Jumps: to another view, rank, divergence or message, and back.

use anyhow::{Context, Result, bail, ensure};

use super::{App, Bookmark};
use crate::align::{messages, start_of};
use crate::explain::{Cursor, Start};
use crate::findings::{Anchor, Event, Findings, Role, words};
use crate::navigate::Step;
use crate::os::progress::Progress;
use crate::tui::entries::Way;
use crate::tui::keys::{Direction, View};
use crate::tui::rank::{OpenRank, leading};

/// How many jumps can be undone.
const HISTORY: usize = 64;

impl App {
    /// What is most worth seeing on a rank.
    fn opening(&self, rank: u32) -> Option<Anchor> {
        let aligned = self.alignment.ranks.get(rank as usize)?;
        let differing = aligned.messages.series.first().map(start_of);
        (self.findings.origin_on(rank).map(|origin| origin.at.anchor))
            .or_else(|| first_divergence(&self.findings, rank))
            .or(differing.map(|(run, event)| event.on(run, rank)))
    }

    /// Opens a rank, unless it is open. On failure nothing has changed.
    pub(super) fn open_rank(&mut self, rank: u32, progress: &Progress) -> Result<&mut OpenRank> {
        let ranks = self.findings.ranks.len();
        ensure!(
            (rank as usize) < ranks,
            "there is no rank {rank}: the runs have {ranks}"
        );
        let open = match self.open.take_if(|open| open.number == rank) {
            Some(open) => open,
            None => OpenRank::new(&self.alignment, &self.findings, rank, progress)?,
        };
        self.rank = rank;
        if matches!(self.entry().way, Way::Class(_)) {
            self.select_class();
        }
        Ok(self.open.insert(open))
    }

    pub(super) fn class_of_rank(&self) -> usize {
        let mut classes = self.findings.classes.iter();
        (classes.position(|class| class.contains(self.rank))).unwrap_or(0)
    }

    pub(super) fn show(&mut self, view: View, progress: &Progress) -> Result<()> {
        if view != self.view
            && let Some(from) = self.detour.take()
        {
            self.return_to(from, progress)?;
        }
        let is_new = view == View::Output && self.view != view;
        let rank = if is_new {
            self.printing_rank()
        } else {
            self.rank
        };
        let detour = (rank != self.rank).then(|| self.bookmark());
        let is_open = self.open.as_ref().is_some_and(|open| open.number == rank);
        if view.is_of_rank() && (detour.is_some() || !is_open) {
            self.open_at(view, rank, self.opening(rank), progress)?;
            self.detour = detour;
            return Ok(());
        }
        if view != self.view {
            self.arrive(view);
        }
        Ok(())
    }

    pub(super) fn arrive(&mut self, view: View) {
        (self.view, self.detour) = (view, None);
        (self.display.source.is_focused, self.display.shift) = (false, None);
        if view == View::Changes {
            self.look_for_edits();
        }
        if let (View::Trace | View::Messages, Some(open)) = (view, &mut self.open) {
            open.sync(view == View::Trace);
            if let Some(call_list) = &mut open.call_list {
                call_list.folds = view == View::Trace;
            }
        }
    }

    pub(super) fn bookmark(&self) -> Bookmark {
        let open = self.open.as_ref().filter(|open| open.number == self.rank);
        Bookmark {
            view: self.view,
            rank: self.rank,
            selected: self.lists.each_ref().map(|it| it.at),
            cursors: open.map(OpenRank::cursors),
        }
    }

    /// Ends a jump that began at `from`.
    pub(super) fn jumped(&mut self, from: Bookmark, view: View) {
        if self.history.len() == HISTORY {
            self.history.remove(0);
        }
        self.history.push(from);
        self.arrive(view);
        self.display.cursor_jumped();
    }

    pub(super) fn go_to(&mut self, view: View, anchor: Anchor, progress: &Progress) -> Result<()> {
        self.open_at(view, anchor.side.rank, Some(anchor), progress)
    }

    pub(super) fn open_at(
        &mut self,
        view: View,
        rank: u32,
        anchor: Option<Anchor>,
        progress: &Progress,
    ) -> Result<()> {
        let from = self.bookmark();
        let open = self.open_rank(rank, progress)?;
        anchor.into_iter().for_each(|anchor| open.go_to(anchor));
        self.jumped(from, view);
        Ok(())
    }

    pub(super) fn go_to_step(&mut self, step: Step) {
        let from = self.bookmark();
        if let Some(open) = &mut self.open {
            open.jump(step);
            self.jumped(from, View::Trace);
        }
    }

    pub(super) fn go_to_slot(&mut self, slot: u64) {
        let from = self.bookmark();
        if let Some(call_list) = self.call_list() {
            call_list.cursor = slot;
            self.jumped(from, self.view);
        }
    }

    pub(super) fn go_to_rank(&mut self, rank: u32, progress: &Progress) -> Result<()> {
        self.open_at(self.rank_view(), rank, self.opening(rank), progress)
    }

    /// Goes to a point of the strip.
    pub(super) fn go_to_length(&mut self, length: u64) {
        if let Some(outline) = self.outline() {
            let step = outline.navigator().at_length(length);
            self.go_to_step(step);
        } else if let Some(call_list) = self.call_list() {
            call_list.go_near([length / 2; 2]);
        }
    }

    pub(super) fn go_back(&mut self, progress: &Progress) -> Result<()> {
        let bookmark = self.history.pop().context("there is no jump to undo")?;
        self.return_to(bookmark, progress)
    }

    pub(super) fn return_to(&mut self, bookmark: Bookmark, progress: &Progress) -> Result<()> {
        if let Some(cursors) = &bookmark.cursors {
            self.open_rank(bookmark.rank, progress)?.restore(cursors);
        }
        (self.lists.iter_mut().zip(bookmark.selected)).for_each(|(list, row)| list.select(row));
        self.rank = bookmark.rank;
        self.arrive(bookmark.view);
        self.display.cursor_jumped();
        Ok(())
    }

    /// The view in which to show something on a rank.
    fn rank_view(&self) -> View {
        match self.view {
            View::Messages => View::Messages,
            _ => View::Trace,
        }
    }

    pub(super) fn go_to_link(
        &mut self,
        anchor: Anchor,
        id: Option<usize>,
        progress: &Progress,
    ) -> Result<()> {
        self.go_to(self.rank_view(), anchor, progress)?;
        self.link =
            (id.zip(self.open.as_ref())).map(|(id, open)| (id, open.number, open.cursors()));
        Ok(())
    }

    pub(super) fn first_divergence(&mut self, progress: &Progress) -> Result<()> {
        let rank = self.rank;
        let first = first_divergence(&self.findings, rank);
        let first = first.with_context(|| format!("rank {rank} has no divergence to show"))?;
        self.go_to(self.rank_view(), first, progress)
    }

    pub(super) fn next_divergence(
        &mut self,
        direction: Direction,
        progress: &Progress,
    ) -> Result<()> {
        let which = direction.pick("later", "earlier");
        if let Some(open) = self.open.as_ref().filter(|_| self.view == View::Output) {
            let row = open.printout.next_difference(direction);
            self.select_row(row.with_context(|| format!("no {which} line differs"))?);
            return Ok(());
        }
        if let Some(call_list) = self.call_list() {
            let slot = call_list.next_difference(direction);
            self.go_to_slot(slot.with_context(|| format!("no {which} call differs"))?);
            return Ok(());
        }
        let Some(open) = self.open.as_ref().filter(|_| self.view == View::Trace) else {
            return self.first_divergence(progress);
        };
        let ordinal = open.next_divergence(direction);
        let ordinal = ordinal.with_context(|| format!("this rank has no {which} divergence"))?;
        let anchor = Event::Divergence(ordinal).on(0, self.rank);
        self.go_to(View::Trace, anchor, progress)
    }

    pub(super) fn next_rank(&mut self, direction: Direction, progress: &Progress) -> Result<()> {
        let rank = direction.from(self.rank as usize, self.findings.ranks.len());
        self.change_rank(rank.context("there is no further rank")? as u32, progress)
    }

    pub(super) fn next_class(&mut self, direction: Direction, progress: &Progress) -> Result<()> {
        let class = direction.from(self.class_of_rank(), self.findings.classes.len());
        let class = &self.findings.classes[class.context("there is no further class of ranks")?];
        self.change_rank(class.first().unwrap_or(0), progress)
    }

    fn change_rank(&mut self, rank: u32, progress: &Progress) -> Result<()> {
        if self.view.is_of_rank() {
            self.open_at(self.view, rank, self.opening(rank), progress)?;
            self.select_class();
            return Ok(());
        }
        self.rank = rank;
        let before = self.selected(View::Overview) as isize;
        self.select_class();
        (self.display).cursor_moved(
            View::Overview,
            self.selected(View::Overview) as isize - before,
        );
        self.arrive(self.view);
        self.tell(format!("rank {rank} is selected"));
        Ok(())
    }

    pub(super) fn go_to_other_end(&mut self, progress: &Progress) -> Result<()> {
        ensure!(
            self.ranks().is_none(),
            "press 1 to open the rank at the other end"
        );
        let (side, index) = leading(self.selected_calls()).context("this is no MPI call")?;
        let other = messages::other_end(&self.alignment.runs[side], self.rank, index, progress);
        progress.advance(0)?;
        let (rank, index) = other.context("this call has no other end in the record")?;
        self.go_to(self.view, Event::Call(index).on(side, rank), progress)
    }

    /// Goes one link back from a link or an event, and from any other row to the rank's origin.
    pub(super) fn follow_cause(&mut self, progress: &Progress) -> Result<()> {
        let start = self.start_of_cause();
        let cause = start.and_then(|start| self.explainer.cause(&self.findings, &start));
        let link = match (cause, self.findings.ranks[self.rank as usize].role) {
            (Some(link), _) => link,
            _ if matches!(self.view, View::Trace | View::Messages) => {
                bail!("no message that this rank has received so far explains this")
            }
            (_, Role::Origin(at) | Role::Follows(at)) => self.findings.origins[at].at.clone(),
            (_, Role::None) => bail!("no cause is known for rank {}", self.rank),
        };
        self.go_to_link(link.anchor, link.id, progress)?;
        self.tell(format!("{}: {}", words::location(&link), link.what));
        Ok(())
    }

    fn start_of_cause(&mut self) -> Option<Start> {
        let open = match self.view {
            View::Overview => return self.entry().link.map(Start::Link),
            View::Sites | View::Changes | View::Output => return None,
            View::Trace | View::Messages => self.open.as_ref()?,
        };
        if let Some((id, rank, cursors)) = &self.link
            && (*rank, cursors) == (open.number, &open.cursors())
        {
            return Some(Start::Link(*id));
        }
        let own = u64::from(open.divergence().is_some());
        let selected = self.selected_calls();
        let (before, divergences) = match self.outline().map(|outline| outline.here()) {
            Some(here) => (here.calls, Some(here.divergences + own)),
            None => (self.call_list()?.calls_before(), None),
        };
        Some(Start::Cursor(Cursor {
            rank: self.rank,
            calls: [0, 1].map(|run| selected[run].map_or(before[run], |call| call + 1)),
            divergences,
            place: self.selected_places()?[0].to_string(),
        }))
    }
}

fn first_divergence(findings: &Findings, rank: u32) -> Option<Anchor> {
    let first = findings.ranks[rank as usize].first.as_ref()?;
    Some(Event::Divergence(first.ordinal).on(0, rank))
}
