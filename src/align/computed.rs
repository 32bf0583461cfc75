//! Pairs the digests of two ranks' computed values, and the values themselves where a replay logged them.

use std::hash::Hash;

use itertools::Itertools;
use provscope_trace::computed::{Channel, Digest, Logged, Site, When, Window};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::findings::Groups;

/// A baseline that differs in more stretches excuses all that come later.
const MAX_KEYS: usize = 1024;

/// A digest's interval and channel, and how many of both came before it.
type Key = (u64, Channel, u64);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Computed {
    /// Whether both runs have digests.
    pub is_compared: bool,
    /// Whether some stretch has no equally long one in the other run.
    pub is_uneven: bool,
    /// Of each channel: the first stretch that differs and, if that is uneven, the first even one.
    pub first: Vec<Stretch>,
    differing: Vec<Key>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub digests: [Digest; 2],
    /// How many MPI calls each run had made at its end.
    pub calls: [u64; 2],
    /// In each run: the last equal kernel's end, after which a local may have differed.
    pub since: [When; 2],
}

impl Computed {
    /// Takes each run's digests, with how many MPI calls came before each.
    pub fn of(digests: [&[(u64, Digest)]; 2], baselines: &[&Self]) -> Self {
        let theirs = FxHashMap::from_iter(keyed(digests[0]));
        let mut found = Self {
            is_compared: digests.iter().all(|it| !it.is_empty()),
            ..Self::default()
        };
        let mut even = 0;
        let mut last_kernel = None;
        let in_order = keyed(digests[1]).sorted_by_key(|(_, (_, it))| it.ends[0].when);
        for (key, (calls, second)) in in_order {
            let Some(&(first_calls, first)) = theirs.get(&key) else {
                continue;
            };
            let (digests, is_equal) = ([first, second], is_same(&first, &second));
            even += usize::from(first.count == second.count);
            let start = digests.map(|it| it.ends[0].when);
            let since = last_kernel.filter(|end: &[When; 2]| end[1] <= start[1]);
            if second.channel == Channel::Kernels {
                last_kernel = is_equal.then(|| digests.map(|it| it.ends[1].when));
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
        found.is_uneven = found.is_compared && digests.iter().any(|it| it.len() > even);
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
    pub fn ends(&self) -> [When; 2] {
        self.digests[1].ends.map(|it| it.when)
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

    /// What each run must log, up to its limit.
    pub fn windows(&self, rank: u32, limits: [When; 2]) -> [Window; 2] {
        [0, 1].map(|side| Window {
            rank,
            ends: [
                self.since[side],
                self.digests[side].ends[1].when.min(limits[side]),
            ],
            has_kernels: matches!(self.channel(), Channel::Kernels | Channel::Teams),
        })
    }
}

/// For each statement and thread, the indices in the logs of its first value that differs.
/// `statement` must give a site of either run the same name, whatever has been edited around it.
pub fn first_differing<K: Hash + Eq>(
    logs: [&[Logged]; 2],
    windows: [Window; 2],
    mut statement: impl FnMut(usize, Site) -> K,
) -> Vec<[usize; 2]> {
    let [first, second] = [0, 1].map(|side| {
        let (mut numbers, mut lists) = (FxHashMap::default(), Groups::<_, Vec<usize>>::default());
        let wanted = logs[side].iter().enumerate();
        for (index, it) in
            wanted.filter(|it| windows[side].wants(it.1.mark) && !it.1.mark.site.is_operand())
        {
            let number = *numbers.entry((it.thread, it.mark.site)).or_insert_with(|| {
                let entry = lists.entry((it.thread, statement(side, it.mark.site)));
                let number = entry.index();
                entry.or_default();
                number
            });
            lists[number].push(index);
        }
        lists
    });
    let of_statement = |(key, own): (_, &Vec<usize>)| {
        let mut pairs = first.get(key)?.iter().zip(own).map(|(a, b)| [*a, *b]);
        pairs.find(|[a, b]| logs[0][*a].bits != logs[1][*b].bits)
    };
    second.iter().filter_map(of_statement).collect()
}
