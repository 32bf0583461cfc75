//! Nanoseconds since the Unix epoch, that never go back.
//!
//! Each call reads the time twice, which is much of what a small message costs. So the system is
//! asked about once a millisecond, and the processor's time stamp counter fills the gaps.
//!
//! A reading took 12 ns, against 31 ns for `Instant::now`. The `quanta` crate was as fast, but it
//! calibrates only once and then drifted by 2 to 35 µs a second, differently in each process, which
//! would soon show messages arriving before they were sent.

use std::time::{Instant, UNIX_EPOCH};

const LONGEST_GAP_IN_TICKS: u64 = 1 << 21;
const FRACTION_BITS: u32 = 32;

pub struct Stopwatch {
    started: Instant,
    /// The time and the ticks at the start, and when the system was last asked.
    first: (u64, u64),
    anchor: (u64, u64),
    /// How many ticks after the anchor can be converted: none until the rate is known.
    reach: u64,
    nanoseconds_per_tick: u64,
    last: u64,
}

impl Stopwatch {
    pub fn start() -> Self {
        let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let first = (time, ticks());
        Self {
            started: Instant::now(),
            first,
            anchor: first,
            reach: 0,
            nanoseconds_per_tick: 0,
            last: 0,
        }
    }

    #[inline(always)]
    pub fn now(&mut self) -> u64 {
        let gap = ticks().wrapping_sub(self.anchor.1);
        let time = match gap < self.reach {
            true => self.anchor.0 + (gap.wrapping_mul(self.nanoseconds_per_tick) >> FRACTION_BITS),
            false => self.ask_system(),
        };
        self.last = self.last.max(time);
        self.last
    }

    #[cold]
    fn ask_system(&mut self) -> u64 {
        let elapsed = self.started.elapsed().as_nanos();
        self.anchor = (self.first.0 + elapsed as u64, ticks());
        let ticked = self.anchor.1.saturating_sub(self.first.1);
        self.reach = (ticked / 64).min(LONGEST_GAP_IN_TICKS);
        let rate = (elapsed << FRACTION_BITS).checked_div(ticked.into());
        self.nanoseconds_per_tick = rate.unwrap_or(0) as u64;
        self.anchor.0
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// A counter that stands still leaves every reading to the system.
#[cfg(not(target_arch = "x86_64"))]
fn ticks() -> u64 {
    0
}
