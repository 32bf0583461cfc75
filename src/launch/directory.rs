//! Making the run directory without harming anything that was there.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, bail};
use provscope_trace::manifest::{self, Manifest};

pub fn prepare(run: &Path, manifest: &Manifest, force: bool) -> Result<()> {
    let name = run.display();
    if fs::read_dir(run).is_ok_and(|mut entries| entries.next().is_some()) {
        match Manifest::read(run) {
            Ok(_) | Err(manifest::Error::Newer { .. }) if force => clear(run)?,
            Ok(_) | Err(manifest::Error::Newer { .. }) => {
                bail!("{name} already holds a run; name another directory, or add --force")
            }
            Err(_) => bail!("{name} is neither empty nor a run; name another directory"),
        }
    }
    (manifest.create(run)).with_context(|| format!("cannot create {name}"))
}

fn clear(run: &Path) -> io::Result<()> {
    fs::remove_dir_all(run)
}
