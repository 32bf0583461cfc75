//! Functions whose effects a replay can neither force nor check. They are counted.

use std::ffi::c_int;

use crate::steer::mpi::state::Locked;

/// Each takes at most thirteen arguments, all in words. Passing on more than there are is harmless.
macro_rules! counted {
    ($suffix:literal; $($name:literal)*) => { counted!(@each $(concat!($name, $suffix)),*); };
    (@each $($name:expr),*) => {$(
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
        counted! { $suffix;
            "Put" "Get" "Accumulate" "Get_accumulate" "Rput" "Rget" "Raccumulate" "Rget_accumulate"
            "Win_allocate_shared"
        }
    };
}

one_sided!("");
counted! { "";
    "Fetch_and_op" "Compare_and_swap" "Win_test"
    "Comm_spawn" "Comm_spawn_multiple" "Comm_accept" "Comm_connect" "Comm_join"
    "File_read_shared" "File_write_shared" "File_iread_shared" "File_iwrite_shared"
}

#[cfg(mpi4)]
const _: () = {
    macro_rules! persistent {
        ($suffix:literal) => {
            counted! { $suffix;
                "Bcast" "Gather" "Gatherv" "Scatter" "Scatterv" "Allgather" "Allgatherv" "Alltoall"
                "Alltoallv" "Alltoallw" "Reduce" "Allreduce" "Reduce_scatter" "Reduce_scatter_block"
                "Scan" "Exscan" "Neighbor_allgather" "Neighbor_allgatherv" "Neighbor_alltoall"
                "Neighbor_alltoallv" "Neighbor_alltoallw"
            }
        };
    }
    persistent!("_init");
    persistent!("_init_c");
    one_sided!("_c");
    counted! { ""; "Session_init" "Psend_init" "Precv_init" "Parrived" "Barrier_init" }
};

fn count(name: &str, caller: usize) {
    if let Some(mut state) = Locked::if_running() {
        let session = state.session;
        if state.sites.find(caller, session).is_some() {
            session.uncontrolled(name);
            state.control.note_activity();
        }
    }
}
