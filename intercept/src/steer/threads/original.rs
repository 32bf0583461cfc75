//! Loads the original's schedule, and counts what became of its answers.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use crate::policy::schedule::{Schedule, Turn};
use crate::record::name::Name;
use crate::session::{self, Session};
use crate::sys::process::{self, SavedErrno};

/// Empty unless this is a replay.
pub fn get() -> &'static Schedule {
    static ORIGINAL: OnceLock<Schedule> = OnceLock::new();
    ORIGINAL.get_or_init(|| session::get().and_then(load).unwrap_or_default())
}

/// What became of this turn in the original.
pub fn turn(name: Name) -> Option<Turn> {
    (name.original).and_then(|name| get().turns.get(&name).copied())
}

fn load(session: &Session) -> Option<Schedule> {
    let _errno = SavedErrno::now();
    let (run, mut original) = (session.original()?, Schedule::default());
    let read = (session.open_original())
        .and_then(|(_, rank)| rank.schedule(&rank.info()?, |event| original.add(event)));
    if let Err(error) = read {
        refuse(format_args!(
            "cannot read the schedule of {}: {error}; record the run again",
            run.display()
        ));
    }
    Some(original)
}

/// Ends a replay that cannot be what was asked for.
#[cold]
pub fn refuse(reason: std::fmt::Arguments) -> ! {
    let rank = session::get().map_or(0, Session::rank);
    process::refuse(format_args!("rank {rank}: {reason}"))
}

#[derive(Clone, Copy)]
pub enum Decision {
    Forced,
    Free,
    Released,
}

impl Decision {
    pub fn forced_if(forced: bool) -> Self {
        if forced { Self::Forced } else { Self::Free }
    }

    /// Adds it to the summary, if this is a replay.
    pub fn count(self) {
        if let Some(session) = session::get().filter(|session| session.original().is_some()) {
            let tally = match self {
                Self::Forced => &session.decisions.forced,
                Self::Free => &session.decisions.free,
                Self::Released => &session.decisions.released,
            };
            tally.fetch_add(1, Relaxed);
        }
    }
}
