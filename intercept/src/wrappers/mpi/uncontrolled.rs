//! Functions whose effects a replay can neither force nor check. They are counted.

use std::ffi::c_int;

use crate::steer::mpi::state::Locked;

/// Each takes at most thirteen arguments, all in words. Passing on more than there are is harmless.
macro_rules! counted {
    ($($name:expr),* $(,)?) => {$(
        export!($name, (a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize,
                        h: usize, i: usize, j: usize, k: usize, l: usize, m: usize) -> c_int,
        |caller, next| {
            count(concat!("MPI_", $name), caller);
            next(a, b, c, d, e, f, g, h, i, j, k, l, m)
        });
    )*};
}

macro_rules! one_sided {
    ($suffix:literal) => {
        counted!(
            concat!("Put", $suffix),
            concat!("Get", $suffix),
            concat!("Accumulate", $suffix),
            concat!("Get_accumulate", $suffix),
            concat!("Rput", $suffix),
            concat!("Rget", $suffix),
            concat!("Raccumulate", $suffix),
            concat!("Rget_accumulate", $suffix),
            concat!("Win_allocate_shared", $suffix),
        );
    };
}

one_sided!("");
counted!("Fetch_and_op", "Compare_and_swap", "Win_test");
counted!(
    "Comm_spawn",
    "Comm_spawn_multiple",
    "Comm_accept",
    "Comm_connect",
    "Comm_join"
);
counted!(
    "File_read_shared",
    "File_write_shared",
    "File_iread_shared",
    "File_iwrite_shared"
);

#[cfg(mpi4)]
mod mpi4 {
    use super::*;

    macro_rules! persistent {
        ($($name:literal)*) => {
            counted!($(concat!($name, "_init"), concat!($name, "_init_c"),)*);
        };
    }

    one_sided!("_c");
    counted!(
        "Session_init",
        "Psend_init",
        "Precv_init",
        "Parrived",
        "Barrier_init"
    );
    persistent! {
        "Bcast" "Gather" "Gatherv" "Scatter" "Scatterv" "Allgather" "Allgatherv" "Alltoall"
        "Alltoallv" "Alltoallw" "Reduce" "Allreduce" "Reduce_scatter" "Reduce_scatter_block" "Scan"
        "Exscan" "Neighbor_allgather" "Neighbor_allgatherv" "Neighbor_alltoall"
        "Neighbor_alltoallv" "Neighbor_alltoallw"
    }
}

fn count(name: &str, caller: usize) {
    if let Some(mut state) = Locked::if_running() {
        let session = state.session;
        if state.sites.find(caller, session).is_some() {
            session.uncontrolled(name);
            state.note_activity();
        }
    }
}
