//! Rows of empty polls that the log has folded, against the same calls written one by one.

use fastrand::Rng;
use provscope::align::RankAlignment;
use provscope_trace::calls::{Call, CommId, Envelope, Function, Operation, Peer, Tag};
use tempfile::TempDir;

use crate::cases::align;
use crate::synthetic::write_linked_rank;

const POLLS: [Function; 2] = [Function::Iprobe, Function::Improbe];

fn random_poll(rng: &mut Rng) -> Call {
    let asked = Operation::Probe(Envelope {
        comm: CommId::WORLD,
        peer: Peer::Any,
        tag: Tag::Value(rng.u32(..2)),
    });
    Call {
        started: [asked].into_iter().collect(),
        ..Call::new(POLLS[usize::from(rng.u8(..6) == 0)])
    }
}

/// Rows that go round in a cycle, which is often the same in both runs, and end at a barrier.
fn random_logs(rng: &mut Rng) -> [Vec<Call>; 2] {
    // Programs that use other functions are taken to be unrelated.
    let mut logs = [(); 2].map(|()| Vec::from(POLLS.map(Call::new)));
    for _ in 0..4 {
        let mut cycle = Vec::new();
        for log in &mut logs {
            if cycle.is_empty() || rng.bool() {
                cycle = (0..rng.usize(1..5)).map(|_| random_poll(rng)).collect();
            }
            log.extend(cycle.iter().cycle().take(rng.usize(..40)).cloned());
            log.push(Call::new(Function::Barrier));
        }
    }
    logs
}

/// Also gives how many entries the first log has.
fn compare(logs: &[Vec<Call>; 2], is_folded: bool) -> (RankAlignment, usize) {
    let directory = TempDir::new().unwrap();
    for (name, log) in ["a", "b"].into_iter().zip(logs) {
        // Polls of different threads never fold, and the comparison does not look at threads.
        let calls = log.iter().zip(0..).map(|(call, index)| Call {
            thread: if is_folded { 0 } else { index },
            ..call.clone()
        });
        write_linked_rank(&directory.path().join(name), &[], [0, 1], &[], 0, calls);
    }
    let alignment = align(directory.path());
    let entries = alignment.runs[0].rank(0).calls.unwrap().entries().count();
    (alignment.ranks[0].clone(), entries)
}

#[test]
fn folded_polls_compare_as_they_do_one_by_one() {
    let facts = |rank: &RankAlignment| {
        let sites = rank
            .sites
            .iter()
            .map(|it| (it.kind, it.count, it.first.calls));
        let partners = (0..rank.calls.unwrap()[0]).map(|call| rank.pairing.partner(0, call));
        let first_differing = rank
            .messages
            .series
            .first()
            .map(|it| it.first.leader().1.call);
        (
            Vec::from_iter(sites),
            Vec::from_iter(partners),
            first_differing,
        )
    };
    let (mut saved, mut differing) = (0, 0);
    for seed in 0..60 {
        let logs = random_logs(&mut Rng::with_seed(seed));
        let [(folded, entries), (plain, calls)] = [true, false].map(|it| compare(&logs, it));
        assert_eq!(calls, logs[0].len());
        assert_eq!(facts(&folded), facts(&plain), "seed {seed}");
        // Of two cycles that ask for different things, only the first turns are counted.
        let least = plain.messages.count.min(1);
        assert!(
            (least..=plain.messages.count).contains(&folded.messages.count),
            "seed {seed}"
        );
        saved += calls - entries;
        differing += plain.messages.count;
    }
    assert!(saved > 1000 && differing > 0, "{saved} {differing}");
}
