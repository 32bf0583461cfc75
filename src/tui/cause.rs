//! One hop towards an origin: from a place on a rank to whoever sent it something different.

use provscope_trace::calls::{Call, OpId, Operation, Outcome, Payload};
use rustc_hash::FxHashSet;

use super::ledger::Ledger;
use crate::align::origins::Anchor;
use crate::align::{Alignment, messages};
use crate::os::progress::{Cancelled, Progress};

/// The sender of the last differing message among the first run's `calls` so far.
pub fn sender(
    alignment: &Alignment,
    (rank, ledger): (u32, &mut Ledger),
    mut calls: u64,
    progress: &Progress,
) -> Result<Option<(u32, Anchor)>, Cancelled> {
    progress.begin("following the cause", ledger.differing.below(calls));
    while let Some(index) = ledger.differing.last_in(&(0..calls)) {
        calls = index;
        let partner = alignment.ranks[rank as usize].pairing.partner(0, index);
        let pair = partner.and_then(|it| ledger.call(0, index).ok().zip(ledger.call(1, it).ok()));
        let source = match pair.and_then(|(first, second)| news(&first, &second)) {
            Some((0, op, Outcome::Result(_))) => contributor(alignment, rank, op.call, progress),
            Some((side, op, _)) => {
                messages::other_end_of(&alignment.runs[side], rank, op, progress)
                    .map(|(rank, index)| (rank, Anchor::Call { side, index }))
            }
            None => None,
        };
        progress.advance(1)?;
        if source.is_some() {
            return Ok(source);
        }
    }
    Ok(None)
}

/// Something that one of two paired calls got and the other did not, and in which run.
fn news(first: &Call, second: &Call) -> Option<(usize, OpId, Outcome)> {
    let only_in = |side: usize, own: &Call, other: &Call| {
        let has_data = |outcome| !matches!(outcome, Outcome::Done | Outcome::Cancelled);
        let mut got = own.completed.iter().filter(|done| has_data(done.outcome));
        let new = got.find(|done| other.completed.iter().all(|it| it.outcome != done.outcome))?;
        Some((side, new.op, new.outcome))
    };
    only_in(0, first, second).or_else(|| only_in(1, second, first))
}

/// A member that put other data into a collective. If the rank itself did, the cause is earlier.
fn contributor(
    alignment: &Alignment,
    rank: u32,
    index: u64,
    progress: &Progress,
) -> Option<(u32, Anchor)> {
    let (mut member, mut seen) = ((rank, index), FxHashSet::default());
    while !contributes_differently(alignment, member) {
        seen.insert(member.0);
        member = messages::other_end(alignment, member.0, 0, member.1, progress)
            .filter(|(next, _)| !seen.contains(next))?;
    }
    let (other, index) = member;
    (other != rank).then_some((other, Anchor::Call { side: 0, index }))
}

fn contributes_differently(alignment: &Alignment, (rank, index): (u32, u64)) -> bool {
    let partner = alignment.ranks[rank as usize].pairing.partner(0, index);
    let contribution = |side: usize, index: Option<u64>| -> Option<Payload> {
        let log = alignment.runs[side].rank_without_blocks(rank).calls?;
        match log.cursor().get(index?).ok()??.started.first()? {
            Operation::Collective(share) => Some(share.contribution),
            _ => None,
        }
    };
    contribution(0, Some(index)) != contribution(1, partner)
}
