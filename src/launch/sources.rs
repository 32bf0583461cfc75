//! Copying into a run the source files that it names, so that it can be viewed anywhere, later.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use md5::{Digest, Md5};
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::symbols::Symbols;

use crate::os::output::{say, write_bytes};

pub fn copy(run: &RunReader, symbols: &Symbols) -> Result<()> {
    let mut digests: BTreeMap<_, _> = symbols
        .files()
        .map(|file| (file.to_owned(), None))
        .collect();
    for module in run.maps()?.into_iter().flat_map(|hash| run.module(hash)) {
        for file in &module.map.files {
            let digest = digests.entry(file.path.clone()).or_default();
            *digest = digest.or(file.md5);
        }
    }
    for (path, compiled) in digests {
        let copy = layout::source(&run.path, &path);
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
        fs::create_dir_all(layout::sources(&run.path))?;
        write_bytes(&copy, &format::encode_file(&text))?;
    }
    Ok(())
}
