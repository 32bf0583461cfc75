//! Performance counters, by the names that `perf list` and PAPI give them.

use perf_event::events::{Cache, CacheOp, CacheResult, Event, Hardware, Software, WhichCache};
use perf_event::{Builder, Counter};

const fn read_misses(which: WhichCache) -> Event {
    Event::Cache(Cache {
        which,
        operation: CacheOp::READ,
        result: CacheResult::MISS,
    })
}

#[rustfmt::skip]
const EVENTS: [(&[&str], Event); 19] = [
    (&["cycles", "cpu-cycles", "PAPI_TOT_CYC"], Event::Hardware(Hardware::CPU_CYCLES)),
    (&["instructions", "PAPI_TOT_INS"], Event::Hardware(Hardware::INSTRUCTIONS)),
    (&["ref-cycles", "PAPI_REF_CYC"], Event::Hardware(Hardware::REF_CPU_CYCLES)),
    (&["branches", "branch-instructions", "PAPI_BR_INS"], Event::Hardware(Hardware::BRANCH_INSTRUCTIONS)),
    (&["branch-misses", "PAPI_BR_MSP"], Event::Hardware(Hardware::BRANCH_MISSES)),
    (&["cache-references"], Event::Hardware(Hardware::CACHE_REFERENCES)),
    (&["cache-misses"], Event::Hardware(Hardware::CACHE_MISSES)),
    (&["stalled-cycles-frontend"], Event::Hardware(Hardware::STALLED_CYCLES_FRONTEND)),
    (&["stalled-cycles-backend"], Event::Hardware(Hardware::STALLED_CYCLES_BACKEND)),
    (&["L1-dcache-load-misses", "PAPI_L1_LDM"], read_misses(WhichCache::L1D)),
    (&["L1-icache-load-misses", "PAPI_L1_ICM"], read_misses(WhichCache::L1I)),
    (&["iTLB-load-misses", "PAPI_TLB_IM"], read_misses(WhichCache::ITLB)),
    (&["task-clock"], Event::Software(Software::TASK_CLOCK)),
    (&["cpu-clock"], Event::Software(Software::CPU_CLOCK)),
    (&["page-faults", "faults"], Event::Software(Software::PAGE_FAULTS)),
    (&["minor-faults"], Event::Software(Software::PAGE_FAULTS_MIN)),
    (&["major-faults"], Event::Software(Software::PAGE_FAULTS_MAJ)),
    (&["context-switches", "cs"], Event::Software(Software::CONTEXT_SWITCHES)),
    (&["cpu-migrations", "migrations"], Event::Software(Software::CPU_MIGRATIONS)),
];

/// Running counters of the thread that opened them, and of the threads that it starts later.
#[derive(Default)]
pub struct Counters(Vec<Counter>);

impl Counters {
    /// The error names the counter that is unknown or not available.
    pub fn open(names: &[String]) -> Result<Self, String> {
        let counters = names.iter().map(|name| open(name));
        Ok(Self(counters.collect::<Result<_, _>>()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The totals so far.
    pub fn read(&mut self) -> std::io::Result<Vec<u64>> {
        self.0.iter_mut().map(Counter::read).collect()
    }
}

fn open(name: &str) -> Result<Counter, String> {
    let Some((_, event)) = EVENTS.iter().find(|(names, _)| names.contains(&name)) else {
        let known = EVENTS.map(|(names, _)| names.join(", ")).join(", ");
        return Err(format!("there is no counter {name:?}; choose from {known}"));
    };
    let mut builder = Builder::new().kind(event.clone());
    builder.inherit(true);
    // The scheduler's events happen in the kernel, and would otherwise always read 0.
    if let Event::Software(Software::CONTEXT_SWITCHES | Software::CPU_MIGRATIONS) = event {
        builder.exclude_kernel(false);
    }
    let counter = builder.build();
    let running = counter.and_then(|mut counter| counter.enable().map(|()| counter));
    running.map_err(|error| {
        format!(
            "the counter {name} is not available here ({error}); see `perf list`, and \
             /proc/sys/kernel/perf_event_paranoid"
        )
    })
}
