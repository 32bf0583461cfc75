//! The user's requests.
//!
//! MPI's handles are not unique (finished sends share one), and a replay has to swap what is
//! behind them. So the user gets a stand-in: a persistent request that is never started, which
//! Fortran's bindings can convert like any other. Stand-ins are reused.

use std::ffi::c_int;
use std::ops::{Index, IndexMut};

use provscope_trace::calls::{Function, OpId, Outcome};
use rustc_hash::FxHashMap;

use super::accesses::Partitions;
use super::contributions::Share;
use super::transfer::Transfer;
use crate::sys::handles::*;
use crate::sys::{job, real};

/// The bits of the handle that the user holds.
pub type Key = usize;

#[inline]
pub fn key_of(handle: MPI_Request) -> Key {
    handle.0 as Key
}

/// An operation, and the original's operation at the same position.
#[derive(Clone, Copy, Default)]
pub struct Identity {
    /// `None` if it was started by a call that is not recorded.
    pub op: Option<OpId>,
    pub origin: Option<OpId>,
}

/// `S` is what the steering keeps for each request.
pub struct Request<S> {
    /// Null while inactive, and while a replay withholds a receive.
    pub real: MPI_Request,
    pub persistent: Option<MPI_Request>,
    /// A persistent request of our own for the same receive, which is freed with this one.
    pub reserve: Option<MPI_Request>,
    pub work: Work,
    /// Whether the user holds the real handle, and no stand-in.
    foreign: bool,
    pub identity: Identity,
    /// The hash of a send's data when it began.
    pub sent: Option<u64>,
    pub active: bool,
    pub cancelling: bool,
    /// Whether `MPI_Request_get_status` has put the outcome in the log.
    pub reported: bool,
    /// Whether the steering saw MPI complete it. The program may not know yet.
    pub settled: bool,
    pub steering: S,
}

#[derive(Clone)]
pub enum Work {
    Send(Transfer),
    Receive(Transfer),
    /// Of a message that a matching probe has claimed.
    Claimed(Transfer),
    Collective(Share, Function),
    #[cfg_attr(not(mpi4), expect(dead_code, reason = "this MPI has none"))]
    Partitioned(Partitions),
    /// Made by a call that is not recorded.
    Foreign,
}

impl Work {
    /// Whether the program must hold MPI's own request, and no stand-in. Open MPI's Fortran bindings
    /// store their arrays of datatypes in that of a `w` form.
    pub fn needs_real_handle(&self) -> bool {
        match self {
            Self::Collective(_, function) => function.name().contains("lltoallw"),
            Self::Partitioned(_) | Self::Foreign => true,
            Self::Send(_) | Self::Receive(_) | Self::Claimed(_) => false,
        }
    }
}

impl<S: Default> Request<S> {
    #[inline]
    pub fn new(real: MPI_Request, work: Work, identity: Identity) -> Self {
        Self {
            real,
            persistent: None,
            reserve: None,
            work,
            foreign: false,
            identity,
            sent: None,
            active: true,
            cancelling: false,
            reported: false,
            settled: false,
            steering: S::default(),
        }
    }

    /// Makes a persistent request active again.
    pub fn restart(&mut self, real: MPI_Request, work: Work, identity: Identity) {
        *self = Self {
            foreign: self.foreign,
            ..Self::new(real, work, identity)
        };
    }

    pub fn is_open(&self) -> bool {
        self.active && !self.settled
    }

    pub fn open_receive(&self) -> Option<&Transfer> {
        match &self.work {
            Work::Receive(receive) if self.is_open() => Some(receive),
            _ => None,
        }
    }

    #[inline]
    pub fn is_foreign(&self) -> bool {
        self.foreign
    }

    /// # Safety
    /// The request has just completed, with this status and error code.
    #[inline]
    pub unsafe fn outcome(&self, status: &MPI_Status, code: c_int) -> Outcome {
        // SAFETY: a completed request's data is the user's again, and readable.
        unsafe {
            match &self.work {
                _ if self.reported => Outcome::Done,
                _ if self.cancelling && was_cancelled(status) => Outcome::Cancelled,
                Work::Receive(transfer) | Work::Claimed(transfer) => {
                    transfer.received(status, code)
                }
                _ if code != SUCCESS => Outcome::Failed,
                Work::Collective(share, _) => share.outcome(share.comm.for_errors()),
                Work::Send(_) | Work::Partitioned(_) | Work::Foreign => Outcome::Done,
            }
        }
    }
}

#[derive(Default)]
pub struct Requests<S> {
    table: FxHashMap<Key, Request<S>>,
    spare: Vec<MPI_Request>,
    /// For each message handle, the request that its `Mrecv` will use.
    pub claimed: FxHashMap<usize, Key>,
}

impl<S: Default> Requests<S> {
    /// Gives the stand-in.
    #[inline]
    pub fn add(&mut self, request: Request<S>) -> MPI_Request {
        let handle = self.spare.pop().unwrap_or_else(|| {
            let nothing = std::ptr::null_mut();
            // SAFETY: a receive of no bytes.
            output(|new| unsafe { real::recv_init(nothing, 0, byte(), 0, 0, job::alone(), new) })
        });
        self.table.insert(key_of(handle), request);
        handle
    }

    /// Adds a request under the real handle, which the user already holds.
    pub fn add_foreign(&mut self, handle: MPI_Request, work: Work, identity: Identity) {
        let mut request = Request::new(handle, work, identity);
        request.foreign = true;
        self.table.insert(key_of(handle), request);
    }

    #[inline]
    pub fn remove(&mut self, key: Key) {
        let Some(removed) = self.table.remove(&key).filter(|it| !it.is_foreign()) else {
            return;
        };
        self.spare.push(handle_of(key));
        if let Some(mut unused) = removed.reserve {
            // SAFETY: an inactive request of ours.
            unsafe { real::request_free(&mut unused) };
        }
    }

    /// Ends a request for which MPI left the handle `real`, and gives the user's new handle.
    #[inline]
    pub fn retire(&mut self, key: Key, mut real: MPI_Request) -> MPI_Request {
        let request = &mut self[key];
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
        self.remove(key);
        if foreign { real } else { request_null() }
    }

    /// Removes a request, and frees the real ones behind it.
    pub fn free(&mut self, key: Key) -> c_int {
        let (real, persistent) = (self[key].real, self[key].persistent);
        self.remove(key);
        let handles = persistent.filter(|other| *other != real);
        let handles = std::iter::once(real).chain(handles);
        let live = handles.filter(|each| *each != request_null());
        // SAFETY: these were behind the stand-in, which is gone.
        let codes = live.map(|mut each| unsafe { real::request_free(&mut each) });
        codes.max().unwrap_or(SUCCESS)
    }

    pub fn keys_where(&self, test: impl Fn(&Request<S>) -> bool) -> Vec<Key> {
        let found = self.iter().filter(|(_, request)| test(request));
        found.map(|(key, _)| key).collect()
    }

    pub fn is_stand_in(&self, handle: MPI_Request) -> bool {
        self.get(key_of(handle))
            .is_some_and(|request| !request.is_foreign())
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&Request<S>> {
        self.table.get(&key)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Key, &Request<S>)> {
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

impl<S> Index<Key> for Requests<S> {
    type Output = Request<S>;

    #[inline]
    fn index(&self, key: Key) -> &Request<S> {
        &self.table[&key]
    }
}

impl<S> IndexMut<Key> for Requests<S> {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Request<S> {
        self.table.get_mut(&key).expect("the request is live")
    }
}
