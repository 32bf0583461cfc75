//! Running the user's command with the library preloaded on every host.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use provscope_trace::manifest::Outcome;

/// Open MPI passes only listed variables to other hosts. The documented list cannot be combined
/// with the user's `-x`; this one, which `--tune` files fill, can.
const OPEN_MPI_FORWARDS: &str = "OMPI_MCA_mca_base_env_list_internal";

pub fn run(words: &[OsString], library: &Path, settings: &[(&str, OsString)]) -> Result<Outcome> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(settings.iter().cloned());
    command.env(
        "LD_PRELOAD",
        prepended("LD_PRELOAD", library.as_os_str(), ":"),
    );
    let names: Vec<_> = settings.iter().map(|(name, _)| *name).collect();
    let names = format!("LD_PRELOAD;{}", names.join(";"));
    command.env(
        OPEN_MPI_FORWARDS,
        prepended(OPEN_MPI_FORWARDS, names.as_ref(), ";"),
    );
    let status =
        (command.status()).with_context(|| format!("cannot run {}", words[0].display()))?;
    Ok(match status.signal() {
        Some(signal) => Outcome::Signal(signal),
        None => Outcome::Exit(status.code().unwrap_or_default()),
    })
}

fn prepended(variable: &str, first: &OsStr, separator: &str) -> OsString {
    match std::env::var_os(variable).filter(|rest| !rest.is_empty()) {
        Some(rest) => [first, &rest].join(separator.as_ref()),
        None => first.to_owned(),
    }
}
