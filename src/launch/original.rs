//! Refusing a replay that cannot work, before it has cost any machine time.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::format::RunReader;

use super::launcher::Task;
use crate::os::progress::with_bar;

/// `ranks` is the size of the coming job, where that is known. Inside a launcher, each process
/// checks its own rank's files.
pub fn check(original: &Path, ranks: Option<u32>, task: Option<&Task>) -> Result<()> {
    let name = original.display();
    let run = RunReader::open(original).with_context(|| {
        format!("cannot replay {name}, which must be a provscope run, not a ProvScopeMPI text run")
    })?;
    let Some(&first) = run.ranks()?.first() else {
        bail!("cannot replay {name}: no rank was recorded in it; record it again");
    };
    let damaged = || format!("cannot replay {name}, which is damaged; copy or record it again");
    let info = run.rank(first).and_then(|rank| rank.info());
    let size = info.with_context(damaged)?.size;
    if let Some(ranks) = ranks {
        ensure!(
            ranks == size,
            "{name} was recorded on {size} ranks, and this job has {ranks}; replay it on {size}"
        );
    }
    let share = task.map_or(0..size, |task| task.rank..task.rank + 1);
    check_ranks(&run, share).with_context(damaged)
}

fn check_ranks(run: &RunReader, ranks: std::ops::Range<u32>) -> Result<()> {
    let mut modules = BTreeSet::new();
    with_bar(|progress| {
        progress.begin("checking the original", ranks.len() as u64);
        for rank in ranks {
            modules.extend(run.rank(rank)?.verify()?.modules);
            progress.advance(1)?;
        }
        anyhow::Ok(())
    })?;
    for hash in modules {
        run.module(hash).map_err(anyhow::Error::msg)?;
    }
    Ok(())
}
