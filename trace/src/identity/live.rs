//! The same call in a live run and in its original.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{build_of, has_build};
use crate::calls::{Call, CallLog, Cursor, Entry, Function, Module, Occurrences, SiteId};

/// A site with the MPI function that it calls, since one site may call several.
pub type Caller = (Option<SiteId>, Function);

fn caller_of(call: &Call) -> Caller {
    (call.site, call.function)
}

/// Takes the n-th call of a live caller for the n-th of the same caller in the original.
#[derive(Default)]
pub struct Counterparts {
    /// For each live caller, the original's and how often the live one has called.
    callers: FxHashMap<Caller, (Option<Caller>, u64)>,
    /// The original's callers in the order of first use. Only a rebuilt module needs them.
    first_uses: Option<Vec<Caller>>,
    /// Not needed until a call comes out of order.
    occurrences: Option<Occurrences<Caller>>,
}

impl Counterparts {
    /// The index in `original` of the counterpart of the live call with this `index`. Every live call
    /// must pass through here. The first call of a caller is the only one to ask for the `address`
    /// of its site, and perhaps for the modules that are `loaded`.
    #[inline]
    pub fn find<'a>(
        &mut self,
        original: &mut Cursor,
        live: Caller,
        index: u64,
        address: impl FnOnce(SiteId) -> (&'a Module, u64),
        loaded: impl FnOnce() -> Vec<Module>,
    ) -> Option<u64> {
        let (caller, count) = match self.callers.get_mut(&live) {
            Some(known) => known,
            None => {
                let caller = self.first_call(original.log(), live.0.map(address), live.1, loaded);
                self.callers.entry(live).or_insert((caller, 0))
            }
        };
        *count += 1;
        if self.occurrences.is_none()
            && caller.is_some()
            && original.get(index).ok()?.map(caller_of) == *caller
        {
            return Some(index);
        }
        let read = || Occurrences::of(original.log(), caller_of);
        (self.occurrences.get_or_insert_with(read)).index((*caller)?, *count - 1)
    }

    #[cold]
    fn first_call(
        &mut self,
        log: &CallLog,
        address: Option<(&Module, u64)>,
        function: Function,
        loaded: impl FnOnce() -> Vec<Module>,
    ) -> Option<Caller> {
        let Some((module, offset)) = address else {
            return Some((None, function));
        };
        if has_build(log.modules(), module) {
            let is_here = |(old, at)| at == offset && build_of(old) == build_of(module);
            let mut sites = (0..log.sites().len() as u32).map(SiteId);
            let site = sites.find(|site| log.site(*site).is_some_and(is_here))?;
            return Some((Some(site), function));
        }
        // In a rebuilt module, the n-th site to call a function stands for the old n-th.
        let loaded = loaded();
        let is_replaced = |site| (log.site(site)).is_some_and(|(old, _)| !has_build(&loaded, old));
        let is_taken = |caller| self.callers.values().any(|(old, _)| *old == Some(caller));
        let first_uses = self.first_uses.get_or_insert_with(|| first_uses(log));
        let mut callers = first_uses.iter().copied();
        callers.find(|old| old.1 == function && old.0.is_some_and(is_replaced) && !is_taken(*old))
    }
}

fn first_uses(log: &CallLog) -> Vec<Caller> {
    let mut firsts = FxHashMap::default();
    // Damage only shortens the list, and whoever reads that call will meet it.
    let _ = log.scan(|entry| {
        if let Entry::Call(index, call) = entry {
            firsts.entry(caller_of(call)).or_insert(*index);
        }
    });
    let mut callers: Vec<_> = firsts.keys().copied().collect();
    callers.sort_unstable_by_key(|caller| firsts[caller]);
    callers
}

/// Checks that each live thread meets its counterparts in the original's order. Threads may
/// interleave in another way, but two calls that one thread has swapped are a divergence.
#[derive(Default)]
pub struct ThreadOrder {
    /// By thread: the index after its latest counterpart.
    next: SmallVec<[u64; 4]>,
}

impl ThreadOrder {
    /// Takes a thread's next call, by its counterpart's index, and says whether it is in order.
    #[inline]
    pub fn admits(&mut self, thread: u32, counterpart: u64) -> bool {
        let thread = thread as usize;
        if thread >= self.next.len() {
            self.next.resize(thread + 1, 0);
        }
        std::mem::replace(&mut self.next[thread], counterpart + 1) <= counterpart
    }
}
