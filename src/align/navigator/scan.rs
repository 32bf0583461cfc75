//! The questions that no checkpoint can answer, and that walk a stretch of the run.

use std::ops::Range;

use provscope_trace::position::Level;

use super::{Navigator, Sight, Step, Target};
use crate::align::SiteTally;
use crate::align::sites::push_ordinal;
use crate::progress::{Cancelled, Progress};

/// Blocks between two reports of progress.
const STRETCH: u64 = 1 << 18;

impl Navigator {
    /// The numbers of a site's divergences, rising.
    pub fn ordinals(
        &mut self,
        site: &SiteTally,
        progress: &Progress,
    ) -> Result<Vec<Range<u64>>, Cancelled> {
        let (mut ordinals, mut missing) = (Vec::new(), site.count.saturating_sub(1));
        push_ordinal(&mut ordinals, site.first.ordinal);
        if missing > 0 {
            progress.begin("finding the site's divergences", missing);
            self.first_where(|sight| sight.divergences > site.first.ordinal);
        }
        while missing > 0 && self.merge.leader().is_some() {
            let ordinal = self.merge.divergences();
            let found = self.merge.advance(STRETCH).is_some_and(|divergence| {
                (divergence.kind, Some(divergence.site)) == (site.kind, site.nodes)
                    && !self.rank.is_poll(ordinal)
            });
            if found {
                push_ordinal(&mut ordinals, ordinal);
                missing -= 1;
            }
            progress.advance(found.into())?;
        }
        Ok(ordinals)
    }

    /// The first event after `target` that is `wanted` in a run that has it.
    pub fn find_after(
        &mut self,
        target: &Target,
        wanted: impl Fn(&Level) -> bool,
        progress: &Progress,
    ) -> Result<Option<Step>, Cancelled> {
        self.seek(target);
        let mut reported = self.length();
        progress.begin("searching", self.rank.length().saturating_sub(reported));
        while self.merge.leader().is_some() {
            if self.stands_on(&wanted) {
                return Ok(Some(self.here()));
            }
            self.merge.step();
            if self.length() - reported >= STRETCH {
                progress.advance(self.length() - reported)?;
                reported = self.length();
            }
        }
        Ok(None)
    }

    /// The last such event before `target`. Streams decode only forwards, so each stretch is walked
    /// from its start, the latest stretch first.
    pub fn find_before(
        &mut self,
        target: &Target,
        wanted: impl Fn(&Level) -> bool,
        progress: &Progress,
    ) -> Result<Option<Step>, Cancelled> {
        self.seek(target);
        let mut end = self.order();
        progress.begin("searching", self.length());
        loop {
            let from = end.0.saturating_sub(STRETCH);
            let is_last = !self.go_to_last_before(|sight| sight.blocks() > from);
            let (start, mut found) = (self.order(), None);
            let (state, mut steps) = (self.merge.state(), 0u64);
            while self.merge.leader().is_some() && self.is_before(&end) {
                found = self.stands_on(&wanted).then_some(steps).or(found);
                self.merge.step();
                steps += 1;
            }
            if let Some(steps) = found {
                self.merge.restore(&state);
                (0..steps).for_each(|_| _ = self.merge.step());
                return Ok(Some(self.here()));
            }
            if is_last {
                return Ok(None);
            }
            progress.advance(STRETCH)?;
            end = start;
        }
    }

    fn length(&self) -> u64 {
        Sight::of_merge(&self.merge).blocks()
    }

    /// The current event, in a form that is cheap to compare with most others.
    fn order(&self) -> (u64, Target) {
        let position = self.merge.leader().map(|walker| walker.position());
        let target = position.map_or(Target::after(&[]), |position| Target::at(&position));
        (self.length(), target)
    }

    fn is_before(&self, (length, target): &(u64, Target)) -> bool {
        let sight = Sight::of_merge(&self.merge);
        sight.blocks() < *length || !sight.is_past(&self.program, target)
    }

    fn stands_on(&self, wanted: impl Fn(&Level) -> bool) -> bool {
        let has = |side| self.merge.presence().includes(side);
        (0..2).any(|side| has(side) && wanted(&self.merge.walker(side).event()))
    }
}
