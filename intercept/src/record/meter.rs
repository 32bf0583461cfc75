//! The times and counters in a call's record.

use provscope_trace::counters::Counters;

use super::stopwatch::Stopwatch;
use crate::session::Session;
use crate::sys::process::say;

pub struct Meter {
    pub clock: Stopwatch,
    counters: Counters,
    /// The totals when the last call returned.
    at_return: Vec<u64>,
    /// What the counters gained outside MPI that no record holds yet.
    gained: Vec<u64>,
}

impl Meter {
    pub fn start(session: &Session) -> Self {
        let names = &session.settings.counters;
        let counters = Counters::open(names).unwrap_or_else(|problem| {
            say(format_args!("{problem}; recording without counters"));
            Counters::default()
        });
        if !counters.is_empty() {
            session.update(|info| info.counters.clone_from(names));
        }
        Self {
            clock: Stopwatch::start(),
            counters,
            at_return: vec![0; names.len()],
            gained: vec![0; names.len()],
        }
    }

    /// Fills in the counters of a call that begins now.
    #[inline]
    pub fn enter(&mut self, counters: &mut Vec<u64>) {
        if !self.counters.is_empty() {
            self.take_gains(counters);
        }
    }

    #[inline(never)]
    fn take_gains(&mut self, counters: &mut Vec<u64>) {
        let totals = self.counters.read().unwrap_or_default();
        for ((gained, before), now) in self.gained.iter_mut().zip(&mut self.at_return).zip(totals) {
            *gained += now.saturating_sub(std::mem::replace(before, now));
        }
        *counters = std::mem::replace(&mut self.gained, vec![0; self.at_return.len()]);
    }

    /// `unrecorded` is what [`Self::enter`] gave, if the log did not keep it.
    #[inline]
    pub fn leave(&mut self, unrecorded: &[u64]) {
        if self.counters.is_empty() {
            return;
        }
        (self.gained.iter_mut().zip(unrecorded)).for_each(|(gained, more)| *gained += more);
        if let Ok(totals) = self.counters.read() {
            self.at_return = totals;
        }
    }
}
