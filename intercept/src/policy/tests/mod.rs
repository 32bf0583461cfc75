//! The policies, asked about call logs and snapshots that are made in memory.

mod schedules;
mod stalls;

use std::collections::BTreeMap;

use provscope_trace::calls::{
    CallWriter, CommId, Completion, Definition, Operation, Outcome, Payload, Site, Tag,
};
use provscope_trace::rank::RankInfo;
use provscope_trace::stream::Ending;

use super::*;

const ONE: Peer = Peer::Rank(1);
const TWO: Peer = Peer::Rank(2);

/// A process without block traces, whose site number n is at offset n in its one module.
struct Program(Module);

impl Program {
    fn new() -> Self {
        Self(Module {
            path: "/bin/app".into(),
            build_id: vec![1],
        })
    }
}

impl Process for Program {
    fn original_by_position(&self, _: u64) -> Option<u64> {
        None
    }

    fn site(&self, id: SiteId) -> (&Module, u64) {
        (&self.0, id.0.into())
    }

    fn modules(&self) -> Vec<Module> {
        vec![self.0.clone()]
    }
}

fn envelope(peer: Peer) -> Envelope {
    let (comm, tag) = (CommId::WORLD, Tag::Value(7));
    Envelope { comm, peer, tag }
}

fn payload(hash: u64) -> Payload {
    Payload {
        bytes: Some(8),
        hash: Some(hash),
    }
}

fn op(call: u64) -> OpId {
    OpId { call, slot: 0 }
}

fn call(function: Function, started: Option<Operation>, completed: &[(OpId, Outcome)]) -> Call {
    let completed = completed
        .iter()
        .map(|&(op, outcome)| Completion { op, outcome });
    Call {
        site: Some(SiteId(0)),
        started: started.into_iter().collect(),
        completed: completed.collect(),
        ..Call::new(function)
    }
}

fn received(from: Peer, hash: u64) -> Outcome {
    Outcome::Received(envelope(from), payload(hash))
}

fn send(to: Peer, hash: u64) -> Call {
    let started = Operation::Send(envelope(to), payload(hash));
    call(
        Function::Send,
        Some(started),
        &[(OpId::own(0), Outcome::Done)],
    )
}

fn recv(posted: Peer, from: Peer, hash: u64) -> Call {
    let started = Operation::Receive(envelope(posted));
    call(
        Function::Recv,
        Some(started),
        &[(OpId::own(0), received(from, hash))],
    )
}

fn irecv(posted: Peer) -> Call {
    call(
        Function::Irecv,
        Some(Operation::Receive(envelope(posted))),
        &[],
    )
}

/// A call that is given the requests that the calls with these indices posted.
fn given(function: Function, posts: &[u64], completed: &[(OpId, Outcome)]) -> Call {
    Call {
        given: posts.iter().copied().map(op).collect(),
        ..call(function, None, completed)
    }
}

fn at_site(site: u32, call: Call) -> Call {
    Call {
        site: Some(SiteId(site)),
        ..call
    }
}

fn wtime(time: f64) -> Call {
    Call {
        clock: Some(time),
        ..call(Function::Wtime, None, &[])
    }
}

fn original(calls: &[Call]) -> Original {
    let mut log = CallWriter::in_memory();
    log.define(&Definition::Module(Program::new().0)).unwrap();
    for offset in 0..2 {
        log.define(&Definition::Site(Site { module: 0, offset }))
            .unwrap();
    }
    for call in calls {
        log.push(call).unwrap();
    }
    let log = log.into_log("original".into(), Ending::Closed).unwrap();
    Original::new(RankInfo::default(), &log, false).unwrap()
}

fn replay(calls: &[Call]) -> AnyPolicy {
    Replay::new(original(calls), true).into()
}

/// A step whose counterpart is the original's call with this index.
fn at(index: u64) -> Step {
    Step {
        original: Some(Counterpart {
            index,
            in_order: true,
        }),
        ..Step::default()
    }
}

fn locate(policy: &mut AnyPolicy, index: u64, call: &Call) -> Option<Counterpart> {
    let (function, site, thread) = (call.function, call.site, call.thread);
    policy.locate(
        CallStart {
            index,
            function,
            site,
            thread,
            by_name: None,
        },
        &Program::new(),
    )
}

/// Puts blocking calls through both checks, and gives two reports for each.
fn check(policy: &mut AnyPolicy, live: &[Call]) -> Vec<Report> {
    let mut reports = Vec::new();
    for (index, call) in (0..).zip(live) {
        let mut step = Step {
            original: locate(policy, index, call),
            ..Step::default()
        };
        step.completed = call.completed.iter().map(|_| step.origin(0)).collect();
        reports.extend(policy.check_start(&step, call));
        reports.extend(policy.check_end(&step, call));
    }
    reports
}

/// The index of each live call that is reported to depart, and how.
fn departures(original: &[Call], live: &[Call]) -> Vec<(usize, String)> {
    let reports = check(&mut replay(original), live).into_iter().enumerate();
    reports
        .filter_map(|(at, report)| Some((at / 2, report.departure?)))
        .collect()
}

fn repeated(call: &Call) -> (Repeated, u64) {
    let (posted, matched, payload) = match (&call.started[0], call.completed[0].outcome) {
        (Operation::Send(to, payload), _) => (*to, None, *payload),
        (Operation::Receive(from), Outcome::Received(got, payload)) => (*from, Some(got), payload),
        other => panic!("{other:?}"),
    };
    (
        Repeated {
            arguments: None,
            posted,
            matched,
            bytes: payload.bytes.unwrap(),
        },
        payload.hash.unwrap(),
    )
}

#[test]
fn a_free_run_forces_and_checks_nothing() {
    let (mut free, any) = (AnyPolicy::from(Free), envelope(Peer::Any));
    assert_eq!(locate(&mut free, 0, &send(ONE, 1)), None);
    assert_eq!(free.receive(&at(0), 0, any), Answer::Free);
    assert_eq!(free.probe(&at(0), any), Answer::Free);
    assert_eq!(free.complete(&at(0), &[Some(op(0))], true), Answer::Free);
    assert_eq!(free.clock(&at(0)), None);
    assert_eq!(check(&mut free, &[send(ONE, 1)]), []);
    let expected = free.admit(None, repeated(&send(ONE, 1)).0).unwrap();
    assert_eq!(expected.check(99), Some(99));
}

#[test]
fn only_a_wildcard_with_a_counterpart_is_narrowed() {
    let mut policy = replay(&[recv(Peer::Any, TWO, 1)]);
    let any = envelope(Peer::Any);
    assert_eq!(policy.receive(&at(0), 0, any), Answer::Force(TWO));
    assert_eq!(policy.receive(&at(0), 0, envelope(ONE)), Answer::Free);
    assert_eq!(policy.receive(&at(0), 1, any), Answer::Free);
    assert_eq!(policy.receive(&Step::default(), 0, any), Answer::Free);
}

#[test]
fn a_posted_receive_gets_what_became_of_it_later() {
    let mut policy = replay(&[
        irecv(Peer::Any),
        irecv(ONE),
        irecv(Peer::Any),
        irecv(ONE),
        given(Function::Cancel, &[1], &[]),
        given(Function::Wait, &[1], &[(op(1), Outcome::Cancelled)]),
        given(Function::Wait, &[0], &[(op(0), received(TWO, 1))]),
    ]);
    let mut ask = |index, posted| policy.receive(&at(index), 0, envelope(posted));
    assert_eq!(ask(0, Peer::Any), Answer::Force(TWO));
    assert_eq!(ask(1, ONE), Answer::Empty);
    assert_eq!(ask(1, Peer::Null), Answer::Free);
    // Neither of these completed, but only the wildcard could take another receive's message.
    assert_eq!(ask(2, Peer::Any), Answer::Empty);
    assert_eq!(ask(3, ONE), Answer::Free);
}

#[test]
fn a_cancel_that_came_too_late_is_ignored() {
    let mut policy = replay(&[
        irecv(ONE),
        irecv(TWO),
        given(Function::Cancel, &[0], &[]),
        given(Function::Cancel, &[1], &[]),
        given(
            Function::Waitall,
            &[0, 1],
            &[(op(0), received(ONE, 1)), (op(1), Outcome::Cancelled)],
        ),
    ]);
    assert_eq!(policy.cancel(&at(2), op(0)), Answer::Force(ONE));
    assert_eq!(policy.cancel(&at(3), op(1)), Answer::Empty);
    assert_eq!(policy.cancel(&at(2), op(1)), Answer::Free);
}

#[test]
fn a_probe_finds_what_it_found() {
    let probe = |function, posted, found: Option<Peer>| {
        let found = found.map(|from| {
            (
                OpId::own(0),
                Outcome::Found(envelope(from), Payload::default()),
            )
        });
        call(
            function,
            Some(Operation::Probe(envelope(posted))),
            found.as_slice(),
        )
    };
    let mut policy = replay(&[
        probe(Function::Iprobe, Peer::Any, None),
        probe(Function::Iprobe, Peer::Any, Some(TWO)),
        probe(Function::Probe, TWO, Some(TWO)),
    ]);
    let mut ask = |index, posted| policy.probe(&at(index), envelope(posted));
    assert_eq!(ask(0, Peer::Any), Answer::Empty);
    assert_eq!(ask(1, Peer::Any), Answer::Force(TWO));
    assert_eq!(ask(1, TWO), Answer::Force(TWO));
    assert_eq!(ask(1, ONE), Answer::Free);
    assert_eq!(ask(2, TWO), Answer::Free);
}

#[test]
fn requests_are_chosen_by_their_posts_and_not_by_their_places() {
    let second = [(op(1), received(TWO, 1))];
    let mut policy = replay(&[
        irecv(ONE),
        irecv(TWO),
        given(Function::Testany, &[0, 1], &[]),
        given(Function::Waitany, &[0, 1], &second),
        given(Function::Testall, &[1], &second),
        given(Function::Waitall, &[1], &second),
    ]);
    let [a, b] = [0, 1].map(|call| Some(op(call)));
    let force = |mask: &[bool]| Answer::Force(mask.into());
    assert_eq!(policy.complete(&at(2), &[None, a], true), Answer::Empty);
    assert_eq!(policy.complete(&at(2), &[None], true), Answer::Free);
    assert_eq!(
        policy.complete(&at(3), &[a, b], true),
        force(&[false, true])
    );
    assert_eq!(
        policy.complete(&at(3), &[b, None, a], true),
        force(&[true, false, false])
    );
    assert_eq!(policy.complete(&at(3), &[a], true), Answer::Free);
    assert_eq!(
        policy.complete(&at(4), &[a, b], false),
        force(&[true, true])
    );
    assert_eq!(policy.complete(&at(5), &[b], false), Answer::Free);
}

#[test]
fn the_clock_is_forced_and_checked_unless_it_is_live() {
    assert_eq!(replay(&[wtime(1.5)]).clock(&at(0)), Some(1.5));
    assert_eq!(
        departures(&[wtime(1.5)], &[wtime(2.0)]),
        [(0, "gave another time".into())]
    );
    let mut live = Replay::new(original(&[wtime(1.5)]), false).into();
    assert!(
        check(&mut live, &[wtime(2.0)])
            .iter()
            .all(|it| it.departure.is_none())
    );
    assert_eq!(live.clock(&at(0)), None);
}

#[test]
fn an_equal_run_is_exact_and_reaches_the_end_with_its_last_call() {
    let calls = [send(ONE, 1), recv(Peer::Any, TWO, 2), send(ONE, 3)];
    let mut policy = replay(&calls);
    let reports = check(&mut policy, &calls);
    let sum = |count: fn(&Report) -> u64| reports.iter().map(count).sum::<u64>();
    assert_eq!(
        [
            sum(|it| it.payloads_matched),
            sum(|it| it.payloads_differed)
        ],
        [3, 0]
    );
    assert_eq!([sum(|it| it.forced), sum(|it| it.free)], [1, 0]);
    assert_eq!(reports.iter().position(|it| it.reached_end), Some(4));
    assert_eq!(policy.agreement(), Agreement::Exact);
}

#[test]
fn only_the_first_departure_is_reported() {
    let calls = [send(ONE, 1), recv(Peer::Any, TWO, 2)];
    for (live, index, how) in [
        (
            vec![send(ONE, 9), recv(Peer::Any, ONE, 9)],
            0,
            "sent other data",
        ),
        (
            vec![send(TWO, 1)],
            0,
            "has another peer, tag, root or communicator",
        ),
        (
            vec![send(ONE, 1), recv(Peer::Any, ONE, 2)],
            1,
            "matched another message",
        ),
        (
            vec![send(ONE, 1), recv(Peer::Any, TWO, 9)],
            1,
            "received other data",
        ),
        (
            vec![send(ONE, 1), send(ONE, 1)],
            1,
            "has no counterpart in the original",
        ),
        (
            vec![recv(Peer::Any, TWO, 2)],
            0,
            "comes at another point than in the original",
        ),
        (
            [&calls[..], &calls].concat(),
            2,
            "comes after the end of the original",
        ),
    ] {
        assert_eq!(departures(&calls, &live), [(index, how.into())]);
    }
}

#[test]
fn threads_may_interleave_but_one_thread_may_not_swap_its_calls() {
    let (first, second) = (send(ONE, 1), at_site(1, send(TWO, 2)));
    let other = Call {
        thread: 1,
        ..wtime(1.0)
    };
    let calls = [first.clone(), second.clone(), other.clone()];
    assert_eq!(
        departures(&calls, &[other.clone(), first.clone(), second.clone()]),
        []
    );
    let swapped = departures(&calls, &[other, second, first]);
    assert_eq!(
        swapped,
        [(2, "comes at another point than in the original".into())]
    );
    assert_eq!(replay(&calls).agreement(), Agreement::Unchecked);
}

#[test]
fn a_release_is_a_departure() {
    let mut policy = replay(&[send(ONE, 1)]);
    assert!(policy.note_release().unwrap().starts_with("stalled"));
    assert_eq!(policy.note_release(), None);
    assert_eq!(policy.agreement(), Agreement::Departed);
}

#[test]
fn the_fast_path_admits_and_counts_exactly_what_the_checks_pass() {
    let mut calls = Vec::new();
    for (peer, hash) in [(ONE, 1), (ONE, 2), (TWO, 1)] {
        calls.extend([
            send(peer, hash),
            recv(peer, peer, hash),
            recv(Peer::Any, peer, hash),
        ]);
    }
    for (recorded, live) in calls.iter().flat_map(|a| calls.iter().map(move |b| (a, b))) {
        let [mut slow, mut fast] = [(); 2].map(|()| replay(std::slice::from_ref(recorded)));
        let [start, end] = &check(&mut slow, std::slice::from_ref(live))[..] else {
            panic!()
        };
        let (counterpart, (shape, hash)) = (locate(&mut fast, 0, live), repeated(live));
        let admitted = fast.admit(counterpart, shape).and_then(|it| it.check(hash));
        assert_eq!(admitted.is_some(), recorded == live);
        assert_eq!(admitted.is_some(), slow.agreement() == Agreement::Exact);
        if admitted.is_some() {
            let together = Report {
                forced: end.forced,
                payloads_matched: start.payloads_matched + end.payloads_matched,
                reached_end: start.reached_end,
                as_recorded: end.as_recorded,
                ..Report::default()
            };
            assert_eq!(fast.count_repeated(shape), Some(together));
        }
    }
}

#[test]
fn a_receive_has_its_source_however_long_the_run_and_late_the_answer() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut calls, mut due, mut expected) = (Vec::new(), BTreeMap::new(), Vec::new());
    for index in 0..150_000 {
        calls.push(match due.remove(&index) {
            Some((post, from)) => given(Function::Wait, &[post], &[(op(post), received(from, 0))]),
            None => {
                let delay =
                    [rng.u64(1..9), rng.u64(8000..8400), rng.u64(1..50_000)][rng.usize(..3)];
                let end = (index + delay..).find(|it| !due.contains_key(it)).unwrap();
                let (from, is_open) = (Peer::Rank(rng.u32(..99)), rng.u8(..4) > 0);
                due.insert(end, (index, from));
                let answer = if end < 150_000 {
                    Answer::Force(from)
                } else {
                    Answer::Empty
                };
                expected.push((index, is_open.then_some(answer)));
                irecv(if is_open { Peer::Any } else { from })
            }
        });
    }
    let mut original = original(&calls);
    let at_random = Vec::from_iter((0..20).map(|_| expected[rng.usize(..expected.len())]));
    for (index, answer) in expected.into_iter().chain(at_random) {
        assert_eq!(original.source(op(index)), answer, "{index}");
    }
}
