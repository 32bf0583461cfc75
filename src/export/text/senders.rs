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
    file: BufWriter<File>,
    len: u64,
    /// By message id.
    places: Vec<Range<u64>>,
    /// While collecting, the messages of each of the current rank's calls.
    sent: FxHashMap<u64, SmallVec<[u64; 1]>>,
}

impl Senders {
    pub fn collect(source: &Source, tracer: &Tracer, scratch: &Path) -> Result<Self> {
        let mut senders = Self {
            file: BufWriter::new(tempfile::tempfile_in(scratch)?),
            len: 0,
            places: vec![0..0; source.totals.id_limit as usize],
            sent: FxHashMap::default(),
        };
        source.each_rank(|rank| {
            senders.sent.clear();
            rank.each_entry(|matched| {
                let call = matched.entry.indices().start;
                for id in matched.sent().filter_map(|sent| source.totals.id(sent)) {
                    senders.sent.entry(call).or_default().push(id);
                }
                Ok(())
            })?;
            if !senders.sent.is_empty() {
                tracer.read(&source.run.rank(rank.number), &mut senders)?;
            }
            Ok(())
        })?;
        senders.file.flush()?;
        Ok(senders)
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
        self.file.get_ref().read_exact_at(&mut text, place.start)?;
        Ok(String::from_utf8(text)?)
    }
}

impl trace::Reader for Senders {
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
        Ok(self.file.write_all(position.as_bytes())?)
    }
}
