//! Whether an earlier difference on a rank still explains a later one.
//!
//! It is *stale* once the rank has shown that it sends equal payloads all the same, and the later
//! point is then an origin of its own. One equal send is not enough while the difference keeps
//! coming: a stencil that gets a wrong halo from the left sends a good one right for a long time.

use super::{Blame, Builder, Cause, Id, Judged, Timing};
use crate::align::messages::{How, Recent, Series};

impl Builder<'_> {
    /// Blames what a rank did on what it got or did before. Timings come last.
    pub(super) fn on_own_rank(&self, id: Id) -> Judged {
        let point = &self.points[id];
        let mut candidates = Vec::new();
        for recent in &point.moment.recent {
            let earlier = self.points.series(point.rank, recent.series);
            if let Some(node) = self.carries_blame(earlier)?
                && let Some(series) = self.points[earlier].series()
            {
                let is_stale = self.is_stale(id, recent, series, node.timing);
                let is_incoming = series.first.how.is_incoming();
                let standing = (!is_stale, node.timing == Timing::No, is_incoming);
                candidates.push((standing, recent.tick, earlier));
            }
        }
        for earlier in self.points.divergences_before(id) {
            if self.carries_blame(earlier)?.is_some() {
                let tick = self.points[earlier].moment.tick;
                let agreed = self.own_channel_agreed(id);
                let equal_since = agreed.unwrap_or(point.moment.last_round);
                candidates.push(((equal_since <= tick, true, true), tick, earlier));
                break;
            }
        }
        Ok(match candidates.into_iter().max() {
            Some(((true, ..), _, earlier)) => (Blame::Follows(earlier), None),
            Some((.., stale)) => (Blame::Origin(Cause::Input), Some(stale)),
            None => (Blame::Origin(Cause::Input), None),
        })
    }

    /// When the channel of a differing send last agreed. That says more than other channels can.
    fn own_channel_agreed(&self, id: Id) -> Option<u64> {
        let series = self.points[id].series()?;
        let is_outgoing = matches!(series.first.how, How::Sent | How::Contributed);
        series.previous.filter(|_| is_outgoing)
    }

    fn is_stale(&self, id: Id, recent: &Recent, earlier: &Series, timing: Timing) -> bool {
        let (moment, own) = (self.points[id].moment, self.own_channel_agreed(id));
        // A timing may be taken in every iteration, so every equal send since its first counts.
        let is_timing = timing == Timing::AfterClock || (timing != Timing::No && own.is_some());
        let keeps_coming = !is_timing && !recent.is_over && earlier.previous.is_some();
        let equal = own.unwrap_or(match keeps_coming {
            true => moment.last_round,
            false => moment.last_equal,
        });
        match is_timing {
            true => equal > earlier.moment.tick,
            false => equal > recent.tick,
        }
    }
}
