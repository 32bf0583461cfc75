//! The whole job and this process alone. A program that starts with a session has neither
//! `MPI_COMM_WORLD` nor `MPI_COMM_SELF`, so the recorder then opens a session of its own.
//!
//! The unsafe functions here ask that MPI is running.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use mpi_sys as sys;

use super::handles::*;
use super::real;

/// From `MPI_Init` to `MPI_Finalize`.
static HAS_WORLD: AtomicBool = AtomicBool::new(false);

pub fn set_has_world(has_world: bool) {
    HAS_WORLD.store(has_world, Relaxed);
}

/// A communicator of this process alone.
#[inline]
pub fn alone() -> MPI_Comm {
    own::alone().unwrap_or_else(comm_self)
}

/// The communicator to whose handler MPICH reports a failed request.
#[inline]
pub fn for_request_errors() -> MPI_Comm {
    if HAS_WORLD.load(Relaxed) {
        world()
    } else {
        alone()
    }
}

/// Whether the recorder can go on after `MPI_Finalize`.
pub fn has_own_session() -> bool {
    own::alone().is_some()
}

/// The group of all ranks, for the caller to free.
pub unsafe fn everyone() -> sys::MPI_Group {
    // SAFETY: by the contract.
    unsafe { own::everyone().unwrap_or_else(|| output(|all| sys::PMPI_Comm_group(world(), all))) }
}

/// This process's rank, and the size of the job.
pub unsafe fn rank_and_size() -> (u32, u32) {
    // SAFETY: by the contract.
    unsafe {
        let mut all = everyone();
        let rank = output(|rank| sys::PMPI_Group_rank(all, rank));
        let size = output(|size| sys::PMPI_Group_size(all, size));
        sys::PMPI_Group_free(&mut all);
        (rank as u32, size as u32)
    }
}

/// A new communicator of all ranks, which must all ask for it.
pub unsafe fn new_world() -> MPI_Comm {
    // SAFETY: by the contract.
    unsafe { own::new_world().unwrap_or_else(|| output(|new| real::comm_dup(world(), new))) }
}

pub use own::{close_session, open_session};

#[cfg(mpi4)]
mod own {
    use std::ffi::CStr;
    use std::sync::OnceLock;

    use super::*;

    struct Own(sys::MPI_Session, MPI_Comm);

    // SAFETY: MPI's handles belong to no thread.
    unsafe impl Send for Own {}
    // SAFETY: they are only read.
    unsafe impl Sync for Own {}

    static OWN: OnceLock<Own> = OnceLock::new();

    pub unsafe fn open_session() {
        // SAFETY: by the contract.
        unsafe {
            let (info, fatal) = (sys::RSMPI_INFO_NULL, sys::RSMPI_ERRORS_ARE_FATAL);
            let session = output(|new| real::session_init(info, fatal, new));
            _ = OWN.set(Own(session, communicator(session, c"mpi://SELF")));
        }
    }

    pub unsafe fn close_session() {
        if let Some(&Own(mut session, mut alone)) = OWN.get() {
            // SAFETY: both are ours, and are not used again.
            unsafe {
                real::comm_free(&mut alone);
                real::session_finalize(&mut session);
            }
        }
    }

    #[inline]
    pub fn alone() -> Option<MPI_Comm> {
        OWN.get().map(|own| own.1)
    }

    pub unsafe fn everyone() -> Option<sys::MPI_Group> {
        // SAFETY: by the contract.
        OWN.get().map(|own| unsafe { group(own.0, c"mpi://WORLD") })
    }

    pub unsafe fn new_world() -> Option<MPI_Comm> {
        // SAFETY: by the contract.
        (OWN.get()).map(|own| unsafe { communicator(own.0, c"mpi://WORLD") })
    }

    unsafe fn group(session: sys::MPI_Session, set: &CStr) -> sys::MPI_Group {
        // SAFETY: the standard gives every session both sets.
        output(|new| unsafe { sys::PMPI_Group_from_session_pset(session, set.as_ptr(), new) })
    }

    unsafe fn communicator(session: sys::MPI_Session, set: &CStr) -> MPI_Comm {
        // SAFETY: the group is ours, and no program uses this tag.
        unsafe {
            let (mut members, tag) = (group(session, set), c"provscope".as_ptr());
            let (info, fatal) = (sys::RSMPI_INFO_NULL, sys::RSMPI_ERRORS_ARE_FATAL);
            let comm = output(|new| real::comm_from_group(members, tag, info, fatal, new));
            sys::PMPI_Group_free(&mut members);
            comm
        }
    }
}

#[cfg(not(mpi4))]
mod own {
    use super::*;

    pub unsafe fn open_session() {}

    pub unsafe fn close_session() {}

    #[inline]
    pub fn alone() -> Option<MPI_Comm> {
        None
    }

    pub unsafe fn everyone() -> Option<sys::MPI_Group> {
        None
    }

    pub unsafe fn new_world() -> Option<MPI_Comm> {
        None
    }
}
