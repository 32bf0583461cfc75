//! From a return address to the user's call site.

use std::ops::ControlFlow;

use provscope_trace::calls::{Definition, Module, Site, SiteId};
use provscope_trace::identity::base_name;
use rustc_hash::FxHashMap;

use crate::session::Session;
use crate::sys::loader::{is_in, is_mpi, locate, walk_stack};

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

#[derive(Clone, Copy)]
enum Caller {
    /// No site if the code is in no file.
    User(Option<SiteId>),
    Binding,
    Internal,
}

#[derive(Default)]
pub struct Sites {
    callers: FxHashMap<usize, Caller>,
    modules: Vec<Module>,
    sites: Vec<Site>,
}

impl Sites {
    /// `None` if the caller is MPI itself.
    #[inline]
    pub fn find(&mut self, address: usize, session: &Session) -> Option<Option<SiteId>> {
        match self.caller(address, session) {
            Caller::User(site) => Some(site),
            Caller::Binding => Some(self.above_bindings(address, session)),
            Caller::Internal => None,
        }
    }

    /// Whether calls that return to `address` all have one site.
    pub fn is_direct(&self, address: usize) -> bool {
        matches!(self.callers.get(&address), Some(Caller::User(_)))
    }

    pub fn get(&self, id: SiteId) -> (&Module, u64) {
        let site = self.sites[id.0 as usize];
        (&self.modules[site.module as usize], site.offset)
    }

    #[inline]
    fn caller(&mut self, address: usize, session: &Session) -> Caller {
        match self.callers.get(&address) {
            Some(caller) => *caller,
            None => self.add(address, session),
        }
    }

    #[cold]
    fn add(&mut self, address: usize, session: &Session) -> Caller {
        let caller = match locate(address - 1) {
            None => Caller::User(None),
            Some((module, _)) if is_internal_file(module.path.as_bytes()) => Caller::Internal,
            Some((module, _)) if is_binding(&module) => Caller::Binding,
            Some((module, offset)) => Caller::User(Some(self.define(module, offset, session))),
        };
        self.callers.insert(address, caller);
        caller
    }

    fn define(&mut self, module: Module, offset: u64, session: &Session) -> SiteId {
        let known = self.modules.iter().position(|known| *known == module);
        let module = known.unwrap_or_else(|| {
            session.log(|log| log.define(&Definition::Module(module.clone())));
            self.modules.push(module);
            self.modules.len() - 1
        }) as u32;
        let site = Site { module, offset };
        session.log(|log| log.define(&Definition::Site(site)));
        self.sites.push(site);
        SiteId(self.sites.len() as u32 - 1)
    }

    fn above_bindings(&mut self, binding: usize, session: &Session) -> Option<SiteId> {
        let (mut reached, mut found) = (false, None);
        walk_stack(&mut |address| {
            reached |= address == binding;
            if reached && let Caller::User(site) = self.caller(address, session) {
                found = site;
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        found
    }
}

pub fn is_in_binding(address: usize) -> bool {
    locate(address - 1).is_some_and(|(module, _)| is_binding(&module))
}

fn is_binding(module: &Module) -> bool {
    (BINDINGS.iter()).any(|prefix| base_name(&module.path).starts_with(prefix))
}

/// MPI itself, whose I/O is written in MPI calls, or this library.
fn is_internal_file(path: &[u8]) -> bool {
    let name = path.rsplit(|byte| *byte == b'/').next();
    is_mpi(path) || name.is_some_and(|name| name.starts_with(b"libprovscope"))
}

pub fn is_internal(address: usize) -> bool {
    is_in(address - 1, is_internal_file)
}
