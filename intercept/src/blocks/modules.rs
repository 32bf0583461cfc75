//! The instrumented modules of this process, and their maps in the run directory.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::{fs, io};

use provscope_trace::layout;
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
    if !session.stopped() {
        session.check(save(session, hash, map));
    }
    session.add_modules(&[hash]);
}

pub fn hashes() -> Vec<u64> {
    lock(&HASHES).clone()
}

fn report_too_late(session: &Session) {
    static SAID: AtomicBool = AtomicBool::new(false);
    if session.rank() == 0 && !SAID.swap(true, Relaxed) {
        say(
            "the first instrumented library was loaded after MPI_Init, so only MPI calls are \
             recorded; load it earlier to record its blocks",
        );
    }
}

/// Ranks race to write the same bytes, so each renames a whole file into place.
fn save(session: &Session, hash: u64, map: &[u8]) -> io::Result<()> {
    let path = layout::map(session.run(), hash);
    if path.exists() {
        return Ok(());
    }
    fs::create_dir_all(layout::maps(session.run()))?;
    let draft = session.directory().join("map.draft");
    let saved = fs::write(&draft, map).and_then(|()| fs::rename(&draft, path));
    saved.inspect_err(|_| _ = fs::remove_file(&draft))
}
