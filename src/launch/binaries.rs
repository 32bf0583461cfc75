//! What the pass left in a job's programs and libraries.

use std::fs::File;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection};
use provscope_trace::format::{RunReader, layout};
use provscope_trace::hooks::MAP_SECTION;
use provscope_trace::map::Module;
use provscope_trace::symbols::Symbols;

use crate::toolchain::mpi;

/// The program, and the libraries that it loads at its start.
pub fn with_libraries(program: &Path) -> Vec<PathBuf> {
    let libraries = mpi::libraries_of(program).into_iter();
    let paths = libraries.filter_map(|(_, path)| path);
    paths.chain([program.to_owned()]).collect()
}

/// The maps of a binary's instrumented modules, each with its hash.
pub fn maps_in(binary: &Path) -> Vec<(u64, Module)> {
    let read = || {
        let bytes = object::ReadCache::new(File::open(binary).ok()?);
        let file = object::File::parse(&bytes).ok()?;
        let section = file.section_by_name(MAP_SECTION)?.data().ok()?;
        Some(Module::decode_section(section).collect())
    };
    read().unwrap_or_default()
}

/// An instrumented binary that made MPI calls, and none of whose modules reached the recorder.
pub fn unhooked<'a>(run: &RunReader, symbols: &'a Symbols) -> Option<&'a str> {
    let is_recorded = |(hash, _): &(u64, Module)| layout::map(&run.path, *hash).exists();
    // A binary that was replaced during the job has no lines, and its maps are not the job's.
    let mut unchanged = (symbols.modules()).filter(|it| symbols.files().any(|(of, _)| of == *it));
    unchanged.find(|binary| {
        let maps = maps_in(binary.as_ref());
        !maps.is_empty() && !maps.iter().any(is_recorded)
    })
}
