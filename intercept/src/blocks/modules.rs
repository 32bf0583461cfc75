//! The instrumented modules of this process, and their maps in the run directory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use provscope_trace::map::module_hash;

use crate::session::{self, Session};
use crate::sys::process::{lock, say};

static ANY: AtomicBool = AtomicBool::new(false);
/// Settled at the first MPI call, since a stream must mark every call of the log.
static TRACED: OnceLock<bool> = OnceLock::new();
static HASHES: Mutex<Vec<u64>> = Mutex::new(Vec::new());

/// Whether this process records blocks.
#[inline]
pub fn traced() -> bool {
    ANY.load(Relaxed)
}

#[inline]
pub fn settle_traced() -> bool {
    *TRACED.get_or_init(traced)
}

pub fn may_record() -> bool {
    TRACED.get() != Some(&false)
}

pub fn register(map: &[u8]) {
    let Some(session) = session::start() else {
        return;
    };
    if !may_record() {
        return report_too_late(session);
    }
    ANY.store(true, Relaxed);
    let hash = module_hash(map);
    let mut hashes = lock(&HASHES);
    if hashes.contains(&hash) {
        return;
    }
    hashes.push(hash);
    super::follow::add_module(map);
    session.add_module(hash, map);
}

pub fn hashes() -> Vec<u64> {
    lock(&HASHES).clone()
}

fn report_too_late(session: &Session) {
    session.unrecorded_code("in a library that was loaded after MPI_Init");
    static SAID: AtomicBool = AtomicBool::new(false);
    if session.rank() == 0 && !SAID.swap(true, Relaxed) {
        say(
            "the first instrumented library was loaded after MPI_Init, so only MPI calls are \
             recorded; load it earlier to record its blocks",
        );
    }
}
