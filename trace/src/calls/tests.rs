use super::decoder::Decoder;
use super::*;
use crate::stream::{Ending, Pieces, Stream};

fn poll(site: u32, thread: u32) -> Call {
    let mut call = Call::new(Function::Iprobe);
    (call.site, call.thread) = (Some(SiteId(site)), thread);
    call.started.push(Operation::Probe(envelope(Peer::Any)));
    call
}

fn envelope(peer: Peer) -> Envelope {
    let (comm, tag) = (CommId::WORLD, Tag::Value(7));
    Envelope { comm, peer, tag }
}

fn receive(index: u64, random: &mut fastrand::Rng) -> Call {
    let mut call = Call::new(Function::Recv);
    let start = random.u64(..1 << 62);
    let end = start + random.u64(..1000);
    call.time = Some(Span { start, end });
    call.thread = random.u32(..3);
    call.started.push(Operation::Receive(envelope(Peer::Any)));
    let payload = Payload {
        bytes: Some(8),
        hash: Some(random.u64(..)),
    };
    let op = OpId {
        call: index,
        slot: 0,
    };
    let outcome = Outcome::Received(envelope(Peer::Rank(3)), payload);
    let copies = if random.u32(..500) == 0 { 9000 } else { 1 };
    call.completed = vec![Completion { op, outcome }; copies].into();
    call
}

/// A call from a small family, so that most are like an earlier one, and many nearly so.
fn lookalike(index: u64, clock: &mut u64, random: &mut fastrand::Rng) -> Call {
    let family = random.usize(..4);
    let mut odd = || u32::from(random.u32(..40) == 0);
    let [site, thread, peer, tag, comm, bytes, unhashed, back, extra] = [(); _].map(|()| odd());
    let [
        operator,
        shares,
        error,
        released,
        unfinished,
        untimed,
        counted,
    ] = [(); _].map(|()| odd());
    let [late, slow, outcome, source] = [(); _].map(|()| odd());
    let to = |peer| Envelope {
        comm: CommId(comm.into()),
        peer: Peer::Rank(peer),
        tag: Tag::Value(tag),
    };
    let mut payload = || Payload {
        bytes: Some(bytes.into()),
        hash: (unhashed == 0).then(|| random.u64(..)),
    };
    let (function, started, done) = match family {
        0 => (
            Function::Sendrecv,
            Some(Operation::Send(to(peer), payload())),
            Outcome::Done,
        ),
        1 => (
            Function::Waitall,
            None,
            Outcome::Received(to(source), payload()),
        ),
        2 => (
            Function::Probe,
            Some(Operation::Probe(to(peer))),
            Outcome::Found(to(source), payload()),
        ),
        _ => {
            let collective = Collective {
                comm: CommId(comm.into()),
                sequence: index,
                root: Peer::Rank(peer),
                operator: Some([Operator::Sum, Operator::Max][operator as usize]),
                contribution: payload(),
                made_by: None,
                shares: (shares == 1).then(Box::default),
            };
            (
                Function::Reduce,
                Some(Operation::Collective(collective)),
                Outcome::Result(payload()),
            )
        }
    };
    let op = OpId {
        call: index.saturating_sub(back.into()),
        slot: 0,
    };
    let parts = 1 + extra as usize * random.usize(..80);
    *clock += random.u64(..1000 << (15 * late));
    let (start, end) = (*clock, *clock + random.u64(..1000 << (15 * slow)));
    let mut call = Call {
        thread,
        site: Some(SiteId(site)),
        time: (untimed == 0).then_some(Span { start, end: start }),
        started: started.into_iter().collect(),
        given: vec![op; parts * (family % 2)].into(),
        counters: vec![index; counted as usize],
        finished: unfinished == 0,
        ..Call::new(function)
    };
    if call.finished {
        let outcome = [done, Outcome::Failed][outcome as usize];
        call.completed = vec![Completion { op, outcome }; parts].into();
        call.clock = (family == 2).then(|| random.f64());
        (call.error, call.released) = (error as i32, released == 1);
        call.time = call.time.map(|_| Span { start, end });
    }
    call
}

/// A lone send or receive, or now and then something that is nearly one.
fn transfer(index: u64, clock: &mut u64, random: &mut fastrand::Rng) -> Call {
    let (sends, hash) = (random.bool(), random.u64(..));
    let [unhashed, untimed, given, clocked, earlier, failed] =
        [(); _].map(|()| random.u32(..30) == 0);
    let (from, bytes) = (envelope(Peer::Rank(1)), Some(8));
    let hash = Some(hash).filter(|_| !unhashed);
    let (function, started, outcome) = match (sends, Payload { bytes, hash }) {
        (true, sent) => (Function::Send, Operation::Send(from, sent), Outcome::Done),
        (false, got) => (
            Function::Recv,
            Operation::Receive(from),
            Outcome::Received(from, got),
        ),
    };
    let op = OpId {
        call: index.saturating_sub(earlier.into()),
        slot: 0,
    };
    let outcome = if failed { Outcome::Failed } else { outcome };
    *clock += random.u64(..1000);
    let (start, end) = (*clock, *clock + random.u64(..1000));
    Call {
        time: Some(Span { start, end }).filter(|_| !untimed),
        started: [started].into(),
        given: given.then_some(op).into_iter().collect(),
        completed: [Completion { op, outcome }][..].into(),
        clock: clocked.then_some(1.0),
        ..Call::new(function)
    }
}

pub(crate) fn mixture(seed: u64, len: usize) -> Vec<Call> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut calls = Vec::new();
    while calls.len() < len {
        calls.push(receive(calls.len() as u64, &mut random));
        let mut clock = random.u64(..1 << 62);
        for _ in 0..random.u32(..40) {
            calls.push(lookalike(calls.len() as u64, &mut clock, &mut random));
        }
        for _ in 0..random.u32(..20) {
            calls.push(transfer(calls.len() as u64, &mut clock, &mut random));
        }
        for _ in 0..random.u32(..3) {
            let cycle: Vec<_> = (0..random.u32(1..6))
                .map(|_| poll(random.u32(..3), random.u32(..2)))
                .collect();
            calls.extend(cycle.iter().cycle().take(random.usize(..30)).cloned());
        }
    }
    calls
}

#[test]
fn every_call_reads_back_in_order_at_random_and_by_thread() {
    let calls = mixture(1, 40_000);
    let mut writer = CallWriter::in_memory();
    for (index, call) in calls.iter().enumerate() {
        if index % 7 == 0 {
            let of_another_thread = Call {
                thread: 2,
                ..calls[index / 2].clone()
            };
            writer.announce(&of_another_thread).unwrap();
        }
        if index % 3 == 0 || call.thread == 2 {
            writer.announce(call).unwrap();
        }
        writer.push(call).unwrap();
    }
    let log = writer.into_log("log".into(), Ending::Closed).unwrap();
    let mut read = Vec::new();
    for entry in log.entries().map(Result::unwrap) {
        read.extend(entry.indices().map(|index| entry.call(index).clone()));
    }
    assert!(read == calls);
    let mut cursor = log.cursor();
    let forwards = (0..calls.len()).step_by(1009);
    for index in forwards.chain((0..calls.len()).rev().step_by(97)) {
        assert_eq!(cursor.get(index as u64), Ok(Some(&calls[index])));
    }
    assert_eq!(cursor.get(calls.len() as u64), Ok(None));
    let (threads, mut made) = (ThreadIndex::new(&log), [0; 3]);
    for (index, call) in (0..).zip(&calls) {
        let made = &mut made[call.thread as usize];
        assert_eq!(threads.index(call.thread, *made), Some(index));
        *made += 1;
    }
    assert_eq!(threads.index(0, made[0]), None);
}

#[test]
fn transfers_are_decoded_as_the_plain_way_does_even_when_damaged() {
    let (mut random, mut shortcuts) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..400 {
        let mut writer = CallWriter::in_memory();
        let mut clock = random.choice([0, u64::MAX - (1 << 20)]).unwrap();
        for index in 0..100 {
            let call = match random.u32(..8) {
                0 => poll(0, 0),
                _ => transfer(index, &mut clock, &mut random),
            };
            writer.push(&call).unwrap();
        }
        let stream = Stream::from_memory("log".into(), writer.close().unwrap().0, Ending::Closed);
        let mut bytes = stream.piece(0).unwrap().unwrap().bytes.to_vec();
        for _ in 0..random.u32(..4) {
            let at = random.usize(..bytes.len());
            bytes[at] ^= 1 << random.u8(..8);
        }
        let mut plain = Decoder::new(bytes.into(), 0, Decoding::CURRENT);
        let mut fast = plain.clone();
        while !plain.is_done() {
            let taken = fast.advance_by_transfer().inspect(|()| shortcuts += 1);
            let sound = plain.advance_plainly();
            assert_eq!(taken.or_else(|| fast.advance_plainly()), sound);
            if sound.is_none() {
                break;
            }
            assert_eq!(
                (fast.latest(), &fast.indices),
                (plain.latest(), &plain.indices)
            );
        }
    }
    assert!(shortcuts > 10_000, "{shortcuts}");
}

#[test]
fn a_cycle_of_empty_polls_costs_nothing_more() {
    let entries = |rounds| {
        let mut writer = CallWriter::in_memory();
        for site in [0, 0, 1, 0, 2].repeat(rounds) {
            writer.push(&poll(site, 0)).unwrap();
        }
        let log = writer.into_log("log".into(), Ending::Closed).unwrap();
        assert_eq!(log.len(), 5 * rounds as u64);
        log.entries().count()
    };
    assert_eq!(entries(10), entries(10_000));
}

/// Sends that differ only in their hashes and times.
pub(crate) fn sends(count: u64) -> impl Iterator<Item = Call> {
    let mut random = fastrand::Rng::with_seed(4);
    (0..count).map(move |round| {
        let mut call = Call::new(Function::Isend);
        let (bytes, hash) = (Some(8), Some(random.u64(..)));
        let send = Operation::Send(envelope(Peer::Rank(1)), Payload { bytes, hash });
        let start = 1000 * round + random.u64(..500);
        let end = start + random.u64(..500);
        (call.started, call.time) = ([send].into(), Some(Span { start, end }));
        call
    })
}

#[test]
fn a_group_maps_ranks_both_ways() {
    let ranks = [4, 5, 6, 20, 17, 14, 11, 0, Group::OUTSIDER, 9];
    let group = Group::from_iter(ranks);
    assert!(group.iter().eq(ranks));
    for (local, world) in (0..).zip(ranks) {
        assert_eq!(group.get(local), Some(world));
        assert_eq!(group.position(world), Some(local));
    }
    assert_eq!((group.get(10), group.position(18)), (None, None));
}
