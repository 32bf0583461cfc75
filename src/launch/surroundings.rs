//! Adds to a finished run what lay around its job: the builds, their sources, and the files.

use std::time::SystemTime;

use anyhow::Result;
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::surroundings::Surroundings;

use super::{binaries, builds, files, sources};
use crate::os::output::write_bytes;

/// `began` is when the job did.
pub fn add(run: &RunReader, copy_sources: bool, began: SystemTime) -> Result<()> {
    let mut all = Surroundings::default();
    let symbols = run.symbols()?;
    for binary in symbols.modules().filter(|it| !it.contains("/libprovscope")) {
        let build = builds::of(binary.as_ref());
        all.compilers.extend(build.compilers);
        all.flags.extend(build.flags);
        all.unseen_printing
            .extend(binaries::unseen_printing(binary));
        if copy_sources {
            all.sources
                .extend(sources::copy_of_binary(run, binary, build.sources, began)?);
        }
    }
    all.files = files::of(run, copy_sources)?;
    write_bytes(&layout::surroundings(&run.path), &format::encode_json(&all))
}
