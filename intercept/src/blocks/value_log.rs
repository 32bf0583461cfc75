//! Notes single values: those that a replay was asked to log, and those that are not finite.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use provscope_trace::computed::{Logged, MAX_ON_LINE, MAX_STRETCH, Site};
use provscope_trace::notes::{Note, What};

use super::batch::Batch;
use super::thread;
use crate::session::{self, CALLS, Session};
use crate::sys::process::lock;

const MAX_LOGGED: u64 = 3 * MAX_STRETCH;
/// A thread notes the first NaN and the first Inf of so many statements.
const MAX_NOT_FINITE: usize = 32;

static LOGGED: AtomicU64 = AtomicU64::new(0);
/// How many values of each wanted line have been logged.
static ON_LINES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// The statements that have been noted, each with whether it made a NaN.
#[derive(Default)]
pub struct NotFinite {
    noted: [(Site, bool); MAX_NOT_FINITE],
    count: usize,
}

impl NotFinite {
    /// Says whether it is the first of its sort that its statement has worked out.
    #[inline]
    pub fn is_news(&mut self, Logged { mark, bits, .. }: Logged) -> bool {
        !bits & mark.site.exponent() == 0
            && mark.site.kind().computes()
            && self.add((mark.site, mark.site.is_nan(bits)))
    }

    #[cold]
    fn add(&mut self, key: (Site, bool)) -> bool {
        let is_new = self.count < MAX_NOT_FINITE && !self.noted[..self.count].contains(&key);
        if is_new {
            self.noted[self.count] = key;
            self.count += 1;
        }
        is_new
    }
}

#[inline]
pub fn is_wanted() -> bool {
    let orders = session::get().map(|it| &it.settings.orders);
    orders.is_some_and(|it| !it.windows.is_empty() || !it.lines.is_empty())
}

pub fn log(batch: Batch, session: &Session) {
    let orders = &session.settings.orders;
    let windows = orders.windows.iter().filter(|it| it.rank == session.rank());
    if windows.clone().next().is_some() {
        let wanted = batch
            .values()
            .filter(|it| windows.clone().any(|window| window.wants(it.mark)));
        let wanted = wanted.take_while(|_| LOGGED.fetch_add(1, Relaxed) < MAX_LOGGED);
        wanted.for_each(|it| note(What::Logged(it)));
    }
    let lines = orders.lines.iter().enumerate();
    let lines = lines.filter(|it| it.1.0 == session.rank() && batch.team.is_none());
    if lines.clone().next().is_some() {
        let mut counts = lock(&ON_LINES);
        counts.resize(orders.lines.len(), 0);
        for value in batch.values() {
            let line = lines.clone().find(|it| it.1.1 == value.mark.site.line());
            if let Some((at, _)) = line.filter(|it| counts[it.0] < MAX_ON_LINE) {
                counts[at] += 1;
                note(What::OnLine(value));
            }
        }
    }
}

#[cold]
pub fn note(what: What) {
    thread::with(|it| {
        it.undisturbed(|| session::get().inspect(|session| session.note(&now(what))))
    });
}

pub fn now(what: What) -> Note {
    Note {
        calls: CALLS.load(Relaxed),
        stack: None,
        what,
    }
}
