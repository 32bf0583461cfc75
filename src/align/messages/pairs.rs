//! Walks a rank's two logs side by side.

use provscope_trace::calls::{Call, CallLog, Cursor, Entry};
use provscope_trace::equality;

use crate::align::Pairing;
use crate::align::repeats::{Overlap, overlap};

/// A run, and what is damaged in its log.
pub type Damage = (usize, String);

/// Gives `see` each pair of calls and each call without a partner, in the first run's order, with
/// the index that each log has got to. Repeated empty polls that ask the same are passed over.
pub(super) fn visit(
    logs: [&CallLog; 2],
    pairing: &Pairing,
    see: impl FnMut([u64; 2], [Option<&Call>; 2]),
) -> Result<(), Damage> {
    let mut walk = Walk {
        cursors: logs.map(CallLog::cursor),
        next: [0; 2],
        see,
    };
    let second_order = pairing.stretches(1);
    let end_before = |stretch: usize| {
        let before = second_order[..stretch].last();
        before.map_or(0, |before| before.first[1] + before.len)
    };
    for stretch in pairing.stretches(0) {
        // Threads may have made the stretches in another order in the second run.
        walk.next[1] = end_before(second_order.partition_point(|s| s.first[1] < stretch.first[1]));
        walk.alone(0, stretch.first[0])?;
        walk.alone(1, stretch.first[1])?;
        walk.next = stretch.first;
        walk.together(stretch.first[0] + stretch.len)?;
    }
    walk.next[1] = end_before(second_order.len());
    walk.alone(0, logs[0].len())?;
    walk.alone(1, logs[1].len())
}

struct Walk<F> {
    cursors: [Cursor; 2],
    next: [u64; 2],
    see: F,
}

impl<F: FnMut([u64; 2], [Option<&Call>; 2])> Walk<F> {
    fn alone(&mut self, side: usize, end: u64) -> Result<(), Damage> {
        while self.next[side] < end {
            let entry = self.cursors[side].entry(self.next[side]);
            let Some(entry) = entry.map_err(|problem| (side, problem))? else {
                break;
            };
            if let Entry::Call(_, call) = entry {
                let mut calls = [None; 2];
                calls[side] = Some(call);
                (self.see)(self.next, calls);
            }
            self.next[side] = entry.indices().end.min(end);
        }
        Ok(())
    }

    /// `end` is in the first log.
    fn together(&mut self, end: u64) -> Result<(), Damage> {
        while self.next[0] < end {
            let ([first, second], next) = (&mut self.cursors, self.next);
            let entries = [
                first.entry(next[0]).map_err(|problem| (0, problem))?,
                second.entry(next[1]).map_err(|problem| (1, problem))?,
            ];
            let calls = |ahead: u64| {
                [0, 1].map(|side| entries[side].map(|entry| entry.call(next[side] + ahead)))
            };
            let left = end - next[0];
            let both = entries[0].zip(entries[1]);
            let step = match both.and_then(|both| overlap(both.into(), next, left)) {
                Some(Overlap { len, telling }) => {
                    for ahead in 0..telling {
                        let polls = calls(ahead);
                        if let [Some(first), Some(second)] = polls
                            && equality::starts([first, second], drop).is_some()
                        {
                            (self.see)(next.map(|index| index + ahead), polls);
                        }
                    }
                    len
                }
                None if matches!(entries, [None, None]) => left,
                None => {
                    (self.see)(next, calls(0));
                    1
                }
            };
            self.next = next.map(|index| index + step);
        }
        Ok(())
    }
}
