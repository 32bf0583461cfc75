//! Aligns a rank by its MPI calls alone.
//!
//! Without blocks there are no positions, so this is a sequence diff. Empty polls are folded into
//! the call after them. Equal calls pair off as they stream by; at a mismatch, a window of each log
//! goes to Myers' algorithm, which bounds both time and memory.

mod related;
mod tally;

use std::collections::VecDeque;

use provscope_trace::calls::{CallLog, Cursor};
use provscope_trace::identity::CallKeys;
use provscope_trace::stream::Ending;
use similar::{Algorithm, DiffOp};

use super::Caveat;
use crate::parse::Run;
use tally::{Aligned, Item, Tally};

pub(super) use related::check_programs;

/// How many calls of each run the diff sees at once.
const WINDOW: usize = 1 << 14;

struct Reader<'a> {
    cursor: Cursor,
    /// The first call that has not been read.
    next: u64,
    keys: &'a CallKeys,
    side: usize,
    skips_accesses: bool,
    window: VecDeque<Item>,
    damage: Option<String>,
}

impl Reader<'_> {
    /// Reads until `wanted` items are ahead, and says whether that many are.
    fn fill(&mut self, wanted: usize) -> bool {
        while self.window.len() < wanted && self.damage.is_none() {
            match self.cursor.entry(self.next) {
                Ok(Some(entry)) => {
                    let call = entry.call(self.next);
                    let is_skipped = self.skips_accesses && call.function.is_new_in_format_2();
                    self.window
                        .extend((!call.is_empty_poll() && !is_skipped).then(|| Item {
                            key: self.keys.of(self.side, call),
                            index: self.next,
                            function: call.function,
                        }));
                    self.next = entry.indices().end;
                }
                Ok(None) => break,
                Err(problem) => self.damage = Some(problem),
            }
        }
        self.window.len() >= wanted
    }
}

/// Adds any damage that it meets to `endings`, and what limits the answer to `caveats`.
pub(super) fn align(
    runs: &[Run; 2],
    logs: [&CallLog; 2],
    endings: &mut [Ending; 2],
    caveats: &mut Vec<Caveat>,
) -> Aligned {
    let symbol = |side: usize, site| runs[side].symbol(logs[side], site);
    let keys = CallKeys::new(logs, symbol, |side, path| runs[side].source(path).ok());
    let mut readers = [0, 1].map(|side| Reader {
        cursor: logs[side].cursor(),
        next: 0,
        keys: &keys,
        skips_accesses: Run::either_lacks_accesses(runs),
        side,
        window: VecDeque::new(),
        damage: None,
    });
    let mut tally = Tally::new(runs, logs, &keys);
    let mut was_bounded = false;
    while readers.iter_mut().all(|reader| reader.fill(1)) {
        if readers[0].window[0].key == readers[1].window[0].key {
            pair_off(&mut readers, &mut tally);
        } else {
            was_bounded |= resynchronise(&mut readers, &mut tally);
        }
    }
    for reader in &mut readers {
        while reader.fill(1) {
            skip(reader, 1, &mut tally);
        }
        if let Some(problem) = reader.damage.take() {
            let ending = &mut endings[reader.side];
            *ending = ending.clone().or_worse(Ending::Broken(problem));
        }
    }
    caveats.extend(was_bounded.then_some(Caveat::Bounded));
    caveats.extend((!keys.tell_sites_apart).then_some(Caveat::VagueSites));
    tally.finish(endings)
}

fn pair_off(readers: &mut [Reader; 2], tally: &mut Tally) {
    if let [Some(first), Some(second)] = readers.each_mut().map(|reader| reader.window.pop_front())
    {
        tally.pair([first, second]);
    }
}

fn skip(reader: &mut Reader, count: usize, tally: &mut Tally) {
    let side = reader.side;
    (reader.window.drain(..count)).for_each(|item| tally.skip(side, item));
}

/// Aligns what is ahead, and says whether the window was too small to hold it all. The far half of
/// a full window is left for the next time, since its partners may lie beyond the other window.
fn resynchronise(readers: &mut [Reader; 2], tally: &mut Tally) -> bool {
    let is_full = readers.each_mut().map(|reader| reader.fill(WINDOW));
    let keys = (readers.each_ref())
        .map(|reader| Vec::from_iter(reader.window.iter().map(|item| item.key)));
    let differences = similar::capture_diff_slices(Algorithm::Myers, &keys[0], &keys[1]);
    let equal = (differences.iter()).filter(|part| matches!(part, DiffOp::Equal { .. }));
    let mut has_paired = false;
    // Taking each common call as early as it occurs keeps iterations in step from a loop's start.
    for key in equal.flat_map(|part| &keys[0][part.old_range()]) {
        let ahead = [0, 1].map(|side| {
            let window = &readers[side].window;
            let at = window.iter().position(|item| item.key == *key)?;
            (!is_full[side] || window.len() - at > WINDOW / 2).then_some(at)
        });
        let [Some(first), Some(second)] = ahead else {
            break;
        };
        skip(&mut readers[0], first, tally);
        skip(&mut readers[1], second, tally);
        pair_off(readers, tally);
        has_paired = true;
    }
    if !has_paired {
        let left = |it: &Reader| it.cursor.log().len().saturating_sub(it.window[0].index);
        let left = readers.each_ref().map(left);
        let longer = usize::from((is_full[1], left[1]) > (is_full[0], left[0]));
        let count = readers[longer].window.len().min(WINDOW / 2);
        skip(&mut readers[longer], count, tally);
    }
    is_full.contains(&true)
}
