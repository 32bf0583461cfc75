//! The position from which each message was sent, which the receiver's log must give.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use provscope_trace::calls::OpId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::trace::{self, Tracer};
use crate::export::source::{Source, SourceRank};

/// Positions are long, so they wait in a temporary file.
pub struct Senders {
    file: File,
    /// By message id.
    places: Vec<Range<u64>>,
}

impl Senders {
    pub fn collect(source: &Source, tracer: &Tracer, scratch: &Path) -> Result<Self> {
        let mut collector = Collector {
            out: BufWriter::new(tempfile::tempfile_in(scratch)?),
            len: 0,
            places: vec![0..0; source.totals.id_limit as usize],
            sent: FxHashMap::default(),
        };
        source.each_rank(|rank| {
            collector.sent.clear();
            rank.each_entry(|matched| {
                let call = matched.entry.indices().start;
                for id in matched.sent().filter_map(|sent| source.totals.id(sent)) {
                    collector.sent.entry(call).or_default().push(id);
                }
                Ok(())
            })?;
            if !collector.sent.is_empty() {
                tracer.read(&source.run.rank(rank.number), &mut collector)?;
            }
            Ok(())
        })?;
        Ok(Self {
            file: collector.out.into_inner()?,
            places: collector.places,
        })
    }

    /// The id of the message that each of a rank's receives took.
    pub fn receives(rank: &SourceRank) -> Result<FxHashMap<OpId, u64>> {
        let (totals, mut ids) = (&rank.source.totals, FxHashMap::default());
        rank.each_entry(|matched| {
            let arrived = matched.arrived.iter();
            ids.extend(arrived.filter_map(|(op, message)| Some((*op, totals.id(message)?))));
            Ok(())
        })?;
        Ok(ids)
    }

    pub fn position(&self, id: u64) -> Result<String> {
        let place = &self.places[id as usize];
        let mut text = vec![0; (place.end - place.start) as usize];
        self.file.read_exact_at(&mut text, place.start)?;
        Ok(String::from_utf8(text)?)
    }
}

struct Collector {
    out: BufWriter<File>,
    len: u64,
    places: Vec<Range<u64>>,
    /// The messages of each of the current rank's calls.
    sent: FxHashMap<u64, SmallVec<[u64; 1]>>,
}

impl trace::Reader for Collector {
    fn line(&mut self, _: &str, _: u64) -> Result<()> {
        Ok(())
    }

    fn mpi_call(&mut self, index: u64, _: u64, position: &dyn Fn() -> String) -> Result<()> {
        let Some(ids) = self.sent.remove(&index) else {
            return Ok(());
        };
        let (position, start) = (position(), self.len);
        self.len += position.len() as u64;
        for id in ids {
            self.places[id as usize] = start..self.len;
        }
        Ok(self.out.write_all(position.as_bytes())?)
    }
}
