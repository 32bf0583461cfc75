//! What a strand must know about the tasks that it created, when the runtime does not have them.
//! The atomics here change only under the monitor's lock.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;

const IN: u8 = 1;
const OUT: u8 = 2;
const OTHER: u8 = 4;

/// How many of some tasks are not done.
pub type Count = Arc<AtomicUsize>;
pub type Done = Arc<AtomicBool>;

/// libomp's `kmp_depend_info`.
#[repr(C)]
pub struct Dependence {
    address: usize,
    len: usize,
    kind: u8,
}

impl Dependence {
    /// Reads libgomp's list: its length, how many are of each kind, and then the addresses.
    ///
    /// # Safety
    /// `list` is the `depend` argument of a call to libgomp.
    pub unsafe fn from_libgomp(list: *const usize) -> Vec<Self> {
        // SAFETY: by the contract. A first word of 0 announces the longer header.
        let (addresses, writers, others, readers) = unsafe {
            let word = |at| *list.add(at);
            match word(0) {
                0 => (
                    std::slice::from_raw_parts(list.add(5), word(1)),
                    word(2),
                    word(3),
                    word(4),
                ),
                len => (
                    std::slice::from_raw_parts(list.add(2), len),
                    word(1),
                    0,
                    len - word(1),
                ),
            }
        };
        let kinds = [
            (writers, OUT),
            (others, OTHER),
            (readers, IN),
            (usize::MAX, OTHER),
        ];
        let kinds = kinds
            .into_iter()
            .flat_map(|(count, kind)| std::iter::repeat_n(kind, count));
        // A null address stands for all memory.
        let dependence = |(&address, kind)| Self {
            address,
            len: 0,
            kind: if address == 0 { OTHER } else { kind },
        };
        addresses.iter().zip(kinds).map(dependence).collect()
    }

    /// Whether it is `in`, `out` or `inout`.
    pub fn is_plain(&self) -> bool {
        self.kind & !(IN | OUT) == 0
    }
}

#[derive(Default)]
pub struct Family {
    pub children: Count,
    /// The task groups around the strand, innermost last.
    pub groups: Vec<Count>,
    accesses: FxHashMap<usize, Accesses>,
}

/// The children that last used an address.
#[derive(Default)]
struct Accesses {
    writer: Option<Done>,
    readers: Vec<Done>,
}

impl Family {
    /// The family of a child, whose own children count in the group that it is in.
    pub fn for_child(&self) -> Self {
        Self {
            groups: self.group().into_iter().collect(),
            ..Self::default()
        }
    }

    pub fn group(&self) -> Option<Count> {
        self.groups.last().cloned()
    }

    /// The children that something with these dependences must come after.
    pub fn predecessors<'a>(&self, dependences: impl Iterator<Item = &'a Dependence>) -> Vec<Done> {
        let mut found = Vec::new();
        for dependence in dependences {
            if let Some(earlier) = self.accesses.get(&dependence.address) {
                let readers = earlier.readers.iter().filter(|_| dependence.kind != IN);
                let all = earlier.writer.iter().chain(readers);
                found.extend(all.cloned());
            }
        }
        found
    }

    pub fn add_accesses<'a>(
        &mut self,
        dependences: impl Iterator<Item = &'a Dependence>,
        task: &Done,
    ) {
        for dependence in dependences {
            let accesses = self.accesses.entry(dependence.address).or_default();
            if dependence.kind == IN {
                accesses.readers.push(task.clone());
            } else {
                accesses.writer = Some(task.clone());
                accesses.readers.clear();
            }
        }
    }
}

pub fn all_done(tasks: &[Done]) -> bool {
    tasks.iter().all(|done| done.load(Relaxed))
}
