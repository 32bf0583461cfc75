use super::marker::{Begin, Role, Share, Spawn, call_shift, piece};
use super::*;
use crate::stream::{ChunkWriter, Ending, Pieces};
use crate::token::{CUT, END, MAX_DECISION, MPI_CALL, SPAWN};

/// A loop header's decisions.
const AGAIN: u8 = 1;
const LEAVE: u8 = 2;
/// Added to a short count.
const TIMES: u8 = MAX_DECISION;
const CALL: [u8; 4] = [MPI_CALL, 7, 0, 0];
const MAIN: [u8; 3] = [10, SPAWN, 11];

fn begin(role: Role, thread: u16, stream: u32, offset: u64) -> Vec<u8> {
    let parent = Spawn { stream, offset };
    Begin {
        parent,
        role,
        thread,
    }
    .encode()
    .to_vec()
}

/// One of two members of the region in `MAIN`.
fn member(thread: u16, body: &[&[u8]]) -> Vec<u8> {
    [begin(Role::Member { size: 2 }, thread, 0, 1), body.concat()].concat()
}

fn stitched(streams: &[&[u8]]) -> (Vec<u8>, Ending, Owners) {
    let others = Vec::from_iter(1..streams.len() as u32);
    let streams = Vec::from_iter(streams.iter().map(|bytes| bytes.to_vec()));
    let open = move |number| {
        let mut writer = ChunkWriter::new(Vec::new());
        writer.append(&streams[number as usize], 0)?;
        let name = format!("thread {number}");
        Ok(Stream::from_memory(name, writer.close()?, Ending::Closed))
    };
    let Stitched { stream, owners } = stitch("rank".into(), &others, open).unwrap();
    let mut bytes = Vec::new();
    while let Some(piece) = stream.piece(bytes.len() as u64).unwrap() {
        bytes.extend(piece.bytes.iter());
    }
    (bytes, stream.ending().unwrap().clone(), owners)
}

fn is_broken(ending: &Ending, words: &str) -> bool {
    matches!(ending, Ending::Broken(problem) if problem.contains(words))
}

fn team_with_a_loop() -> [Vec<u8>; 2] {
    let share = Share::Loop.encode();
    [
        member(
            0,
            &[
                &[20],
                &share,
                &piece(1, 1),
                &[AGAIN, 31, LEAVE],
                &[END, 21, END],
            ],
        ),
        member(
            1,
            &[
                &[22],
                &share,
                &piece(2, 2),
                &[AGAIN, 32, LEAVE],
                &piece(0, 0),
                &[AGAIN, 30, LEAVE],
                &[END, 23, END],
            ],
        ),
    ]
}

#[test]
fn chunks_become_one_loop_in_the_first_member() {
    let [first, second] = team_with_a_loop();
    let (bytes, ending, owners) = stitched(&[&MAIN, &second, &first]);
    let expected = [
        10, 20, AGAIN, 30, AGAIN, 31, AGAIN, 32, LEAVE, 21, 22, LEAVE, 23, 11,
    ];
    assert_eq!((bytes, ending), (expected.to_vec(), Ending::Closed));
    let at_headers =
        [(2, 1), (4, 2), (6, 3)].map(|(at, iteration)| owners.thread_at(at, iteration));
    assert_eq!(at_headers, [Some(1), Some(0), Some(1)]);
    let elsewhere = [1, 2, 10, 11, 14].map(|at| owners.thread_at(at, 0));
    assert_eq!(elsewhere, [None, Some(0), Some(0), Some(1), None]);
}

#[test]
fn counts_are_added_and_each_iteration_keeps_its_thread() {
    let share = Share::Loop.encode();
    let first = member(0, &[&share, &piece(5, 7), &[TIMES + 4, END, END]]);
    let second = member(1, &[&share, &piece(0, 4), &[TIMES + 6, END, END]]);
    let (bytes, _, owners) = stitched(&[&MAIN, &first, &second]);
    assert_eq!(bytes, [10, TIMES + 9, TIMES + 1, 11]);
    let threads = [1, 5, 6, 8].map(|iteration| owners.thread_at(2, iteration));
    assert_eq!(threads, [Some(1), Some(1), Some(0), Some(0)]);
}

#[test]
fn a_task_goes_where_it_was_created_and_its_calls_keep_their_indices() {
    let first = member(0, &[&[SPAWN], &CALL, &[END]]);
    let task = [
        &begin(Role::Task, 1, 1, 16)[..],
        &call_shift(1),
        &CALL,
        &[END],
    ]
    .concat();
    let second = member(1, &[&[20], &task, &[21, END]]);
    let expected = [
        &[10][..],
        &call_shift(1),
        &CALL,
        &call_shift(-2),
        &CALL,
        &[20, 21, 11],
    ];
    assert_eq!(stitched(&[&MAIN, &first, &second]).0, expected.concat());
}

#[test]
fn a_call_that_was_overtaken_gets_the_index_that_it_was_logged_at() {
    let main = [
        &[SPAWN][..],
        &CALL,
        &CALL,
        &marker::call_moved(1),
        &[11],
        &CALL,
    ]
    .concat();
    let task = [
        &begin(Role::Task, 0, 0, 0)[..],
        &call_shift(1),
        &CALL,
        &[END],
    ]
    .concat();
    let [on, back] = [1, -2].map(call_shift);
    let expected = [&on[..], &CALL, &back, &CALL, &on, &CALL, &[11], &CALL];
    assert_eq!(stitched(&[&main, &task]).0, expected.concat());
}

#[test]
fn a_plain_thread_is_cut_off_where_its_stream_ends() {
    let thread = [begin(Role::Thread, 0, 0, 1), vec![20, 21]].concat();
    let (bytes, ending, _) = stitched(&[&MAIN, &thread]);
    assert_eq!(bytes, [10, 20, 21, CUT, 2, 0, 0, 0, 0, 0, 0, 11]);
    assert_eq!(ending, Ending::Closed);
}

#[test]
fn work_that_is_missing_or_has_no_pedigree_is_never_passed_over() {
    let [first, second] = team_with_a_loop();
    let (bytes, ending, _) = stitched(&[&MAIN, &first]);
    assert_eq!(bytes, [10, 20]);
    assert!(is_broken(&ending, "missing"), "{ending:?}");
    let (_, ending, _) = stitched(&[&MAIN, &first, &second, &[40]]);
    assert!(is_broken(&ending, "no pedigree"), "{ending:?}");
}

#[test]
fn a_strand_too_many_for_its_spawn_is_not_passed_over() {
    let task = [&begin(Role::Task, 0, 0, 1)[..], &[20, END]].concat();
    let [first, second, third] = [0, 1, 2].map(|thread| member(thread, &[&[20, END]]));
    let cases: [&[&[u8]]; 2] = [&[&MAIN, &task, &task], &[&MAIN, &first, &second, &third]];
    for streams in cases {
        assert_eq!(stitched(&streams[..streams.len() - 1]).1, Ending::Closed);
        let (_, ending, _) = stitched(streams);
        assert!(is_broken(&ending, "no pedigree"), "{ending:?}");
    }
}

#[test]
fn no_bytes_make_stitching_panic_or_go_on_for_ever() {
    let mut random = fastrand::Rng::with_seed(5);
    let tokens = [
        begin(Role::Task, 0, 1, 16),
        begin(Role::Thread, 0, 2, 17),
        begin(Role::Member { size: 1 }, 0, 1, 17),
        begin(Role::Member { size: 2 }, 1, 0, 1),
        Share::Single.encode().to_vec(),
        Share::Loop.encode().to_vec(),
        piece(0, u64::MAX).to_vec(),
        marker::two_words(crate::token::RESUME, 1, 5 << 20).to_vec(),
        CALL.to_vec(),
        marker::call_moved(3).to_vec(),
        vec![TIMES + 1],
        vec![crate::token::COUNT, 0, 0, 0, 0, 0, 0, 0],
        vec![SPAWN],
        vec![END],
    ];
    for _ in 0..800 {
        let [first, second] = team_with_a_loop();
        let mut streams = [MAIN.to_vec(), first, second];
        for _ in 0..random.usize(1..4) {
            let stream = &mut streams[random.usize(..3)];
            let at = random.usize(..=stream.len());
            let replaced = at..stream.len().min(at + random.usize(..3));
            stream.splice(replaced, tokens[random.usize(..tokens.len())].clone());
        }
        let (bytes, ..) = stitched(&streams.each_ref().map(Vec::as_slice));
        assert!(bytes.len() < 1000);
    }
}
