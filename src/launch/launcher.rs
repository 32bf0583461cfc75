//! What can be known about a job before it starts, from its command and the environment.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use crate::toolchain::tool;

/// This process's place in the job, when a launcher started one `provscope` for each rank.
#[derive(Clone)]
pub struct Task {
    pub rank: u32,
    pub size: u32,
    /// Tells this job from others, where the launcher has a name for it.
    pub job: String,
}

/// Launchers that name a process's rank with one of these may not give the job's size.
const RANKS_WITHOUT_SIZE: [&str; 4] = ["PMI_ID", "PMIX_RANK", "PALS_RANKID", "ALPS_APP_PE"];

impl Task {
    pub fn of(command: &[OsString]) -> Result<Option<Self>> {
        // Anything may be launched from a step, such as an interactive allocation.
        if programs(command).iter().any(|program| is_launcher(program)) {
            return Ok(None);
        }
        let Some((rank, size)) = provscope_trace::rank::from_launcher() else {
            let is_set = |name: &&str| env::var_os(name).is_some();
            return match RANKS_WITHOUT_SIZE.into_iter().find(is_set) {
                Some(name) => bail!(
                    "a launcher started this process ({name} is set) but does not say how many \
                     ranks the job has; put `provscope` before the launcher"
                ),
                None => Ok(None),
            };
        };
        let job = job_name();
        Ok((size > 1).then_some(Self { rank, size, job }))
    }
}

/// Under `mpirun`, Slurm's step is that of a node's daemon, and differs from node to node.
fn job_name() -> String {
    let is_mpirun = ["OMPI_COMM_WORLD_RANK", "MPI_LOCALRANKID"].map(env::var_os);
    let step = env::var("SLURM_STEP_ID")
        .ok()
        .filter(|_| is_mpirun == [None, None]);
    let names = ["PMIX_NAMESPACE", "SLURM_JOB_ID", "FLUX_JOB_ID", "PALS_APID"];
    names.into_iter().flat_map(env::var).chain(step).join(".")
}

fn is_launcher(program: &Path) -> bool {
    let known = ["mpirun", "mpiexec", "srun", "prterun", "aprun", "jsrun"].map(OsStr::new);
    (program.file_stem()).is_some_and(|stem| known.contains(&stem))
}

/// The words of a command that name programs, also inside the text that follows a `sh -c`.
pub fn programs(command: &[OsString]) -> Vec<PathBuf> {
    let scripts = command
        .iter()
        .tuple_windows()
        .filter(|(flag, _)| *flag == "-c");
    let inner = scripts
        .flat_map(|(_, text)| shell_words::split(text.to_str()?).ok())
        .flatten();
    let words = command.iter().cloned().chain(inner.map(OsString::from));
    words.filter_map(|word| program(&word)).collect()
}

/// Launchers also look in the current directory.
fn program(word: &OsStr) -> Option<PathBuf> {
    let in_this_directory = |_| which::which(Path::new(".").join(word));
    which::which(word).or_else(in_this_directory).ok()
}

/// The compiler wrappers that are installed with the launchers among `programs`.
pub fn wrappers(programs: &[PathBuf]) -> Vec<PathBuf> {
    let launchers = programs.iter().filter(|program| is_launcher(program));
    let wrappers = launchers.map(|launcher| tool::sibling(launcher, "mpicc"));
    wrappers.filter(|wrapper| wrapper.exists()).collect()
}

/// The number of ranks, if the command spells it out.
pub fn ranks(command: &[OsString]) -> Option<u32> {
    let (launcher, words) = command.split_first()?;
    if !is_launcher(launcher.as_ref()) {
        return None;
    }
    let ranks_of = |part: &[OsString]| {
        let mut options = part.iter().take_while(|word| program(word).is_none());
        options.find(|word| ["-n", "-np", "--np"].iter().any(|flag| word == flag))?;
        options.next()?.to_str()?.parse().ok()
    };
    let mut parts = words.split(|word| word == ":");
    parts.try_fold(0u32, |sum, part| sum.checked_add(ranks_of(part)?))
}

/// Under the other MPI's launcher every process believes that it is rank 0 of 1.
pub fn check_same_mpi(programs: &[PathBuf], soname: &str) -> Result<()> {
    for launcher in programs.iter().filter(|program| is_launcher(program)) {
        let (foreign, remedy) = match tool::file_name(&launcher.canonicalize()?).as_str() {
            "orterun" => (soname.starts_with("libmpich."), "mpirun.mpich"),
            "mpiexec.hydra" => (soname == "libmpi.so.40", "mpirun.openmpi"),
            _ => continue,
        };
        ensure!(
            !foreign,
            "the program uses {soname}, and {} belongs to another MPI; use the program's own \
             launcher (Debian, Ubuntu: {remedy})",
            launcher.display()
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    fn ranks(command: &str) -> Option<u32> {
        super::ranks(&command.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn only_the_launchers_own_options_give_the_ranks() {
        assert_eq!(ranks("mpirun -n 2 /bin/sh -n 40"), Some(2));
        assert_eq!(ranks("mpiexec.mpich -np 2 /bin/sh : -n 3 /bin/sh"), Some(5));
        assert_eq!(ranks("mpirun /bin/sh -n 40"), None);
        assert_eq!(ranks("mpirun -n 2 /bin/sh : /bin/sh"), None);
        assert_eq!(ranks("./job -n 2"), None);
    }
}
