//! Rulings on a job that has stalled.

use std::time::{Duration, Instant};

use super::*;
use crate::policy::judge::{Heartbeat, Judge};
use crate::policy::snapshot::{Constraint, Gain, OpenCollective, Release};
use crate::policy::stall::Certainty;

/// Three ranks of a changed run. Rank 0 waits in a wildcard receive that is narrowed to rank 1.
fn narrowed_job() -> Vec<Snapshot> {
    let mut ranks: Vec<_> = (0..3).map(|_| Snapshot::default()).collect();
    ranks[2].agreement = Agreement::Departed;
    narrow(&mut ranks[0], ONE);
    ranks
}

fn narrow(rank: &mut Snapshot, to: Peer) {
    rank.posted.push(envelope(to));
    rank.constraints.push(Constraint {
        release: Release::Receive(5),
        gain: Gain::Message(envelope(Peer::Any)),
        wanted: to,
        awaited: true,
        guessed: false,
    });
}

fn rule(ranks: &[Snapshot]) -> Option<(u32, Release, Certainty)> {
    let ruling = replay(&[]).rule(ranks)?;
    Some((ruling.rank, ruling.release, ruling.certainty))
}

#[test]
fn a_receive_is_released_only_if_another_message_waits_and_its_own_does_not() {
    let (mut ranks, to_zero) = (narrowed_job(), envelope(Peer::Rank(0)));
    assert_eq!(rule(&ranks), None, "the program's own deadlock");
    ranks[2].traffic.send(to_zero);
    assert_eq!(
        rule(&ranks),
        Some((0, Release::Receive(5), Certainty::Certain))
    );
    ranks[1].traffic.send(to_zero);
    assert_eq!(rule(&ranks), None, "the forced message is on its way");
    ranks[0].traffic.receive(envelope(ONE), 0);
    assert!(rule(&ranks).is_some());
}

#[test]
fn a_ruling_is_only_as_certain_as_the_snapshots() {
    let mut ranks = narrowed_job();
    ranks[2].traffic.send(envelope(Peer::Rank(0)));
    ranks[1].doubtful = true;
    assert_eq!(rule(&ranks).unwrap().2, Certainty::Doubtful);
    ranks[2].agreement = Agreement::Unchecked;
    assert_eq!(rule(&ranks).unwrap().2, Certainty::Unlikely);
    ranks[2].agreement = Agreement::Exact;
    assert_eq!(rule(&ranks), None);
}

#[test]
fn a_collective_with_all_its_members_is_no_stall() {
    let mut ranks = narrowed_job();
    ranks[2].traffic.send(envelope(Peer::Rank(0)));
    let comm = CommId(9);
    ranks[1].collectives.push(OpenCollective {
        comm,
        sequence: 3,
        size: 2,
        needs_all: true,
    });
    ranks[1].traffic.collectives.enter(comm, 3);
    ranks[2].traffic.collectives.enter(comm, 2);
    assert!(rule(&ranks).is_some());
    ranks[2].traffic.collectives.enter(comm, 3);
    assert_eq!(rule(&ranks), None);
}

#[test]
fn the_rank_that_another_waits_for_is_released_first() {
    let mut ranks = narrowed_job();
    narrow(&mut ranks[1], Peer::Rank(3));
    ranks.push(Snapshot::default());
    ranks[2].traffic.send(envelope(Peer::Rank(0)));
    ranks[2].traffic.send(envelope(ONE));
    assert_eq!(rule(&ranks).unwrap().0, 1);
}

/// Gives a judge the (epoch, count) of two ranks at these milliseconds, with one ruling ready for
/// all of them. Says when a verdict comes.
fn verdict_times(certainty: Certainty, looks: &[(u64, [(u64, u64); 2])]) -> Vec<u64> {
    let (start, release) = (Instant::now(), Release::Wait(1));
    let mut judge = Judge::new(start);
    let decide = |&(time, beats): &(u64, [(u64, u64); 2])| {
        let beats = beats.map(|(epoch, count)| Heartbeat { epoch, count });
        let (now, ruling) = (
            start + Duration::from_millis(time),
            Ruling {
                rank: 1,
                release,
                certainty,
            },
        );
        let verdict = judge.decide(beats.into(), now, |_| Some(Some(ruling)))?;
        assert_eq!((verdict.rank, verdict.epoch), (1, beats[1].epoch));
        Some(time)
    };
    looks.iter().filter_map(decide).collect()
}

#[test]
fn a_verdict_needs_two_more_heartbeats_from_every_rank_in_one_epoch() {
    let looks = [
        (0, [(1, 1), (7, 1)]),
        (1, [(1, 9), (7, 2)]),
        (2, [(2, 1), (7, 9)]),
        (60_000, [(2, 1), (7, 99)]),
        (60_001, [(2, 3), (7, 100)]),
        (60_002, [(2, 9), (7, 109)]),
    ];
    assert_eq!(verdict_times(Certainty::Certain, &looks), [60_001]);
}

#[test]
fn a_stall_that_is_not_certain_must_last() {
    let looks: Vec<_> = (0..50).map(|n| (100 * n, [(1, 2 * n); 2])).collect();
    assert_eq!(verdict_times(Certainty::Certain, &looks), [100]);
    assert_eq!(verdict_times(Certainty::Doubtful, &looks), [1000]);
    assert_eq!(verdict_times(Certainty::Unlikely, &looks), [3000]);
}
