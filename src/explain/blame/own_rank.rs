//! What a rank does is blamed on what differed there before, so only its first difference can be an
//! origin. Equal sends in between prove nothing, since one call site carries many fields.

use super::{Blame, Builder, Cause, Id, Pending};

impl Builder<'_> {
    /// A possible timing explains only another.
    pub(super) fn on_own_rank(&self, id: Id) -> Result<Blame, Pending> {
        let point = &self.points[id];
        let could_be_timing = point.series().is_some_and(|it| it.could_be_timing());
        let recent = point.moment.recent.iter();
        let recent = recent.map(|(series, tick)| (self.points.series(point.rank, *series), *tick));
        let older = self
            .points
            .all_series(point.rank)
            .map(|(id, it)| (id, it.moment.tick));
        let older = older.take_while(|(other, tick)| *other != id && *tick <= point.moment.tick);
        let mut candidates = Vec::new();
        for (earlier, tick) in recent.chain(older) {
            if let Some(node) = self
                .carries_blame(earlier)?
                .filter(|it| could_be_timing || !it.is_timing)
            {
                let is_incoming = self.points[earlier]
                    .series()
                    .is_some_and(|it| it.first.how.is_incoming());
                candidates.push((!node.is_timing, is_incoming, tick, earlier));
            }
        }
        for earlier in self.points.divergences_before(id) {
            if self.carries_blame(earlier)?.is_some() {
                candidates.push((true, true, self.points[earlier].moment.tick, earlier));
                break;
            }
        }
        Ok(match candidates.into_iter().max() {
            Some((.., earlier)) => Blame::Follows(earlier),
            None => Blame::Origin(Cause::Input),
        })
    }
}
