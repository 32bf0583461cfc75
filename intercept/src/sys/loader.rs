//! What the loader and the unwinder know: the loaded modules, and the stack.

use std::ffi::{CStr, c_int, c_void};
use std::ops::ControlFlow;

use provscope_trace::calls::Module;
use provscope_trace::mpi_library::is_mpi_library;

#[derive(Clone, Copy)]
pub struct StackFrame {
    /// Where its callee returns to.
    pub address: usize,
    /// Its stack pointer at that call.
    pointer: usize,
    /// If so, `address` is that of the next instruction to run, and follows no call.
    pub is_interrupted: bool,
}

impl StackFrame {
    /// Where on the stack its callee keeps the return address.
    ///
    /// # Safety
    /// The frame is live, and `callee` is the one before it.
    pub unsafe fn slot(&self, callee: &Self) -> Option<*const usize> {
        // x86 pushes it at the top of the callee's frame, and Arm stores it near the bottom.
        let bottom = callee.pointer..self.pointer;
        let words = std::iter::once(self.pointer - 8).chain(bottom.step_by(8).take(32));
        // SAFETY: all these words are in the callee's frame.
        (words.map(|word| word as *const usize)).find(|word| unsafe { **word } == self.address)
    }
}

type FrameVisitor<'a> = &'a mut dyn FnMut(StackFrame) -> ControlFlow<()>;

/// Visits the frames on the stack, innermost first. It allocates nothing.
pub fn walk_frames(mut visit: FrameVisitor) {
    type Callback = extern "C" fn(*mut c_void, *mut c_void) -> c_int;
    unsafe extern "C" {
        fn _Unwind_Backtrace(each: Callback, argument: *mut c_void) -> c_int;
        fn _Unwind_GetIPInfo(frame: *mut c_void, is_interrupted: *mut c_int) -> usize;
        fn _Unwind_GetCFA(frame: *mut c_void) -> usize;
    }
    extern "C" fn each(frame: *mut c_void, visit: *mut c_void) -> c_int {
        let mut is_interrupted = 0;
        // SAFETY: the unwinder passes a live frame, and the argument from below.
        unsafe {
            let frame = StackFrame {
                address: _Unwind_GetIPInfo(frame, &mut is_interrupted),
                pointer: _Unwind_GetCFA(frame),
                is_interrupted: is_interrupted != 0,
            };
            c_int::from(frame.address == 0 || (*visit.cast::<FrameVisitor>())(frame).is_break())
        }
    }
    // SAFETY: `visit` outlives the walk.
    unsafe { _Unwind_Backtrace(each, (&raw mut visit).cast()) };
}

/// Whether one of the innermost frames is a signal handler, where nothing may be allocated.
pub fn in_signal_handler() -> bool {
    let (mut found, mut frames_left) = (false, 48);
    walk_frames(&mut |frame| {
        (found, frames_left) = (frame.is_interrupted, frames_left - 1);
        match found || frames_left == 0 {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    found
}

/// A loaded executable or library.
pub struct Loaded<'a> {
    /// Empty for the executable.
    pub name: &'a CStr,
    bias: usize,
    segments: &'a [libc::Elf64_Phdr],
}

type ModuleVisitor<'a> = &'a mut dyn FnMut(Loaded<'static>);

/// It allocates nothing, so a signal handler may call it. What it shows of a module lasts only
/// until that is unloaded.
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

impl<'a> Loaded<'a> {
    fn segments(&self, kind: u32) -> impl Iterator<Item = &libc::Elf64_Phdr> {
        self.segments.iter().filter(move |each| each.p_type == kind)
    }

    pub fn path(&self) -> &[u8] {
        self.name.to_bytes()
    }

    pub fn file_name(&self) -> &[u8] {
        let mut parts = self.name.to_bytes().rsplit(|byte| *byte == b'/');
        parts.next().unwrap_or_default()
    }

    pub fn offset_of(&self, address: usize) -> Option<u64> {
        let offset = address.wrapping_sub(self.bias) as u64;
        let holds = |each: &libc::Elf64_Phdr| offset.wrapping_sub(each.p_vaddr) < each.p_memsz;
        self.segments(libc::PT_LOAD).any(holds).then_some(offset)
    }

    /// Whether it names an MPI library among those that it needs.
    pub fn needs_mpi(&self) -> bool {
        const NEEDED: u64 = 1;
        const STRINGS: u64 = 5;
        self.segments(libc::PT_DYNAMIC).any(|dynamic| {
            let start = (self.bias + dynamic.p_vaddr as usize) as *const [u64; 2];
            // SAFETY: the segment is mapped. The loader has made the address of the strings
            // absolute in every module that needs another.
            unsafe {
                let entries = std::slice::from_raw_parts(start, dynamic.p_memsz as usize / 16);
                let all = |wanted| {
                    let entries = entries.iter().take_while(|[tag, _]| *tag != 0);
                    entries
                        .filter(move |[tag, _]| *tag == wanted)
                        .map(|[_, value]| value)
                };
                let name =
                    |offset: &u64| Some(CStr::from_ptr((all(STRINGS).next()? + offset) as _));
                (all(NEEDED).filter_map(name)).any(|name| is_mpi_library(&name.to_string_lossy()))
            }
        })
    }

    pub fn module(&self) -> Module {
        let path = match self.name.to_string_lossy() {
            name if name.is_empty() => std::env::current_exe(),
            name => std::path::absolute(&*name),
        };
        Module {
            path: path.unwrap_or_default().to_string_lossy().into_owned(),
            build_id: self.build_id().to_vec(),
        }
    }

    pub fn build_id(&self) -> &'a [u8] {
        let found = self.segments(libc::PT_NOTE).find_map(|notes| {
            let start = (self.bias + notes.p_vaddr as usize) as *const u8;
            // SAFETY: notes lie in a segment that is mapped as long as the module is loaded.
            build_id(unsafe { std::slice::from_raw_parts(start, notes.p_memsz as usize) })
        });
        found.unwrap_or_default()
    }
}

/// The module that holds `address`, and the offset that its file gives to that place.
pub fn locate(address: usize) -> Option<(Module, u64)> {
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

/// Whether this is the file of the MPI library, or of one of Open MPI's components.
pub fn is_mpi(path: &[u8]) -> bool {
    let Ok(path) = str::from_utf8(path) else {
        return false;
    };
    let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_component =
        name.starts_with("mca_") && name.ends_with(".so") && directory.contains("openmpi");
    is_mpi_library(name) || is_component || name.starts_with("libmca_common_")
}

/// It allocates nothing, since a signal handler may ask.
pub fn is_in(address: usize, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
    let mut found = false;
    each_loaded(&mut |loaded| {
        found |= loaded.offset_of(address).is_some() && is_wanted(loaded.path())
    });
    found
}

pub fn is_in_mpi(address: usize) -> bool {
    is_in(address, is_mpi)
}
