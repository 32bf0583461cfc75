//! Jumps: to another view, rank, divergence or message, and back.

use anyhow::{Context, Result, bail};

use super::{App, Bookmark, Entry};
use crate::align::messages;
use crate::align::origins::{Anchor, Link, Role};
use crate::align::{Findings, Step};
use crate::os::progress::Progress;
use crate::tui::cause;
use crate::tui::keys::{Direction, View};
use crate::tui::rank::{OpenRank, example_of, is_tally_of, leading};

/// How many jumps can be undone.
const HISTORY: usize = 64;

impl App {
    pub(super) fn origin_on(&self, rank: u32) -> Option<&Link> {
        match self.findings.ranks.get(rank as usize)?.role {
            Role::Origin(origin) => Some(&self.findings.origins[origin].at),
            Role::Follows(_) | Role::None => None,
        }
    }

    /// What is most worth seeing on a rank.
    fn opening(&self, rank: u32) -> Option<Anchor> {
        let aligned = self.findings.alignment.ranks.get(rank as usize)?;
        let differing = aligned.messages.streaks.first().map(|streak| {
            let (side, message) = streak.first.leader();
            let index = message.call;
            Anchor::Call { side, index }
        });
        (self.origin_on(rank).map(|link| link.anchor))
            .or_else(|| first_divergence(&self.findings, rank))
            .or(differing)
    }

    /// Opens a rank, unless it is open. On failure nothing has changed.
    pub(super) fn open_rank(&mut self, rank: u32, progress: &Progress) -> Result<&mut OpenRank> {
        let ranks = self.findings.ranks.len();
        if rank as usize >= ranks {
            bail!("there is no rank {rank}: the runs have {ranks}");
        }
        let open = match self.open.take_if(|open| open.number == rank) {
            Some(open) => open,
            None => OpenRank::new(&self.findings, rank, progress)?,
        };
        self.select_rank(rank);
        Ok(self.open.insert(open))
    }

    fn select_rank(&mut self, rank: u32) {
        self.rank = rank;
        if let Some(Entry::Class(_)) = self.entries.get(self.selected_entry) {
            self.selected_entry = self.class_of_rank();
        }
    }

    pub(super) fn class_of_rank(&self) -> usize {
        let mut classes = self.findings.classes.iter();
        (classes.position(|class| class.ranks.contains(self.rank))).unwrap_or(0)
    }

    pub(super) fn show(&mut self, view: View, progress: &Progress) -> Result<()> {
        let is_open = (self.open.as_ref()).is_some_and(|open| open.number == self.rank);
        if matches!(view, View::Trace | View::Messages) && !is_open {
            return self.go_to(view, self.rank, self.opening(self.rank), progress);
        }
        self.arrive(view);
        Ok(())
    }

    pub(super) fn arrive(&mut self, view: View) {
        self.view = view;
        self.display.source.is_focused = false;
        if let (View::Trace | View::Messages, Some(open)) = (view, &mut self.open) {
            open.reconcile(view == View::Trace);
            if let Some(ledger) = &mut open.ledger {
                ledger.folds = view == View::Trace;
            }
        }
    }

    pub(super) fn bookmark(&self) -> Bookmark {
        let open = self.open.as_ref().filter(|open| open.number == self.rank);
        Bookmark {
            view: self.view,
            rank: self.rank,
            selected: [self.selected_entry, self.selected_site],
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

    fn go_to(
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
        if let Some(ledger) = self.ledger() {
            ledger.cursor = slot;
            self.jumped(from, self.view);
        }
    }

    pub(super) fn go_to_rank(&mut self, rank: u32, progress: &Progress) -> Result<()> {
        self.go_to(self.rank_view(), rank, self.opening(rank), progress)
    }

    /// Goes to a point of the strip.
    pub(super) fn go_to_length(&mut self, length: u64) {
        if let Some(outline) = self.outline() {
            let step = outline.navigator().at_length(length);
            self.go_to_step(step);
        } else if let Some(ledger) = self.ledger() {
            ledger.go_near([length / 2; 2]);
        }
    }

    pub(super) fn go_back(&mut self, progress: &Progress) -> Result<()> {
        let bookmark = self.history.pop().context("there is no jump to undo")?;
        if let Some(cursors) = &bookmark.cursors {
            self.open_rank(bookmark.rank, progress)?.restore(cursors);
        }
        let [entry, site] = bookmark.selected;
        self.selected_entry = entry.min(self.entries.len().saturating_sub(1));
        (self.selected_site, self.rank) = (site, bookmark.rank);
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

    pub(super) fn open_entry(&mut self, progress: &Progress) -> Result<()> {
        let (rank, anchor) = match self.entries.get(self.selected_entry).copied() {
            Some(Entry::Class(_)) => (self.rank, self.opening(self.rank)),
            Some(Entry::Stop(stop)) => {
                let stop = &self.findings.stops[stop];
                let side = stop.side;
                (stop.ranks.first().unwrap_or(0), Some(Anchor::End { side }))
            }
            entry => match entry.and_then(|entry| self.link(entry)) {
                Some(link) => (link.rank, Some(link.anchor)),
                None => return Ok(()),
            },
        };
        self.go_to(View::Trace, rank, anchor, progress)
    }

    pub(super) fn open_site(&mut self, progress: &Progress) -> Result<()> {
        let site = (self.findings.sites.get(self.selected_site)).context("no site diverges")?;
        let rank = example_of(site, self.rank);
        let mut tallies = self.findings.alignment.ranks[rank as usize].sites.iter();
        let tally = tallies.find(|tally| is_tally_of(site, tally));
        let anchor = tally.map(|tally| Anchor::Divergence(tally.first.ordinal));
        self.go_to(View::Trace, rank, anchor, progress)
    }

    pub(super) fn first_divergence(&mut self, progress: &Progress) -> Result<()> {
        let rank = self.rank;
        let first = first_divergence(&self.findings, rank);
        let first = first.with_context(|| format!("rank {rank} has no divergence to show"))?;
        self.go_to(self.rank_view(), rank, Some(first), progress)
    }

    pub(super) fn next_divergence(
        &mut self,
        direction: Direction,
        progress: &Progress,
    ) -> Result<()> {
        let which = match direction {
            Direction::Forward => "later",
            Direction::Back => "earlier",
        };
        if let Some(ledger) = self.ledger() {
            let slot = ledger.next_difference(direction);
            self.go_to_slot(slot.with_context(|| format!("no {which} call differs"))?);
            return Ok(());
        }
        let Some(open) = self.open.as_ref().filter(|_| self.view == View::Trace) else {
            return self.first_divergence(progress);
        };
        let ordinal = open.next_divergence(direction);
        let ordinal = ordinal.with_context(|| format!("this rank has no {which} divergence"))?;
        self.go_to(
            View::Trace,
            self.rank,
            Some(Anchor::Divergence(ordinal)),
            progress,
        )
    }

    pub(super) fn next_rank(&mut self, direction: Direction, progress: &Progress) -> Result<()> {
        let rank = direction.from(self.rank as usize, self.findings.ranks.len());
        self.change_rank(rank.context("there is no further rank")? as u32, progress)
    }

    pub(super) fn next_class(&mut self, direction: Direction, progress: &Progress) -> Result<()> {
        let class = direction.from(self.class_of_rank(), self.findings.classes.len());
        let class = &self.findings.classes[class.context("there is no further class of ranks")?];
        self.change_rank(class.example, progress)
    }

    fn change_rank(&mut self, rank: u32, progress: &Progress) -> Result<()> {
        if matches!(self.view, View::Trace | View::Messages) {
            return self.go_to_rank(rank, progress);
        }
        self.rank = rank;
        let before = self.selected_entry as isize;
        self.selected_entry = self.class_of_rank();
        (self.display).cursor_moved(View::Overview, self.selected_entry as isize - before);
        self.tell(format!("rank {rank} is selected"));
        Ok(())
    }

    pub(super) fn go_to_other_end(&mut self, progress: &Progress) -> Result<()> {
        let (side, index) = leading(self.selected_calls()).context("this is no MPI call")?;
        let other = messages::other_end(&self.findings.alignment, self.rank, side, index, progress);
        progress.advance(0)?;
        let (rank, index) = other.context("this call has no other end in the record")?;
        self.go_to(
            self.view,
            rank,
            Some(Anchor::Call { side, index }),
            progress,
        )
    }

    pub(super) fn follow_cause(&mut self, progress: &Progress) -> Result<()> {
        let calls = self.calls_so_far();
        let ledger = self.open.as_mut().and_then(|open| open.ledger.as_mut());
        let (rank, anchor) = match (
            calls.zip(ledger),
            self.findings.ranks[self.rank as usize].role,
        ) {
            (Some((calls, ledger)), _) => cause::sender(
                &self.findings.alignment,
                (self.rank, ledger),
                calls,
                progress,
            )?
            .context("no message that this rank has received so far explains this")?,
            (None, Role::Origin(origin) | Role::Follows(origin)) => {
                let link = &self.findings.origins[origin].at;
                (link.rank, link.anchor)
            }
            (None, Role::None) => bail!("no cause is known for rank {}", self.rank),
        };
        self.go_to(self.rank_view(), rank, Some(anchor), progress)
    }

    /// The first run's count of MPI calls up to the selected row, its own included.
    fn calls_so_far(&mut self) -> Option<u64> {
        let [selected, _] = self.selected_calls();
        let [before, _] = match self.outline() {
            Some(outline) => outline.here().calls,
            None => self.ledger()?.calls_before(),
        };
        Some(selected.map_or(before, |call| call + 1))
    }
}

fn first_divergence(findings: &Findings, rank: u32) -> Option<Anchor> {
    Some(Anchor::Divergence(findings.first(rank)?.first.ordinal))
}
