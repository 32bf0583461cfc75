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
pub struct Query {
    pub blocks: Watch,
    pub calls: Vec<Function>,
}

impl Query {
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
        let no_polls = self.polls.complement(self.divergences);
        let mut significant = Numbers::default();
        let keep =
            |kept: &mut Numbers, range| no_polls.ranges_in(range).for_each(|it| kept.push(it));
        let (mut next, mut found, mut expected) = (0, 0, 0);
        for site in ignored {
            expected += site.count;
            // The sites before have no more divergences, so nothing need be walked up to this one.
            if site.first.ordinal >= next {
                keep(&mut significant, next..site.first.ordinal);
                (next, found) = (site.first.ordinal + 1, found + 1);
                if found < expected {
                    self.seeker.go_to_first(|at| at.divergences >= next);
                }
            }
            while found < expected && self.seeker.merge.leader().is_some() {
                let (mut turn, mut period) = (Numbers::default(), 0);
                let single = self.seeker.merge.advance_with(u64::MAX, &mut |it| {
                    turn.push(period..period + u64::from(!is_ignored(it)));
                    period += 1;
                });
                let passed = next..self.seeker.merge.divergences();
                let count_before = significant.count_all();
                match single {
                    Some(it) if is_ignored(&it) => {}
                    Some(_) => keep(&mut significant, passed.clone()),
                    None => significant.push_turns(passed.clone(), period, turn),
                }
                let dropped = no_polls.count(&passed) - (significant.count_all() - count_before);
                (next, found) = (passed.end, found + dropped);
                progress.advance(dropped)?;
            }
        }
        keep(&mut significant, next..self.divergences);
        Ok(significant)
    }

    /// The first event after `target` that matches in a run that has it.
    pub fn find_after(
        &mut self,
        target: &Target,
        query: &Query,
        progress: &Progress,
    ) -> Result<Option<Step>, Cancelled> {
        let start = self.snapshot_at(target);
        let checkpoints = self.seeker.checkpoints.clone();
        let later = &checkpoints.checkpoints()[self.checkpoints_before(target)..];
        let total = later.last().map_or(0, |end| end.length() - start.length());
        progress.begin("searching", total);
        let mut from = &start;
        for to in later {
            if self.go_to_first_match(query, [from, to]) {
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
        query: &Query,
        progress: &Progress,
    ) -> Result<Option<Step>, Cancelled> {
        let (start, end) = (self.seeker.start.clone(), self.snapshot_at(target));
        progress.begin("searching", end.length());
        let checkpoints = self.seeker.checkpoints.clone();
        let earlier = &checkpoints.checkpoints()[..self.checkpoints_before(target)];
        let mut to = &end;
        for from in earlier.iter().rev().chain([&start]) {
            if self.go_to_first_match(query, [from, to]) {
                self.go_on_to_last_match(query, to.clone());
                return Ok(Some(self.here()));
            }
            progress.advance(std::mem::replace(&mut to, from).length() - from.length())?;
        }
        Ok(None)
    }

    /// Goes to the first match between two snapshots, and says whether there is one.
    fn go_to_first_match(&mut self, query: &Query, bounds: [&Snapshot; 2]) -> bool {
        self.seeker.merge.restore(bounds[0]);
        let scan = |side: usize, walker: &mut Walker| {
            query.first_of(walker, bounds.map(|it| &it.walkers[side]))
        };
        let (first, second) = (self.seeker.merge)
            .lend_walkers(|[first, second]| rayon::join(|| scan(0, first), || scan(1, second)));
        let Some(found) = first.into_iter().chain(second).min() else {
            return false;
        };
        self.seeker.go_to(&Target::at(&found));
        true
    }

    /// From one match to the last before `to`. There may be billions, so it looks at the later half
    /// of what is left each time.
    fn go_on_to_last_match(&mut self, query: &Query, mut to: Snapshot) {
        let mut found = self.seeker.merge.snapshot();
        loop {
            let middle = found.length().midpoint(to.length());
            self.seeker.go_to_last_before(|at| at.length() >= middle);
            let is_all_that_is_left = self.seeker.merge.length() <= found.length();
            if is_all_that_is_left {
                self.seeker.merge.restore(&found);
                self.seeker.merge.step();
            }
            let from = self.seeker.merge.snapshot();
            if self.go_to_first_match(query, [&from, &to]) {
                found = self.seeker.merge.snapshot();
            } else if is_all_that_is_left {
                return self.seeker.merge.restore(&found);
            } else {
                to = from;
            }
        }
    }

    fn snapshot_at(&mut self, target: &Target) -> Snapshot {
        self.seeker.go_to(target);
        self.seeker.merge.snapshot()
    }

    fn checkpoints_before(&self, target: &Target) -> usize {
        (self.seeker.checkpoints.checkpoints())
            .partition_point(|at| !target.is_passed_by(at, &self.seeker.program))
    }
}
