//! Reads a `.tr` file, once, into compressed block numbers.
//!
//! A trace has millions of lines and a few thousand different ones, and a line is nearly always
//! followed by one that has followed it before. So the hot loop compares the next bytes with those
//! guesses and with the count that must come, and neither searches, hashes nor parses. Only a line
//! that was not guessed is looked up, and only one that is new goes to the parser.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use nom::Parser;
use nom::character::complete::{char, u64};
use nom::combinator::{all_consuming, opt};
use nom::sequence::preceded;
use provscope_trace::stream::Ending;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::lines::{self, Lines};
use super::names::{self, BlockId, Names};
use crate::os::progress::{Cancelled, Progress};

const CHUNK_BYTES: usize = 256 << 10;
const MAX_GUESSES: usize = 4;
const PROGRESS_BYTES: usize = 1 << 20;

pub(super) struct Trace {
    chunks: Vec<Box<[u8]>>,
    pub len: u64,
    pub ending: Ending,
    /// Why the last line was dropped, if it was.
    pub dropped: Option<String>,
}

impl Trace {
    /// Damage is no error here: the trace then stops at it, and says so in its ending.
    pub fn read(path: &Path, names: &Mutex<Names>, progress: &Progress) -> Result<Self, Cancelled> {
        let mut reader = Reader::default();
        reader.known.push(Known::default());
        let outcome = match Lines::open(path) {
            Ok(mut lines) => reader.read(&mut lines, names, progress)?,
            Err(problem) => Err(problem),
        };
        reader.flush();
        Ok(Self {
            chunks: reader.chunks,
            len: reader.len,
            ending: lines::ending(&outcome),
            dropped: outcome.unwrap_or_default(),
        })
    }

    /// Gives each line's block to `visit`, for as long as that says true.
    #[inline]
    pub fn each_block(&self, mut visit: impl FnMut(BlockId) -> bool) {
        let mut buffer = vec![0; CHUNK_BYTES.min(self.len as usize * size_of::<BlockId>())];
        for chunk in &self.chunks {
            let len = lz4_flex::block::decompress_into(chunk, &mut buffer);
            let bytes = &buffer[..len.expect("it was compressed here")];
            if !(bytes.as_chunks().0.iter()).all(|id| visit(BlockId::from_ne_bytes(*id))) {
                return;
            }
        }
    }
}

/// A distinct line of the file, without its count.
#[derive(Default)]
struct Known {
    text: Box<[u8]>,
    block: BlockId,
    /// Lines that have followed it, the newest first.
    guesses: SmallVec<[u32; MAX_GUESSES]>,
}

#[derive(Default)]
struct Reader {
    /// The first stands for the start of the file.
    known: Vec<Known>,
    by_text: FxHashMap<Box<[u8]>, u32>,
    previous: usize,
    /// How the next line must end: a colon and its index, or nothing in a file without counts.
    count: Vec<u8>,
    len: u64,
    pending: Vec<u8>,
    chunks: Vec<Box<[u8]>>,
}

impl Reader {
    /// Gives what is wrong with the last line, if anything, or fails with earlier damage.
    fn read(
        &mut self,
        lines: &mut Lines,
        names: &Mutex<Names>,
        progress: &Progress,
    ) -> Result<Result<Option<String>, String>, Cancelled> {
        let mut unreported = 0;
        loop {
            unreported += lines.take_buffered(|bytes| self.take_guessed(bytes));
            match lines.advance() {
                Ok(true) => unreported += lines.bytes().len(),
                Ok(false) => return progress.advance(unreported as u64).map(|()| Ok(None)),
                Err(problem) => return Ok(Err(problem)),
            }
            if let Err(cause) = self.take_line(lines, names) {
                let (problem, may_be_cut) = (lines.reject(cause), lines.may_be_cut());
                return Ok(match lines.advance() {
                    Ok(false) if may_be_cut => Ok(Some(problem)),
                    _ => Err(problem),
                });
            }
            if unreported >= PROGRESS_BYTES {
                progress.advance(std::mem::take(&mut unreported) as u64)?;
            }
        }
    }

    /// Takes lines for as long as they are guessed. Gives how many bytes and lines that was.
    fn take_guessed(&mut self, bytes: &[u8]) -> (usize, u64) {
        let (mut rest, len_before) = (bytes, self.len);
        while let Some((line, after)) = self.guess(rest) {
            self.push(line);
            rest = after;
        }
        (bytes.len() - rest.len(), self.len - len_before)
    }

    #[inline]
    fn guess<'b>(&self, bytes: &'b [u8]) -> Option<(u32, &'b [u8])> {
        self.known[self.previous].guesses.iter().find_map(|&line| {
            let rest = bytes.strip_prefix(&*self.known[line as usize].text)?;
            match rest.strip_prefix(&*self.count)? {
                [b'\n', after @ ..] | [b'\r', b'\n', after @ ..] => Some((line, after)),
                _ => None,
            }
        })
    }

    fn take_line(&mut self, lines: &Lines, names: &Mutex<Names>) -> Result<(), String> {
        let uncounted = lines.bytes().strip_suffix(&*self.count);
        let line = match uncounted.and_then(|text| self.by_text.get(text)) {
            Some(&line) => line,
            None => self.parse(lines.text(), names)?,
        };
        let guesses = &mut self.known[self.previous].guesses;
        if !guesses.contains(&line) {
            guesses.truncate(MAX_GUESSES - 1);
            guesses.insert(0, line);
        }
        self.push(line);
        Ok(())
    }

    fn parse(&mut self, text: &str, names: &Mutex<Names>) -> Result<u32, String> {
        let mut line = all_consuming((names::name, opt(preceded(char(':'), u64))));
        let malformed = "is not function:kind:id:count, with a kind of entry, neither or exit";
        let (_, (name, count)) = line.parse(text).or(Err(malformed))?;
        if self.len == 0 && count.is_some() {
            self.count = b":0".to_vec();
        }
        match (count, self.count.is_empty()) {
            (None, false) => return Err("has no count, unlike the lines before it".into()),
            (Some(_), true) => return Err("has a count, unlike the lines before it".into()),
            (Some(count), false) if count != self.len => {
                let expected = self.len;
                return Err(format!(
                    "should have the count {expected}: lines are missing or repeated"
                ));
            }
            _ => {}
        }
        let mut names = names.lock().unwrap_or_else(PoisonError::into_inner);
        let block = names.intern(name);
        drop(names);
        let block = block.ok_or("is a second entry block of its function")?;
        let text = name.to_string().into_bytes().into_boxed_slice();
        Ok(*self.by_text.entry(text.clone()).or_insert_with(|| {
            let guesses = SmallVec::new();
            self.known.push(Known {
                text,
                block,
                guesses,
            });
            self.known.len() as u32 - 1
        }))
    }

    #[inline]
    fn push(&mut self, line: u32) {
        self.previous = line as usize;
        (self.pending).extend_from_slice(&self.known[self.previous].block.to_ne_bytes());
        if self.pending.len() == CHUNK_BYTES {
            self.flush();
        }
        self.len += 1;
        self.increment_count();
    }

    /// Adds one to the count, in its decimal digits.
    #[inline]
    fn increment_count(&mut self) {
        for digit in self.count.iter_mut().rev() {
            match digit {
                b'9' => *digit = b'0',
                b':' => return self.count.insert(1, b'1'),
                _ => return *digit += 1,
            }
        }
    }

    #[cold]
    fn flush(&mut self) {
        if !self.pending.is_empty() {
            (self.chunks).push(lz4_flex::block::compress(&self.pending).as_slice().into());
            self.pending.clear();
        }
    }
}
