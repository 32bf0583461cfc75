//! Pairs the digests of two ranks' computed values, and the values themselves where a replay logged them.

use itertools::Itertools;
use provscope_trace::computed::{Channel, Digest, Logged, Window};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A baseline that differs in more stretches excuses all that come later.
const MAX_KEYS: usize = 1024;

/// A digest's interval and channel, and how many of both came before it.
type Key = (u64, Channel, u64);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Computed {
    /// Whether both runs have digests.
    pub is_compared: bool,
    /// Of each channel: the first stretch that differs and, if that is uneven, the first even one.
    pub first: Vec<Stretch>,
    differing: Vec<Key>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub digests: [Digest; 2],
    /// How many MPI calls each run had made at its end.
    pub calls: [u64; 2],
    /// In each block stream: the last equal kernel's end, after which a local may have differed.
    pub since: [u64; 2],
}

impl Computed {
    /// Takes each run's digests, with how many MPI calls came before each.
    pub fn of(digests: [&[(u64, Digest)]; 2], baselines: &[&Self]) -> Self {
        let theirs = FxHashMap::from_iter(keyed(digests[0]));
        let mut found = Self {
            is_compared: digests.iter().all(|it| !it.is_empty()),
            ..Self::default()
        };
        let mut last_kernel = None;
        let in_order = keyed(digests[1]).sorted_by_key(|(_, (_, it))| it.ends[0].offset);
        for (key, (calls, second)) in in_order {
            let Some(&(first_calls, first)) = theirs.get(&key) else {
                continue;
            };
            let (digests, is_equal) = ([first, second], is_same(&first, &second));
            let start = digests.map(|it| it.ends[0].offset);
            let since = last_kernel.filter(|end: &[u64; 2]| end[1] <= start[1]);
            if second.channel == Channel::Kernels {
                last_kernel = is_equal.then(|| digests.map(|it| it.ends[1].offset));
            }
            if is_equal {
                continue;
            }
            (found.differing).extend((found.differing.len() < MAX_KEYS).then_some(key));
            let stretch = Stretch {
                digests,
                calls: [first_calls, calls],
                since: since.unwrap_or(start),
            };
            let mut earlier = found.first.iter().filter(|it| it.channel() == key.1);
            if earlier.all(|it| !it.is_even() && stretch.is_even())
                && !baselines.iter().any(|it| it.varies_at(key))
            {
                found.first.push(stretch);
            }
        }
        found
    }

    fn varies_at(&self, key: Key) -> bool {
        let last_known = self.differing.get(MAX_KEYS - 1);
        self.differing.contains(&key) || last_known.is_some_and(|last| key.0 >= last.0)
    }
}

pub fn is_same(a: &Digest, b: &Digest) -> bool {
    (a.channel, a.count, a.hash) == (b.channel, b.count, b.hash)
}

/// A stretch that follows an uneven one in its interval may start at another value, but is then
/// seldom as long.
fn keyed(digests: &[(u64, Digest)]) -> impl Iterator<Item = (Key, (u64, Digest))> {
    let mut latest: [(u64, u64); 4] = Default::default();
    digests.iter().map(move |&(calls, digest)| {
        let (interval, next) = &mut latest[digest.channel as usize];
        let index = if *interval == digest.interval {
            *next
        } else {
            0
        };
        (*interval, *next) = (digest.interval, index + 1);
        ((digest.interval, digest.channel, index), (calls, digest))
    })
}

impl Stretch {
    pub fn channel(&self) -> Channel {
        self.digests[0].channel
    }

    /// If not, an edit has added or dropped a store, or the paths have parted.
    pub fn is_even(&self) -> bool {
        self.digests[0].count == self.digests[1].count
    }

    /// In the second run.
    pub fn offsets(&self) -> [u64; 2] {
        self.digests[1].ends.map(|it| it.offset)
    }

    /// The value in both runs, if the stretch has only one.
    pub fn lone(&self) -> Option<[Logged; 2]> {
        let is_lone = self.is_even() && self.digests[0].count == 1;
        (is_lone && self.channel() != Channel::Teams).then(|| {
            self.digests.map(|it| Logged {
                mark: it.ends[0],
                bits: it.hash,
                thread: None,
            })
        })
    }

    /// What each run must log, up to the offsets in `limits`.
    pub fn windows(&self, rank: u32, limits: [u64; 2]) -> [Window; 2] {
        [0, 1].map(|side| Window {
            rank,
            offsets: [
                self.since[side],
                self.digests[side].ends[1].offset.min(limits[side]),
            ],
            has_kernels: matches!(self.channel(), Channel::Kernels | Channel::Teams),
        })
    }
}

/// The indices of the first value that differs in the kernels of each thread, and in the rest of its code. Only the
/// caller can tell whether an edit has put the two logs out of step there.
pub fn first_differing(logs: [&[Logged]; 2], windows: [Window; 2]) -> Vec<[usize; 2]> {
    let [first, second] = [0, 1].map(|side| {
        let wanted = logs[side].iter().copied().enumerate();
        (wanted.filter(|it| windows[side].wants(it.1.mark)))
            .into_group_map_by(|(_, it)| (it.thread, it.mark.site.is_in_kernel()))
    });
    let in_lane = |(lane, own): (_, &Vec<(usize, Logged)>)| {
        let ends = |it: &(usize, Logged)| it.1.mark.site.kind().is_digested();
        let groups = (first.get(lane)?.split_inclusive(ends)).zip(own.split_inclusive(ends));
        let pairs = groups.flat_map(|(a, b)| {
            // An edit may have added a local, which leaves only the store after it to compare.
            let skipped = [a, b].map(|it| if a.len() == b.len() { 0 } else { it.len() - 1 });
            a[skipped[0]..].iter().zip(&b[skipped[1]..])
        });
        let mut differing =
            pairs.filter(|(a, b)| a.1.bits != b.1.bits && !a.1.mark.site.is_operand());
        differing.next().map(|(a, b)| [a.0, b.0])
    };
    second.iter().filter_map(in_lane).collect()
}
