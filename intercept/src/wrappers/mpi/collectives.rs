//! The table of collectives. Each row gives the blocking and the non-blocking form.

use std::ffi::c_int;

use mpi_sys::{MPI_Aint, MPI_Op};
use provscope_trace::calls::{Collective, Operation, Outcome};

use crate::record::contributions::Share;
use crate::record::data::joint_payload;
use crate::record::requests::{Request, Work, handle_of};
use crate::record::sides::{Even, Typed, Varied};
use crate::steer::mpi::scope::{Identity, Scope};
use crate::sys::handles::*;

type Type = MPI_Datatype;

macro_rules! collectives {
    ($suffix:literal; $($blocking:ident $name:literal $posting:ident $posting_name:literal
        ($($arg:ident: $type:ty),*) $(=> $describe:ident($($with:expr),*) $(by $op:ident)?)?;)*) => {$(
        recorded!($blocking concat!($name, $suffix), ($($arg: $type,)* comm: MPI_Comm), |scope, real| {
            let share = &mut Share::new(scope.comm(comm));
            $(share.$describe(scope, $($with),*); $(share.operator = Some(operator($op));)?)?
            scope.collective(share, real)
        });
        recorded!($posting concat!($posting_name, $suffix),
        ($($arg: $type,)* comm: MPI_Comm, request: *mut MPI_Request), |scope, real| {
            let share = &mut Share::new(scope.comm(comm));
            $(share.$describe(scope, $($with),*); $(share.operator = Some(operator($op));)?)?
            scope.post_collective(share, request, real)
        });
    )*};
}

collectives!(""; Barrier "Barrier" Ibarrier "Ibarrier" (););

// `s` and `r` are the send and receive buffers; `n`, `d` and `t` their counts, displacements and types.
macro_rules! table {
    ($suffix:literal) => { collectives! { $suffix;
        Bcast "Bcast" Ibcast "Ibcast" (s: Buffer, n: Count, t: Type, root: c_int)
            => broadcast(Even(s, n, t), root);
        Gather "Gather" Igather "Igather" (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type, root: c_int)
            => gather(Even(s, sn, st), Even(r, rn, rt), root);
        Gatherv "Gatherv" Igatherv "Igatherv"
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type, root: c_int)
            => gather(Even(s, sn, st), Varied(r, rn, rd, rt), root);
        Scatter "Scatter" Iscatter "Iscatter" (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type, root: c_int)
            => scatter(Even(s, sn, st), Even(r, rn, rt), root);
        Scatterv "Scatterv" Iscatterv "Iscatterv"
            (s: Buffer, sn: *const Count, sd: *const Displacement, st: Type, r: Buffer, rn: Count, rt: Type, root: c_int)
            => scatter(Varied(s, sn, sd, st), Even(r, rn, rt), root);
        Allgather "Allgather" Iallgather "Iallgather" (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type)
            => allgather(Even(s, sn, st), Even(r, rn, rt));
        Allgatherv "Allgatherv" Iallgatherv "Iallgatherv"
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type)
            => allgather(Even(s, sn, st), Varied(r, rn, rd, rt));
        Alltoall "Alltoall" Ialltoall "Ialltoall" (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type)
            => alltoall(Even(s, sn, st), Even(r, rn, rt));
        Alltoallv "Alltoallv" Ialltoallv "Ialltoallv"
            (s: Buffer, sn: *const Count, sd: *const Displacement, st: Type,
             r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type)
            => alltoall(Varied(s, sn, sd, st), Varied(r, rn, rd, rt));
        Alltoallw "Alltoallw" Ialltoallw "Ialltoallw"
            (s: Buffer, sn: *const Count, sd: *const Displacement, st: *const Type,
             r: Buffer, rn: *const Count, rd: *const Displacement, rt: *const Type)
            => alltoall(Typed(s, sn, sd, st), Typed(r, rn, rd, rt));
        Reduce "Reduce" Ireduce "Ireduce" (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op, root: c_int)
            => reduce(s, Even(r, n, t), root) by op;
        Allreduce "Allreduce" Iallreduce "Iallreduce" (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op)
            => allreduce(s, Even(r, n, t), 0) by op;
        Scan "Scan" Iscan "Iscan" (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op)
            => allreduce(s, Even(r, n, t), 0) by op;
        Exscan "Exscan" Iexscan "Iexscan" (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op)
            => allreduce(s, Even(r, n, t), 1) by op;
        ReduceScatter "Reduce_scatter" IreduceScatter "Ireduce_scatter"
            (s: Buffer, r: Buffer, n: *const Count, t: Type, op: MPI_Op)
            => reduce_scatter(s, (r, n, t)) by op;
        ReduceScatterBlock "Reduce_scatter_block" IreduceScatterBlock "Ireduce_scatter_block"
            (s: Buffer, r: Buffer, n: Count, t: Type, op: MPI_Op)
            => reduce_scatter_block(s, Even(r, n, t)) by op;
        NeighborAllgather "Neighbor_allgather" IneighborAllgather "Ineighbor_allgather"
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type)
            => neighbors(Even(s, sn, st), Even(r, rn, rt), false);
        NeighborAllgatherv "Neighbor_allgatherv" IneighborAllgatherv "Ineighbor_allgatherv"
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type)
            => neighbors(Even(s, sn, st), Varied(r, rn, rd, rt), false);
        NeighborAlltoall "Neighbor_alltoall" IneighborAlltoall "Ineighbor_alltoall"
            (s: Buffer, sn: Count, st: Type, r: Buffer, rn: Count, rt: Type)
            => neighbors(Even(s, sn, st), Even(r, rn, rt), true);
        NeighborAlltoallv "Neighbor_alltoallv" IneighborAlltoallv "Ineighbor_alltoallv"
            (s: Buffer, sn: *const Count, sd: *const Displacement, st: Type,
             r: Buffer, rn: *const Count, rd: *const Displacement, rt: Type)
            => neighbors(Varied(s, sn, sd, st), Varied(r, rn, rd, rt), true);
        NeighborAlltoallw "Neighbor_alltoallw" IneighborAlltoallw "Ineighbor_alltoallw"
            (s: Buffer, sn: *const Count, sd: *const MPI_Aint, st: *const Type,
             r: Buffer, rn: *const Count, rd: *const MPI_Aint, rt: *const Type)
            => neighbors(Typed(s, sn, sd, st), Typed(r, rn, rd, rt), true);
    }};
}

in_both_widths!(table, Displacement);

/// These ask that the share's data is what the standard demands.
impl Scope {
    /// Also gives the collective's number on its communicator.
    unsafe fn start_collective(&mut self, share: &mut Share) -> (Identity, u64) {
        let comm = &share.comm;
        let sequence = comm.collectives.replace(comm.collectives.get() + 1);
        self.state.count_collective(comm);
        let identity = self.start(Operation::Collective(Collective {
            comm: comm.id(),
            sequence,
            root: share.root,
            operator: share.operator,
            // SAFETY: a contribution is readable.
            contribution: unsafe { joint_payload(&share.contribution, comm.handle) },
            shares: share.shares.take(),
        }));
        (identity, sequence)
    }

    pub unsafe fn collective(&mut self, share: &mut Share, real: impl FnOnce() -> c_int) -> c_int {
        // SAFETY: by the contract.
        unsafe {
            let (identity, sequence) = self.start_collective(share);
            let code = self.block_in_collective(&share.comm, sequence, real);
            if self.unless_failed(identity, code).is_ok() {
                let result = joint_payload(&share.result, share.comm.handle);
                self.complete(identity, Outcome::Result(result));
            }
            code
        }
    }

    pub unsafe fn post_collective(
        &mut self,
        share: &mut Share,
        request: *mut MPI_Request,
        real: impl FnOnce() -> c_int,
    ) -> c_int {
        // SAFETY: by the contract; MPI writes the request if it succeeds.
        unsafe {
            let (identity, sequence) = self.start_collective(share);
            let code = real();
            if self.unless_failed(identity, code).is_ok() {
                let (comm, result) = (share.comm.clone(), std::mem::take(&mut share.result));
                let function = self.call.function;
                let work = Work::Collective {
                    comm,
                    sequence,
                    function,
                    result,
                };
                *request = handle_of(self.add_request(Request::new(*request, work, identity)));
            }
            code
        }
    }
}
