//! The table of collectives. Each row gives the blocking, the non-blocking and the persistent form.

use std::ffi::c_int;

use mpi_sys::{MPI_Aint, MPI_Op};

use crate::record::contributions::{Share, ShareBuilder};
use crate::record::sides::{Array, even, typed, varied};
use crate::steer::mpi::collectives;
use crate::sys::handles::*;

type Type = MPI_Datatype;

/// The share that a row's description gives.
macro_rules! share {
    ($scope:ident, $comm:ident; $($describe:ident($($with:expr),*) $(by $op:ident)?)?) => {{
        let mut share = Share::new($scope.comm($comm));
        let mut _builder = ShareBuilder { share: &mut share, types: &mut $scope.state.datatypes };
        $(_builder.$describe($($with),*); $(_builder.reduces_by($op);)?)?
        share
    }};
}

#[cfg(any(mpi4, mpix_collectives))]
macro_rules! persistent {
    ($prefix:literal $function:ident $name:expr, ($($arg:ident: $type:ty),*) $($description:tt)*) => {
        recorded!(@prefixed $prefix, $function $name,
        ($($arg: $type,)* comm: MPI_Comm, info: mpi_sys::MPI_Info, request: *mut MPI_Request), |scope, real| {
            let share = share!(scope, comm; $($description)*);
            collectives::persist(scope, share, request, real)
        });
    };
}

macro_rules! collectives {
    ($suffix:literal; $($blocking:ident $name:literal $posting:ident $posting_name:literal $persistent:ident
        ($($arg:ident: $type:ty),*) $(=> $describe:ident($($with:expr),*) $(by $op:ident)?)?;)*) => {$(
        recorded!($blocking concat!($name, $suffix), ($($arg: $type,)* comm: MPI_Comm), |scope, real| {
            let mut share = share!(scope, comm; $($describe($($with),*) $(by $op)?)?);
            collectives::run(scope, &mut share, real)
        });
        recorded!($posting concat!($posting_name, $suffix),
        ($($arg: $type,)* comm: MPI_Comm, request: *mut MPI_Request), |scope, real| {
            let share = share!(scope, comm; $($describe($($with),*) $(by $op)?)?);
            collectives::post(scope, share, request, real)
        });
        #[cfg(mpi4)]
        persistent!("MPI_" $persistent concat!($name, "_init", $suffix),
            ($($arg: $type),*) $($describe($($with),*) $(by $op)?)?);
        // Open MPI 4's extension, which has no large counts beside it.
        #[cfg(all(mpix_collectives, not(large_counts)))]
        persistent!("MPIX_" $persistent concat!($name, "_init"),
            ($($arg: $type),*) $($describe($($with),*) $(by $op)?)?);
    )*};
}

collectives!(""; Barrier "Barrier" Ibarrier "Ibarrier" BarrierInit (););

// `s` and `r` are the send and receive buffers; `n`, `d` and `t` their counts, displacements and types.
macro_rules! table {
    ($suffix:literal) => { collectives! { $suffix;
        Bcast "Bcast" Ibcast "Ibcast" BcastInit (s: Buffer, n: Count, t: Type, root: c_int)
            => broadcast(even(s, n, t), root);
        Gather "Gather" Igather "Igather" GatherInit (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type, root: c_int)
            => gather(even(s, sn, st), even(r, rn, rt), root);
        Gatherv "Gatherv" Igatherv "Igatherv" GathervInit
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type, root: c_int)
            => gather(even(s, sn, st), varied(r, rn, rd, rt), root);
        Scatter "Scatter" Iscatter "Iscatter" ScatterInit (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type, root: c_int)
            => scatter(even(s, sn, st), even(r, rn, rt), root);
        Scatterv "Scatterv" Iscatterv "Iscatterv" ScattervInit
            (s: Buffer, sn: *const Count, sd: *const Displacement, st: Type, r: Buffer, rn: Count, rt: Type, root: c_int)
            => scatter(varied(s, sn, sd, st), even(r, rn, rt), root);
        Allgather "Allgather" Iallgather "Iallgather" AllgatherInit (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type)
            => allgather(even(s, sn, st), even(r, rn, rt));
        Allgatherv "Allgatherv" Iallgatherv "Iallgatherv" AllgathervInit
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type)
            => allgather(even(s, sn, st), varied(r, rn, rd, rt));
        Alltoall "Alltoall" Ialltoall "Ialltoall" AlltoallInit (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type)
            => alltoall(even(s, sn, st), even(r, rn, rt));
        Alltoallv "Alltoallv" Ialltoallv "Ialltoallv" AlltoallvInit
            (s: Buffer, sn: *const Count, sd: *const Displacement, st: Type,
             r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type)
            => alltoall(varied(s, sn, sd, st), varied(r, rn, rd, rt));
        Alltoallw "Alltoallw" Ialltoallw "Ialltoallw" AlltoallwInit
            (s: Buffer, sn: *const Count, sd: *const Displacement, st: *const Type,
             r: Buffer, rn: *const Count, rd: *const Displacement, rt: *const Type)
            => alltoall(typed(s, sn, sd, st), typed(r, rn, rd, rt));
        Reduce "Reduce" Ireduce "Ireduce" ReduceInit (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op, root: c_int)
            => reduce(s, even(r, n, t), root) by op;
        Allreduce "Allreduce" Iallreduce "Iallreduce" AllreduceInit (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op)
            => allreduce(s, even(r, n, t), 0) by op;
        Scan "Scan" Iscan "Iscan" ScanInit (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op)
            => allreduce(s, even(r, n, t), 0) by op;
        Exscan "Exscan" Iexscan "Iexscan" ExscanInit (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op)
            => allreduce(s, even(r, n, t), 1) by op;
        ReduceScatter "Reduce_scatter" IreduceScatter "Ireduce_scatter" ReduceScatterInit
            (s: Buffer, r: Buffer, n: *const Count, t: Type, op: MPI_Op)
            => reduce_scatter(s, r, Array::new(n), t) by op;
        ReduceScatterBlock "Reduce_scatter_block" IreduceScatterBlock "Ireduce_scatter_block" ReduceScatterBlockInit
            (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op)
            => reduce_scatter_block(s, even(r, n, t)) by op;
        NeighborAllgather "Neighbor_allgather" IneighborAllgather "Ineighbor_allgather" NeighborAllgatherInit
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type)
            => neighbors(even(s, sn, st), even(r, rn, rt), false);
        NeighborAllgatherv "Neighbor_allgatherv" IneighborAllgatherv "Ineighbor_allgatherv" NeighborAllgathervInit
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type)
            => neighbors(even(s, sn, st), varied(r, rn, rd, rt), false);
        NeighborAlltoall "Neighbor_alltoall" IneighborAlltoall "Ineighbor_alltoall" NeighborAlltoallInit
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type)
            => neighbors(even(s, sn, st), even(r, rn, rt), true);
        NeighborAlltoallv "Neighbor_alltoallv" IneighborAlltoallv "Ineighbor_alltoallv" NeighborAlltoallvInit
            (s: Buffer, sn: *const Count, sd: *const Displacement, st: Type,
             r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type)
            => neighbors(varied(s, sn, sd, st), varied(r, rn, rd, rt), true);
        NeighborAlltoallw "Neighbor_alltoallw" IneighborAlltoallw "Ineighbor_alltoallw" NeighborAlltoallwInit
            (s: Buffer, sn: *const Count, sd: *const MPI_Aint, st: *const Type,
             r: Buffer, rn: *const Count, rd: *const MPI_Aint, rt: *const Type)
            => neighbors(typed(s, sn, sd, st), typed(r, rn, rd, rt), true);
    }};
}

in_both_widths!(table, Displacement);
