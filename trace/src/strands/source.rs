//! A rank's thread streams, indexed, with random access to their bytes.

use std::io;

use rustc_hash::FxHashMap;

use super::index::{Index, Mark, What};
use super::marker::{Begin, Spawn};
use crate::stream::{Ending, Piece, Pieces, Stream};

/// How many files stitching keeps open. Ranks are stitched side by side, and share the limit.
pub const OPEN_STREAMS: usize = 32;
const CACHED_BYTES: usize = 32 << 20;
/// Keeps the list of pieces short, however small they are.
const LEAST_PIECE_COST: usize = 16 << 10;

/// One mark of one stream.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub stream: u32,
    pub mark: usize,
}

type Opener = Box<dyn Fn(u32) -> io::Result<Stream>>;

pub(super) struct Source {
    rank: String,
    open_stream: Opener,
    indexes: FxHashMap<u32, Index>,
    /// By parent, then thread number.
    strands: Vec<(Begin, Place)>,
    open: FxHashMap<u32, Stream>,
    /// By stream, then offset.
    cached: Vec<(u32, Piece)>,
    cached_bytes: usize,
}

impl Source {
    pub fn new(rank: String, others: &[u32], open_stream: Opener) -> io::Result<Self> {
        let mut source = Self {
            rank,
            open_stream,
            indexes: FxHashMap::default(),
            strands: Vec::new(),
            open: FxHashMap::default(),
            cached: Vec::new(),
            cached_bytes: 0,
        };
        for &stream in [0].iter().chain(others) {
            let index = Index::scan(&(source.open_stream)(stream)?);
            for (mark, found) in index.marks.iter().enumerate() {
                if let What::Begin(begin) = found.what {
                    source.strands.push((begin, Place { stream, mark }));
                }
            }
            source.indexes.insert(stream, index);
        }
        (source.strands).sort_by_key(|(begin, _)| (begin.parent, begin.thread));
        Ok(source)
    }

    pub fn index(&self, stream: u32) -> &Index {
        &self.indexes[&stream]
    }

    pub fn mark(&self, place: Place) -> Mark {
        self.index(place.stream).marks[place.mark]
    }

    pub fn note_stitched(&mut self, place: Place, offset: u64) {
        if let Some(index) = self.indexes.get_mut(&place.stream) {
            index.marks[place.mark].stitched = offset;
        }
    }

    /// The strands that began from a `SPAWN`, by thread number.
    pub fn children(&self, parent: Spawn) -> &[(Begin, Place)] {
        let from = self.strands.partition_point(|(it, _)| it.parent < parent);
        let len = self.strands[from..].partition_point(|(begin, _)| begin.parent == parent);
        &self.strands[from..from + len]
    }

    pub fn strand_count(&self) -> usize {
        self.strands.len()
    }

    /// Whether a thread ran traced code that belongs to no strand.
    pub fn has_strays(&self) -> bool {
        (self.indexes.iter()).any(|(&stream, index)| stream != 0 && index.has_strays)
    }

    /// The damage in the first stream that has any.
    pub fn damage(&self) -> Option<Ending> {
        let streams = self.indexes.iter();
        let broken = streams.filter(|(_, index)| index.ending.is_broken());
        let (_, index) = broken.min_by_key(|(stream, _)| **stream)?;
        Some(index.ending.clone())
    }

    pub fn problem(&self, problem: &str) -> Ending {
        Ending::Broken(format!("{}: {problem}", self.rank))
    }

    /// Passes on a range of a stream that was indexed, in slices of whole tokens.
    pub fn read(
        &mut self,
        stream: u32,
        (mut from, to): (u64, u64),
        mut take: impl FnMut(&[u8]),
    ) -> Result<(), Ending> {
        while from < to {
            let piece = self.piece(stream, from).map_err(Ending::Broken)?;
            let end = to.min(piece.offset + piece.bytes.len() as u64);
            take(&piece.bytes[(from - piece.offset) as usize..(end - piece.offset) as usize]);
            from = end;
        }
        Ok(())
    }

    fn piece(&mut self, number: u32, offset: u64) -> Result<&Piece, String> {
        let mut after = (self.cached)
            .partition_point(|(stream, piece)| (*stream, piece.offset) <= (number, offset));
        let holds = |(stream, piece): &(u32, Piece)| {
            *stream == number && offset < piece.offset + piece.bytes.len() as u64
        };
        if self.cached[..after].last().is_some_and(holds) {
            return Ok(&self.cached[after - 1].1);
        }
        if !self.open.contains_key(&number) {
            if self.open.len() >= OPEN_STREAMS {
                self.open.clear();
            }
            let stream = (self.open_stream)(number).map_err(|error| error.to_string())?;
            self.open.insert(number, stream);
        }
        let stream = &self.open[&number];
        let changed = || format!("{}: it changed while it was read", stream.name());
        let piece = stream.piece(offset)?.ok_or_else(changed)?;
        if self.cached_bytes >= CACHED_BYTES {
            self.cached.clear();
            (self.cached_bytes, after) = (0, 0);
        }
        self.cached_bytes += piece.bytes.len().max(LEAST_PIECE_COST);
        self.cached.insert(after, (number, piece));
        Ok(&self.cached[after].1)
    }
}
