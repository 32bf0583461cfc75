//! What is known of the program's datatypes, and the digest of a call's arguments.

use std::ffi::{CStr, c_char, c_int};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use mpi_sys as sys;
use provscope_trace::notes::Argument;
use provscope_trace::values::Element;
use rustc_hash::{FxHashMap, FxHasher};
use xxhash_rust::xxh3::xxh3_64;

use super::contents::Contents;
use super::data::Data;
use super::suspects;
use crate::sys::handles::*;

pub struct Datatype {
    pub handle: MPI_Datatype,
    pub size: u64,
    pub extent: i64,
    /// Where its first byte is, from the buffer's address.
    pub first_byte: i64,
    /// From there to its last.
    pub span: i64,
    pub form: Form,
    /// Stands for the predefined types in it, and for where they lie.
    digest: u64,
    /// Stands for its offsets in bytes, which count only in a file or a window.
    pub offsets: u64,
    pub has_long_double: bool,
    pub has_floats: bool,
    /// If it consists of numbers of one type.
    pub element: Option<Element>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Predefined, with no gaps.
    Dense,
    /// Predefined, and with padding.
    Padded,
    Derived,
    Invalid,
}

impl Datatype {
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.form == Form::Dense
    }

    /// # Safety
    /// `handle` is null or a datatype.
    pub unsafe fn describe(handle: MPI_Datatype) -> Self {
        let mut it = Self {
            handle,
            size: 0,
            extent: 0,
            first_byte: 0,
            span: 0,
            form: Form::Invalid,
            digest: 0,
            offsets: 0,
            has_long_double: false,
            has_floats: false,
            element: None,
        };
        if handle == datatype_null() || handle == blank() {
            return it;
        }
        // SAFETY: by the contract.
        unsafe {
            sys::PMPI_Type_get_extent_x(handle, &mut 0, &mut it.extent);
            sys::PMPI_Type_get_true_extent_x(handle, &mut it.first_byte, &mut it.span);
            it.size = output(|size| sys::PMPI_Type_size_x(handle, size)) as u64;
            match Contents::of(handle) {
                Some(contents) => it.derive_from(&contents),
                None => it.look_at_name(),
            }
        }
        it
    }

    fn derive_from(&mut self, contents: &Contents) {
        let parts = &contents.parts;
        self.form = Form::Derived;
        self.has_long_double = parts.iter().any(|part| part.has_long_double);
        self.has_floats = parts.iter().any(|part| part.has_floats);
        self.element =
            (parts[0].element).filter(|_| parts.iter().all(|it| it.element == parts[0].element));
        let inner = parts
            .iter()
            .map(|part| part.offsets)
            .filter(|offsets| *offsets != 0);
        self.offsets = (inner.chain(contents.offsets().iter().map(|at| *at as u64)))
            .fold(0, |all, next| digest_of((all, next)).wrapping_add(1));
        self.digest = match contents.layout() {
            None => parts[0].digest,
            Some(layout) => digest_of((layout, Vec::from_iter(parts.iter().map(|it| it.digest)))),
        };
    }

    unsafe fn look_at_name(&mut self) {
        let mut name = [0 as c_char; sys::MPI_MAX_OBJECT_NAME as usize];
        // SAFETY: the handle is a datatype, and `name` has the room that MPI asks for.
        let name = unsafe {
            sys::PMPI_Type_get_name(self.handle, name.as_mut_ptr(), &mut (0 as c_int));
            CStr::from_ptr(name.as_ptr()).to_string_lossy()
        };
        // Each x87 `long double` has six bytes that nothing ever sets.
        self.has_long_double = cfg!(target_arch = "x86_64") && name.contains("LONG_DOUBLE");
        self.has_floats = ["FLOAT", "DOUBLE", "REAL", "COMPLEX"]
            .iter()
            .any(|it| name.contains(it));
        self.element = element(&name, self.size, self.has_floats);
        self.digest = xxh3_64(name.as_bytes());
        self.form = match self.size == self.extent as u64 && !self.has_long_double {
            true => Form::Dense,
            false => Form::Padded,
        };
    }
}

fn element(name: &str, size: u64, has_floats: bool) -> Option<Element> {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_integer = has(&["INT", "LONG", "UNSIGNED", "LOGICAL", "COUNT", "OFFSET"]);
    let size = if has(&["COMPLEX", "MPI_2"]) {
        size / 2
    } else {
        size
    };
    Some(
        match (has_floats, is_integer, has(&["UNSIGNED", "UINT"]), size) {
            _ if has(&["SHORT", "LONG_INT"]) => return None,
            (true, false, _, 8) => Element::F64,
            (true, false, _, 4) => Element::F32,
            (false, true, false, 8) => Element::I64,
            (false, true, false, 4) => Element::I32,
            (false, true, true, 8) => Element::U64,
            (false, true, true, 4) => Element::U32,
            _ => return None,
        },
    )
}

pub fn digest_of(value: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The datatypes seen so far.
#[derive(Default)]
pub struct Datatypes {
    known: FxHashMap<usize, Rc<Datatype>>,
    /// Freed by the user while a request still has to hash or post with them.
    deferred: Vec<Rc<Datatype>>,
    /// How many of those were still needed at the last look.
    needed: usize,
    /// Of the arguments that the current call has shown so far.
    arguments: Option<u64>,
}

impl Datatypes {
    /// Counts the datatype among the current call's arguments, unless it moves nothing.
    ///
    /// # Safety
    /// `handle` is null or a datatype.
    #[inline]
    pub unsafe fn data(&mut self, buffer: Buffer, count: i64, handle: MPI_Datatype) -> Data {
        // SAFETY: by the contract.
        let describe = || Rc::new(unsafe { Datatype::describe(handle) });
        let datatype = (self.known.entry(handle.0 as usize).or_insert_with(describe)).clone();
        if count > 0 {
            self.note(datatype.digest);
        } else if count < 0 {
            suspects::argument(Argument::Count, count);
        }
        Data {
            buffer,
            count,
            datatype,
        }
    }

    /// Adds to the digest of the current call's arguments.
    #[inline]
    pub fn note(&mut self, argument: impl Hash) {
        self.arguments = Some(digest_of((self.arguments, argument)));
    }

    #[inline]
    pub fn take_arguments(&mut self) -> Option<u64> {
        self.arguments.take()
    }

    /// Forgets a datatype that the user frees. True if a request still needs it.
    pub fn defer_free(&mut self, handle: MPI_Datatype) -> bool {
        let known = self.known.remove(&(handle.0 as usize));
        let needed = known.filter(|known| Rc::strong_count(known) > 1);
        needed.map(|needed| self.deferred.push(needed)).is_some()
    }

    /// Takes the deferred datatypes that can be freed by now. A long list is gone through only when
    /// it has doubled, so that the time stays linear.
    pub fn take_unused(&mut self) -> Vec<MPI_Datatype> {
        if self.needed > 64 && self.deferred.len() < 2 * self.needed {
            self.needed -= 1;
            return Vec::new();
        }
        let unused = (self.deferred).extract_if(.., |old| Rc::strong_count(old) == 1);
        let unused = unused.map(|old| old.handle).collect();
        self.needed = self.deferred.len();
        unused
    }
}
