//! Files and windows, and the data on its way from them. That is hashed by the call that says it
//! has arrived.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::communicators::Comm;
use super::data::Data;
use super::datatypes::digest_of;
use super::requests::Key;
use crate::session;
use crate::sys::handles::*;
use crate::sys::job;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Awaits {
    Request(Key),
    /// The end of a split collective on this file.
    File(usize),
    /// A synchronisation of this window with this target, or with all.
    Window(usize, Option<c_int>),
}

pub struct Arriving {
    pub data: Data,
    /// The window and the target, whose synchronisation completes a request's transfer too.
    /// `None` for a file, where a status says how much of the data there is.
    pub from: Option<(usize, c_int)>,
}

/// The buffer of a partitioned transfer. A partition is hashed when it is marked ready, and all of
/// them again when they have arrived.
#[derive(Clone)]
pub struct Partitions {
    pub all: Data,
    pub count: i64,
    pub receives: bool,
}

impl Partitions {
    /// `None` if there is no such partition, which MPI will say.
    #[cfg(mpi4)]
    pub fn get(&self, index: c_int) -> Option<Data> {
        (0..self.count).contains(&index.into()).then_some(())?;
        let count = self.all.count / self.count;
        Some(Data {
            buffer: self.all.element((count * i64::from(index)) as u64),
            count,
            datatype: self.all.datatype.clone(),
        })
    }

    /// # Safety
    /// The transfer has just completed.
    pub unsafe fn received(&self) -> Option<u64> {
        // SAFETY: by the contract.
        (self.receives && self.count > 0).then(|| unsafe { hash(&self.all, None) })?
    }
}

/// Numbers files and windows in the order of their making, since handles differ in every run.
#[derive(Default)]
pub struct Handles {
    /// Each with the communicator that it was made on.
    numbers: FxHashMap<usize, (u64, Rc<Comm>)>,
    made: u64,
}

impl Handles {
    pub fn add(&mut self, handle: usize, comm: Rc<Comm>) {
        self.numbers.insert(handle, (self.made, comm));
        self.made += 1;
    }

    pub fn remove(&mut self, handle: usize) {
        self.numbers.remove(&handle);
    }

    /// `None` if a call that is only counted made it.
    pub fn get(&self, handle: usize) -> Option<(u64, Rc<Comm>)> {
        self.numbers.get(&handle).cloned()
    }
}

#[derive(Default)]
pub struct Pending(BTreeMap<Awaits, Vec<Arriving>>);

impl Pending {
    pub fn add(&mut self, awaits: Awaits, arriving: Arriving) {
        self.0.entry(awaits).or_default().push(arriving);
    }

    /// A request that is freed never says when its data has arrived.
    pub fn forget(&mut self, request: Key) {
        if self.0.remove(&Awaits::Request(request)).is_some() {
            note_unhashed();
        }
    }

    /// The digest of all that waited for this. `None` if nothing did.
    ///
    /// # Safety
    /// MPI has just completed those transfers.
    pub unsafe fn arrived(&mut self, awaits: Awaits, status: Option<&MPI_Status>) -> Option<u64> {
        let last = match awaits {
            Awaits::Window(window, None) => Awaits::Window(window, Some(c_int::MAX)),
            one => one,
        };
        let mut all = Vec::from_iter(self.0.extract_if(awaits..=last, |_, _| true));
        if let Awaits::Window(window, target) = awaits {
            let is_covered = |it: &Arriving| {
                it.from
                    .is_some_and(|from| from == (window, target.unwrap_or(from.1)))
            };
            let requests = ..=Awaits::Request(Key::MAX);
            all.extend(
                self.0
                    .extract_if(requests, |_, all| all.iter().all(is_covered)),
            );
        }
        // Requests come in the order of their handles, which differs from run to run.
        let in_order = all.into_iter().map(|(_, all)| {
            all.iter().try_fold(0, |digest, it| {
                // SAFETY: by the contract.
                let hash = unsafe { hash(&it.data, status.filter(|_| it.from.is_none())) };
                Some(digest_of((digest, hash?)))
            })
        });
        in_order.reduce(|all, next| Some(all?.wrapping_add(next?)))?
    }
}

/// # Safety
/// MPI may read the data, or has just written as much of it as `status` says.
pub unsafe fn hash(data: &Data, status: Option<&MPI_Status>) -> Option<u64> {
    // SAFETY: by the contract.
    let payload = unsafe {
        let bytes = status.map_or(u64::MAX, |status| bytes_in(status));
        data.payload(bytes.min(data.bytes()), job::alone())
    };
    if payload.hash.is_none() {
        note_unhashed();
    }
    payload.hash
}

fn note_unhashed() {
    if let Some(session) = session::get() {
        session.uncontrolled(provscope_trace::rank::UNHASHED_ACCESS);
    }
}
