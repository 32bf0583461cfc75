//! Reads and rewrites the files of a recorded run.

use std::fs;
use std::ops::Range;
use std::path::Path;

use provscope_trace::format::{RankReader, RunReader, layout, section};
use provscope_trace::rank::RankInfo;
use provscope_trace::stream::{ChunkWriter, StreamId};

const HEADER_LEN: usize = 48;

pub fn rank(run: &Path, rank: u32) -> RankReader {
    RunReader::open(run).unwrap().rank(rank).unwrap()
}

/// The bytes of each chunk in a rank's file, by the layout in `docs/internals/run-format.md`.
fn chunks(file: &[u8]) -> Vec<(StreamId, Range<usize>)> {
    let word = |at: usize| u32::from_le_bytes(*file[at..].first_chunk().unwrap());
    let (mut chunks, mut at) = (Vec::new(), 0);
    while at < file.len() {
        let end = at + HEADER_LEN + word(at + 8) as usize;
        chunks.push((StreamId::new(word(at + 36), word(at + 40)), at..end));
        at = end;
    }
    chunks
}

/// Changes a finished rank's file in place.
fn edit(run: &Path, rank: u32, change: impl FnOnce(&mut Vec<u8>)) {
    let path = layout::rank(run, rank);
    let mut file = fs::read(&path).unwrap();
    change(&mut file);
    fs::write(path, file).unwrap();
}

/// Takes out every chunk of one stream.
pub fn remove_stream(run: &Path, rank: u32, stream: StreamId) {
    edit(run, rank, |file| {
        let before = file.len();
        for (_, bytes) in chunks(file).into_iter().rev().filter(|it| it.0 == stream) {
            file.drain(bytes);
        }
        assert!(file.len() < before, "there is no {stream:?}");
    });
}

/// Flips a bit in what the stream's first chunk stores.
pub fn damage_stream(run: &Path, rank: u32, stream: StreamId) {
    edit(run, rank, |file| {
        let (_, first) = chunks(file).into_iter().find(|it| it.0 == stream).unwrap();
        file[first][HEADER_LEN] ^= 1;
    });
}

/// Replaces the rank's summary, with right checksums.
pub fn edit_info(run: &Path, number: u32, change: impl FnOnce(&mut RankInfo)) {
    let mut info = rank(run, number).info().unwrap();
    change(&mut info);
    remove_stream(run, number, section::INFO);
    edit(run, number, |file| {
        let mut stream = ChunkWriter::new(file);
        (stream.append(&serde_json::to_vec(&info).unwrap(), 0)).unwrap();
        stream.close().unwrap();
    });
}
