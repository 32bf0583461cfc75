//! Sizes and hashes of the user's data: a datatype's own bytes, in its order, without its gaps.

use std::ffi::c_int;
use std::rc::Rc;

use mpi_sys as sys;
use provscope_trace::calls::Payload;
use provscope_trace::values::Collector;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::contents::Contents;
use super::datatypes::{Datatype, Form};
use super::memory::is_readable;
use super::values;
use crate::session;
use crate::sys::handles::*;
use crate::sys::real;

/// About how much is packed at a time.
const PIECE: u64 = 256 << 10;
/// An element that cannot be taken apart is packed whole, up to this size.
const LARGEST_PIECE: u64 = 16 << 20;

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
        unsafe { self.payload_into(None, bytes, comm) }
    }

    /// The same, and the run keeps the numbers too.
    ///
    /// # Safety
    /// As for [`Self::payload`].
    #[inline]
    pub unsafe fn payload_with_values(&self, bytes: u64, comm: MPI_Comm) -> Payload {
        // SAFETY: by the contract.
        unsafe { self.payload_into(self.collector(bytes), bytes, comm) }
    }

    #[inline]
    pub fn collector(&self, bytes: u64) -> Option<Collector> {
        Collector::new(self.datatype.element?, bytes)
    }

    #[inline]
    unsafe fn payload_into(
        &self,
        collector: Option<Collector>,
        bytes: u64,
        comm: MPI_Comm,
    ) -> Payload {
        // SAFETY: the caller's data is readable.
        let hash = unsafe {
            match self.datatype.is_dense() && self.may_read(bytes) {
                true => {
                    let data = dense(self.buffer, bytes);
                    let hash = xxh3_64(data);
                    if let Some(mut collector) = collector {
                        collector.add(data);
                        values::keep(hash, collector);
                    }
                    Some(hash)
                }
                false => hash_pieces([(self, bytes)], collector, comm),
            }
        };
        let bytes = Some(bytes);
        Payload { bytes, hash }
    }

    /// Whether the first `bytes` no longer have this hash. The program may have freed them.
    ///
    /// # Safety
    /// As for [`Self::payload`].
    #[inline]
    pub unsafe fn has_changed(&self, hash: u64, bytes: u64, comm: MPI_Comm) -> bool {
        let Datatype { extent, span, .. } = *self.datatype;
        let span = (self.count - 1).saturating_mul(extent).saturating_add(span);
        (bytes > 0 && extent > 0 && is_readable(self.first_byte(), span as usize))
            // SAFETY: all of it is readable.
            && unsafe { self.payload(bytes, comm) }.hash.is_some_and(|now| now != hash)
    }

    /// False under `--no-data`, and for memory that the CPU cannot read.
    #[inline]
    fn may_read(&self, bytes: u64) -> bool {
        let len = if self.datatype.is_dense() {
            bytes
        } else {
            bytes.min(1)
        };
        !session::has_no_data() && is_readable(self.first_byte(), len as usize)
    }

    /// Gives the first `bytes` to `take`, piece by piece. `None` if they cannot be read.
    unsafe fn read(&self, bytes: u64, comm: MPI_Comm, take: &mut dyn FnMut(&[u8])) -> Option<()> {
        if bytes == 0 {
            return Some(());
        }
        // MPI will refuse these itself.
        if self.datatype.form == Form::Invalid || comm == comm_null() || session::has_no_data() {
            return None;
        }
        match self.may_read(bytes) {
            // SAFETY: by the contract of `payload`.
            true => unsafe { self.read_checked(bytes, comm, take) },
            false if self.buffer.is_null() => None,
            false => unreadable(),
        }
    }

    unsafe fn read_checked(
        &self,
        bytes: u64,
        comm: MPI_Comm,
        take: &mut dyn FnMut(&[u8]),
    ) -> Option<()> {
        let datatype = &self.datatype;
        // SAFETY: the data is readable.
        unsafe {
            if datatype.is_dense() {
                take(dense(self.buffer, bytes));
                return Some(());
            }
            // MPI packs only whole elements, and packs the padding of a long double too.
            if (datatype.size > PIECE || datatype.has_long_double)
                && let Some(contents) = Contents::of(datatype.handle).filter(Contents::has_blocks)
            {
                return self.read_blocks(&contents, bytes, comm, take);
            }
            self.read_packed(bytes, comm, take)
        }
    }

    #[inline]
    fn first_byte(&self) -> Buffer {
        (self.buffer).wrapping_byte_offset(self.datatype.first_byte as isize)
    }

    pub fn element(&self, index: u64) -> Buffer {
        (self.buffer).wrapping_byte_offset((index as i64 * self.datatype.extent) as isize)
    }

    unsafe fn read_blocks(
        &self,
        contents: &Contents,
        mut left: u64,
        comm: MPI_Comm,
        take: &mut dyn FnMut(&[u8]),
    ) -> Option<()> {
        contents.commit();
        for index in 0..left.div_ceil(self.datatype.size) {
            for (count, offset, datatype) in contents.blocks() {
                let buffer = self.element(index).wrapping_byte_offset(offset as isize);
                let datatype = datatype.clone();
                let block = Self {
                    buffer,
                    count,
                    datatype,
                };
                let bytes = block.bytes().min(left);
                if bytes > 0 {
                    // SAFETY: the block is within the data.
                    unsafe { block.read_checked(bytes, comm, take)? };
                }
                left -= bytes;
            }
        }
        Some(())
    }

    unsafe fn read_packed(
        &self,
        bytes: u64,
        comm: MPI_Comm,
        take: &mut dyn FnMut(&[u8]),
    ) -> Option<()> {
        let Datatype {
            size,
            handle,
            has_long_double,
            form,
            ..
        } = *self.datatype;
        if size > LARGEST_PIECE || (has_long_double && form == Form::Derived) {
            return unreadable();
        }
        let (mut packed, mut done) = (Vec::new(), 0);
        while done < bytes {
            let count = (bytes - done).min(PIECE).div_ceil(size);
            packed.resize((count * size) as usize, 0);
            let from = (self.element(done / size), count as c_int, handle);
            // SAFETY: these elements are within the data, and `packed` has room for them.
            if unsafe { pack(from, &mut packed, comm) } != SUCCESS {
                return unreadable();
            }
            if has_long_double {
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

    /// A packed copy, for MPI to send in place of the data. It is no part of the run.
    ///
    /// # Safety
    /// As for [`Self::payload`].
    pub unsafe fn copy(&self, bytes: u64, comm: MPI_Comm) -> Option<Vec<u8>> {
        let mut copy = Vec::new();
        (bytes == 0 || self.datatype.form != Form::Invalid).then_some(())?;
        // SAFETY: by the contract. MPI can pack from a GPU too, but only up to 2 GiB.
        unsafe {
            if c_int::try_from(bytes).is_err() {
                is_readable(self.first_byte(), 1).then_some(())?;
                self.read_checked(bytes, comm, &mut |piece| copy.extend(piece))?;
            } else if bytes > 0 {
                copy.resize(bytes as usize, 0);
                let from = (self.buffer, self.count as c_int, self.datatype.handle);
                (pack(from, &mut copy, comm) == SUCCESS).then_some(())?;
            }
        }
        Some(copy)
    }
}

/// # Safety
/// `buffer` has so many readable bytes.
#[inline]
pub unsafe fn dense<'a>(buffer: Buffer, bytes: u64) -> &'a [u8] {
    match bytes {
        0 => &[],
        // SAFETY: by the contract.
        _ => unsafe { std::slice::from_raw_parts(buffer.cast(), bytes as usize) },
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

/// The size and hash of several blocks, one after another. The run keeps their numbers.
///
/// # Safety
/// As for [`Data::payload`].
pub unsafe fn joint_payload(blocks: &[Data], comm: MPI_Comm) -> Payload {
    // SAFETY: by the contract.
    unsafe {
        if let [block] = blocks {
            return block.payload_with_values(block.bytes(), comm);
        }
        let bytes = blocks.iter().map(Data::bytes).sum();
        let mut filled = blocks.iter().filter(|block| block.bytes() > 0);
        let first = filled.next();
        let first =
            first.filter(|first| filled.all(|it| it.datatype.element == first.datatype.element));
        let collector = first.and_then(|first| first.collector(bytes));
        Payload {
            bytes: Some(bytes),
            hash: hash_pieces(
                blocks.iter().map(|block| (block, block.bytes())),
                collector,
                comm,
            ),
        }
    }
}

unsafe fn hash_pieces<'a>(
    blocks: impl IntoIterator<Item = (&'a Data, u64)>,
    mut collector: Option<Collector>,
    comm: MPI_Comm,
) -> Option<u64> {
    let mut hasher = Xxh3Default::new();
    let mut take = |piece: &[u8]| {
        hasher.update(piece);
        collector
            .iter_mut()
            .for_each(|collector| collector.add(piece));
    };
    for (block, bytes) in blocks {
        // SAFETY: the caller's data is readable.
        unsafe { block.read(bytes, comm, &mut take)? };
    }
    let hash = hasher.digest();
    if let Some(collector) = collector {
        values::keep(hash, collector);
    }
    Some(hash)
}
