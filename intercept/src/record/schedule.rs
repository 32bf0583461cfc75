//! Each thread's schedule log.

use std::cell::Cell;
use std::sync::Mutex;
use std::time::Duration;

use provscope_trace::format::section;
use provscope_trace::schedule::Event;
use provscope_trace::stream::RecordWriter;

use crate::session::{self, Session};
use crate::sys::process::{SavedErrno, lock};

/// Regions that are quicker than this do not change how long a replay waits.
const NOTABLE: Duration = Duration::from_millis(100);

/// Only its own thread takes a log's lock, until the process exits.
type Shared = &'static Mutex<Log>;

static LOGS: Mutex<Vec<Shared>> = Mutex::new(Vec::new());
static UNUSED: Mutex<Vec<Shared>> = Mutex::new(Vec::new());

thread_local! {
    static OWN: Cell<Option<Shared>> = const { Cell::new(None) };
    static LEASE: Lease = const { Lease };
}

/// Passes the thread's log on when the thread ends, so that buffers do not pile up.
struct Lease;

impl Drop for Lease {
    fn drop(&mut self) {
        // In a forked child, the lock may belong to a thread that is not there.
        if session::get().is_some() {
            lock(&UNUSED).extend(OWN.take());
        }
    }
}

#[derive(Default)]
struct Log {
    writer: Option<RecordWriter>,
    root: Option<u64>,
    slowest: Duration,
}

/// Logs something that happened under the root with this number.
pub fn push(root: u64, event: Event) {
    with_own(|log, session| {
        if log.root.replace(root) != Some(root) {
            log.push(Event::Within(root), session);
        }
        log.push(event, session);
    });
}

pub fn note_region_time(took: Duration) {
    if took > NOTABLE {
        with_own(|log, session| {
            if took > 2 * log.slowest {
                log.slowest = took;
                let milliseconds = took.as_millis() as u64;
                log.push(Event::Slow { milliseconds }, session);
            }
        });
    }
}

pub fn close_logs(session: &Session) {
    for log in lock(&LOGS).iter() {
        if let Some(writer) = lock(log).writer.take().filter(|_| !session.stopped()) {
            session.check(writer.close());
        }
    }
}

fn with_own(work: impl FnOnce(&mut Log, &Session)) {
    let Some(session) = session::get() else {
        return;
    };
    let _errno = SavedErrno::now();
    let own = OWN.get().unwrap_or_else(|| lease(session));
    work(&mut lock(own), session);
}

#[cold]
fn lease(session: &Session) -> Shared {
    let unused = lock(&UNUSED).pop();
    let log = unused.unwrap_or_else(|| open(session));
    OWN.set(Some(log));
    // A thread that is already ending keeps the log.
    let _ = LEASE.try_with(|_| {});
    log
}

fn open(session: &Session) -> Shared {
    let mut logs = lock(&LOGS);
    let writer = session.write(|rank| rank.records(section::schedule(logs.len() as u32)));
    let log = Box::leak(Box::new(Mutex::new(Log {
        writer,
        ..Log::default()
    })));
    logs.push(log);
    session.update(|info| info.schedules = logs.len() as u32);
    log
}

impl Log {
    fn push(&mut self, event: Event, session: &Session) {
        if let Some(writer) = self.writer.as_mut().filter(|_| !session.stopped()) {
            session.check(writer.push(&event));
        }
    }
}
