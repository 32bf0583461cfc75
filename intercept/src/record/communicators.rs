//! Communicators, under ids that all their members work out alike without a message.
//!
//! An id is a hash of the parent's id, the members, and how many communicators with that parent and
//! those members came before. Every member took part in making each of those, so the counts agree.

use std::cell::Cell;
use std::ffi::c_int;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use mpi_sys as sys;
use provscope_trace::calls::{CommId, Communicator, Definition, Envelope, Group, Peer, Tag};
use provscope_trace::notes::Argument;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3Default;

use super::suspects;
use crate::session::Session;
use crate::sys::handles::*;
use crate::sys::job;

pub struct Comm {
    pub handle: MPI_Comm,
    pub description: Communicator,
    /// This process's rank in it.
    pub rank: c_int,
    /// Whether it has members in another job, which is neither recorded nor replayed.
    pub has_outsiders: bool,
    pub collectives: Cell<u64>,
    pub freed: Cell<bool>,
}

impl Comm {
    #[inline]
    pub fn id(&self) -> CommId {
        self.description.id
    }

    #[inline]
    pub fn is_inter(&self) -> bool {
        !self.description.remote.is_empty()
    }

    /// The group that ranks in calls refer to.
    #[inline]
    pub fn peers(&self) -> &Group {
        match self.is_inter() {
            true => &self.description.remote,
            false => &self.description.members,
        }
    }

    #[inline]
    pub fn peer(&self, rank: c_int) -> Peer {
        peer_in(self.peers(), rank)
    }

    /// Notes a rank that the communicator does not have.
    #[inline]
    pub fn check_rank(&self, rank: c_int) {
        if self.peer(rank) == Peer::Unknown && !self.has_outsiders && self.size() > 0 {
            suspects::argument(Argument::Rank, rank.into());
        }
    }

    /// The reverse of [`Self::peer`].
    pub fn rank_of(&self, peer: Peer) -> Option<c_int> {
        Some(self.peers().position(peer.rank()?)? as c_int)
    }

    #[inline]
    pub fn envelope(&self, rank: c_int, tag: c_int) -> Envelope {
        let tag = match tag {
            ANY_TAG => Tag::Any,
            _ => u32::try_from(tag).map_or(Tag::Unknown, Tag::Value),
        };
        let (comm, peer) = (self.id(), self.peer(rank));
        Envelope { comm, peer, tag }
    }

    /// A live communicator to which errors in packing can go.
    #[inline]
    pub fn for_errors(&self) -> MPI_Comm {
        match self.freed.get() {
            true => job::alone(),
            false => self.handle,
        }
    }

    /// How many processes take part in a collective.
    pub fn size(&self) -> usize {
        self.description.members.len() + self.description.remote.len()
    }
}

#[inline]
fn peer_in(group: &Group, rank: c_int) -> Peer {
    match rank {
        ANY_SOURCE => Peer::Any,
        PROC_NULL => Peer::Null,
        _ => match group.get(rank as u32) {
            None | Some(Group::OUTSIDER) => Peer::Unknown,
            Some(rank) => Peer::Rank(rank),
        },
    }
}

#[derive(Default)]
pub struct Communicators {
    known: FxHashMap<usize, Rc<Comm>>,
    /// How many were made with each parent and set of members.
    made: FxHashMap<u64, u64>,
}

impl Communicators {
    /// # Safety
    /// `handle` is null or a communicator.
    #[inline]
    pub unsafe fn get(&mut self, handle: MPI_Comm, session: &Session) -> Rc<Comm> {
        match self.known.get(&(handle.0 as usize)) {
            Some(known) => known.clone(),
            // SAFETY: by the contract.
            None => unsafe { self.add(handle, None, session) },
        }
    }

    /// # Safety
    /// As for [`Self::get`].
    #[cold]
    pub unsafe fn add(
        &mut self,
        handle: MPI_Comm,
        parent: Option<CommId>,
        session: &Session,
    ) -> Rc<Comm> {
        // SAFETY: by the contract.
        let (description, rank) = unsafe { describe(handle) };
        let comm = self.define(handle, description, rank, parent, session);
        self.known.insert(handle.0 as usize, comm.clone());
        comm
    }

    /// Adds a duplicate without asking MPI about it, which `MPI_Comm_idup` does not allow yet.
    pub fn add_copy(&mut self, handle: MPI_Comm, of: &Comm, session: &Session) {
        let description = of.description.clone();
        let comm = self.define(handle, description, of.rank, Some(of.id()), session);
        self.known.insert(handle.0 as usize, comm);
    }

    /// A duplicate that exists only in the log, for a persistent collective.
    #[cfg(any(mpi4, mpix_collectives))]
    pub fn context(&mut self, of: &Comm, session: &Session) -> Rc<Comm> {
        let description = of.description.clone();
        let comm = self.define(comm_null(), description, of.rank, Some(of.id()), session);
        comm.freed.set(true);
        comm
    }

    pub fn remove(&mut self, handle: MPI_Comm) {
        if let Some(comm) = self.known.remove(&(handle.0 as usize)) {
            comm.freed.set(true);
        }
    }

    fn define(
        &mut self,
        handle: MPI_Comm,
        mut description: Communicator,
        rank: c_int,
        parent: Option<CommId>,
        session: &Session,
    ) -> Rc<Comm> {
        if handle != world() {
            let sides = [&description.members, &description.remote];
            let mut sides = sides.map(|group| digest(group.iter().map(u64::from)));
            sides.sort_unstable();
            let family = digest(sides.into_iter().chain(parent.map(|parent| parent.0)));
            let earlier = self.made.entry(family).or_default();
            description.id = CommId(digest([family, *earlier]));
            *earlier += 1;
        }
        session.log(|log| log.define(&Definition::Communicator(description.clone())));
        let has_outsiders = (description.members.iter().chain(description.remote.iter()))
            .any(|member| member == Group::OUTSIDER);
        Rc::new(Comm {
            has_outsiders,
            handle,
            description,
            rank,
            collectives: Cell::new(0),
            freed: Cell::new(false),
        })
    }
}

fn digest(words: impl IntoIterator<Item = u64>) -> u64 {
    let mut hasher = Xxh3Default::new();
    (words.into_iter()).for_each(|word| word.to_le().hash(&mut hasher));
    hasher.finish()
}

/// Also gives this process's rank. The id is left as the world's.
unsafe fn describe(comm: MPI_Comm) -> (Communicator, c_int) {
    let mut described = Communicator::default();
    if comm == comm_null() || comm == blank() {
        return (described, UNDEFINED);
    }
    // SAFETY: `comm` is a communicator.
    unsafe {
        let rank = output(|rank| sys::PMPI_Comm_rank(comm, rank));
        described.members = into_world(output(|group| sys::PMPI_Comm_group(comm, group)));
        if output(|inter| sys::PMPI_Comm_test_inter(comm, inter)) != 0 {
            described.remote = into_world(output(|group| sys::PMPI_Comm_remote_group(comm, group)));
        } else {
            let peer = |rank| peer_in(&described.members, rank);
            [described.sources, described.destinations] =
                neighbors(comm, rank).map(|ranks| ranks.into_iter().map(peer).collect());
        }
        (described, rank)
    }
}

/// Frees `group`.
unsafe fn into_world(mut group: sys::MPI_Group) -> Group {
    // SAFETY: the group is ours.
    unsafe {
        let members = in_world(group);
        sys::PMPI_Group_free(&mut group);
        members
    }
}

/// # Safety
/// `group` is a group.
pub unsafe fn in_world(group: sys::MPI_Group) -> Group {
    // SAFETY: both groups are live, and both arrays have one entry for each member.
    unsafe {
        let mut all = job::everyone();
        let size = output(|size| sys::PMPI_Group_size(group, size));
        let local: Vec<_> = (0..size).collect();
        let mut ranks = local.clone();
        sys::PMPI_Group_translate_ranks(group, size, local.as_ptr(), all, ranks.as_mut_ptr());
        sys::PMPI_Group_free(&mut all);
        let known = |rank| u32::try_from(rank).unwrap_or(Group::OUTSIDER);
        ranks.into_iter().map(known).collect()
    }
}

/// The sources and the destinations.
unsafe fn neighbors(comm: MPI_Comm, rank: c_int) -> [Vec<c_int>; 2] {
    // SAFETY: `comm` is an intracommunicator, and each array has the length that MPI gave.
    unsafe {
        let topology = output(|topology| sys::PMPI_Topo_test(comm, topology));
        let mut ranks = Vec::new();
        if topology == sys::RSMPI_CART {
            for dimension in 0..output(|count| sys::PMPI_Cartdim_get(comm, count)) {
                let (mut below, mut above) = (0, 0);
                sys::PMPI_Cart_shift(comm, dimension, 1, &mut below, &mut above);
                ranks.extend([below, above]);
            }
        } else if topology == sys::RSMPI_GRAPH {
            let count = output(|count| sys::PMPI_Graph_neighbors_count(comm, rank, count));
            ranks.resize(count as usize, 0);
            sys::PMPI_Graph_neighbors(comm, rank, count, ranks.as_mut_ptr());
        } else if topology == sys::RSMPI_DIST_GRAPH {
            let (mut ins, mut outs) = (0, 0);
            sys::PMPI_Dist_graph_neighbors_count(comm, &mut ins, &mut outs, &mut 0);
            let mut arrays = [ins, ins, outs, outs].map(|len| vec![0; len as usize]);
            let [a, b, c, d] = arrays.each_mut().map(|array| array.as_mut_ptr());
            sys::PMPI_Dist_graph_neighbors(comm, ins, a, b, outs, c, d);
            let [sources, _weights, destinations, _] = arrays;
            return [sources, destinations];
        }
        [ranks.clone(), ranks]
    }
}
