//! MPI's constants and statuses, in the same terms for every MPI.

use std::ffi::{c_int, c_void};

use mpi_sys as sys;
pub use mpi_sys::{MPI_Comm, MPI_Datatype, MPI_Message, MPI_Request, MPI_Status};
use provscope_trace::calls::Operator;

pub type Buffer = *mut c_void;

pub const SUCCESS: c_int = 0;
pub const ANY_SOURCE: c_int = sys::MPI_ANY_SOURCE;
pub const ANY_TAG: c_int = sys::MPI_ANY_TAG;
pub const PROC_NULL: c_int = sys::MPI_PROC_NULL;
pub const ROOT: c_int = sys::MPI_ROOT;
pub const UNDEFINED: c_int = sys::MPI_UNDEFINED;
pub const ERR_IN_STATUS: c_int = sys::MPI_ERR_IN_STATUS as c_int;
pub const ERR_PENDING: c_int = sys::MPI_ERR_PENDING as c_int;
pub const ERR_TRUNCATE: c_int = sys::MPI_ERR_TRUNCATE as c_int;

macro_rules! constants {
    ($($name:ident: $type:ty = $constant:ident;)*) => {$(
        #[inline]
        pub fn $name() -> $type {
            // SAFETY: a constant that is never written.
            unsafe { sys::$constant }
        }
    )*};
}

constants! {
    world: MPI_Comm = RSMPI_COMM_WORLD;
    comm_self: MPI_Comm = RSMPI_COMM_SELF;
    comm_null: MPI_Comm = RSMPI_COMM_NULL;
    request_null: MPI_Request = RSMPI_REQUEST_NULL;
    datatype_null: MPI_Datatype = RSMPI_DATATYPE_NULL;
    byte: MPI_Datatype = RSMPI_UINT8_T;
    status_ignore: *mut MPI_Status = RSMPI_STATUS_IGNORE;
    statuses_ignore: *mut MPI_Status = RSMPI_STATUSES_IGNORE;
}

pub fn operator(handle: sys::MPI_Op) -> Operator {
    use Operator::*;
    unsafe extern "C" {
        fn provscope_operator(index: c_int) -> sys::MPI_Op;
    }
    let named = [
        Max, Min, Sum, Prod, Land, Band, Lor, Bor, Lxor, Bxor, Maxloc, Minloc,
    ];
    // SAFETY: the function has a handle for each of those.
    let is_it = |(index, _): &(c_int, _)| unsafe { provscope_operator(*index) } == handle;
    let found = (0..).zip(named).find(is_it);
    found.map_or(Custom, |(_, name)| name)
}

/// `MPI_IN_PLACE` is 1 in Open MPI and -1 in MPICH, and no buffer starts at either.
pub fn is_in_place(buffer: Buffer) -> bool {
    matches!(buffer as isize, 1 | -1)
}

/// What an output argument starts as. `T` is an integer, a handle or a status.
#[inline]
pub fn blank<T: Copy>() -> T {
    // SAFETY: those are plain C data, for which zero is a value.
    unsafe { std::mem::zeroed() }
}

/// Calls a function that has one output argument, and gives that.
#[inline]
pub fn output<T: Copy>(call: impl FnOnce(&mut T) -> c_int) -> T {
    let mut value = blank();
    call(&mut value);
    value
}

/// The user's status, or `spare` if the user ignores it. Fortran's is an array of integers, and
/// may be less aligned than the type, so it is only ever copied.
#[inline]
pub fn status_or(status: *mut MPI_Status, spare: &mut MPI_Status) -> *mut MPI_Status {
    match status == status_ignore() || status.is_null() {
        true => spare,
        false => status,
    }
}

/// # Safety
/// MPI has filled in `status`.
#[inline(always)]
pub unsafe fn bytes_in(status: *const MPI_Status) -> u64 {
    // SAFETY: by the contract.
    unsafe {
        match output(|count| sys::PMPI_Get_count(status, byte(), count)) {
            UNDEFINED => output(|count| sys::PMPI_Get_elements_x(status, byte(), count)) as u64,
            count => count as u64,
        }
    }
}

pub fn was_cancelled(status: &MPI_Status) -> bool {
    // SAFETY: the status is one that MPI filled in.
    output(|flag| unsafe { sys::PMPI_Test_cancelled(status, flag) }) != 0
}

#[inline]
pub fn error_class(code: c_int) -> c_int {
    match code {
        SUCCESS => SUCCESS,
        // SAFETY: the code is one that MPI returned.
        _ => output(|class| unsafe { sys::PMPI_Error_class(code, class) }),
    }
}
