//! The questions that no checkpoint can answer, and that walk a stretch of the run.
//!
//! A search needs no alignment, so each run is walked by itself, on a core of its own, from one
//! checkpoint to the next.

use provscope_trace::calls::Function;
use provscope_trace::merge::{Divergence, Kind, Snapshot};
use provscope_trace::position::{Level, LevelKind, Position};
use provscope_trace::walk::{self, Walker, Watch};
use rustc_hash::FxHashSet;

use super::{Navigator, Step, Target};
use crate::align::{Numbers, SiteTally};
use crate::os::progress::{Cancelled, Progress};

/// The events that a search stops at.
pub struct Sought {
    pub blocks: Watch,
    pub calls: Vec<Function>,
}

impl Sought {
    pub fn matches(&self, event: &Level) -> bool {
        match event.kind {
            LevelKind::Block => self.blocks.contains(event.node),
            _ => (event.mpi_function()).is_some_and(|it| self.calls.contains(&it)),
        }
    }

    /// One run's first match from `from` on, and before `to`.
    fn first_of(&self, walker: &mut Walker, [from, to]: [&walk::Snapshot; 2]) -> Option<Position> {
        let program = walker.program().clone();
        walker.restore(from);
        while !self.matches(&walker.event()) {
            let left = to.blocks().checked_sub(walker.state().blocks())?;
            walker.run_to(&self.blocks, 0, left + 1).then_some(())?;
        }
        let found = walker.snapshot().position(&program)?;
        (to.position(&program).is_none_or(|to| found < to)).then_some(found)
    }
}

impl Navigator {
    /// The numbers of the divergences that are neither polling noise nor of the `ignored` sites,
    /// which come in the order of their first divergences.
    pub fn significant(
        &mut self,
        ignored: &[&SiteTally],
        progress: &Progress,
    ) -> Result<Numbers, Cancelled> {
        let ignored = Vec::from_iter(ignored.iter().filter(|site| site.kind != Kind::Poll));
        let sites = FxHashSet::from_iter(ignored.iter().map(|site| (site.kind, site.nodes)));
        let is_ignored = |it: &Divergence| sites.contains(&(it.kind, Some(it.site)));
        if ignored.iter().any(|site| site.count > 1) {
            let all = ignored.iter().map(|site| site.count).sum();
            progress.begin("finding the ignored divergences", all);
        }
        let (no_polls, mut kept) = (self.polls.complement(self.divergences), Numbers::default());
        let keep =
            |kept: &mut Numbers, range| no_polls.ranges_in(range).for_each(|it| kept.push(it));
        let (mut next, mut found, mut expected) = (0, 0, 0);
        for site in ignored {
            expected += site.count;
            // The sites before have no more divergences, so nothing need be walked up to this one.
            if site.first.ordinal >= next {
                keep(&mut kept, next..site.first.ordinal);
                (next, found) = (site.first.ordinal + 1, found + 1);
                if found < expected {
                    self.go_to_first(|at| at.divergences >= next);
                }
            }
            while found < expected && self.merge.leader().is_some() {
                let (mut turn, mut period) = (Numbers::default(), 0);
                let single = self.merge.advance_with(u64::MAX, &mut |it| {
                    turn.push(period..period + u64::from(!is_ignored(it)));
                    period += 1;
                });
                let (passed, kept_before) = (next..self.merge.divergences(), kept.count_all());
                match single {
                    Some(it) if is_ignored(&it) => {}
                    Some(_) => keep(&mut kept, passed.clone()),
                    None => kept.push_turns(passed.clone(), period, turn),
                }
                let dropped = no_polls.count(&passed) - (kept.count_all() - kept_before);
                (next, found) = (passed.end, found + dropped);
                progress.advance(dropped)?;
            }
        }
        keep(&mut kept, next..self.divergences);
        Ok(kept)
    }

    /// The first event after `target` that is sought in a run that has it.
    pub fn find_after(
        &mut self,
        target: &Target,
        sought: &Sought,
        progress: &Progress,
    ) -> Result<Option<Step>, Cancelled> {
        let start = self.snapshot_at(target);
        let checkpoints = self.checkpoints.clone();
        let later = &checkpoints.checkpoints()[self.checkpoints_before(target)..];
        progress.begin(
            "searching",
            later.last().map_or(0, |end| end.length() - start.length()),
        );
        let mut from = &start;
        for to in later {
            if self.go_to_first_match(sought, [from, to]) {
                return Ok(Some(self.here()));
            }
            progress.advance(to.length() - std::mem::replace(&mut from, to).length())?;
        }
        Ok(None)
    }

    /// The last such event before `target`.
    pub fn find_before(
        &mut self,
        target: &Target,
        sought: &Sought,
        progress: &Progress,
    ) -> Result<Option<Step>, Cancelled> {
        let (start, end) = (self.start.clone(), self.snapshot_at(target));
        progress.begin("searching", end.length());
        let checkpoints = self.checkpoints.clone();
        let earlier = &checkpoints.checkpoints()[..self.checkpoints_before(target)];
        let mut to = &end;
        for from in earlier.iter().rev().chain([&start]) {
            if self.go_to_first_match(sought, [from, to]) {
                self.go_on_to_last_match(sought, to.clone());
                return Ok(Some(self.here()));
            }
            progress.advance(std::mem::replace(&mut to, from).length() - from.length())?;
        }
        Ok(None)
    }

    /// Says whether there is one between two snapshots.
    fn go_to_first_match(&mut self, sought: &Sought, bounds: [&Snapshot; 2]) -> bool {
        self.merge.restore(bounds[0]);
        let scan = |side: usize, walker: &mut Walker| {
            sought.first_of(walker, bounds.map(|it| &it.walkers[side]))
        };
        let (first, second) = (self.merge)
            .lend_walkers(|[first, second]| rayon::join(|| scan(0, first), || scan(1, second)));
        let found = first.into_iter().chain(second).min();
        found.map(|found| self.go_to(&Target::at(&found))).is_some()
    }

    /// From one match to the last before `to`. There may be billions, so it looks at the later half
    /// of what is left each time.
    fn go_on_to_last_match(&mut self, sought: &Sought, mut to: Snapshot) {
        let mut found = self.merge.snapshot();
        loop {
            let middle = found.length().midpoint(to.length());
            self.go_to_last_before(|at| at.length() >= middle);
            let is_all_that_is_left = self.merge.length() <= found.length();
            if is_all_that_is_left {
                self.merge.restore(&found);
                self.merge.step();
            }
            let from = self.merge.snapshot();
            if self.go_to_first_match(sought, [&from, &to]) {
                found = self.merge.snapshot();
            } else if is_all_that_is_left {
                return self.merge.restore(&found);
            } else {
                to = from;
            }
        }
    }

    fn snapshot_at(&mut self, target: &Target) -> Snapshot {
        self.go_to(target);
        self.merge.snapshot()
    }

    fn checkpoints_before(&self, target: &Target) -> usize {
        (self.checkpoints.checkpoints())
            .partition_point(|at| !target.is_passed_by(at, &self.program))
    }
}
