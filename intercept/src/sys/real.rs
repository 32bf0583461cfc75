//! The MPI library's own versions of wrapped functions, for calls that we make ourselves.
//!
//! All are unsafe for one reason: their arguments must be what the standard demands.

use std::ffi::c_int;

use mpi_sys::MPI_Op;
use provscope_trace::calls::Function;

use super::handles::*;

/// The MPI library's own `PMPI_<name>`, as a function of these arguments.
macro_rules! pmpi {
    ($name:expr, ($($type:ty),*) -> $result:ty) => {
        $crate::sys::next::next!(concat!("PMPI_", $name), unsafe extern "C-unwind" fn($($type),*) -> $result)
    };
}

macro_rules! forward {
    ($($function:ident $name:literal ($($arg:ident: $type:ty),*);)*) => {$(
        #[inline]
        pub unsafe fn $function($($arg: $type),*) -> c_int {
            // SAFETY: the signature is the standard's, and the caller answers for the arguments.
            unsafe { pmpi!($name, ($($type),*) -> c_int)($($arg),*) }
        }
    )*};
}

forward! {
    start "Start" (request: *mut MPI_Request);
    wait "Wait" (request: *mut MPI_Request, status: *mut MPI_Status);
    test "Test" (request: *mut MPI_Request, flag: *mut c_int, status: *mut MPI_Status);
    set_errhandler "Comm_set_errhandler" (comm: MPI_Comm, handler: mpi_sys::MPI_Errhandler);
    get_status "Request_get_status" (request: MPI_Request, flag: *mut c_int, status: *mut MPI_Status);
    cancel "Cancel" (request: *mut MPI_Request);
    request_free "Request_free" (request: *mut MPI_Request);
    recv_init "Recv_init" (buffer: Buffer, count: c_int, datatype: MPI_Datatype, source: c_int, tag: c_int, comm: MPI_Comm, request: *mut MPI_Request);
    iprobe "Iprobe" (source: c_int, tag: c_int, comm: MPI_Comm, flag: *mut c_int, status: *mut MPI_Status);
    improbe "Improbe" (source: c_int, tag: c_int, comm: MPI_Comm, flag: *mut c_int, message: *mut MPI_Message, status: *mut MPI_Status);
    ibarrier "Ibarrier" (comm: MPI_Comm, request: *mut MPI_Request);
    allreduce "Allreduce" (from: Buffer, to: Buffer, count: c_int, datatype: MPI_Datatype, op: MPI_Op, comm: MPI_Comm);
    comm_dup "Comm_dup" (comm: MPI_Comm, new: *mut MPI_Comm);
    comm_free "Comm_free" (comm: *mut MPI_Comm);
    type_free "Type_free" (datatype: *mut MPI_Datatype);
    finalize "Finalize" ();
}

#[cfg(mpi4)]
forward! {
    session_init "Session_init" (info: mpi_sys::MPI_Info, handler: mpi_sys::MPI_Errhandler, new: *mut mpi_sys::MPI_Session);
    session_finalize "Session_finalize" (session: *mut mpi_sys::MPI_Session);
    comm_from_group "Comm_create_from_group" (group: mpi_sys::MPI_Group, tag: *const std::ffi::c_char, info: mpi_sys::MPI_Info, handler: mpi_sys::MPI_Errhandler, new: *mut MPI_Comm);
}

pub fn wtime() -> f64 {
    // SAFETY: the signature is the standard's.
    unsafe { pmpi!("Wtime", () -> f64)() }
}

/// Calls the function of this name, or its large-count form, which ends in the arguments `$last`.
macro_rules! with_envelope {
    ($name:literal, $data:ident, $envelope:ident $(, $last:ident: $type:ty)?) => {
        match c_int::try_from($data.1) {
            Ok(_) => with_envelope!(@as $name, c_int, $data, $envelope $(, $last: $type)?),
            Err(_) => with_envelope!(@as concat!($name, "_c"), mpi_sys::MPI_Count, $data, $envelope $(, $last: $type)?),
        }
    };
    (@as $name:expr, $count:ty, $data:ident, $envelope:ident $(, $last:ident: $type:ty)?) => {
        pmpi!($name, (Buffer, $count, MPI_Datatype, c_int, c_int, MPI_Comm $(, $type)?) -> c_int)
            ($data.0, $data.1 as $count, $data.2, $envelope.0, $envelope.1, $envelope.2 $(, $last)?)
    };
}

/// Makes a blocking send of any mode, or else a receive. `envelope` starts with the peer and tag.
#[inline(always)]
pub unsafe fn transfer(
    function: Function,
    data: (Buffer, i64, MPI_Datatype),
    envelope: (c_int, c_int, MPI_Comm),
    status: *mut MPI_Status,
) -> c_int {
    // SAFETY: the signatures are the standard's, and the caller answers for the arguments.
    unsafe {
        match function {
            Function::Send => with_envelope!("Send", data, envelope),
            Function::Bsend => with_envelope!("Bsend", data, envelope),
            Function::Ssend => with_envelope!("Ssend", data, envelope),
            Function::Rsend => with_envelope!("Rsend", data, envelope),
            _ => with_envelope!("Recv", data, envelope, status: *mut MPI_Status),
        }
    }
}

/// Posts the non-blocking form of a send of any mode, or else of a receive.
#[inline(always)]
pub unsafe fn post(
    function: Function,
    data: (Buffer, i64, MPI_Datatype),
    envelope: (c_int, c_int, MPI_Comm),
    request: *mut MPI_Request,
) -> c_int {
    // SAFETY: the signatures are the standard's, and the caller answers for the arguments.
    unsafe {
        match function {
            Function::Send => with_envelope!("Isend", data, envelope, request: *mut MPI_Request),
            Function::Bsend => with_envelope!("Ibsend", data, envelope, request: *mut MPI_Request),
            Function::Ssend => with_envelope!("Issend", data, envelope, request: *mut MPI_Request),
            Function::Rsend => with_envelope!("Irsend", data, envelope, request: *mut MPI_Request),
            _ => with_envelope!("Irecv", data, envelope, request: *mut MPI_Request),
        }
    }
}

/// Posts a send or receive of no bytes.
pub unsafe fn post_empty(function: Function, envelope: (c_int, c_int, MPI_Comm)) -> MPI_Request {
    // SAFETY: the caller answers for the envelope.
    output(|new| unsafe { post(function, (std::ptr::null_mut(), 0, byte()), envelope, new) })
}

/// Requests that nobody waits for, each with a value that must live until it completes.
pub struct Detached<T>(Vec<(MPI_Request, T)>);

impl<T> Detached<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// # Safety
    /// `request` is active, and now belongs to this list.
    pub unsafe fn add(&mut self, request: MPI_Request, value: T) {
        if self.0.len() == self.0.capacity() {
            self.sweep();
            self.0.reserve(self.0.len());
        }
        self.0.push((request, value));
    }

    /// Drops those that have completed.
    pub fn sweep(&mut self) {
        self.0.retain_mut(|(request, _)| {
            // SAFETY: the request is active, by the contract of `add`.
            output(|over| unsafe { test(request, over, status_ignore()) }) == 0
        });
    }

    /// The values of those that have not completed.
    pub fn remaining(&mut self) -> impl Iterator<Item = &T> {
        self.sweep();
        self.0.iter().map(|(_, value)| value)
    }
}
