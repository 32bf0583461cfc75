//! What is written is read back, whole, killed or damaged.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::*;
use crate::calls::tests::mixture;
use crate::calls::{Call, Definition, Function, Module};
use crate::manifest::Manifest;
use crate::rank::RankInfo;
use crate::schedule::Event;
use crate::stream::{Ending, Pieces, StreamId};

/// A run with one rank.
struct Run(TempDir);

impl Run {
    fn new() -> (Self, RankWriter) {
        let run = Self(TempDir::new().unwrap());
        create_manifest(run.0.path(), &Manifest::new(vec!["./app".into()])).unwrap();
        fs::create_dir(layout::ranks(run.0.path())).unwrap();
        let mut writer = RankWriter::create(run.file(layout::RANK)).unwrap();
        writer.write_info(&RankInfo::default()).unwrap();
        (run, writer)
    }

    fn file(&self, extension: &str) -> PathBuf {
        layout::rank(self.0.path(), 0).with_extension(extension)
    }

    fn reader(&self) -> RunReader {
        RunReader::open(self.0.path()).unwrap()
    }

    fn rank(&self) -> RankReader {
        self.reader().rank(0).unwrap()
    }

    fn events(&self, schedules: u32) -> std::io::Result<Vec<Event>> {
        let (mut events, mut info) = (Vec::new(), RankInfo::default());
        info.schedules = schedules;
        let read = self.rank().schedule(&info, |event| events.push(event));
        read.map(|()| events)
    }
}

fn turns() -> impl Iterator<Item = Event> {
    (0..20_000_u64).map(|turn| Event::Turn {
        name: turn.wrapping_mul(0x9E37_79B9_7F4A_7C15),
        after: turn.checked_sub(1),
    })
}

fn flip(path: &PathBuf, at: usize) {
    let mut bytes = fs::read(path).unwrap();
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}

fn open_manifest(text: &str) -> Result<RunReader, Error> {
    let run = TempDir::new().unwrap();
    fs::write(layout::manifest(run.path()), text).unwrap();
    RunReader::open(run.path())
}

#[test]
fn the_first_manifest_wins() {
    let (run, _) = Run::new();
    create_manifest(run.0.path(), &Manifest::new(vec![])).unwrap();
    assert_eq!(run.reader().manifest, Manifest::new(vec!["./app".into()]));
}

#[test]
fn a_newer_format_says_so_whatever_else_changed() {
    let newer = open_manifest(r#"{"provscope_format": 7, "command": 3}"#);
    assert!(matches!(newer, Err(Error::Newer { format: 7, .. })));
}

#[test]
fn another_tools_manifest_is_no_run() {
    for text in [r#"{"format": 1, "name": "an extension"}"#, "[2]"] {
        assert!(matches!(open_manifest(text), Err(Error::Damaged { .. })));
    }
}

#[test]
fn a_manifests_checksum_is_of_its_values() {
    let text = String::from_utf8(encode_manifest(&Manifest::new(vec!["./app".into()]))).unwrap();
    assert!(open_manifest(&text.replace('\n', "\r\n")).is_ok());
    let edited = open_manifest(&text.replace("./app", "./apq"))
        .err()
        .unwrap();
    assert!(edited.to_string().contains("checksum"), "{edited}");
}

#[test]
fn a_source_is_read_whole_or_not_at_all() {
    let (run, _) = Run::new();
    fs::create_dir(layout::sources(run.0.path())).unwrap();
    let path = layout::source(run.0.path(), "a.c");
    for text in [vec![], b"int main;".repeat(300_000), b"int main;".to_vec()] {
        fs::write(&path, encode_file(&text)).unwrap();
        assert!(run.reader().source("a.c").unwrap() == text);
    }
    for at in 0..path.metadata().unwrap().len() as usize {
        flip(&path, at);
        assert!(run.reader().source("a.c").is_err(), "{at}");
        flip(&path, at);
    }
}

#[test]
fn threads_share_one_file_and_reuse_their_slots() {
    let (run, writer) = Run::new();
    let writer = std::sync::Mutex::new(writer);
    let chunk = |thread: u32, round: u32| vec![(1 + (thread + round) % 9) as u8; 3000];
    let work = |thread| {
        let opened = writer.lock().unwrap().stream(section::blocks(thread), 100);
        let (mut chunks, _buffer) = opened.unwrap();
        (0..50).for_each(|round| chunks.append(&chunk(thread, round), 0).unwrap());
        chunks.close().unwrap();
    };
    std::thread::scope(|scope| {
        (0..4).for_each(|first| _ = scope.spawn(move || (first..100).step_by(4).for_each(work)));
    });
    let live = run.file(layout::LIVE).metadata().unwrap().len();
    assert!(live <= 4 * rustix::param::page_size() as u64, "{live}");
    writer.lock().unwrap().close().unwrap();

    assert_eq!(run.reader().rank_files(0).unwrap().len(), 1);
    assert!(run.rank().threads().unwrap().into_iter().eq(0..100));
    for thread in 0..100 {
        let stream = run.rank().blocks(thread).unwrap();
        let read = stream.pieces().map(|piece| piece.unwrap().bytes.to_vec());
        assert!(read.eq((0..50).map(|round| chunk(thread, round))));
        assert_eq!(stream.ending(), Some(&Ending::Closed));
    }
}

#[test]
fn a_section_from_a_later_release_is_skipped() {
    let (run, mut writer) = Run::new();
    let mut calls = writer.calls().unwrap();
    let (mut later, _buffer) = writer.stream(StreamId::new(900, 7), 100).unwrap();
    later.append(b"unknown", 0).unwrap();
    calls.push(&Call::new(Function::Init)).unwrap();
    run.rank().verify().unwrap();
    assert_eq!(run.rank().calls().unwrap().len(), 1);
    later.close().unwrap();
    calls.close().unwrap();
    writer.close().unwrap();
    run.rank().verify().unwrap();
    let log = run.rank().calls().unwrap();
    assert_eq!((log.len(), log.ending()), (1, &Ending::Closed));
}

#[test]
fn a_stream_left_open_at_exit_reads_as_killed_and_an_abandoned_one_as_broken() {
    let (run, mut writer) = Run::new();
    let mut calls = writer.calls().unwrap();
    calls.push(&Call::new(Function::Init)).unwrap();
    writer.close().unwrap();
    let log = run.rank().calls().unwrap();
    assert_eq!((log.len(), log.ending()), (1, &Ending::Killed));
    writer.abandon().unwrap();
    assert!(run.rank().calls().unwrap().ending().is_broken());
}

#[test]
fn a_killed_writer_leaves_every_call_and_the_unfinished_one() {
    let (run, mut rank) = Run::new();
    let calls = mixture(2, 10_000);
    let mut writer = rank.calls().unwrap();
    let module = Module::default();
    let definition_at = run.file(layout::RANK).metadata().unwrap().len() as usize;
    writer.define(&Definition::Module(module.clone())).unwrap();
    for call in &calls {
        writer.push(call).unwrap();
    }
    writer.announce(&Call::new(Function::Barrier)).unwrap();
    let log = run.rank().calls().unwrap();
    assert_eq!(log.ending(), &Ending::Killed);
    assert_eq!(log.modules(), [module]);
    assert_eq!(log.len(), calls.len() as u64 + 1);
    let last = log.cursor().get(log.len() - 1).unwrap().cloned().unwrap();
    assert_eq!((last.function, last.finished), (Function::Barrier, false));

    // A definition's header and body; the buffer's offset, mark, length and label.
    let in_file = [5, 48].map(|at| (layout::RANK, definition_at + at));
    let in_live = [0, 1, 2, 8, 20, 24, 27].map(|at| (layout::LIVE, at));
    let live = fs::read(run.file(layout::LIVE)).unwrap();
    drop((writer, rank));
    for (extension, at) in in_file.into_iter().chain(in_live) {
        fs::write(run.file(layout::LIVE), &live).unwrap();
        flip(&run.file(extension), at);
        let log = run.rank().calls().unwrap();
        assert!(log.ending().is_broken(), "{extension} {at}");
        flip(&run.file(extension), at);
    }
}

#[test]
fn damage_anywhere_is_reported() {
    let (run, mut rank) = Run::new();
    rank.add_module(7).unwrap();
    let mut writer = rank.calls().unwrap();
    for call in mixture(3, 60).iter().filter(|it| it.completed.len() < 9) {
        writer.push(call).unwrap();
    }
    writer.close().unwrap();
    rank.write_info(&RankInfo::default()).unwrap();
    rank.close().unwrap();
    assert_eq!(run.rank().verify().unwrap().modules, [7]);
    let path = run.file(layout::RANK);
    let whole = fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 4;
        for bytes in [&flipped, &whole[..at]] {
            fs::write(&path, bytes).unwrap();
            let error = run.rank().verify().unwrap_err().to_string();
            assert!(error.contains("0.rank"), "{at}: {error}");
        }
    }
}

#[test]
fn a_call_like_an_earlier_one_takes_17_bytes() {
    let (run, mut rank) = Run::new();
    let mut writer = rank.calls().unwrap();
    crate::calls::tests::sends(100_000).for_each(|call| _ = writer.push(&call).unwrap());
    writer.close().unwrap();
    let stored = run.file(layout::RANK).metadata().unwrap().len();
    assert_eq!(stored / 100_000, 17);
}

#[test]
fn a_schedule_holds_every_event_whether_or_not_it_was_closed() {
    let (run, mut rank) = Run::new();
    let mut log = rank.records(section::schedule(3)).unwrap();
    turns().for_each(|event| log.push(&event).unwrap());
    assert!(run.events(0).unwrap().into_iter().eq(turns()));
    log.close().unwrap();
    assert!(run.events(0).unwrap().into_iter().eq(turns()));
}

#[test]
fn a_schedule_that_was_counted_and_is_gone_is_an_error_that_names_it() {
    let (run, mut rank) = Run::new();
    rank.records(section::schedule(0)).unwrap().close().unwrap();
    rank.close().unwrap();
    let error = run.events(2).unwrap_err().to_string();
    assert!(error.ends_with("0.rank (schedule 1) is missing"), "{error}");
}

#[test]
fn a_schedule_that_was_cut_short_is_an_error_that_names_its_file() {
    let (run, mut rank) = Run::new();
    let mut log = rank.records(section::schedule(3)).unwrap();
    turns().for_each(|event| log.push(&event).unwrap());
    log.close().unwrap();
    rank.close().unwrap();
    let path = run.file(layout::RANK);
    fs::write(&path, &fs::read(&path).unwrap()[..1000]).unwrap();
    let error = run.events(0).unwrap_err().to_string();
    assert!(error.contains("0.rank"), "{error}");
}
