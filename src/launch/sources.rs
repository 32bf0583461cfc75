//! Copying into a run the source files that it names, so that it can be viewed anywhere, later.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use md5::{Digest, Md5};
use provscope_trace::layout;
use provscope_trace::manifest::Symbols;
use provscope_trace::map::Module;

use crate::os::output::{say, write_bytes};

pub fn copy(run: &Path, symbols: &Symbols) -> Result<()> {
    let mut digests: BTreeMap<_, _> = symbols
        .files()
        .map(|file| (file.to_owned(), None))
        .collect();
    let maps = fs::read_dir(layout::maps(run))
        .into_iter()
        .flatten()
        .flatten();
    let modules = maps.filter_map(|map| Module::decode(&layout::read(&map.path()).ok()?).ok());
    for file in modules.flat_map(|module| module.files) {
        let digest = digests.entry(file.path).or_default();
        *digest = digest.or(file.md5);
    }
    for (path, compiled) in digests {
        let copy = layout::source(run, &path);
        // A distribution's binaries name many files that were never on this machine.
        if copy.exists() || !Path::new(&path).is_file() {
            continue;
        }
        let Ok(text) = fs::read(&path) else { continue };
        if compiled.is_some_and(|compiled| compiled[..] != Md5::digest(&text)[..]) {
            say(&format!(
                "{path} has changed since it was compiled, so its lines may not match; \
                 rebuild the program"
            ));
        }
        fs::create_dir_all(layout::sources(run))?;
        write_bytes(&copy, &text)?;
    }
    Ok(())
}
