//! The user's requests.
//!
//! MPI's handles are not unique (finished sends share one), and a replay has to swap what is
//! behind them. So the user gets a stand-in: a persistent request that is never started, which
//! Fortran's bindings can convert like any other. Stand-ins are used again and again.

use std::ffi::c_int;
use std::ops::{Index, IndexMut};
use std::rc::Rc;

use provscope_trace::calls::{Function, Operation, Outcome};
use rustc_hash::FxHashMap;

use super::communicators::Comm;
use super::data::{Data, joint_payload};
use super::transfer::Transfer;
use crate::steer::mpi::replay::Steering;
use crate::steer::mpi::scope::{Identity, Scope};
use crate::sys::handles::*;
use crate::sys::real;

/// The bits of the handle that the user holds.
pub type Key = usize;

#[inline]
pub fn key_of(handle: MPI_Request) -> Key {
    handle.0 as Key
}

pub struct Request {
    /// Null while inactive, and while a replay holds a receive back.
    pub real: MPI_Request,
    pub persistent: Option<MPI_Request>,
    pub work: Work,
    pub identity: Identity,
    pub active: bool,
    pub cancelling: bool,
    /// Whether `MPI_Request_get_status` has put the outcome in the log.
    pub reported: bool,
    pub steering: Steering,
}

pub enum Work {
    Send(Transfer),
    Receive(Transfer),
    /// Of a message that a matching probe has claimed.
    Claimed(Transfer),
    Collective {
        comm: Rc<Comm>,
        sequence: u64,
        function: Function,
        result: Vec<Data>,
    },
    /// Made by a call that is not recorded, so the user holds the real handle.
    Foreign,
}

impl Request {
    #[inline]
    pub fn new(real: MPI_Request, work: Work, identity: Identity) -> Self {
        Self {
            real,
            persistent: None,
            work,
            identity,
            active: true,
            cancelling: false,
            reported: false,
            steering: Steering::default(),
        }
    }

    #[inline]
    pub fn is_foreign(&self) -> bool {
        matches!(self.work, Work::Foreign)
    }

    /// # Safety
    /// The request has just completed, with this status and error code.
    #[inline]
    unsafe fn outcome(&self, status: &MPI_Status, code: c_int) -> Outcome {
        // SAFETY: a completed request's data is the user's again, and readable.
        unsafe {
            match &self.work {
                _ if self.reported => Outcome::Done,
                _ if self.cancelling && was_cancelled(status) => Outcome::Cancelled,
                Work::Receive(transfer) | Work::Claimed(transfer) => {
                    transfer.received(status, code)
                }
                _ if code != SUCCESS => Outcome::Failed,
                Work::Collective { comm, result, .. } => {
                    Outcome::Result(joint_payload(result, comm.for_errors()))
                }
                Work::Send(_) | Work::Foreign => Outcome::Done,
            }
        }
    }
}

#[derive(Default)]
pub struct Requests {
    table: FxHashMap<Key, Request>,
    spare: Vec<MPI_Request>,
    /// For each message handle, the request that its `Mrecv` will use.
    pub claimed: FxHashMap<usize, Key>,
}

impl Requests {
    /// Gives the stand-in.
    #[inline]
    pub fn add(&mut self, request: Request) -> MPI_Request {
        let handle = self.spare.pop().unwrap_or_else(|| {
            let nothing = std::ptr::null_mut();
            // SAFETY: a receive of no bytes.
            output(|new| unsafe { real::recv_init(nothing, 0, byte(), 0, 0, comm_self(), new) })
        });
        self.table.insert(key_of(handle), request);
        handle
    }

    #[inline]
    pub fn remove(&mut self, key: Key) {
        let Some(removed) = self
            .table
            .remove(&key)
            .filter(|request| !request.is_foreign())
        else {
            return;
        };
        self.spare.push(handle_of(key));
        if let Some(mut unused) = removed.steering.reserve {
            // SAFETY: an inactive request of ours.
            unsafe { real::request_free(&mut unused) };
        }
    }

    pub fn is_stand_in(&self, handle: MPI_Request) -> bool {
        self.get(key_of(handle))
            .is_some_and(|request| !request.is_foreign())
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&Request> {
        self.table.get(&key)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &Request)> {
        self.table.iter().map(|(key, request)| (*key, request))
    }

    /// Gives an operation the index of the call that started it.
    #[inline]
    pub fn set_call(&mut self, key: Key, index: u64) {
        if let Some(op) = (self.table.get_mut(&key)).and_then(|found| found.identity.op.as_mut()) {
            op.call = op.call.min(index);
        }
    }

    pub fn free_spares(&mut self) {
        for mut handle in self.spare.drain(..) {
            // SAFETY: an inactive request of ours.
            unsafe { real::request_free(&mut handle) };
        }
    }
}

#[inline]
pub fn handle_of(key: Key) -> MPI_Request {
    MPI_Request(key as _)
}

impl Index<Key> for Requests {
    type Output = Request;

    #[inline]
    fn index(&self, key: Key) -> &Request {
        &self.table[&key]
    }
}

impl IndexMut<Key> for Requests {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Request {
        self.table
            .get_mut(&key)
            .expect("the key is a live request's")
    }
}

impl Scope {
    /// Adds a request for an operation that this call started.
    #[inline]
    pub fn add_request(&mut self, request: Request) -> Key {
        let key = key_of(self.state.requests.add(request));
        self.adopt(key);
        key
    }

    /// Notes a request that the call was given. `None` if it is null or inactive.
    #[inline]
    pub fn given(&mut self, handle: MPI_Request) -> Option<Key> {
        let key = key_of(handle);
        if handle == request_null() {
            return None;
        }
        if self.state.requests.get(key).is_none() {
            let request = Request::new(handle, Work::Foreign, self.start(Operation::Foreign));
            self.state.requests.table.insert(key, request);
            self.adopt(key);
        }
        let request = Some(&self.state.requests[key]).filter(|request| request.active)?;
        self.call.given.extend(request.identity.op);
        Some(key)
    }

    /// Records the outcome of a request.
    ///
    /// # Safety
    /// The request has just completed, with this status and error code.
    #[inline]
    pub unsafe fn report(&mut self, key: Key, status: &MPI_Status, code: c_int) {
        let request = &mut self.state.requests[key];
        // SAFETY: by the contract.
        let (identity, outcome) = (request.identity, unsafe { request.outcome(status, code) });
        request.reported = true;
        self.complete(identity, outcome);
        self.state.settle(key, status);
    }

    /// Ends a request for which MPI left the handle `real`, and gives the user's new handle.
    #[inline]
    pub fn retire(&mut self, key: Key, mut real: MPI_Request) -> MPI_Request {
        let request = &mut self.state.requests[key];
        if let Some(persistent) = &mut request.persistent {
            // Open MPI frees a persistent request that failed.
            if *persistent == request.real {
                *persistent = real;
            }
            (request.real, request.active) = (request_null(), false);
            return handle_of(key);
        }
        if real != request_null()
            && matches!(&request.work, Work::Receive(from) if from.comm.freed.get())
        {
            // SAFETY: a reserve that was started, and is inactive again.
            unsafe { real::request_free(&mut real) };
        }
        let foreign = request.is_foreign();
        self.state.requests.remove(key);
        if foreign { real } else { request_null() }
    }
}
