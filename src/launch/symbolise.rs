//! Looking up a finished run's call sites in the debug information of the binaries that made it.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::PathBuf;

use addr2line::Loader;
use anyhow::Result;
use object::Object;
use provscope_trace::calls::Module;
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::symbols::{Symbol, Symbols};

use crate::os::output::{say, write_bytes};

/// Adds the sites of these ranks to the run's symbols, and returns them all.
pub fn add(run: &RunReader, ranks: &[u32]) -> Result<Symbols> {
    let mut symbols = run.symbols()?;
    let mut unknown: HashMap<Module, BTreeSet<u64>> = HashMap::new();
    for log in ranks.iter().flat_map(|rank| run.rank(*rank)?.calls()) {
        for site in log.sites() {
            let module = &log.modules()[site.module as usize];
            if symbols.get(&module.path, site.offset).is_none() {
                unknown
                    .entry(module.clone())
                    .or_default()
                    .insert(site.offset);
            }
        }
    }
    if unknown.is_empty() {
        return Ok(symbols);
    }
    for (module, offsets) in unknown {
        let loader = debug_information(&module);
        for offset in offsets {
            let symbol = loader.as_ref().map(|loader| look_up(loader, offset));
            symbols.insert(&module.path, offset, symbol.unwrap_or_default());
        }
    }
    write_bytes(
        &layout::symbols(&run.path),
        &format::encode_symbols(&symbols),
    )?;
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

fn look_up(loader: &Loader, offset: u64) -> Symbol {
    let innermost = (loader.find_frames(offset).ok()).and_then(|mut frames| frames.next().ok()?);
    let (function, location) = innermost.map_or((None, None), |at| (at.function, at.location));
    let function = function.and_then(|name| Some(name.raw_name().ok()?.into_owned()));
    Symbol {
        function: function.or_else(|| loader.find_symbol(offset).map(str::to_owned)),
        file: location.as_ref().and_then(|at| at.file).map(str::to_owned),
        line: location.and_then(|at| at.line),
    }
}
