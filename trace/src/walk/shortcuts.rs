//! A fast move that keeps [`Shortcut`]s, and takes them when their bytes come again.
//!
//! C++ runs several calls and blocks for each byte, but in few different orders. Where the bytes
//! seldom come again, it rests and leaves them to [`execute_until`].

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::cursor::{Cursor, Flow, Input};
use super::fast::{Limits, execute_until};
use super::shortcut::{KEY_LEN, MAX_LEN, Shortcut, learn};
use crate::program::Program;

const SLOTS: usize = 1 << 13;
/// Shortcuts with one key may differ in their last bytes, or in the callers that they return to.
const WAYS: usize = 4;
/// After this many look-ups, it rests if most have failed.
const TRIAL: u32 = 256;
/// In bytes. Learning takes a few times as long as walking, so a rest is many trials long.
const REST: usize = 32 * KEY_LEN * TRIAL as usize;
/// A short stream is not worth learning.
const FIRST_REST: usize = 1 << 15;

pub(crate) struct Shortcuts {
    /// For each hash, indices into `all`, plus one.
    slots: Vec<[u16; WAYS]>,
    all: Vec<Shortcut>,
    /// Bytes until the next trial.
    rest: usize,
    tried: u32,
    missed: u32,
    /// The bytes that shortcuts have passed.
    pub passed: u64,
}

impl Default for Shortcuts {
    fn default() -> Self {
        Self {
            slots: Vec::new(),
            all: Vec::new(),
            rest: FIRST_REST,
            tried: 0,
            missed: 0,
            passed: 0,
        }
    }
}

/// A copy of a walker learns afresh, so copying a walker stays cheap.
impl Clone for Shortcuts {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Shortcuts {
    /// Like [`execute_until`]. It must always be given the same program.
    #[inline]
    pub(super) fn execute_until(
        &mut self,
        cursor: &mut Cursor,
        program: &Program,
        input: &mut Input,
        mut limits: Limits,
    ) -> (Flow, bool) {
        let mut moved = false;
        limits.confine(input);
        if self.rest == 0
            && let Some(flow) = self.take_all(cursor, program, input, &mut limits, &mut moved)
        {
            return (flow, moved);
        }
        let start = input.at;
        let (flow, moved_on) = execute_until(cursor, program, input, limits);
        self.rest = self.rest.saturating_sub(input.at - start);
        (flow, moved || moved_on)
    }

    /// Gives the last flow if the move is over.
    #[inline(never)]
    fn take_all(
        &mut self,
        cursor: &mut Cursor,
        program: &Program,
        input: &mut Input,
        limits: &mut Limits,
        moved: &mut bool,
    ) -> Option<Flow> {
        self.slots.resize(SLOTS, [0; WAYS]);
        while self.rest == 0 {
            let bytes: &[u8; MAX_LEN] = input.bytes.get(input.at..)?.first_chunk()?;
            let key = (
                cursor.next,
                cursor.stack.last()?.node,
                bytes.first_chunk::<KEY_LEN>(),
            );
            let slot = FxBuildHasher.hash_one(key) as usize % SLOTS;
            let mut known = (self.slots[slot].iter())
                .map_while(|it| self.all.get(usize::from(*it).wrapping_sub(1)));
            let flow = match known.find(|it| it.fits(cursor, bytes)) {
                Some(shortcut) => {
                    let start = input.at;
                    shortcut.take(cursor, input, limits)?;
                    self.passed += (input.at - start) as u64;
                    *moved = true;
                    Flow::Event
                }
                None => {
                    let (flow, learnt) = learn(cursor, program, input, limits, moved);
                    learnt.into_iter().for_each(|it| self.keep(slot, it));
                    self.missed += 1;
                    flow
                }
            };
            self.tried += 1;
            if self.tried == TRIAL {
                self.rest = if self.missed > TRIAL / 2 { REST } else { 0 };
                (self.tried, self.missed) = (0, 0);
            }
            if limits.end(cursor, flow) {
                return Some(flow);
            }
        }
        None
    }

    fn keep(&mut self, slot: usize, shortcut: Shortcut) {
        let ways = &mut self.slots[slot];
        let way = (ways.iter().position(|it| *it == 0)).unwrap_or(self.tried as usize % WAYS);
        match usize::from(ways[way]).checked_sub(1) {
            Some(index) => self.all[index] = shortcut,
            None => {
                self.all.push(shortcut);
                ways[way] = self.all.len() as u16;
            }
        }
    }
}
