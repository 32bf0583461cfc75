//! From "the n-th call of this kind" to its index in the log.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{Call, CallLog, Entry};

/// The calls of a log, sorted into kinds by a key.
pub struct Occurrences<K>(FxHashMap<K, Vec<Stretch>>);

/// From the n-th `MPI_CALL` token of a thread to the index of its call.
pub type ThreadIndex = Occurrences<u32>;

/// Calls of one kind that lie at fixed offsets in each period of the log.
struct Stretch {
    /// How many of the kind came before it.
    before: u64,
    count: u64,
    first: u64,
    period: u64,
    offsets: SmallVec<[u8; 8]>,
}

impl Stretch {
    fn index(&self, n: u64) -> u64 {
        let per_period = self.offsets.len() as u64;
        self.first
            + n / per_period * self.period
            + u64::from(self.offsets[(n % per_period) as usize])
    }

    /// Takes in the call with this index, if it fits the period.
    fn extend_to(&mut self, index: u64) -> bool {
        if self.count == 1 && self.offsets.len() == 1 {
            self.period = index - self.index(0);
        }
        let fits = self.index(self.count) == index;
        self.count += u64::from(fits);
        fits
    }
}

impl ThreadIndex {
    /// Reads the log only if several threads made calls.
    pub fn new(log: &CallLog) -> Self {
        let [thread] = *log.threads() else {
            return Self::of(log, |call| call.thread);
        };
        let all = Stretch {
            before: 0,
            count: log.len(),
            first: 0,
            period: 1,
            offsets: smallvec![0],
        };
        Self(FxHashMap::from_iter([(thread, vec![all])]))
    }
}

impl<K: Eq + Hash> Occurrences<K> {
    /// Reads the whole log, up to any damage.
    pub fn of(log: &CallLog, key: impl Fn(&Call) -> K) -> Self {
        let mut all = Self(FxHashMap::default());
        let _ = log.scan(|entry| match entry {
            Entry::Call(index, call) => all.add(key(call), *index, 1, 1, smallvec![0]),
            Entry::Repeat(repeat) => {
                let mut offsets = FxHashMap::<K, SmallVec<_>>::default();
                for (call, offset) in repeat.cycle.iter().zip(0..=u8::MAX) {
                    offsets.entry(key(call)).or_default().push(offset);
                }
                let period = repeat.cycle.len() as u64;
                for (key, offsets) in offsets {
                    all.add(key, repeat.first, repeat.count, period, offsets);
                }
            }
        });
        all
    }

    /// The index of the call with this key that came after `n` others.
    pub fn index(&self, key: K, n: u64) -> Option<u64> {
        let stretches = self.0.get(&key)?;
        let at = stretches.partition_point(|stretch| stretch.before + stretch.count <= n);
        let stretch = stretches.get(at)?;
        Some(stretch.index(n - stretch.before))
    }

    /// Adds the calls at `offsets` in each `period` of the `len` calls from `first` on.
    fn add(&mut self, key: K, first: u64, len: u64, period: u64, offsets: SmallVec<[u8; 8]>) {
        let stretches = self.0.entry(key).or_default();
        let takes_it_in = |last: &mut Stretch| last.extend_to(first);
        if len == 1 && stretches.last_mut().is_some_and(takes_it_in) {
            return;
        }
        let count_from = |at: &u8| (len - u64::from(*at)).div_ceil(period);
        stretches.push(Stretch {
            before: stretches.last().map_or(0, |last| last.before + last.count),
            count: offsets.iter().map(count_from).sum(),
            first,
            period,
            offsets,
        });
    }
}
