//! From a return address to the user's call site and its stack.
//!
//! Unwinding takes microseconds, so it is done once for each stack. A later call with the same
//! return address and stack pointer only checks that the callers' return addresses are still there.

use provscope_trace::calls::{Code, Definition, FrameId, Module, SiteId};
use provscope_trace::identity::base_name;
use rustc_hash::FxHashMap;

use super::stacks;
use crate::session::Session;
use crate::sys::loader::{is_in, is_mpi, locate};

/// Past these, as in a recursion, known stacks are forgotten.
const MAX_PLACES: usize = 1 << 16;
const MAX_PER_PLACE: usize = 64;

/// How the file names of MPI's language bindings start.
const BINDINGS: [&str; 7] = [
    "libmpi_cxx",
    "libmpi_mpifh",
    "libmpi_usempi",
    "libmpifort",
    "libmpichfort",
    "libmpicxx",
    "libmpichcxx",
];

/// Where an MPI call comes from.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Source {
    /// `None` if the code is in no file.
    pub site: Option<SiteId>,
    pub stack: Option<FrameId>,
    /// Whether the site is in mpi4py, whose callers are Python's frames.
    pub is_python: bool,
}

struct KnownStack {
    /// Each word of the stack that holds a return address, and that address.
    slots: Vec<(*const usize, usize)>,
    /// `None` if the caller is MPI itself.
    source: Option<Source>,
}

impl KnownStack {
    #[inline]
    fn holds(&self) -> bool {
        // SAFETY: each word that matches shows that the next frame is on this thread's stack.
        (self.slots.iter()).all(|(slot, address)| unsafe { slot.read_volatile() } == *address)
    }
}

#[derive(Default)]
pub struct Sites {
    /// By return address and stack pointer.
    known: FxHashMap<(usize, usize), Vec<KnownStack>>,
    ids: FxHashMap<usize, Option<SiteId>>,
    /// Each site's return address, module and offset.
    sites: Vec<(usize, Module, u64)>,
}

impl Sites {
    /// `None` if the caller is MPI itself.
    #[inline(never)]
    pub fn find(&mut self, address: usize, session: &Session) -> Option<Source> {
        let place = (address, &raw const address as usize);
        let known = self.known.get(&place).into_iter().flatten();
        match known.rev().find(|stack| stack.holds()) {
            Some(stack) => stack.source,
            None => self.unwind(place, session),
        }
    }

    pub fn get(&self, id: SiteId) -> (&Module, u64) {
        let (_, module, offset) = &self.sites[id.0 as usize];
        (module, *offset)
    }

    /// The stack of a site in mpi4py that has these callers.
    pub fn called_by(
        &self,
        id: SiteId,
        mut callers: Vec<Code>,
        session: &Session,
    ) -> Option<FrameId> {
        callers.insert(
            0,
            Code::Native(stacks::site_of(self.sites[id.0 as usize].0, session)?),
        );
        stacks::define(callers, session)
    }

    #[cold]
    fn unwind(
        &mut self,
        place @ (address, _): (usize, usize),
        session: &Session,
    ) -> Option<Source> {
        let is_users = !is_internal(address);
        let mut frames = if is_users {
            stacks::walk_from(address)
        } else {
            Vec::new()
        };
        let is_mpis = |address| is_in_binding(address) || is_internal(address);
        let own = frames.iter().position(|frame| !is_mpis(frame.address));
        let user = own
            .map(|at| frames[at].address)
            .or(Some(address).filter(|it| !is_mpis(*it)));
        let site = user.and_then(|address| self.define(address, session));
        let is_python = site.is_some_and(|site| self.get(site).0.path.contains("/mpi4py/"));
        if let Some(own) = own.filter(|_| is_python) {
            frames.truncate(own + 1);
        }
        let codes = frames[own.unwrap_or(frames.len())..].iter();
        let codes = codes.filter_map(|frame| stacks::site_of(frame.address, session));
        let stack = stacks::define(codes.map(Code::Native).collect(), session);
        let source = is_users.then_some(Source {
            site,
            stack,
            is_python,
        });
        // The first return address is part of the place.
        // SAFETY: these frames are our own callers.
        let slots = frames
            .windows(2)
            .map(|it| Some((unsafe { it[1].slot(&it[0]) }?, it[1].address)));
        if let Some(slots) = slots.collect() {
            if self.known.len() == MAX_PLACES {
                self.known.clear();
            }
            let known = self.known.entry(place).or_default();
            if known.len() == MAX_PER_PLACE {
                known.clear();
            }
            known.push(KnownStack { slots, source });
        }
        source
    }

    fn define(&mut self, address: usize, session: &Session) -> Option<SiteId> {
        *self.ids.entry(address).or_insert_with(|| {
            let (site, (module, offset)) =
                stacks::site_of(address, session).zip(locate(address - 1))?;
            session.log(|log| log.define(&Definition::Site(site)));
            self.sites.push((address, module, offset));
            Some(SiteId(self.sites.len() as u32 - 1))
        })
    }
}

pub fn is_in_binding(address: usize) -> bool {
    is_in(address - 1, |path| {
        let name = base_name(str::from_utf8(path).unwrap_or_default());
        BINDINGS.iter().any(|prefix| name.starts_with(prefix))
    })
}

/// MPI itself, whose I/O is written in MPI calls, or this library.
fn is_internal_file(path: &[u8]) -> bool {
    let name = path.rsplit(|byte| *byte == b'/').next();
    is_mpi(path) || name.is_some_and(|name| name.starts_with(b"libprovscope"))
}

pub fn is_internal(address: usize) -> bool {
    is_in(address - 1, is_internal_file)
}
