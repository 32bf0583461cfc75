//! What the environment asks for.

use std::env::{var, var_os};
use std::path::{PathBuf, absolute};

use provscope_trace::layout::MAX_RANKS;
use provscope_trace::manifest::env;

/// How launchers give the rank and the size. `mpirun` comes first, as it may run under Slurm.
const LAUNCHERS: [(&str, &str); 4] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

pub struct Settings {
    pub run: PathBuf,
    pub original: Option<PathBuf>,
    pub live_clock: bool,
    pub counters: Vec<String>,
    /// The rank and the size, if a launcher gave them.
    pub launched_as: Option<(u32, u32)>,
}

impl Settings {
    pub(super) fn from_environment() -> Option<Self> {
        let path = |name| absolute(var_os(name)?).ok();
        let number = |name| var(name).ok()?.parse::<u32>().ok();
        let launched_as = (LAUNCHERS.iter())
            .find_map(|&(rank, size)| Some((number(rank)?, number(size)?)))
            .filter(|&(rank, size)| rank < size && size <= MAX_RANKS);
        let counters = var(env::COUNTERS).unwrap_or_default();
        Some(Self {
            run: path(env::RECORD)?,
            original: path(env::REPLAY),
            live_clock: var(env::LIVE_CLOCK).is_ok_and(|value| value == "1"),
            counters: counters.split_terminator(',').map(Into::into).collect(),
            launched_as,
        })
    }
}
