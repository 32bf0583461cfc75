//! What a member puts into a collective and gets out of it.
//!
//! An argument that MPI ignores on this member may be garbage, so it is never looked at. The
//! unsafe functions ask that all others are what the standard demands.

use std::ffi::c_int;
use std::rc::Rc;

use mpi_sys::MPI_Op;
use provscope_trace::calls::{Collective, Function, Operator, Outcome, Peer, Shares};

use super::communicators::Comm;
use super::data::{Data, joint_payload};
use super::datatypes::Datatypes;
use super::sides::{Array, Side, even};
use crate::sys::handles::*;

unsafe extern "C" {
    safe fn provscope_is_null_op(op: MPI_Op) -> bool;
}

/// A member's share in one collective.
#[derive(Clone)]
pub struct Share {
    pub comm: Rc<Comm>,
    /// Its number on the communicator, once it has begun.
    pub sequence: u64,
    root: Peer,
    pub operator: Option<Operator>,
    contribution: Vec<Data>,
    result: Vec<Data>,
    shares: Option<Box<Shares>>,
    /// Of a persistent collective.
    pub made_by: Option<Function>,
}

/// A member's part in a collective that has a root.
struct Role {
    is_root: bool,
    /// Whether it has a block of its own. An intercommunicator's root has none.
    has_block: bool,
}

impl Share {
    /// One in which no data flows.
    pub fn new(comm: Rc<Comm>) -> Self {
        Self {
            comm,
            sequence: 0,
            root: Peer::Null,
            operator: None,
            contribution: Vec::new(),
            result: Vec::new(),
            shares: None,
            made_by: None,
        }
    }

    /// Counts the collective on its communicator, and hashes the contribution.
    pub unsafe fn begin(&mut self) -> Collective {
        let comm = &self.comm;
        self.sequence = comm.collectives.replace(comm.collectives.get() + 1);
        // A request keeps the share, which must not keep these datatypes from being freed.
        let contribution = std::mem::take(&mut self.contribution);
        Collective {
            comm: comm.id(),
            sequence: self.sequence,
            root: self.root,
            operator: self.operator,
            // SAFETY: a contribution is readable.
            contribution: unsafe { joint_payload(&contribution, comm.for_errors()) },
            shares: self.shares.take(),
            made_by: self.made_by,
        }
    }

    /// Hashes the result of a collective that has just succeeded. Errors in packing go to `comm`.
    pub unsafe fn outcome(&self, comm: MPI_Comm) -> Outcome {
        // SAFETY: MPI has just written the result.
        Outcome::Result(unsafe { joint_payload(&self.result, comm) })
    }
}

/// Fills in a share from a call's arguments, with one method for each kind of collective.
pub struct ShareBuilder<'a> {
    pub share: &'a mut Share,
    pub types: &'a mut Datatypes,
}

impl ShareBuilder<'_> {
    fn set_root(&mut self, root: c_int) -> Role {
        let comm = &self.share.comm;
        let (inter, own) = (comm.is_inter(), comm.rank);
        self.share.root = match root {
            ROOT => (comm.description.members.get(own as u32)).map_or(Peer::Unknown, Peer::Rank),
            _ => {
                comm.check_rank(root);
                comm.peer(root)
            }
        };
        Role {
            is_root: root == if inter { ROOT } else { own },
            has_block: !inter || root >= 0,
        }
    }

    pub unsafe fn reduces_by(&mut self, op: MPI_Op) {
        self.share.operator = Some(operator(op));
        if self.share.operator == Some(Operator::Custom)
            && op != blank()
            && !provscope_is_null_op(op)
        {
            // SAFETY: the user's own operator.
            self.types.note(output(|commutes| unsafe {
                mpi_sys::PMPI_Op_commutative(op, commutes)
            }));
        }
    }

    fn own_index(&self) -> usize {
        self.share.comm.rank.max(0) as usize
    }

    unsafe fn sends(&mut self, side: Side, blocks: usize) {
        // SAFETY: the side has this many blocks.
        self.share.contribution = unsafe { side.blocks(self.types, blocks) };
        if side.is_varied() {
            self.share.shares.get_or_insert_default().sent = sizes(&self.share.contribution);
        }
    }

    unsafe fn receives(&mut self, side: Side, blocks: usize) {
        // SAFETY: the side has this many blocks.
        self.share.result = unsafe { side.blocks(self.types, blocks) };
        if side.is_varied() {
            self.share.shares.get_or_insert_default().received = sizes(&self.share.result);
        }
    }

    /// Contributes one block, or in place its own block of `to`.
    unsafe fn sends_own(&mut self, from: Side, to: Side) {
        let own = self.own_index();
        // SAFETY: the side that is read is the one that MPI reads.
        self.share.contribution = vec![unsafe {
            match is_in_place(from.buffer) {
                true => to.block(self.types, own),
                false => from.block(self.types, 0),
            }
        }];
    }

    pub unsafe fn broadcast(&mut self, data: Side, root: c_int) {
        let role = self.set_root(root);
        // SAFETY: the arguments count in these roles.
        unsafe {
            if role.is_root {
                self.sends(data, 1);
            } else if role.has_block {
                self.receives(data, 1);
            }
        }
    }

    pub unsafe fn gather(&mut self, from: Side, to: Side, root: c_int) {
        let role = self.set_root(root);
        // SAFETY: the arguments count in these roles.
        unsafe {
            if role.has_block {
                self.sends_own(from, to);
            }
            if role.is_root {
                self.receives(to, self.share.comm.peers().len());
            }
        }
    }

    pub unsafe fn scatter(&mut self, from: Side, to: Side, root: c_int) {
        let role = self.set_root(root);
        // SAFETY: the arguments count in these roles.
        unsafe {
            if role.is_root {
                self.sends(from, self.share.comm.peers().len());
            }
            if role.is_root && role.has_block && is_in_place(to.buffer) {
                let own = self.own_index();
                self.share.result = vec![from.block(self.types, own)];
            } else if role.has_block {
                self.receives(to, 1);
            }
        }
    }

    pub unsafe fn allgather(&mut self, from: Side, to: Side) {
        // SAFETY: all arguments count.
        unsafe {
            self.sends_own(from, to);
            self.receives(to, self.share.comm.peers().len());
        }
    }

    pub unsafe fn alltoall(&mut self, from: Side, to: Side) {
        let from = if is_in_place(from.buffer) { to } else { from };
        // SAFETY: all these arguments count.
        unsafe {
            self.sends(from, self.share.comm.peers().len());
            self.receives(to, self.share.comm.peers().len());
        }
    }

    /// Here every member that gets a result counts as a root.
    unsafe fn combine(&mut self, from: Buffer, to: Side, role: Role) {
        let from = to.input(from);
        // SAFETY: the arguments count in these roles.
        unsafe {
            if role.has_block {
                self.sends(from, 1);
            }
            if role.is_root {
                self.receives(to, 1);
            }
        }
    }

    pub unsafe fn reduce(&mut self, from: Buffer, to: Side, root: c_int) {
        let role = self.set_root(root);
        // SAFETY: the user's own arguments.
        unsafe { self.combine(from, to, role) }
    }

    /// Members below `first` get none, as in `MPI_Exscan`.
    pub unsafe fn allreduce(&mut self, from: Buffer, to: Side, first: c_int) {
        let role = Role {
            is_root: self.share.comm.rank >= first,
            has_block: true,
        };
        // SAFETY: the user's own arguments.
        unsafe { self.combine(from, to, role) }
    }

    pub unsafe fn reduce_scatter_block(&mut self, from: Buffer, to: Side) {
        let from = to.input(from);
        // SAFETY: all arguments count.
        unsafe {
            self.sends(from, self.share.comm.description.members.len());
            self.receives(to, 1);
        }
    }

    pub unsafe fn reduce_scatter(
        &mut self,
        from: Buffer,
        to: Buffer,
        counts: Array,
        datatype: MPI_Datatype,
    ) {
        let from = if is_in_place(from) { to } else { from };
        // SAFETY: all arguments count, and there is a count for each member.
        unsafe {
            let members = 0..self.share.comm.description.members.len();
            let counts: Vec<_> = members.map(|index| counts.get(index)).collect();
            let own = counts.get(self.own_index()).copied().unwrap_or(0);
            self.sends(even(from, counts.iter().sum::<i64>(), datatype), 1);
            self.receives(even(to, own, datatype), 1);
            let size = self.share.result[0].datatype.size;
            let bytes = counts.iter().map(|n| (*n as u64).wrapping_mul(size));
            self.share.shares.get_or_insert_default().received = bytes.collect();
        }
    }

    /// `each_its_own` says whether each destination gets its own block, or all the same one.
    pub unsafe fn neighbors(&mut self, from: Side, to: Side, each_its_own: bool) {
        let topology = &self.share.comm.description;
        let destinations = match each_its_own {
            true => &topology.destinations,
            false => &[Peer::Any][..topology.destinations.len().min(1)],
        };
        // SAFETY: there is a block for each neighbour.
        unsafe {
            self.share.contribution = neighbor_blocks(from, destinations, self.types);
            self.share.result = neighbor_blocks(to, &topology.sources, self.types);
        }
        let shares = self.share.shares.get_or_insert_default();
        shares.received = sizes(&self.share.result);
        if each_its_own {
            shares.sent = sizes(&self.share.contribution);
        }
    }
}

fn sizes(blocks: &[Data]) -> Vec<u64> {
    blocks.iter().map(Data::bytes).collect()
}

/// The block of a missing neighbour is neither read nor written, so it counts as empty.
unsafe fn neighbor_blocks(side: Side, peers: &[Peer], types: &mut Datatypes) -> Vec<Data> {
    let blocks = peers.iter().enumerate().map(|(index, peer)| {
        // SAFETY: there is a block for each neighbour.
        let block = unsafe { side.block(types, index) };
        let count = if *peer == Peer::Null { 0 } else { block.count };
        Data { count, ..block }
    });
    blocks.collect()
}
