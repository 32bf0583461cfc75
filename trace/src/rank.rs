//! What a process says about itself. It is written again whenever it changes, so a killed process
//! leaves the last version.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Runs with more ranks than this are refused.
pub const MAX_RANKS: u32 = 1 << 20;

/// In [`RankInfo::uncontrolled`]: calls that stay out of the log.
pub const NESTED_CALLS: &str = "MPI calls in callbacks or signal handlers";
/// In [`RankInfo::uncontrolled`]: the log does not show which calls lack a hash.
pub const UNHASHED_ACCESS: &str = "the data of some file or window accesses";
/// In [`RankInfo::uncontrolled`]: GCC's OpenMP runtime started a thread.
pub const GOMP_SCHEDULE: &str = "the schedule of GCC's OpenMP";
/// The same for a region of libgomp's that was built without the plugin.
pub const GOMP_REDUCTIONS: &str = "the order of reductions in untraced OpenMP code from GCC";
/// In [`RankInfo::uncontrolled`]: the program started other processes.
pub const CHILDREN: &str = "what its child processes printed and wrote";
/// Starts each name in [`RankInfo::uncontrolled`] that stands for instrumented code.
pub const UNRECORDED_CODE: &str = "traced code ";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RankInfo {
    pub rank: u32,
    /// The size of the world. Before `MPI_Init` it is the launcher's word, or else 1.
    pub size: u32,
    pub host: String,
    pub pid: u32,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The library's own version line, or `None` if `MPI_Init` never returned.
    pub mpi: Option<String>,
    /// Whether `MPI_Finalize` returned.
    pub finalized: bool,
    pub end: End,
    /// The [`crate::map::module_hash`] of each instrumented module, in the order of loading.
    /// They have a stream of their own, since a program may load thousands.
    #[serde(skip)]
    pub modules: Vec<u64>,
    /// How many [`crate::schedule`] logs it has.
    pub schedules: u32,
    /// What a replay cannot control, with how often it was used (at least, if the rank was killed).
    pub uncontrolled: BTreeMap<String, u64>,
    /// The names of [`crate::calls::Call::counters`].
    pub counters: Vec<String>,
    pub replay: Option<ReplayTally>,
    /// Whether its log has calls on files or windows. `None` in a format that cannot hold them.
    pub accesses: Option<bool>,
    /// Whether any thread may call MPI at any time.
    #[serde(default)]
    pub is_thread_multiple: bool,
    /// Whether the program has started a thread or a parallel region.
    #[serde(default)]
    pub has_threads: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    /// It crashed, was killed, is still running, or its recording stopped.
    #[default]
    Unknown,
    /// It called `exit` or returned from `main`, with this status.
    Exited(i32),
    /// It called `MPI_Abort` with this code.
    Aborted(i32),
}

/// How a rank's replay went. A decision is a call whose outcome MPI leaves open.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReplayTally {
    pub forced: u64,
    pub free: u64,
    /// Recorded outcomes that were given up because no rank could go on.
    pub released: u64,
    /// Payloads and collective results that were compared with the original's.
    pub payloads_matched: u64,
    pub payloads_differed: u64,
    /// Those that lack a hash in one of the runs.
    #[serde(default)]
    pub payloads_unchecked: u64,
    /// The first call that did not do what the original did.
    pub departure: Option<Departure>,
    /// False if a forced receive matched another message than the recorded one.
    pub faithful: bool,
    /// Whether it got to the end of the original's call log.
    pub reached_end: bool,
    pub original_end: End,
    /// The names in the original's [`RankInfo::uncontrolled`], which its log does not show.
    pub original_uncontrolled: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Departure {
    /// The index in the replay's own log, where its site can be found.
    pub call: u64,
    /// Such as "MPI_Send sent other data".
    pub what: String,
}

/// How launchers give the rank and the size. `mpirun` comes first, as it may run under Slurm.
const LAUNCHERS: [(&str, &str); 6] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// This process's rank and the size of its job, if a launcher started it.
pub fn from_launcher() -> Option<(u32, u32)> {
    let number = |name| std::env::var(name).ok()?.parse::<u32>().ok();
    (LAUNCHERS.iter())
        .find_map(|&(rank, size)| Some((number(rank)?, number(size)?)))
        .filter(|&(rank, size)| rank < size && size <= MAX_RANKS)
}

impl RankInfo {
    /// Whether this is a replay that ended as the original did, and whose every MPI call was checked to do
    /// what the original's did, with nothing used in either run that a replay cannot control.
    pub fn replayed_exactly(&self) -> bool {
        let agrees = |tally: &ReplayTally| {
            tally.departure.is_none()
                && tally.faithful
                && tally.reached_end
                && tally.original_end == self.end
                && tally.original_uncontrolled.is_empty()
                && (tally.free, tally.released, tally.payloads_unchecked) == (0, 0, 0)
        };
        self.end != End::Unknown
            && self.uncontrolled.is_empty()
            && self.replay.as_ref().is_some_and(agrees)
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => write!(f, "crashed or was killed"),
            Self::Exited(status) => write!(f, "exited with status {status}"),
            Self::Aborted(code) => write!(f, "called MPI_Abort with code {code}"),
        }
    }
}
