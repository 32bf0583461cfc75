//! Decides, from snapshots of all ranks at one instant, whether the job is stalled.
//!
//! It is not while a message that was sent and not taken fits an open receive or probe, or while a
//! collective has all its members. Otherwise one constraint is released, and only one that brings
//! something, so a program's own deadlock stays as it is.

use provscope_trace::calls::{Envelope, Peer};
use rustc_hash::FxHashSet;

use crate::steer::mpi::snapshot::{Constraint, Gain, Gathering, Release, Snapshot, matches};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ruling {
    pub rank: u32,
    pub release: Release,
    pub certainty: Certainty,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    Certain,
    /// Some rank may go on by itself.
    Doubtful,
    /// No rank was seen to depart, and the original did not stall here.
    Unlikely,
}

pub fn rule(ranks: &[Snapshot]) -> Option<Ruling> {
    let inboxes = inboxes(ranks);
    let fits =
        |rank: usize, posted: Envelope| inboxes[rank].iter().any(|sent| matches(posted, *sent));
    let can_receive = |(rank, snapshot): (usize, &Snapshot)| {
        snapshot.posted.iter().any(|posted| fits(rank, *posted))
    };
    if ranks.iter().enumerate().any(can_receive) || has_full_gathering(ranks) {
        return None;
    }
    let departed = ranks.iter().any(|rank| rank.departed);
    let may_differ = departed || ranks.iter().any(|rank| rank.unchecked);
    let mut candidates = Vec::new();
    for (rank, snapshot) in ranks.iter().enumerate() {
        let useful = snapshot
            .constraints
            .iter()
            .filter(|constraint| match constraint.gain {
                _ if !(may_differ || constraint.guessed) => false,
                Gain::Message(posted) => fits(rank, posted),
                Gain::Request | Gain::Control | Gain::Entry => true,
            });
        candidates.extend(useful.map(|constraint| (rank as u32, constraint)));
    }
    let (rank, constraint) = best(&candidates, departed)?;
    let certainty = match ranks.iter().any(|rank| rank.doubtful) {
        _ if !departed && !constraint.guessed => Certainty::Unlikely,
        true => Certainty::Doubtful,
        false => Certainty::Certain,
    };
    let release = constraint.release;
    Some(Ruling {
        rank,
        release,
        certainty,
    })
}

/// A rank that waits for another constrained rank may yet get its message, so the other goes first.
/// A gate is our own doing: it goes first in a run that is still exact, and else last, since a
/// rank behind it can release nothing.
fn best<'a>(candidates: &[(u32, &'a Constraint)], departed: bool) -> Option<(u32, &'a Constraint)> {
    let is_gate = |constraint: &Constraint| matches!(constraint.gain, Gain::Entry);
    let constrained: FxHashSet<_> = (candidates.iter())
        .filter(|(_, constraint)| constraint.awaited && !is_gate(constraint))
        .map(|(rank, _)| Peer::Rank(*rank))
        .collect();
    candidates.iter().copied().min_by_key(|(_, constraint)| {
        (
            is_gate(constraint) == departed,
            constrained.contains(&constraint.wanted),
            matches!(constraint.gain, Gain::Control),
            !constraint.awaited,
        )
    })
}

/// For each rank, the envelopes of the messages that it has not taken yet.
fn inboxes(ranks: &[Snapshot]) -> Vec<Vec<Envelope>> {
    let mut inboxes = vec![Vec::new(); ranks.len()];
    for (sender, snapshot) in (0..).zip(ranks) {
        for (to, sent) in &snapshot.ledger.sent {
            let Some(receiver) = to.peer.rank().map(|rank| rank as usize) else {
                continue;
            };
            let from = Envelope {
                peer: Peer::Rank(sender),
                ..*to
            };
            let taken = ranks[receiver].ledger.received.get(&from);
            if *sent > taken.map_or(0, |(count, _)| *count) {
                inboxes[receiver].push(from);
            }
        }
    }
    inboxes
}

fn has_full_gathering(ranks: &[Snapshot]) -> bool {
    let open: FxHashSet<&Gathering> = ranks.iter().flat_map(|rank| &rank.gatherings).collect();
    open.into_iter().any(|gathering| {
        let entered = ranks
            .iter()
            .filter_map(|rank| rank.ledger.entered.get(&gathering.comm));
        entered.filter(|count| **count > gathering.sequence).count() == gathering.size
    })
}
