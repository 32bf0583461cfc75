use super::*;
use crate::calls::{Collective, CommId, Operator, Peer};
use crate::tests::*;

const UNHASHED: Payload = Payload {
    bytes: Some(8),
    hash: None,
};

fn ended(a: Outcome, b: Outcome) -> (Option<Mismatch>, Data) {
    let comparison = outcomes([&a, &b]);
    assert_eq!(comparison, outcomes([&b, &a]));
    (comparison.mismatch, comparison.data)
}

fn got(payload: Payload) -> Outcome {
    Outcome::Received(envelope(1, 5), payload)
}

#[test]
fn a_missing_hash_is_neither_a_match_nor_a_mismatch() {
    assert_eq!(ended(got(UNHASHED), got(UNHASHED)), (None, Data::Unknown));
    assert_eq!(ended(got(UNHASHED), got(payload(1))), (None, Data::Unknown));
    let bytes = Some(4);
    let shorter = got(Payload { bytes, ..UNHASHED });
    let other_data = (Some(Mismatch::ReceivedData), Data::Different);
    assert_eq!(ended(shorter, got(payload(1))), other_data);
}

#[test]
fn no_bytes_need_no_hash() {
    let empty = |hash| {
        let bytes = Some(0);
        Outcome::Result(Payload { bytes, hash })
    };
    assert_eq!(ended(empty(None), empty(Some(7))), (None, Data::Absent));
}

#[test]
fn a_truncated_receive_equals_only_another() {
    let truncated = got(Payload::default());
    assert_eq!(ended(truncated, truncated), (None, Data::Absent));
    let other_data = (Some(Mismatch::ReceivedData), Data::Different);
    assert_eq!(ended(truncated, got(payload(1))), other_data);
    let mut untagged = envelope(1, 5);
    untagged.tag = Tag::Unknown;
    let of_text_run = Outcome::Received(untagged, Payload::default());
    assert_eq!(ended(of_text_run, of_text_run), (None, Data::Unknown));
}

#[test]
fn other_outcomes_are_told_apart() {
    let seen = Outcome::Found(envelope(1, 5), UNHASHED);
    assert_eq!(ended(seen, got(payload(1))), (None, Data::Absent));
    for (other, mismatch) in [
        (got(payload(2)), Mismatch::ReceivedData),
        (
            Outcome::Received(envelope(1, 6), payload(1)),
            Mismatch::Message,
        ),
        (Outcome::Cancelled, Mismatch::Ending),
        (Outcome::Failed, Mismatch::Ending),
    ] {
        assert_eq!(ended(got(payload(1)), other).0, Some(mismatch));
    }
}

#[test]
fn a_matching_probe_that_still_waits_equals_one_that_has_returned() {
    let from = envelope(1, 5);
    let pair = [&Operation::Probe(from), &Operation::Receive(from)];
    assert_eq!(operations([Function::Mprobe; 2], pair).mismatch, None);
}

#[test]
fn a_collective_is_compared_in_all_but_its_number() {
    let share = Collective {
        comm: CommId::WORLD,
        sequence: 3,
        root: Peer::Null,
        operator: Some(Operator::Sum),
        contribution: payload(1),
        made_by: None,
        shares: None,
    };
    let against = |function, change: fn(&mut Collective)| {
        let mut other = share.clone();
        change(&mut other);
        let pair = [share.clone(), other].map(Operation::Collective);
        operations([Function::Allreduce, function], pair.each_ref()).mismatch
    };
    let changed = |change| against(Function::Iallreduce, change);
    assert_eq!(changed(|it| it.sequence = 4), None);
    let other_data = changed(|it| it.contribution = payload(2));
    assert_eq!(other_data, Some(Mismatch::Contribution));
    assert_eq!(changed(|it| it.operator = None), Some(Mismatch::Operator));
    let other_arguments = [
        changed(|it| it.root = Peer::Rank(0)),
        changed(|it| it.comm = CommId(7)),
        changed(|it| it.shares = Some(Box::default())),
        against(Function::Scan, |_| {}),
    ];
    assert_eq!(other_arguments, [Some(Mismatch::Arguments); 4]);
}

/// A send or receive that is call 0 of its log, from so few values that many pairs are equal.
fn random_transfer(rng: &mut fastrand::Rng) -> Call {
    let (peer, hash) = (envelope(rng.u32(..2), 0), rng.u64(..2));
    let mut call = match rng.bool() {
        true => send(peer, hash),
        false => receive(peer, hash),
    };
    call.completed[0].op.call = 0;
    if let Outcome::Received(from, payload) = &mut call.completed[0].outcome {
        (*from, payload.bytes) = (envelope(rng.u32(..2), 0), Some(rng.u64(8..10)));
    }
    call
}

#[test]
fn the_fast_path_and_the_hash_agree_with_the_plain_comparison() {
    let (rng, mut equal) = (&mut fastrand::Rng::with_seed(1), 0);
    for _ in 0..5000 {
        let (live, mut original) = (random_transfer(rng), random_transfer(rng));
        original.error = rng.i32(0..2);
        let (calls, done) = ([&live, &original], live.completed[0]);
        let mismatch = starts(calls, drop).or(ends(calls, [Some(done.op)], drop));
        let (posted, matched, payload) = match (&live.started[0], done.outcome) {
            (Operation::Send(to, payload), _) => (*to, None, *payload),
            (Operation::Receive(from), Outcome::Received(got, data)) => (*from, Some(got), data),
            other => unreachable!("{other:?}"),
        };
        let expected = expected_hash(&original, 0, None, posted, matched, payload.bytes.unwrap());
        assert_eq!(expected == payload.hash, mismatch.is_none(), "{calls:?}");
        equal += u32::from(mismatch.is_none());

        let [first, second] = calls.map(|call| {
            let mut hasher = std::hash::DefaultHasher::new();
            let started = || call.started.first();
            hash_completion(&call.completed[0].outcome, started, &mut hasher);
            hasher.finish()
        });
        let is_same = outcomes(calls.map(|call| &call.completed[0].outcome))
            .mismatch
            .is_none()
            && (matched.is_some() || starts(calls, drop).is_none());
        assert_eq!(first == second, is_same, "{calls:?}");
    }
    assert!(equal > 100);
}
