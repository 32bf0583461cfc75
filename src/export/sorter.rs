//! Sorts more text than fits in memory, through one temporary file.
//!
//! Merging the ranks' logs directly would need a file and a decoded chunk for each of them. The
//! `grenad` library took three times as long over six million lines, and needs a file for each batch.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;

/// Keys that are equal keep their order.
pub struct Sorter {
    batch_bytes: usize,
    text: Vec<u8>,
    /// Each with its place in `text`.
    keys: Vec<(u64, Range<usize>)>,
    spill: BufWriter<File>,
    /// Where each sorted batch lies in `spill`.
    batches: Vec<Range<u64>>,
}

impl Sorter {
    pub fn new(scratch: &Path) -> io::Result<Self> {
        Self::with_batches_of(16 << 20, scratch)
    }

    fn with_batches_of(batch_bytes: usize, scratch: &Path) -> io::Result<Self> {
        Ok(Self {
            batch_bytes,
            text: Vec::new(),
            keys: Vec::new(),
            spill: BufWriter::new(tempfile::tempfile_in(scratch)?),
            batches: Vec::new(),
        })
    }

    pub fn push(&mut self, key: u64, text: fmt::Arguments) -> io::Result<()> {
        let start = self.text.len();
        self.text.write_fmt(text)?;
        self.keys.push((key, start..self.text.len()));
        match self.text.len() >= self.batch_bytes {
            true => self.spill_batch(),
            false => Ok(()),
        }
    }

    /// Gives `visit` all that was pushed, by key.
    pub fn drain(mut self, mut visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.spill_batch()?;
        let file = &self.spill.into_inner()?;
        let open = |range| BufReader::new(Batch { file, range });
        let mut batches: Vec<_> = self.batches.into_iter().map(open).collect();
        let mut heads = BinaryHeap::new();
        for (index, batch) in batches.iter_mut().enumerate() {
            heads.extend(next_word(batch)?.map(|key| Reverse((key, index))));
        }
        while let Some(Reverse((key, index))) = heads.pop() {
            let batch = &mut batches[index];
            self.text.resize(next_word(batch)?.unwrap_or(0) as usize, 0);
            batch.read_exact(&mut self.text)?;
            visit(key, &self.text)?;
            heads.extend(next_word(batch)?.map(|key| Reverse((key, index))));
        }
        Ok(())
    }

    fn spill_batch(&mut self) -> io::Result<()> {
        self.keys.sort_by_key(|(key, _)| *key);
        let start = self.batches.last().map_or(0, |last| last.end);
        let len = self.text.len() + self.keys.len() * 2 * size_of::<u64>();
        self.batches.push(start..start + len as u64);
        for (key, range) in self.keys.drain(..) {
            self.spill.write_all(&key.to_ne_bytes())?;
            self.spill.write_all(&(range.len() as u64).to_ne_bytes())?;
            self.spill.write_all(&self.text[range])?;
        }
        self.text.clear();
        Ok(())
    }
}

struct Batch<'a> {
    file: &'a File,
    range: Range<u64>,
}

impl Read for Batch<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.range.end - self.range.start).min(into.len() as u64);
        let into = &mut into[..wanted as usize];
        let len = self.file.read_at(into, self.range.start)?;
        self.range.start += len as u64;
        Ok(len)
    }
}

fn next_word(batch: &mut impl Read) -> io::Result<Option<u64>> {
    let mut word = [0; size_of::<u64>()];
    match batch.read_exact(&mut word) {
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
        read => read.map(|()| Some(u64::from_ne_bytes(word))),
    }
}

#[cfg(test)]
mod tests {
    use super::Sorter;

    #[test]
    fn many_batches_merge_into_one_stable_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut lines: Vec<_> = (0..5000)
            .map(|nth| (random.u64(..50), nth.to_string()))
            .collect();
        let mut sorter = Sorter::with_batches_of(1000, &std::env::temp_dir()).unwrap();
        for (key, text) in &lines {
            sorter.push(*key, format_args!("{text}")).unwrap();
        }
        let mut sorted = Vec::new();
        let collect = |key, text: &[u8]| {
            sorted.push((key, String::from_utf8(text.to_vec())?));
            Ok(())
        };
        sorter.drain(collect).unwrap();
        lines.sort_by_key(|(key, _)| *key);
        assert_eq!(sorted, lines);
    }
}
