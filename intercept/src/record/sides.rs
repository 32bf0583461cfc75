//! The three ways in which a collective's arguments describe its blocks of data.

use super::data::Data;
use crate::steer::mpi::scope::Scope;
use crate::sys::handles::*;

/// One side of a collective, as its arguments describe it.
pub trait Side: Copy {
    /// Whether the blocks have their own counts.
    const VARIED: bool;

    fn buffer(self) -> Buffer;

    /// The block for the member or neighbour with this index.
    unsafe fn block(self, scope: &mut Scope, index: usize) -> Data;

    unsafe fn blocks(self, scope: &mut Scope, count: usize) -> Vec<Data> {
        // SAFETY: the side has this many blocks.
        (0..count)
            .map(|index| unsafe { self.block(scope, index) })
            .collect()
    }
}

/// A buffer, a count and a datatype.
#[derive(Clone, Copy)]
pub struct Even<C>(pub Buffer, pub C, pub MPI_Datatype);

/// A buffer, counts, displacements in elements, and a datatype.
#[derive(Clone, Copy)]
pub struct Varied<C, D>(pub Buffer, pub *const C, pub *const D, pub MPI_Datatype);

/// A buffer, counts, displacements in bytes, and datatypes.
#[derive(Clone, Copy)]
pub struct Typed<C, D>(
    pub Buffer,
    pub *const C,
    pub *const D,
    pub *const MPI_Datatype,
);

fn displaced(data: Data, bytes: i64) -> Data {
    let buffer = data.buffer.wrapping_byte_offset(bytes as isize);
    Data { buffer, ..data }
}

impl<C> Even<C> {
    /// What a reduction into this reads: `from`, unless it is in place.
    pub fn input(self, from: Buffer) -> Self {
        match is_in_place(from) {
            true => self,
            false => Self(from, self.1, self.2),
        }
    }
}

impl<C: Integer> Side for Even<C> {
    const VARIED: bool = false;

    fn buffer(self) -> Buffer {
        self.0
    }

    unsafe fn block(self, scope: &mut Scope, index: usize) -> Data {
        // SAFETY: the user's own datatype.
        let data = unsafe { scope.data(self.0, self.1, self.2) };
        let bytes = index as i64 * data.count * data.datatype.extent;
        displaced(data, bytes)
    }

    unsafe fn blocks(self, scope: &mut Scope, count: usize) -> Vec<Data> {
        // SAFETY: the user's own datatype.
        vec![unsafe { scope.data(self.0, self.1.wide() * count as i64, self.2) }]
    }
}

impl<C: Integer, D: Integer> Side for Varied<C, D> {
    const VARIED: bool = true;

    fn buffer(self) -> Buffer {
        self.0
    }

    unsafe fn block(self, scope: &mut Scope, index: usize) -> Data {
        // SAFETY: the arrays have an entry for each block.
        unsafe {
            let data = scope.data(self.0, entry(self.1, index), self.3);
            let bytes = entry(self.2, index) * data.datatype.extent;
            displaced(data, bytes)
        }
    }
}

impl<C: Integer, D: Integer> Side for Typed<C, D> {
    const VARIED: bool = true;

    fn buffer(self) -> Buffer {
        self.0
    }

    unsafe fn block(self, scope: &mut Scope, index: usize) -> Data {
        // SAFETY: the arrays have an entry for each block.
        unsafe {
            let count = entry(self.1, index);
            let datatype = if count > 0 && !self.3.is_null() {
                *self.3.add(index)
            } else {
                byte()
            };
            displaced(scope.data(self.0, count, datatype), entry(self.2, index))
        }
    }
}

/// A missing array is MPI's to refuse.
pub unsafe fn entry(array: *const impl Integer, index: usize) -> i64 {
    if array.is_null() {
        return 0;
    }
    // SAFETY: the caller's array has this entry.
    unsafe { (*array.add(index)).wide() }
}
