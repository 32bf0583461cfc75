//! What a job's programs and libraries hold: the maps that the pass left, and what they import.

use std::fs::File;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSection, ObjectSymbol};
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

/// The C library prints through these by ways of its own. `__overflow` shows an inlined
/// `putc_unlocked`, which writes straight into the buffer.
const UNSEEN_PRINTING: [&str; 9] = [
    "__overflow",
    "warn",
    "warnx",
    "vwarn",
    "vwarnx",
    "error",
    "error_at_line",
    "psignal",
    "psiginfo",
];

/// Those that a binary links, unless it is one of the system's libraries.
pub fn unseen_printing(binary: &str) -> Vec<String> {
    let read = || {
        (!["/usr/lib", "/lib"].iter().any(|it| binary.starts_with(it))).then_some(())?;
        let bytes = object::ReadCache::new(File::open(binary).ok()?);
        let file = object::File::parse(&bytes).ok()?;
        let imports = file.dynamic_symbols().filter(|it| it.is_undefined());
        let names =
            imports.filter_map(|it| it.name().ok().filter(|it| UNSEEN_PRINTING.contains(it)));
        Some(
            names
                .map(|it| it.replace("__overflow", "putc_unlocked"))
                .collect(),
        )
    };
    read().unwrap_or_default()
}
