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
    let total = runs.iter().map(|run| run.len() as u64).sum();
    progress.begin("converting traces", total);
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
    let convert_rank = |folder: &Folder, number: u32, files: &Files| {
        let mut rank = Rank {
            calls: files.log.as_ref().map(|log| log.calls.clone()),
            ..Rank::default()
        };
        let path = folder.file(number, Part::Trace);
        match files.trace.as_ref().zip(path) {
            Some((trace, path)) => {
                let calls = Calls {
                    agreement: &agreements[number as usize],
                    left: files.placed(),
                    log_len: rank.calls.as_ref().map_or(0, |log| log.len()),
                    next_index: 0,
                };
                // The stream is cached, and the run may be named otherwise the next time.
                let name = path.file_name().unwrap_or_default().display().to_string();
                rank.blocks = Some(Arc::new(encoder.encode(name, trace, calls)?));
            }
            None => rank.problems.push(folder.missing(number, Part::Trace)),
        }
        progress.advance(1)?;
        Ok(rank)
    };
    let convert_run = |(folder, run): (&Folder, &Vec<Files>)| {
        let convert = |(number, files)| convert_rank(folder, number as u32, files);
        run.par_iter().enumerate().map(convert).collect()
    };
    folders.par_iter().zip(runs).map(convert_run).collect()
}
