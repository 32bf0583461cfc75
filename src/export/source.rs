//! A run as every format reads it: rank by rank, with its messages matched.

use std::collections::BTreeSet;

use anyhow::Result;
use provscope_trace::matching::Matched;

use super::summary::Summary;
use super::totals::{self, Totals};
use crate::os::progress::Progress;
use crate::parse::{Rank, Run};

pub struct Source<'a> {
    pub run: &'a Run,
    pub progress: &'a Progress,
    pub summary: &'a Summary,
    pub totals: Totals,
}

impl<'a> Source<'a> {
    /// Reads all call logs once, and tells `summary` what is missing from the run.
    pub fn new(run: &'a Run, progress: &'a Progress, summary: &'a Summary) -> Result<Self> {
        run.notes.iter().for_each(|note| summary.say(note));
        Ok(Self {
            run,
            progress,
            summary,
            totals: Totals::of(run, progress, summary)?,
        })
    }

    pub fn each_rank(&self, mut write: impl FnMut(&SourceRank) -> Result<()>) -> Result<()> {
        self.progress.begin("exporting", self.run.rank_count.into());
        (0..self.run.rank_count).try_for_each(|number| {
            write(&SourceRank {
                source: self,
                number,
                record: self.run.rank_without_blocks(number),
            })?;
            Ok(self.progress.advance(1)?)
        })
    }
}

pub struct SourceRank<'a> {
    pub source: &'a Source<'a>,
    pub number: u32,
    /// Opened without its blocks.
    pub record: Rank,
}

impl SourceRank<'_> {
    /// Gives `visit` the rank's calls, up to any damage.
    pub fn each_entry(&self, visit: impl FnMut(&Matched) -> Result<()>) -> Result<()> {
        totals::each_entry(&self.record, self.number, self.source.progress, visit).map(drop)
    }

    /// The threads that made calls, and always the main one.
    pub fn threads(&self) -> BTreeSet<u32> {
        let calling = self.record.calls.iter().flat_map(|log| log.threads());
        calling.copied().chain([0]).collect()
    }

    pub fn counter_names(&self) -> &[String] {
        (self.record.info.as_ref()).map_or(&[], |info| &info.counters)
    }
}
