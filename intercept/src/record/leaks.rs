//! Counts the live handles that each stack has made.
//!
//! A count is noted whenever it has doubled or halved, so a killed rank leaves its rough history.

use provscope_trace::calls::FrameId;
use provscope_trace::notes::{Handle, What};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::notes;

/// Smaller counts are noted only at the end.
const FIRST_NOTED: u64 = 4;

#[derive(Default)]
pub struct Leaks {
    /// MPI hands out one group many times, and counts its references.
    makers: FxHashMap<(Handle, usize), SmallVec<[FrameId; 2]>>,
    /// The live handles, and how many the latest note has.
    counts: FxHashMap<(Handle, FrameId), (u64, u64)>,
}

impl Leaks {
    pub fn made(&mut self, kind: Handle, handle: usize, stack: Option<FrameId>) {
        if kind != Handle::Group {
            self.freed(kind, handle);
        }
        if let Some(stack) = stack {
            self.makers.entry((kind, handle)).or_default().push(stack);
            self.add(kind, stack, 1);
        }
    }

    pub fn freed(&mut self, kind: Handle, handle: usize) {
        let Some(mut makers) = self.makers.remove(&(kind, handle)) else {
            return;
        };
        makers
            .pop()
            .into_iter()
            .for_each(|stack| self.add(kind, stack, -1));
        if !makers.is_empty() {
            self.makers.insert((kind, handle), makers);
        }
    }

    fn add(&mut self, kind: Handle, stack: FrameId, change: i64) {
        let (live, noted) = self.counts.entry((kind, stack)).or_default();
        *live = live.saturating_add_signed(change);
        if *live >= (2 * *noted).max(FIRST_NOTED) || (*noted > FIRST_NOTED && *live <= *noted / 2) {
            *noted = *live;
            notes::add(Some(stack), What::Live(kind, *live));
        }
    }

    /// Notes the exact counts.
    pub fn finish(&mut self) {
        for ((kind, stack), (live, noted)) in self.counts.drain() {
            if live != noted {
                notes::add(Some(stack), What::Live(kind, live));
            }
        }
    }
}
