//! Data on its way from a file or a window. It is hashed by the call that says it has arrived.

use std::collections::BTreeMap;
use std::ffi::c_int;

use super::data::Data;
use super::datatypes::digest_of;
use super::requests::Key;
use crate::session;
use crate::sys::handles::*;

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
    /// Whether a status says how much of the data there is, as for a file.
    pub may_be_short: bool,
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
        let all = self.0.extract_if(awaits..=last, |_, _| true);
        let hashes = all.flat_map(|(_, all)| all).map(|it| {
            // SAFETY: by the contract.
            unsafe { hash(&it.data, status.filter(|_| it.may_be_short)) }
        });
        hashes
            .reduce(|all, next| Some(digest_of((all?, next?))))
            .flatten()
    }
}

/// # Safety
/// MPI may read the data, or has just written as much of it as `status` says.
pub unsafe fn hash(data: &Data, status: Option<&MPI_Status>) -> Option<u64> {
    // SAFETY: by the contract.
    let payload = unsafe {
        let bytes = status.map_or(u64::MAX, |status| bytes_in(status));
        data.payload(bytes.min(data.bytes()), comm_self())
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
