//! From a return address to the user's call site.

use std::ffi::{CStr, c_int, c_void};
use std::ops::ControlFlow;

use provscope_trace::calls::{Definition, Module, Site, SiteId};
use rustc_hash::FxHashMap;

use crate::session::Session;

/// How the file names of MPI's language bindings start.
const BINDINGS: [&str; 5] = [
    "libmpi_",
    "libmpifort",
    "libmpichfort",
    "libmpicxx",
    "libmpichcxx",
];
/// The same for MPI itself, whose I/O is written in MPI calls, and for this library.
const INTERNALS: [&str; 5] = ["libmpi.", "libmpich.", "mca_", "libmca_", "libprovscope"];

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
            Some((module, _)) if is_one_of(&BINDINGS, &module) => Caller::Binding,
            Some((module, _)) if is_one_of(&INTERNALS, &module) => Caller::Internal,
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

pub fn file_name(module: &Module) -> &str {
    module.path.rsplit('/').next().unwrap_or_default()
}

fn is_one_of(prefixes: &[&str], module: &Module) -> bool {
    (prefixes.iter()).any(|prefix| file_name(module).starts_with(prefix))
}

/// Whether `address` is in MPI itself. It allocates nothing, since a signal handler may ask.
pub fn is_internal(address: usize) -> bool {
    let mut internal = false;
    each_loaded(&mut |loaded| {
        let mut parts = loaded.name.to_bytes().rsplit(|byte| *byte == b'/');
        let name = parts.next().unwrap_or_default();
        internal |= loaded.offset_of(address - 1).is_some()
            && (INTERNALS.iter()).any(|prefix| name.starts_with(prefix.as_bytes()));
    });
    internal
}

type FrameVisitor<'a> = &'a mut dyn FnMut(usize) -> ControlFlow<()>;

/// Visits the return addresses on the stack, innermost first.
fn walk_stack(mut visit: FrameVisitor) {
    type Callback = extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(each: Callback, argument: *mut c_void) -> c_int;
        fn _Unwind_GetIP(frame: *mut c_void) -> usize;
    }
    extern "C" fn each(frame: *mut c_void, visit: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a live frame, and the argument from below.
        let (address, visit) =
            unsafe { (_Unwind_GetIP(frame), &mut *visit.cast::<FrameVisitor>()) };
        c_int::from(address == 0 || visit(address).is_break())
    }
    // SAFETY: `visit` outlives the walk.
    unsafe { _Unwind_Backtrace(each, (&raw mut visit).cast()) };
}

/// A loaded executable or library.
pub struct Loaded<'a> {
    /// Empty for the executable.
    pub name: &'a CStr,
    bias: usize,
    segments: &'a [libc::Elf64_Phdr],
}

type ModuleVisitor<'a> = &'a mut dyn FnMut(Loaded);

pub fn each_loaded(mut visit: ModuleVisitor) {
    extern "C" fn each(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a live description, and the argument from below.
        unsafe {
            let info = &*info;
            (*visit.cast::<ModuleVisitor>())(Loaded {
                name: CStr::from_ptr(info.dlpi_name),
                bias: info.dlpi_addr as usize,
                segments: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
            });
        }
        0
    }
    // SAFETY: `visit` outlives the walk.
    unsafe { libc::dl_iterate_phdr(Some(each), (&raw mut visit).cast()) };
}

impl Loaded<'_> {
    fn segments(&self, kind: u32) -> impl Iterator<Item = &libc::Elf64_Phdr> {
        self.segments.iter().filter(move |each| each.p_type == kind)
    }

    fn offset_of(&self, address: usize) -> Option<u64> {
        let offset = address.wrapping_sub(self.bias) as u64;
        let holds = |each: &libc::Elf64_Phdr| offset.wrapping_sub(each.p_vaddr) < each.p_memsz;
        self.segments(libc::PT_LOAD).any(holds).then_some(offset)
    }

    pub fn module(&self) -> Module {
        let path = match self.name.to_string_lossy() {
            name if name.is_empty() => std::env::current_exe(),
            name => std::path::absolute(&*name),
        };
        let build_id = self.segments(libc::PT_NOTE).find_map(|notes| {
            let start = (self.bias + notes.p_vaddr as usize) as *const u8;
            // SAFETY: notes lie in a segment that is mapped as long as the module is loaded.
            build_id(unsafe { std::slice::from_raw_parts(start, notes.p_memsz as usize) })
        });
        Module {
            path: path.unwrap_or_default().to_string_lossy().into_owned(),
            build_id: build_id.unwrap_or_default().to_vec(),
        }
    }
}

/// The module that holds `address`, and the address that its file gives to that place.
fn locate(address: usize) -> Option<(Module, u64)> {
    let mut found = None;
    each_loaded(&mut |loaded| {
        if let Some(offset) = loaded.offset_of(address) {
            found = Some((loaded.module(), offset));
        }
    });
    found
}

fn build_id(mut notes: &[u8]) -> Option<&[u8]> {
    const GNU_BUILD_ID: usize = 3;
    loop {
        let (header, rest) = notes.split_at_checked(12)?;
        let word = |index: usize| u32::from_ne_bytes(header.as_chunks().0[index]) as usize;
        let (name, rest) = rest.split_at_checked(word(0).next_multiple_of(4))?;
        if name == b"GNU\0" && word(2) == GNU_BUILD_ID {
            return rest.get(..word(1));
        }
        notes = rest.get(word(1).next_multiple_of(4)..)?;
    }
}
