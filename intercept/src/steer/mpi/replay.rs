//! Forces the outcomes that the original run had. `docs/replay.md` gives the rules.

use std::ffi::c_int;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use mpi_sys as sys;
use provscope_trace::calls::{Call, OpId};
use provscope_trace::rank::ReplayTally;
use smallvec::SmallVec;

pub use super::forcing::Choice;
pub use super::receives::Steering;
pub use super::waiting::{Control, QUICK_SPINS};

use super::scope::Scope;
use super::state::State;
use crate::session::say;
use crate::sys::handles::*;
use crate::sys::real;
use crate::wrappers::mpi::environment::REFUSED;

use super::{clock, watcher};
use crate::policy::original::{Original, Place};

pub struct Replayer {
    pub original: Original,
    /// How many calls have had a counterpart.
    pub aligned: u64,
    pub departed: bool,
}

/// How a call stands to the original run.
#[derive(Default)]
pub struct Standing {
    /// The index of the original's call of the same function at the same position.
    pub original: Option<u64>,
    /// In a replay: for each of the call's completions, the original's operation.
    pub completed: SmallVec<[Option<OpId>; 2]>,
    pub forced: u64,
    pub start_checked: bool,
}

impl State {
    /// `threaded` is the answer of the thread scheduler, if the call is its to place.
    #[inline(always)]
    pub fn find_in_original(
        &mut self,
        place: Place,
        thread: u32,
        threaded: Option<Option<u64>>,
    ) -> Option<u64> {
        let original = &mut self.replayer.as_mut()?.original;
        self.control.threaded |= threaded.is_some() || thread != 0;
        original.find(place, self.calls, threaded, &self.sites)
    }
}

impl Scope {
    /// Opens the original. If any rank cannot, all exit.
    ///
    /// # Safety
    /// MPI has just started.
    pub unsafe fn begin_replay(&mut self, run: &Path, size: u32) {
        let session = self.state.session;
        let rank = session.rank() as c_int;
        let opened = Original::open(run, session.rank(), size);
        let failing = if opened.is_err() { rank } else { c_int::MAX };
        let without_choices = !opened.as_ref().is_ok_and(Original::has_choices);
        let mut own = [failing, without_choices.into()];
        let mut least = own;
        let (from, to) = (own.as_mut_ptr().cast(), least.as_mut_ptr().cast());
        // SAFETY: two integers each, and every rank makes these calls.
        unsafe {
            real::allreduce(from, to, 2, sys::RSMPI_INT32_T, sys::RSMPI_MIN, world());
            let ([c_int::MAX, without_choices], Ok(original)) = (least, opened.as_ref()) else {
                if let Some(reason) = opened.err().filter(|_| least[0] == rank) {
                    say(format_args!("cannot replay {}: {reason}", run.display()));
                }
                real::finalize();
                libc::_exit(REFUSED);
            };
            if let Some(first) = original
                .first_clock()
                .filter(|_| !session.settings.live_clock)
            {
                clock::start(first, real::wtime());
            }
            let tally = ReplayTally {
                faithful: true,
                original_end: original.info.end,
                original_uncontrolled: original.info.uncontrolled.keys().cloned().collect(),
                ..ReplayTally::default()
            };
            session.update(|info| info.replay = Some(tally));
            self.state.control.threaded = original.is_threaded();
            if without_choices == 0 {
                self.state.control.enable();
                watcher::start(session, size);
            }
            self.state.replayer = opened.ok().map(|original| Replayer {
                original,
                aligned: 0,
                departed: false,
            });
        }
        self.standing.original = Some(0);
    }

    /// The original's call at this call's position.
    #[inline]
    pub fn original(&mut self) -> Option<&Call> {
        let index = self.standing.original?;
        self.state.replayer.as_mut()?.original.call(index)
    }

    #[inline]
    pub fn count_forced(&mut self) {
        self.standing.forced += 1;
        self.state.session.decisions.forced.fetch_add(1, Relaxed);
    }
}
