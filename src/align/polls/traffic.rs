//! What a stretch of one run's calls completed, as a hash that leaves out when.
//!
//! This reads a log only around its polls. The comparison of messages cannot share the pass, since
//! it needs to know which divergences are noise, and that is known only once their loop has ended.

use std::hash::Hasher;
use std::ops::Range;

use provscope_trace::calls::{Call, CallLog, Class, Completion, Cursor, Entry, Outcome};
use provscope_trace::equality::hash_completion;
use xxhash_rust::xxh3::Xxh3Default;

pub(super) struct Traffic {
    /// Each of the three cursors moves through the log at its own pace.
    current: Cursor,
    scanning: Cursor,
    posted: Cursor,
    pub damage: Option<String>,
}

impl Traffic {
    pub fn new(log: &CallLog) -> Self {
        Self {
            current: log.cursor(),
            scanning: log.cursor(),
            posted: log.cursor(),
            damage: None,
        }
    }

    /// What one poll or clock reading gave.
    pub fn outcome(&mut self, index: u64) -> Option<u64> {
        let call = note_damage(self.current.get(index), &mut self.damage)?;
        if call.completed.is_empty() {
            return Some(call.clock.map_or(0, f64::to_bits));
        }
        let mut hasher = Xxh3Default::new();
        for completion in &call.completed {
            identify(completion, &mut self.posted, &mut hasher);
        }
        Some(hasher.finish())
    }

    /// The same, for a poll that found something.
    pub fn found(&mut self, index: u64) -> Option<u64> {
        self.current.get(index).ok()??.completed.first()?;
        self.outcome(index)
    }

    /// The messages that these calls completed, in order. `None` if one is a blocking collective,
    /// is lost, or, with `clock_only`, does more than read the clock.
    pub fn digest(&mut self, mut calls: Range<u64>, clock_only: bool) -> Option<u64> {
        let mut hasher = Xxh3Default::new();
        let mut previous = None;
        let allowed = |call: &Call| {
            !matches!(call.function.class(), Class::Collective(_))
                && (!clock_only || call.function.is_clock())
        };
        (calls.start <= calls.end).then_some(())?;
        while calls.start < calls.end {
            let entry = note_damage(self.scanning.entry(calls.start), &mut self.damage)?;
            let call = Some(entry.call(calls.start)).filter(|call| allowed(call))?;
            if let Entry::Call(..) = entry {
                for completion in &call.completed {
                    // Probing the same message once more changes nothing.
                    let found = matches!(completion.outcome, Outcome::Found(..));
                    if previous.replace(completion.outcome) != Some(completion.outcome) || !found {
                        identify(completion, &mut self.posted, &mut hasher);
                    }
                }
            }
            calls.start = entry.indices().end;
        }
        Some(hasher.finish())
    }
}

/// What a received message holds is left out. It has no say in how long the wait was, and is compared apart.
fn identify(completion: &Completion, posted: &mut Cursor, hasher: &mut Xxh3Default) {
    let mut outcome = completion.outcome;
    if let Outcome::Received(_, payload) = &mut outcome {
        payload.hash = None;
    }
    let op = completion.op;
    let started = move || { posted }.get(op.call).ok()??.started.get(op.slot as usize);
    hash_completion(&outcome, started, hasher);
}

fn note_damage<T>(read: Result<Option<T>, String>, damage: &mut Option<String>) -> Option<T> {
    read.unwrap_or_else(|problem| {
        damage.get_or_insert(problem);
        None
    })
}
