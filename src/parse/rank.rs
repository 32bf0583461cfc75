//! One rank of a run, as far as it could be read.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use provscope_trace::calls::CallLog;
use provscope_trace::format::RankReader;
use provscope_trace::rank::RankInfo;
use provscope_trace::stream::{Ending, Pieces, RecordReader, Stream, StreamId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Rank {
    pub blocks: Option<Arc<Stream>>,
    /// Which thread ran each part of `blocks`, if the rank used threads.
    pub owners: Option<Arc<provscope_trace::strands::Owners>>,
    pub calls: Option<CallLog>,
    /// Only text runs are cached whole, and they have none.
    #[serde(skip)]
    pub info: Option<RankInfo>,
    /// The same.
    #[serde(skip)]
    pub(crate) files: Option<RankReader>,
    /// Each file that should be there but is missing or damaged, and how.
    pub problems: Vec<String>,
    /// Its files are not those that were compared, so it has only a problem that says so.
    pub is_withheld: bool,
}

impl Rank {
    /// Gives what was read, or notes why it could not be.
    pub(super) fn unless_damaged<T>(&mut self, read: Result<T, impl ToString>) -> Option<T> {
        let note = |problem: _| self.problems.push(ToString::to_string(&problem));
        read.map_err(note).ok()
    }

    /// Its notes or values, if it has them.
    pub fn records(&self, id: StreamId) -> Option<RecordReader> {
        self.files.as_ref()?.records(id)
    }

    /// How the record ends, as far as opening it shows. Damage further in is met while reading.
    pub fn ending(&self) -> Ending {
        let blocks = self.blocks.as_ref().and_then(|blocks| blocks.ending());
        let parts = [blocks, self.calls.as_ref().map(CallLog::ending)];
        let problems = self.problems.iter().cloned().map(Ending::Broken);
        let endings = problems.chain(parts.into_iter().flatten().cloned());
        endings.reduce(Ending::or_worse).unwrap_or(Ending::Closed)
    }
}

/// Each missing rank costs time and memory, so a stray name or digit must not stand for a million.
pub(super) fn check_presence(run: &Path, rank_count: u32, present: usize) -> Result<()> {
    const MAX_MISSING: usize = 1 << 16;
    ensure!(
        rank_count as usize <= present + MAX_MISSING,
        "{} has {present} of {rank_count} ranks, and the limit is {MAX_MISSING} missing; copy all \
         of the run, or remove the stray file that names the last rank",
        run.display()
    );
    Ok(())
}
