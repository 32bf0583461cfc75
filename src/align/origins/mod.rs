//! From symptoms back to where the runs began to differ.
//!
//! The *points* of a rank are the first divergence at each site, the start of each streak of
//! differing messages, and its end if that was bad. Each point is blamed on at most one earlier
//! point: what a rank got, on the send or contribution at the other end; what it did, on the latest
//! thing that differed on that rank. The roots of this forest are the origins.
//!
//! ```text
//! rank 1   branch -> send
//! rank 2               `-> receive -> contribution
//! rank 0                                  `-> result -> loop
//! ```
//!
//! Walking back message by message would give the same roots, but take a step for each of millions
//! of iterations. Without data dependences, either is a likely cause and no proof.

mod blame;
mod links;
mod memo;
mod model;
mod points;
mod ranking;
mod sources;
mod threads;
mod waits;

use super::Alignment;
use super::findings::ignore::Filter;
use blame::{Blame, Forest};
use points::{Points, What};
use ranking::Ranking;

pub(super) use links::locate_early;
pub(super) use memo::LookUps;
pub use model::{Anchor, Cause, Event, Link, Origin, Role, Stop};
pub(super) use threads::first_rescheduled;

pub(super) struct Explanation {
    pub origins: Vec<Origin>,
    pub ranks: Vec<Explained>,
    pub stops: Vec<Stop>,
    pub ignored_messages: u64,
    pub notes: Vec<String>,
}

pub(super) struct Explained {
    pub role: Role,
    /// In anything that is not ignored, and does not come from what is.
    pub messages_differ: bool,
}

pub(super) fn explain<'a>(alignment: &'a Alignment, filter: &Filter<'a>) -> Explanation {
    let points = Points::new(alignment, filter);
    let (stops, halts) = waits::explain(&points);
    let forest = Forest::grow(&points, halts);
    let ranking = Ranking::new(&points, &forest);
    let mut ignored_messages = 0;
    let mut ranks = Vec::new();
    for (rank, aligned) in (0..).zip(&alignment.ranks) {
        let ignored = points.of_rank(rank).map(|id| match points[id].what {
            What::Streak(streak) if forest[id].blame == Blame::Ignored => streak.count,
            _ => 0,
        });
        let ignored: u64 = ignored.sum();
        let (hidden, shown): (Vec<_>, Vec<_>) = aligned
            .messages
            .polls
            .iter()
            .partition(|(place, _)| filter.hides(place));
        ignored_messages += ignored + hidden.iter().map(|(_, count)| count).sum::<u64>();
        ranks.push(Explained {
            role: ranking.role(rank),
            messages_differ: aligned.messages.count > ignored || !shown.is_empty(),
        });
    }
    Explanation {
        origins: links::origins(&points, &forest, &ranking),
        ranks,
        stops,
        ignored_messages,
        notes: ranking.notes(),
    }
}
