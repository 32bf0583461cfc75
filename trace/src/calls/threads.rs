//! From the n-th `MPI_CALL` token of a thread to the index of its call.

use rustc_hash::FxHashMap;

use super::{CallLog, Entry};

pub struct ThreadIndex(FxHashMap<u32, Vec<Stretch>>);

/// Calls of one thread that lie at fixed offsets in each period of the log.
struct Stretch {
    /// How many calls the thread made before it.
    before: u64,
    count: u64,
    first: u64,
    period: u64,
    offsets: Vec<u64>,
}

impl Stretch {
    fn contiguous(before: u64, first: u64, count: u64) -> Self {
        Self {
            before,
            count,
            first,
            period: 1,
            offsets: vec![0],
        }
    }
}

impl ThreadIndex {
    /// Reads the whole log, up to any damage, if several threads made calls; else nothing.
    pub fn new(log: &CallLog) -> Self {
        let mut index = Self(FxHashMap::default());
        if let [thread] = log.threads() {
            (index.0).insert(*thread, vec![Stretch::contiguous(0, 0, log.len())]);
        } else {
            (log.entries().flatten()).for_each(|entry| index.add(&entry));
        }
        index
    }

    /// The index of the call that `thread` made after `n` others.
    pub fn index(&self, thread: u32, n: u64) -> Option<u64> {
        let stretches = self.0.get(&thread)?;
        let at = stretches.partition_point(|stretch| stretch.before + stretch.count <= n);
        let stretch = stretches.get(at)?;
        let (n, per_period) = (n - stretch.before, stretch.offsets.len() as u64);
        let offset = stretch.offsets[(n % per_period) as usize];
        Some(stretch.first + n / per_period * stretch.period + offset)
    }

    fn add(&mut self, entry: &Entry) {
        let (first, len) = (entry.indices().start, entry.indices().count() as u64);
        let period = match entry {
            Entry::Call(..) => 1,
            Entry::Repeat(repeat) => repeat.cycle.len() as u64,
        };
        let mut offsets = FxHashMap::<u32, Vec<u64>>::default();
        for offset in 0..period {
            let thread = entry.call(first + offset).thread;
            offsets.entry(thread).or_default().push(offset);
        }
        for (thread, offsets) in offsets {
            let stretches = self.0.entry(thread).or_default();
            let before = stretches.last().map_or(0, |last| last.before + last.count);
            let count = offsets.iter().map(|at| (len - at).div_ceil(period)).sum();
            match stretches.last_mut() {
                Some(last) if last.period * period == 1 && last.first + last.count == first => {
                    last.count += count;
                }
                _ => stretches.push(Stretch {
                    before,
                    count,
                    first,
                    period,
                    offsets,
                }),
            }
        }
    }
}
