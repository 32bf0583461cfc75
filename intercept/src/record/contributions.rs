//! What a member puts into a collective and gets out of it.
//!
//! An argument that MPI ignores on this member may be garbage, so it is never looked at. The
//! unsafe functions ask that all others are what the standard demands.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Operator, Peer, Shares};

use super::communicators::Comm;
use super::data::Data;
use super::sides::{Even, Side, entry};
use crate::steer::mpi::scope::Scope;
use crate::sys::handles::*;

/// A member's share in one collective.
pub struct Share {
    pub comm: Rc<Comm>,
    pub root: Peer,
    pub operator: Option<Operator>,
    pub contribution: Vec<Data>,
    pub result: Vec<Data>,
    pub shares: Option<Box<Shares>>,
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
            root: Peer::Null,
            operator: None,
            contribution: Vec::new(),
            result: Vec::new(),
            shares: None,
        }
    }

    fn set_root(&mut self, scope: &Scope, root: c_int) -> Role {
        let inter = self.comm.is_inter();
        self.root = match root {
            ROOT => Peer::Rank(scope.state.session.rank()),
            _ => self.comm.peer(root),
        };
        Role {
            is_root: root == if inter { ROOT } else { self.comm.rank },
            has_block: !inter || root >= 0,
        }
    }

    fn own_index(&self) -> usize {
        self.comm.rank.max(0) as usize
    }

    unsafe fn sends<S: Side>(&mut self, scope: &mut Scope, side: S, blocks: usize) {
        // SAFETY: the side has this many blocks.
        self.contribution = unsafe { side.blocks(scope, blocks) };
        if S::VARIED {
            self.shares.get_or_insert_default().sent =
                self.contribution.iter().map(Data::bytes).collect();
        }
    }

    unsafe fn receives<S: Side>(&mut self, scope: &mut Scope, side: S, blocks: usize) {
        // SAFETY: the side has this many blocks.
        self.result = unsafe { side.blocks(scope, blocks) };
        if S::VARIED {
            self.shares.get_or_insert_default().received =
                self.result.iter().map(Data::bytes).collect();
        }
    }

    /// Contributes one block, or in place its own block of `to`.
    unsafe fn sends_own(&mut self, scope: &mut Scope, from: impl Side, to: impl Side) {
        // SAFETY: the side that is read is the one that MPI reads.
        self.contribution = vec![unsafe {
            match is_in_place(from.buffer()) {
                true => to.block(scope, self.own_index()),
                false => from.block(scope, 0),
            }
        }];
    }

    pub unsafe fn broadcast(&mut self, scope: &mut Scope, data: impl Side, root: c_int) {
        let role = self.set_root(scope, root);
        // SAFETY: the arguments count in these roles.
        unsafe {
            if role.is_root {
                self.sends(scope, data, 1);
            } else if role.has_block {
                self.receives(scope, data, 1);
            }
        }
    }

    pub unsafe fn gather(
        &mut self,
        scope: &mut Scope,
        from: impl Side,
        to: impl Side,
        root: c_int,
    ) {
        let role = self.set_root(scope, root);
        // SAFETY: the arguments count in these roles.
        unsafe {
            if role.has_block {
                self.sends_own(scope, from, to);
            }
            if role.is_root {
                self.receives(scope, to, self.comm.peers().len());
            }
        }
    }

    pub unsafe fn scatter(
        &mut self,
        scope: &mut Scope,
        from: impl Side,
        to: impl Side,
        root: c_int,
    ) {
        let role = self.set_root(scope, root);
        // SAFETY: the arguments count in these roles.
        unsafe {
            if role.is_root {
                self.sends(scope, from, self.comm.peers().len());
            }
            if role.is_root && role.has_block && is_in_place(to.buffer()) {
                self.result = vec![from.block(scope, self.own_index())];
            } else if role.has_block {
                self.receives(scope, to, 1);
            }
        }
    }

    pub unsafe fn allgather(&mut self, scope: &mut Scope, from: impl Side, to: impl Side) {
        // SAFETY: all arguments count.
        unsafe {
            self.sends_own(scope, from, to);
            self.receives(scope, to, self.comm.peers().len());
        }
    }

    pub unsafe fn alltoall<S: Side>(&mut self, scope: &mut Scope, from: S, to: S) {
        let from = if is_in_place(from.buffer()) { to } else { from };
        // SAFETY: all these arguments count.
        unsafe {
            self.sends(scope, from, self.comm.peers().len());
            self.receives(scope, to, self.comm.peers().len());
        }
    }

    /// Here every member that gets a result counts as a root.
    unsafe fn combine<C: Integer>(
        &mut self,
        scope: &mut Scope,
        from: Buffer,
        to: Even<C>,
        role: Role,
    ) {
        let from = to.input(from);
        // SAFETY: the arguments count in these roles.
        unsafe {
            if role.has_block {
                self.sends(scope, from, 1);
            }
            if role.is_root {
                self.receives(scope, to, 1);
            }
        }
    }

    pub unsafe fn reduce<C: Integer>(
        &mut self,
        scope: &mut Scope,
        from: Buffer,
        to: Even<C>,
        root: c_int,
    ) {
        let role = self.set_root(scope, root);
        // SAFETY: the user's own arguments.
        unsafe { self.combine(scope, from, to, role) }
    }

    /// Members below `first_with_result` get none, as in `MPI_Exscan`.
    pub unsafe fn allreduce<C: Integer>(
        &mut self,
        scope: &mut Scope,
        from: Buffer,
        to: Even<C>,
        first_with_result: c_int,
    ) {
        let role = Role {
            is_root: self.comm.rank >= first_with_result,
            has_block: true,
        };
        // SAFETY: the user's own arguments.
        unsafe { self.combine(scope, from, to, role) }
    }

    pub unsafe fn reduce_scatter_block<C: Integer>(
        &mut self,
        scope: &mut Scope,
        from: Buffer,
        to: Even<C>,
    ) {
        let from = to.input(from);
        // SAFETY: all arguments count.
        unsafe {
            self.sends(scope, from, self.comm.description.members.len());
            self.receives(scope, to, 1);
        }
    }

    pub unsafe fn reduce_scatter(
        &mut self,
        scope: &mut Scope,
        from: Buffer,
        (to, counts, datatype): (Buffer, *const impl Integer, MPI_Datatype),
    ) {
        let from = if is_in_place(from) { to } else { from };
        // SAFETY: all arguments count, and there is a count for each member.
        unsafe {
            let members = 0..self.comm.description.members.len();
            let counts: Vec<_> = members.map(|index| entry(counts, index)).collect();
            let own = counts.get(self.own_index()).copied().unwrap_or(0);
            self.sends(scope, Even(from, counts.iter().sum::<i64>(), datatype), 1);
            self.receives(scope, Even(to, own, datatype), 1);
            let size = self.result[0].datatype.size;
            let bytes = counts
                .iter()
                .map(|count| (*count as u64).wrapping_mul(size));
            self.shares.get_or_insert_default().received = bytes.collect();
        }
    }

    /// `each_its_own` says whether each destination gets its own block, or all the same one.
    pub unsafe fn neighbors(
        &mut self,
        scope: &mut Scope,
        from: impl Side,
        to: impl Side,
        each_its_own: bool,
    ) {
        let comm = self.comm.clone();
        let (sources, destinations) = (&comm.description.sources, &comm.description.destinations);
        // Blocks for a missing neighbour are neither read nor written.
        let mut present = |side: &mut dyn FnMut(&mut Scope, usize) -> Data, peers: &[Peer]| {
            let blocks = peers.iter().enumerate().map(|(index, peer)| {
                let block = side(scope, index);
                let count = if *peer == Peer::Null { 0 } else { block.count };
                Data { count, ..block }
            });
            blocks.collect::<Vec<_>>()
        };
        let destinations = if each_its_own {
            destinations
        } else {
            &[Peer::Any][..destinations.len().min(1)]
        };
        // SAFETY: there is a block for each neighbour.
        unsafe {
            self.contribution = present(&mut |scope, index| from.block(scope, index), destinations);
            self.result = present(&mut |scope, index| to.block(scope, index), sources);
        }
        let bytes = |blocks: &[Data]| blocks.iter().map(Data::bytes).collect();
        self.shares = Some(Box::new(Shares {
            sent: if each_its_own {
                bytes(&self.contribution)
            } else {
                Vec::new()
            },
            received: bytes(&self.result),
        }));
    }
}
