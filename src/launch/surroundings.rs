//! Adds to a finished run what lay around its job: the builds, their sources, and the files.

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::surroundings::{Role, Surroundings};

use super::{binaries, builds, files, includes, sources, uses};
use crate::os::output::write_bytes;

/// `began` is when the job did.
pub fn add(run: &RunReader, copy_sources: bool, began: SystemTime) -> Result<()> {
    let mut all = Surroundings::default();
    let symbols = run.symbols()?;
    let listed = includes::listed_in_maps(run)?;
    for binary in symbols.modules().filter(|it| !it.contains("/libprovscope")) {
        let build = builds::of(binary.as_ref());
        all.unseen_printing
            .extend(binaries::unseen_printing(binary));
        if copy_sources {
            let paths = includes::with_headers(run, &build, &listed);
            all.sources
                .extend(sources::copy_of_binary(run, binary, paths, began)?);
        }
        all.compilers.extend(build.compilers);
        all.flags.extend(build.flags);
    }
    let (used, named) = uses::of(run)?;
    all.files = files::of(run, used, copy_sources)?;
    // A job script is not recorded, but a directory's time changes with the names in it.
    let time = Path::new(".").metadata().and_then(|it| it.modified());
    all.has_changed_files = !named.is_empty()
        || all.files.iter().any(|it| it.role == Role::Output)
        || !time.is_ok_and(|it| it <= began);
    let left = named.iter().filter(|it| it.symlink_metadata().is_ok());
    all.made = left.map(|it| it.to_string_lossy().into_owned()).collect();
    write_bytes(&layout::surroundings(&run.path), &format::encode_json(&all))
}
