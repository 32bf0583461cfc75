use std::cell::Cell;

use super::matcher::NEAR;
use super::*;
use crate::calls::{Call, Function, Operation, Outcome};
use crate::tests::*;

/// For each operation of rank 0, its end of a message and that message's number.
fn ends(calls: &[Call]) -> Vec<Option<(End, u64)>> {
    let mut matcher = Matcher::new(&log_of(&[], calls), 0, &|| false);
    let mut ends = Vec::new();
    while let Some(matched) = matcher.advance().unwrap() {
        let messages = matched.started.iter().map(|started| started.message);
        ends.extend(messages.map(|message| message.map(|it| (it.end, it.number))));
    }
    ends
}

fn received(number: u64) -> Option<(End, u64)> {
    Some((End::Receive, number))
}

fn post(from: Envelope) -> Call {
    starting(Function::Irecv, Operation::Receive(from), None)
}

fn from_anyone(tag: u32) -> Envelope {
    let peer = Peer::Any;
    Envelope {
        peer,
        ..envelope(0, tag)
    }
}

#[test]
fn receives_are_numbered_as_posted_however_late_they_complete() {
    let from = envelope(1, 5);
    let got = Outcome::Received(from, payload(1));
    for delay in [0, NEAR - 4, NEAR - 3, NEAR - 2, 3 * NEAR] {
        let mut calls = vec![post(from_anyone(5)), post(from_anyone(5))];
        calls.push(completing(Function::Wait, 1, got));
        calls.extend(vec![Call::new(Function::Wtime); delay as usize]);
        calls.extend([completing(Function::Wait, 0, got), receive(from, 1)]);
        assert_eq!(ends(&calls), [0, 1, 2].map(received), "{delay}");
    }
}

#[test]
fn a_receive_that_never_completes_takes_a_message_if_its_channel_is_known() {
    let from = envelope(1, 5);
    let calls = [post(from), post(from_anyone(5)), receive(from, 1)];
    assert_eq!(ends(&calls), [received(0), None, received(1)]);
}

#[test]
fn what_failed_or_was_cancelled_carries_no_message() {
    let peer = envelope(1, 5);
    let sending = Operation::Send(peer, payload(1));
    for outcome in [Outcome::Failed, Outcome::Cancelled] {
        let calls = [
            post(peer),
            completing(Function::Wait, 0, outcome),
            starting(Function::Isend, sending.clone(), None),
            completing(Function::Wait, 2, outcome),
            receive(peer, 1),
            send(peer, 1),
        ];
        assert_eq!(
            ends(&calls),
            [None, None, received(0), Some((End::Send, 0))]
        );
    }
}

#[test]
fn a_matching_probe_takes_its_message_and_a_plain_one_does_not() {
    let from = envelope(1, 5);
    let found = Some(Outcome::Found(from, payload(1)));
    let calls = [
        starting(Function::Probe, Operation::Probe(from_anyone(5)), found),
        starting(Function::Mprobe, Operation::Receive(from_anyone(5)), found),
        completing(Function::Mrecv, 1, Outcome::Failed),
        receive(from, 1),
    ];
    let probed = Some((End::Probe, 0));
    assert_eq!(ends(&calls), [probed, received(0), received(1)]);
}

#[test]
fn the_outcome_that_get_status_gave_outlasts_a_late_wait() {
    let got = Outcome::Received(envelope(1, 5), payload(1));
    // The first receive never completes, so the search for it passes the wait.
    let mut calls = vec![post(from_anyone(6)), post(from_anyone(5))];
    calls.push(completing(Function::RequestGetStatus, 1, got));
    calls.extend(vec![Call::new(Function::Wtime); 2 * NEAR as usize]);
    calls.push(completing(Function::Wait, 1, Outcome::Done));
    assert_eq!(ends(&calls), [None, received(0)]);
}

#[test]
fn a_long_search_heeds_a_cancellation() {
    let mut calls = vec![post(from_anyone(5))];
    calls.extend(vec![Call::new(Function::Wtime); 5 * NEAR as usize]);
    let asked = Cell::new(0);
    let is_cancelled = || asked.replace(asked.get() + 1) > 2 * NEAR;
    let mut matcher = Matcher::new(&log_of(&[], &calls), 0, &is_cancelled);
    assert!(matcher.advance().unwrap().is_none());
    assert!(asked.get() < 3 * NEAR);
}

#[test]
fn balances_join_both_ends_of_a_channel() {
    let (mut first, mut second) = (Traffic::default(), Traffic::default());
    for to in [
        envelope(1, 5),
        envelope(1, 5),
        envelope(1, 5),
        envelope(9, 5),
    ] {
        first.send(to);
    }
    first.cancel_send(envelope(1, 5));
    second.receive(envelope(0, 5), 3);
    second.receive(envelope(0, 6), 4);
    let all: Vec<_> = balances(&[&first, &second]).collect();
    let [only] = all[..] else { panic!("{all:?}") };
    assert_eq!((only.channel.from, only.channel.to), (0, 1));
    assert_eq!((only.sent, only.received), (2, 1));
    assert!(overlap(from_anyone(5), only.channel.source()));
    assert!(!overlap(from_anyone(6), only.channel.source()));
    assert!(second.received_after(3).eq([envelope(0, 6)]));
}
