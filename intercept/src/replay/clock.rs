//! A clock that gives the recorded times, runs on from them, and never goes back.

use std::cell::Cell;

use crate::mpi::scope::Scope;

thread_local! {
    /// Threads read the clock in another order in each run, so each has its own floor.
    static LAST: Cell<f64> = const { Cell::new(f64::NEG_INFINITY) };
}

pub struct Clock {
    /// From the real time to the time that the program sees.
    offset: f64,
}

impl Clock {
    /// Starts at the original's first time, so that a free reading is not far above all forced ones.
    pub fn new(first: Option<f64>, now: f64) -> Self {
        let offset = first.map_or(0.0, |first| first - now);
        Self { offset }
    }

    fn read(&mut self, now: f64, recorded: Option<f64>) -> f64 {
        let time = recorded.unwrap_or(now + self.offset).max(LAST.get());
        self.offset = time - now;
        LAST.set(time);
        time
    }
}

impl Scope {
    /// What `MPI_Wtime` returns, if the real time is `now`.
    #[inline]
    pub fn steer_clock(&mut self, now: f64) -> f64 {
        if self.state.session.settings.live_clock {
            return now;
        }
        let recorded = self.original().and_then(|call| call.clock);
        if recorded.is_some() {
            self.count_forced();
        }
        (self.state.replayer.as_mut()).map_or(now, |replayer| replayer.clock.read(now, recorded))
    }
}
