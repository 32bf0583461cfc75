//! Builds the environment that puts the library and its settings into every rank, on every host.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use itertools::{Itertools, chain};

use super::launcher;
use crate::toolchain::{Mpi, mpi};

/// Open MPI passes only listed variables to other hosts. Its documented list cannot be combined
/// with the user's `-x`, so we use the internal list that `--tune` files fill.
const OPEN_MPI_FORWARDS: &str = "OMPI_MCA_mca_base_env_list_internal";
/// Open MPI 4 refuses both lists at once.
const USERS_OPEN_MPI_FORWARDS: &str = "OMPI_MCA_mca_base_env_list";
/// Open MPI 5 passes on what matches this list, whatever else the user forwards.
const PMIX_FORWARDS: &str = "PMIX_MCA_pmdl_ompi_include_envars";
/// Where these are set, `srun` passes on only the variables that they list.
const SLURM_FORWARDS: [&str; 2] = ["SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"];

/// A variable, and its value unless it is to be unset.
pub type Setting = (&'static str, Option<OsString>);

/// The recorder for the MPI that the command's program is linked with. A script or an interpreter
/// gets the MPI that the user names, or else the launcher's, or else the default.
pub fn library_for(command: &[OsString]) -> Result<PathBuf> {
    let programs = launcher::programs(command);
    let mut hints = launcher::wrappers(&programs);
    let soname = match programs.iter().find_map(|path| mpi::linked_with(path)) {
        Some((soname, wrapper)) => {
            hints.splice(..0, wrapper);
            soname
        }
        None => Mpi::find(&hints)?.soname()?,
    };
    launcher::check_same_mpi(&programs, &soname)?;
    let library = mpi::recorder_for(&soname, &hints)?;
    ensure!(
        !library.to_string_lossy().contains([':', ';']),
        "{} cannot be preloaded, because its path has a colon or semicolon; move it",
        library.display()
    );
    Ok(library)
}

pub fn command(words: &[OsString], library: &Path, mut settings: Vec<Setting>) -> Command {
    let (ours, loader) = loader_settings(library);
    settings.extend(loader);
    // GCC's address sanitizer aborts if any library is loaded before its own.
    settings.push(prepended(
        "ASAN_OPTIONS",
        "verify_asan_link_order=0".as_ref(),
        ":",
    ));
    let mut command = Command::new(&words[0]);
    command.args(words[1..].iter().map(|word| keeping_preload(word, ours)));
    let mut names = Vec::new();
    for (name, value) in settings {
        names.extend(value.is_some().then_some(name));
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    for variable in SLURM_FORWARDS {
        match std::env::var(variable).as_deref() {
            Ok("NONE" | "NIL") => command.env(variable, names.join(",")),
            Ok(listed) => command.env(variable, format!("{listed},{}", names.join(","))),
            Err(_) => continue,
        };
    }
    let list = match std::env::var_os(USERS_OPEN_MPI_FORWARDS) {
        Some(_) => USERS_OPEN_MPI_FORWARDS,
        None => OPEN_MPI_FORWARDS,
    };
    let listed = chain(names.iter().map(|it| it.to_string()), tuned_forwards(words)).join(";");
    let patterns = format!("OMPI_*,OPAL_*,{}", names.join(","));
    for (variable, forwarded) in [
        prepended(list, listed.as_ref(), ";"),
        prepended(PMIX_FORWARDS, patterns.as_ref(), ","),
    ] {
        command.env(variable, forwarded.unwrap_or_default());
    }
    command
}

/// What the command's `--tune` files forward with `-x`. Our list takes the place of theirs.
fn tuned_forwards(words: &[OsString]) -> Vec<String> {
    let flags = words.iter().tuple_windows();
    let files = flags.filter(|(flag, _)| *flag == "--tune" || *flag == "-tune");
    let files = files
        .flat_map(|(_, files)| files.to_str())
        .flat_map(|files| files.split(','));
    let words = files
        .flat_map(std::fs::read_to_string)
        .flat_map(|text| shell_words::split(&text));
    let options = words.flatten().tuple_windows();
    (options.filter_map(|(flag, value)| (flag == "-x").then_some(value))).collect()
}

/// A word of the command that sets the preload, as after `mpirun -x` or `env`, would drop ours.
fn keeping_preload(word: &OsString, ours: &OsStr) -> OsString {
    match word
        .to_str()
        .and_then(|word| word.strip_prefix("LD_PRELOAD="))
    {
        Some(theirs) => {
            ["LD_PRELOAD=".as_ref(), ours, ":".as_ref(), theirs.as_ref()].join("".as_ref())
        }
        None => word.clone(),
    }
}

/// Gives the library's name in the preload too.
fn loader_settings(library: &Path) -> (&OsStr, Vec<Setting>) {
    let (name, search) = match (library.parent(), library.file_name()) {
        // A space separates names in LD_PRELOAD, but not in the search path.
        (Some(directory), Some(file)) if library.to_string_lossy().contains(' ') => (
            file,
            Some(prepended("LD_LIBRARY_PATH", directory.as_os_str(), ":")),
        ),
        _ => (library.as_os_str(), None),
    };
    (
        name,
        search
            .into_iter()
            .chain([prepended("LD_PRELOAD", name, ":")])
            .collect(),
    )
}

fn prepended(variable: &'static str, first: &OsStr, separator: &str) -> Setting {
    let value = match std::env::var_os(variable).filter(|rest| !rest.is_empty()) {
        Some(rest) => [first, &rest].join(separator.as_ref()),
        None => first.to_owned(),
    };
    (variable, Some(value))
}
