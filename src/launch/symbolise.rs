//! Looking up a run's call sites in the debug information of the binaries that made it.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};

use addr2line::Loader;
use anyhow::Result;
use object::Object;
use provscope_trace::calls::{Code, Module};
use provscope_trace::format::{self, RunReader, layout, section};
use provscope_trace::samples::Sample;
use provscope_trace::source::StatementStarts;
use provscope_trace::symbols::{Symbol, Symbols};

use crate::os::output::{say, write_bytes};

/// Adds the sites of these ranks to the run's symbols, and returns them all.
pub fn add(run: &RunReader, ranks: &[u32]) -> Result<Symbols> {
    let (known, symbols) = (run.symbols()?, with_ranks(run, ranks)?);
    if symbols != known {
        write_bytes(&layout::symbols(&run.path), &format::encode_json(&symbols))?;
    }
    Ok(symbols)
}

/// The symbols of a job that is still running. Nothing is written, since that is for its `record`.
pub fn of_live(run: &Path) -> Result<Symbols> {
    let run = RunReader::open(run)?;
    with_ranks(&run, &run.ranks()?)
}

fn with_ranks(run: &RunReader, ranks: &[u32]) -> Result<Symbols> {
    let mut symbols = run.symbols()?;
    let mut unknown: HashMap<Module, BTreeSet<u64>> = HashMap::new();
    let mut want = |module: &Module, offset| {
        if symbols.get(&module.path, offset).is_none() {
            unknown.entry(module.clone()).or_default().insert(offset);
        }
    };
    for rank in ranks.iter().flat_map(|rank| run.rank(*rank)) {
        if let Ok(log) = rank.calls() {
            let callers = log.frames().iter().filter_map(|frame| match &frame.code {
                Code::Native(site) => Some(site),
                Code::Python { .. } => None,
            });
            for site in log.sites().iter().chain(callers) {
                want(&log.modules()[site.module as usize], site.offset);
            }
        }
        let Some(mut samples) = rank.records(section::SAMPLES) else {
            continue;
        };
        while let Ok(Some(Sample { frames, .. })) = samples.next_record() {
            for frame in frames {
                let (path, build_id) = (frame.module.to_owned(), frame.build_id.to_vec());
                want(&Module { path, build_id }, frame.offset);
            }
        }
    }
    for (module, offsets) in unknown {
        // Every stack ends in it, and its debug information is large.
        let is_libc = module.path.contains("/libc.so");
        let loader = (!is_libc).then(|| debug_information(&module)).flatten();
        let mut starts = StatementStarts::default();
        for offset in offsets {
            let symbol = loader
                .as_ref()
                .map(|loader| look_up(loader, offset, &mut starts));
            symbols.insert(&module.path, offset, symbol.unwrap_or_default());
        }
    }
    Ok(symbols)
}

fn debug_information(module: &Module) -> Option<Loader> {
    if let Some(loader) = separate_file(&module.build_id).and_then(|path| Loader::new(path).ok()) {
        return Some(loader);
    }
    let bytes = object::ReadCache::new(File::open(&module.path).ok()?);
    let binary = object::File::parse(&bytes).ok()?;
    if binary.build_id().ok()?.unwrap_or_default() != module.build_id {
        let path = &module.path;
        say(&format!(
            "{path} was replaced during the run, so its MPI calls have no lines"
        ));
        return None;
    }
    Loader::new(&module.path).ok()
}

/// Where a distribution's debug packages put it.
fn separate_file(build_id: &[u8]) -> Option<PathBuf> {
    let (first, rest) = build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("/usr/lib/debug/.build-id/{first:02x}/{rest}.debug").into())
}

fn look_up(loader: &Loader, offset: u64, starts: &mut StatementStarts) -> Symbol {
    let mut frames = loader.find_frames(offset).ok();
    let frames = std::iter::from_fn(|| frames.as_mut()?.next().ok()?);
    let mut symbols = frames.map(|frame| {
        let file = frame.location.as_ref().and_then(|at| at.file);
        let line = file.zip(frame.location.as_ref().and_then(|at| at.line));
        Symbol {
            function: frame
                .function
                .and_then(|name| Some(name.raw_name().ok()?.into_owned())),
            file: file.map(str::to_owned),
            line: line.map(|(file, line)| starts.of(file, line)),
            inlined_into: Vec::new(),
        }
    });
    let innermost = symbols.next().unwrap_or_default();
    Symbol {
        function: (innermost.function).or_else(|| loader.find_symbol(offset).map(str::to_owned)),
        inlined_into: symbols.collect(),
        ..innermost
    }
}
