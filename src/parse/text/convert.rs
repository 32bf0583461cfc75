//! Turns what was read into ranks with block streams.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::agreement::Agreement;
use super::files::{Folder, Part};
use super::read::Files;
use super::tokens::{Calls, Encoder};
use crate::os::progress::Progress;
use crate::parse::Rank;

/// Gives each run's ranks.
pub(super) fn convert(
    folders: &[Folder],
    runs: &[Vec<Files>],
    encoder: &Encoder,
    progress: &Progress,
) -> Result<Vec<Vec<Rank>>> {
    let rank_count = runs.iter().map(Vec::len).max().unwrap_or(0);
    progress.begin(
        "converting traces",
        runs.iter().map(Vec::len).sum::<usize>() as u64,
    );
    let agree = |rank: usize| {
        let mut agreement = Agreement::default();
        let sides = runs.iter().filter_map(|run| run.get(rank));
        if sides.clone().any(|files| !files.placed().is_empty()) {
            for (trace, files) in sides.filter_map(|files| Some((files.trace.as_ref()?, files))) {
                agreement.add(trace, encoder.blocks, encoder.survey, files.placed());
            }
        }
        agreement
    };
    let agreements: Vec<_> = (0..rank_count).into_par_iter().map(agree).collect();
    let convert_rank = |folder: &Folder, number: usize, files: &Files| {
        let mut rank = Rank {
            calls: files.log.as_ref().map(|log| log.calls.clone()),
            ..Rank::default()
        };
        match files
            .trace
            .as_ref()
            .zip(folder.file(number as u32, Part::Trace))
        {
            Some((trace, path)) => {
                let log_len = rank.calls.as_ref().map_or(0, |log| log.len());
                let calls = Calls::new(&agreements[number], files.placed(), log_len);
                // The stream is cached, and the run may be named otherwise the next time.
                let name = path.file_name().unwrap_or_default().display().to_string();
                rank.blocks = Some(Arc::new(encoder.encode(name, trace, calls)?));
            }
            None => rank
                .problems
                .push(folder.missing(number as u32, Part::Trace)),
        }
        progress.advance(1)?;
        Ok(rank)
    };
    let convert_run = |(folder, run): (&Folder, &Vec<Files>)| {
        let ranks = run.par_iter().enumerate();
        ranks
            .map(|(number, files)| convert_rank(folder, number, files))
            .collect()
    };
    folders.par_iter().zip(runs).map(convert_run).collect()
}
