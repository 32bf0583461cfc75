//! Decides, from snapshots of all ranks at one instant, whether the job is stalled.
//!
//! The job can still move while an unreceived message fits an open receive or probe, or while a
//! collective has all its members. Otherwise one constraint is released. Only one that would let
//! something happen is chosen, so a program's own deadlock stays a deadlock.

use provscope_trace::calls::{Envelope, Peer};
use provscope_trace::matching::{balances, overlap};
use rustc_hash::FxHashSet;

use super::snapshot::{Agreement, Constraint, Gain, Release, Snapshot};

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
        |rank: usize, posted: Envelope| inboxes[rank].iter().any(|sent| overlap(posted, *sent));
    let can_receive = |(rank, snapshot): (usize, &Snapshot)| {
        snapshot.posted.iter().any(|posted| fits(rank, *posted))
    };
    if ranks.iter().enumerate().any(can_receive) || has_full_collective(ranks) {
        return None;
    }
    let agreement = ranks.iter().map(|rank| rank.agreement).max()?;
    let departed = agreement == Agreement::Departed;
    let mut candidates = Vec::new();
    for (rank, snapshot) in ranks.iter().enumerate() {
        let is_useful = |constraint: &&Constraint| match constraint.gain {
            _ if agreement == Agreement::Exact && !constraint.guessed => false,
            Gain::Message(posted) => fits(rank, posted),
            Gain::Request | Gain::EmptyPoll | Gain::Entry => true,
        };
        let useful = snapshot.constraints.iter().filter(is_useful);
        candidates.extend(useful.map(|constraint| (rank as u32, constraint)));
    }
    let (rank, constraint) = best(&candidates, departed)?;
    let certainty = match ranks.iter().any(|rank| rank.doubtful) {
        _ if !departed && !constraint.guessed => Certainty::Unlikely,
        true => Certainty::Doubtful,
        false => Certainty::Certain,
    };
    Some(Ruling {
        rank,
        release: constraint.release,
        certainty,
    })
}

/// A rank that waits for another constrained rank may yet get its message, so the other goes first.
/// The barrier before a collective is our own addition, so it goes first while the run is exact.
/// After a departure it goes last, because a rank inside a collective can release nothing.
fn best<'a>(candidates: &[(u32, &'a Constraint)], departed: bool) -> Option<(u32, &'a Constraint)> {
    let is_barrier = |constraint: &Constraint| matches!(constraint.gain, Gain::Entry);
    let constrained: FxHashSet<_> = (candidates.iter())
        .filter(|(_, constraint)| constraint.awaited && !is_barrier(constraint))
        .map(|(rank, _)| Peer::Rank(*rank))
        .collect();
    candidates.iter().copied().min_by_key(|(_, constraint)| {
        (
            is_barrier(constraint) == departed,
            constrained.contains(&constraint.wanted),
            matches!(constraint.gain, Gain::EmptyPoll),
            !constraint.awaited,
        )
    })
}

/// For each rank, the envelopes of the messages that it has not taken yet.
fn inboxes(ranks: &[Snapshot]) -> Vec<Vec<Envelope>> {
    let mut inboxes = vec![Vec::new(); ranks.len()];
    let traffic: Vec<_> = ranks.iter().map(|rank| &rank.traffic).collect();
    for in_flight in balances(&traffic).filter(|it| it.sent > it.received) {
        inboxes[in_flight.channel.to as usize].push(in_flight.channel.source());
    }
    inboxes
}

fn has_full_collective(ranks: &[Snapshot]) -> bool {
    let open: FxHashSet<_> = ranks.iter().flat_map(|rank| &rank.collectives).collect();
    open.into_iter().any(|open| {
        let has_come =
            |rank: &&Snapshot| (rank.traffic.collectives).has_entered(open.comm, open.sequence);
        ranks.iter().filter(has_come).count() == open.size
    })
}
