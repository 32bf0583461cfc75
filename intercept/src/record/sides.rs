//! The three ways in which a collective's arguments describe its blocks of data.

use provscope_trace::notes::Argument;

use super::data::Data;
use super::datatypes::Datatypes;
use super::memory::is_readable;
use super::suspects;
use crate::sys::handles::*;

/// The sending or the receiving side of a collective.
#[derive(Clone, Copy)]
pub struct Side {
    pub buffer: Buffer,
    layout: Layout,
}

#[derive(Clone, Copy)]
enum Layout {
    /// One count and one datatype for all blocks.
    Even(i64, MPI_Datatype),
    /// Counts, displacements in elements, and one datatype.
    Varied(Array, Array, MPI_Datatype),
    /// Counts, displacements in bytes, and datatypes.
    Typed(Array, Array, *const MPI_Datatype),
}

pub fn even(buffer: Buffer, count: impl Into<i64>, datatype: MPI_Datatype) -> Side {
    let layout = Layout::Even(count.into(), datatype);
    Side { buffer, layout }
}

pub fn varied<C, D>(buffer: Buffer, n: *const C, at: *const D, datatype: MPI_Datatype) -> Side {
    let layout = Layout::Varied(Array::new(n), Array::new(at), datatype);
    Side { buffer, layout }
}

pub fn typed<C, D>(buffer: Buffer, n: *const C, at: *const D, types: *const MPI_Datatype) -> Side {
    let layout = Layout::Typed(Array::new(n), Array::new(at), types);
    Side { buffer, layout }
}

/// The unsafe methods ask that the side has the blocks that they are asked for.
impl Side {
    /// Whether the blocks have their own counts.
    pub fn is_varied(self) -> bool {
        !matches!(self.layout, Layout::Even(..))
    }

    /// What a reduction into this side reads: `from`, unless it is in place.
    pub fn input(mut self, from: Buffer) -> Self {
        if !is_in_place(from) {
            self.buffer = from;
        }
        self
    }

    /// The block for the member or neighbour with this index.
    pub unsafe fn block(self, types: &mut Datatypes, index: usize) -> Data {
        // SAFETY: the user's own datatypes, and arrays with an entry for each block.
        unsafe {
            let (count, offset, datatype) = match self.layout {
                Layout::Even(count, datatype) => (count, index as i64 * count, datatype),
                Layout::Varied(counts, at, datatype) => {
                    let (count, at) = (counts.get(index), at.get(index));
                    // From `MPI_BOTTOM` they are addresses, which differ in every run.
                    if count > 0 && !self.buffer.is_null() {
                        types.note(at);
                    }
                    (count, at, datatype)
                }
                Layout::Typed(counts, at, datatypes) => match counts.get(index) {
                    count @ 1.. if !datatypes.is_null() => {
                        if !self.buffer.is_null() {
                            types.note(at.get(index));
                        }
                        (count, at.get(index), *datatypes.add(index))
                    }
                    count => (count, at.get(index), byte()),
                },
            };
            let mut data = types.data(self.buffer, count, datatype);
            let bytes = match self.layout {
                Layout::Typed(..) => offset,
                _ => offset * data.datatype.extent,
            };
            data.buffer = data.buffer.wrapping_byte_offset(bytes as isize);
            if offset < 0 && count > 0 && !self.buffer.is_null() {
                let is_bad = self.has_wrapped(index) || !is_readable(data.buffer, 1);
                let kind = if is_bad {
                    Argument::Displacement
                } else {
                    Argument::BackwardDisplacement
                };
                suspects::argument(kind, offset);
            }
            data
        }
    }

    /// Whether a displacement is the one before plus its count, but for an overflow of `int`.
    unsafe fn has_wrapped(self, index: usize) -> bool {
        let (Layout::Varied(counts, at, _), Some(before)) = (self.layout, index.checked_sub(1))
        else {
            return false;
        };
        // SAFETY: both arrays have these entries.
        let (sum, given) = unsafe {
            (
                at.get(before).wrapping_add(counts.get(before)),
                at.get(index),
            )
        };
        sum != given && i64::from(sum as i32) == given
    }

    /// The first `len` blocks. Even ones lie one after another, and are given as one.
    #[inline]
    pub unsafe fn blocks(self, types: &mut Datatypes, len: usize) -> Vec<Data> {
        // SAFETY: the user's own datatypes, and the side has this many blocks.
        unsafe {
            match self.layout {
                Layout::Even(n, datatype) => {
                    let count = if n < 0 { n } else { n * len as i64 };
                    vec![types.data(self.buffer, count, datatype)]
                }
                _ => (0..len).map(|index| self.block(types, index)).collect(),
            }
        }
    }
}

/// The user's array of counts or displacements, of either width.
#[derive(Clone, Copy)]
pub enum Array {
    Narrow(*const i32),
    Wide(*const i64),
}

impl Array {
    pub fn new<T>(start: *const T) -> Self {
        match size_of::<T>() {
            4 => Self::Narrow(start.cast()),
            _ => Self::Wide(start.cast()),
        }
    }

    /// A null array reads as zeros, and is left for MPI to refuse.
    pub unsafe fn get(self, index: usize) -> i64 {
        // SAFETY: the caller's array has this entry.
        unsafe {
            match self {
                Self::Narrow(start) if !start.is_null() => (*start.add(index)).into(),
                Self::Wide(start) if !start.is_null() => *start.add(index),
                _ => 0,
            }
        }
    }
}
