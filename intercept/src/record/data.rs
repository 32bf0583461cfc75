//! Sizes and hashes of the user's data: a datatype's own bytes, in its order, without its gaps.

use std::ffi::{CStr, c_char, c_int};
use std::rc::Rc;

use mpi_sys as sys;
use provscope_trace::calls::Payload;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::session;
use crate::sys::handles::*;
use crate::sys::real;

/// About how much is packed at a time.
const PIECE: u64 = 256 << 10;

pub struct Datatype {
    pub handle: MPI_Datatype,
    pub size: u64,
    pub extent: i64,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Dense,
    Scattered,
    /// Each x87 `long double` has six bytes that nothing ever sets.
    LongDouble,
    Invalid,
}

impl Datatype {
    /// Whether it is predefined and has no gaps.
    #[inline]
    pub fn is_dense(&self) -> bool {
        self.form == Form::Dense
    }

    /// # Safety
    /// `handle` is null or a datatype.
    unsafe fn describe(handle: MPI_Datatype) -> Self {
        let (mut lower, mut extent, mut size, mut form) = (0, 0, 0, Form::Invalid);
        if handle != datatype_null() && handle != blank() {
            // SAFETY: by the contract.
            unsafe {
                sys::PMPI_Type_get_extent_x(handle, &mut lower, &mut extent);
                sys::PMPI_Type_size_x(handle, &mut size);
                form = Self::form(handle, size == extent);
            }
        }
        Self {
            handle,
            size: size as u64,
            extent,
            form,
        }
    }

    unsafe fn form(handle: MPI_Datatype, gapless: bool) -> Form {
        let mut name = [0 as c_char; sys::MPI_MAX_OBJECT_NAME as usize];
        // SAFETY: `handle` is a datatype, and `name` has the room that MPI asks for.
        let (named, name) = unsafe {
            sys::PMPI_Type_get_name(handle, name.as_mut_ptr(), &mut 0);
            (is_predefined(handle), CStr::from_ptr(name.as_ptr()))
        };
        let x87 = cfg!(target_arch = "x86_64") && name.to_string_lossy().contains("LONG_DOUBLE");
        match (named, x87, gapless) {
            (true, true, _) => Form::LongDouble,
            (true, false, true) => Form::Dense,
            _ => Form::Scattered,
        }
    }
}

/// Only a predefined datatype is made of no other.
unsafe fn is_predefined(handle: MPI_Datatype) -> bool {
    // SAFETY: `handle` is a datatype.
    let parts = output(|parts| unsafe {
        // The plain form fails on a datatype that was made with large counts.
        #[cfg(mpi4)]
        return sys::PMPI_Type_get_envelope_c(handle, &mut 0, &mut 0, &mut 0, parts, &mut 0);
        #[cfg(not(mpi4))]
        sys::PMPI_Type_get_envelope(handle, &mut 0, &mut 0, parts, &mut 0)
    });
    parts == 0
}

/// The datatypes seen so far.
#[derive(Default)]
pub struct Datatypes {
    known: FxHashMap<usize, Rc<Datatype>>,
    /// Freed by the user while a request still has to hash or post with them.
    deferred: Vec<Rc<Datatype>>,
}

impl Datatypes {
    /// # Safety
    /// `handle` is null or a datatype.
    #[inline]
    pub unsafe fn data(&mut self, buffer: Buffer, count: i64, handle: MPI_Datatype) -> Data {
        // SAFETY: by the contract.
        let describe = || Rc::new(unsafe { Datatype::describe(handle) });
        let known = self.known.entry(handle.0 as usize).or_insert_with(describe);
        Data {
            buffer,
            count,
            datatype: known.clone(),
        }
    }

    /// Forgets a datatype that the user frees. True if a request still needs it.
    pub fn defer_free(&mut self, handle: MPI_Datatype) -> bool {
        let known = self.known.remove(&(handle.0 as usize));
        let needed = known.filter(|known| Rc::strong_count(known) > 1);
        needed.map(|needed| self.deferred.push(needed)).is_some()
    }

    /// Takes the deferred datatypes that can be freed by now.
    pub fn take_unused(&mut self) -> Vec<MPI_Datatype> {
        let unused = (self.deferred).extract_if(.., |old| Rc::strong_count(old) == 1);
        unused.map(|old| old.handle).collect()
    }
}

/// `count` elements in the user's memory.
#[derive(Clone)]
pub struct Data {
    pub buffer: Buffer,
    pub count: i64,
    pub datatype: Rc<Datatype>,
}

impl Data {
    #[inline]
    pub fn bytes(&self) -> u64 {
        (self.count.max(0) as u64).saturating_mul(self.datatype.size)
    }

    /// The size and hash of the first `bytes`. Errors in packing go to `comm`.
    ///
    /// # Safety
    /// The data is readable, unless MPI would refuse it.
    #[inline]
    pub unsafe fn payload(&self, bytes: u64, comm: MPI_Comm) -> Payload {
        // SAFETY: by the contract.
        let hash = unsafe {
            match self.dense(bytes) {
                Some(dense) => Some(xxh3_64(dense)),
                None => hash_pieces([(self, bytes)], comm),
            }
        };
        let bytes = Some(bytes);
        Payload { bytes, hash }
    }

    #[inline]
    unsafe fn dense(&self, bytes: u64) -> Option<&[u8]> {
        let dense = self.datatype.is_dense() && !self.buffer.is_null();
        // SAFETY: the caller's data is readable.
        dense.then(|| unsafe { std::slice::from_raw_parts(self.buffer.cast(), bytes as usize) })
    }

    /// Gives the first `bytes` to `take`, piece by piece. `None` if MPI cannot pack them.
    ///
    /// # Safety
    /// As for [`Self::payload`].
    pub unsafe fn read(
        &self,
        bytes: u64,
        comm: MPI_Comm,
        mut take: impl FnMut(&[u8]),
    ) -> Option<()> {
        let Datatype { size, extent, .. } = *self.datatype;
        let (handle, form) = (self.datatype.handle, self.datatype.form);
        // SAFETY: by the contract.
        if let Some(dense) = unsafe { self.dense(bytes) } {
            take(dense);
            return Some(());
        }
        if matches!(form, Form::Dense | Form::Invalid) || comm == comm_null() {
            return (bytes == 0).then_some(());
        }
        let (mut packed, mut done) = (Vec::new(), 0);
        while done < bytes {
            let count = (bytes - done).min(PIECE).div_ceil(size);
            let Ok(len) = c_int::try_from(count * size) else {
                return unreadable();
            };
            packed.resize(len as usize, 0);
            let from = (self.buffer).wrapping_byte_offset(((done / size) as i64 * extent) as isize);
            // SAFETY: these elements are within the data, and `packed` has room for them.
            let code = unsafe { pack((from, count as c_int, handle), &mut packed, comm) };
            if code != SUCCESS {
                return unreadable();
            }
            if form == Form::LongDouble {
                let elements = packed.chunks_mut(size as usize);
                (elements.flat_map(|each| each.chunks_exact_mut(16)))
                    .for_each(|x87| x87[10..].fill(0));
            }
            packed.truncate((bytes - done) as usize);
            take(&packed);
            done += packed.len() as u64;
        }
        Some(())
    }
}

/// Payloads without hashes cannot be compared, so the run must say that it has some.
#[cold]
fn unreadable() -> Option<()> {
    session::get()?.uncontrolled("data that could not be hashed");
    None
}

unsafe fn pack(
    (from, count, datatype): (Buffer, c_int, MPI_Datatype),
    to: &mut [u8],
    comm: MPI_Comm,
) -> c_int {
    const BASE: isize = 64;
    // SAFETY: the caller's data is readable, and the shifted datatype names the same bytes.
    unsafe {
        if !from.is_null() {
            let (to, len) = (to.as_mut_ptr().cast(), to.len() as c_int);
            return sys::PMPI_Pack(from, count, datatype, to, len, &mut 0, comm);
        }
        // MPICH refuses to pack from `MPI_BOTTOM`, though it sends from there.
        let mut shifted =
            output(|new| sys::PMPI_Type_create_hindexed(1, &count, &(-BASE as _), datatype, new));
        sys::PMPI_Type_commit(&mut shifted);
        let code = pack((BASE as Buffer, 1, shifted), to, comm);
        real::type_free(&mut shifted);
        code
    }
}

/// The size and hash of several blocks, one after another.
///
/// # Safety
/// As for [`Data::payload`].
pub unsafe fn joint_payload(blocks: &[Data], comm: MPI_Comm) -> Payload {
    // SAFETY: by the contract.
    unsafe {
        if let [block] = blocks {
            return block.payload(block.bytes(), comm);
        }
        Payload {
            bytes: Some(blocks.iter().map(Data::bytes).sum()),
            hash: hash_pieces(blocks.iter().map(|block| (block, block.bytes())), comm),
        }
    }
}

unsafe fn hash_pieces<'a>(
    blocks: impl IntoIterator<Item = (&'a Data, u64)>,
    comm: MPI_Comm,
) -> Option<u64> {
    let mut hasher = Xxh3Default::new();
    for (block, bytes) in blocks {
        // SAFETY: the caller's data is readable.
        unsafe { block.read(bytes, comm, |piece| hasher.update(piece))? };
    }
    Some(hasher.digest())
}
