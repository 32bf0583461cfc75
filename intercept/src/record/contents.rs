//! How a derived datatype was made, and so which blocks of other types it consists of.

use std::ffi::c_int;
use std::rc::Rc;

use mpi_sys as sys;

use super::datatypes::{Datatype, Form, digest_of};
use crate::sys::handles::*;
use crate::sys::real;

unsafe extern "C" {
    safe fn provscope_combiner(combiner: c_int) -> Combiner;
    safe fn provscope_is_c_order(order: c_int) -> bool;
}

/// In the order of `operators.c`, since each MPI has its own numbers.
#[derive(Clone, Copy, PartialEq, Hash)]
#[repr(C)]
#[expect(dead_code, reason = "C makes them")]
enum Combiner {
    Dup,
    Contiguous,
    Vector,
    Hvector,
    Indexed,
    Hindexed,
    IndexedBlock,
    HindexedBlock,
    Struct,
    Subarray,
    Resized,
    Other,
}

impl Combiner {
    /// A large-count form gives counts and then offsets in one array. This is how many are counts.
    fn counts_among(self, large: &[i64]) -> usize {
        match self {
            Self::Resized => 0,
            Self::Hvector | Self::HindexedBlock => 2,
            Self::Hindexed | Self::Struct => 1 + large[0] as usize,
            _ => large.len(),
        }
    }
}

pub struct Contents {
    combiner: Combiner,
    integers: Vec<i64>,
    addresses: Vec<i64>,
    pub parts: Vec<Rc<Datatype>>,
}

/// So many elements of a part, at an offset in bytes.
pub type Block<'a> = (i64, i64, &'a Rc<Datatype>);

impl Contents {
    /// `None` for a predefined datatype, which is made of no other.
    ///
    /// # Safety
    /// `handle` is a datatype, and MPI outlives the result.
    pub unsafe fn of(handle: MPI_Datatype) -> Option<Self> {
        let (mut lens, mut large, mut combiner) = ([0; 3], Vec::<sys::MPI_Count>::new(), 0);
        let [ints, addresses, parts] = &mut lens;
        // SAFETY: by the contract, and each array has the length that MPI gave.
        unsafe {
            // The plain forms fail on a datatype that was made with large counts.
            #[cfg(large_counts)]
            large.resize(
                output(|large| {
                    sys::PMPI_Type_get_envelope_c(
                        handle,
                        ints,
                        addresses,
                        large,
                        parts,
                        &mut combiner,
                    )
                }) as usize,
                0,
            );
            #[cfg(not(large_counts))]
            sys::PMPI_Type_get_envelope(handle, ints, addresses, parts, &mut combiner);
            let [i, a, p] = Some(lens).filter(|lens| lens[2] > 0)?;
            let (mut ints, mut addresses) = (vec![0; i as usize], vec![0; a as usize]);
            let mut parts = vec![datatype_null(); p as usize];
            let to = (
                ints.as_mut_ptr(),
                addresses.as_mut_ptr(),
                parts.as_mut_ptr(),
                large.as_mut_ptr(),
            );
            #[cfg(large_counts)]
            sys::PMPI_Type_get_contents_c(
                handle,
                i,
                a,
                large.len() as _,
                p,
                to.0,
                to.1,
                to.3,
                to.2,
            );
            #[cfg(not(large_counts))]
            sys::PMPI_Type_get_contents(handle, i, a, p, to.0, to.1, to.2);
            let combiner = provscope_combiner(combiner);
            let mut integers = Vec::from_iter(ints.into_iter().map(i64::from));
            let mut addresses: Vec<i64> = addresses.into_iter().map(|it| it as _).collect();
            if !large.is_empty() {
                addresses = large.split_off(combiner.counts_among(&large));
                // A subarray's sizes come between its number of dimensions and its order.
                let at = integers.len().min(1);
                integers.splice(at..at, large);
            }
            Some(Self {
                combiner,
                integers,
                addresses,
                parts: (parts.into_iter().map(|it| Datatype::describe(it).into())).collect(),
            })
        }
    }

    /// A digest of where the parts lie, but for [`Self::offsets`]. `None` if they only follow one
    /// another.
    pub fn layout(&self) -> Option<u64> {
        match self.combiner {
            Combiner::Dup | Combiner::Contiguous => None,
            Combiner::Resized => Some(digest_of((self.combiner, self.addresses[1]))),
            Combiner::Subarray => Some(digest_of((self.combiner, self.dimensions()))),
            _ => Some(digest_of((self.combiner, &self.integers))),
        }
    }

    /// The offsets in bytes. In memory they often come from addresses, which differ in every run.
    pub fn offsets(&self) -> &[i64] {
        &self.addresses
    }

    pub fn has_blocks(&self) -> bool {
        self.combiner != Combiner::Other
    }

    /// The blocks of one element, in the order in which MPI sends them.
    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        use Combiner::*;
        let (n, at, part) = (&self.integers, &self.addresses, &self.parts[0]);
        let dimensions = self.dimensions();
        let count = match self.combiner {
            Dup | Resized | Contiguous => 1,
            Subarray => dimensions.iter().skip(1).map(|[_, len, _]| len).product(),
            _ => n[0],
        };
        (0..count).map(move |index| {
            let i = index as usize;
            match self.combiner {
                Dup | Resized | Other => (1, 0, part),
                Contiguous => (n[0], 0, part),
                Vector => (n[1], index * n[2] * part.extent, part),
                Hvector => (n[1], index * at[0], part),
                Indexed => (n[1 + i], n[1 + count as usize + i] * part.extent, part),
                Hindexed => (n[1 + i], at[i], part),
                IndexedBlock => (n[1], n[2 + i] * part.extent, part),
                HindexedBlock => (n[1], at[i], part),
                Struct => (n[1 + i], at[i], &self.parts[i]),
                Subarray => {
                    let [mut stride, row, mut offset] = dimensions[0];
                    let mut rest = index;
                    for [size, len, start] in &dimensions[1..] {
                        offset += (start + rest % len) * stride;
                        (rest, stride) = (rest / len, stride * size);
                    }
                    (row, offset * part.extent, part)
                }
            }
        })
    }

    /// A subarray's size, length and start in each dimension, the fastest first.
    fn dimensions(&self) -> Vec<[i64; 3]> {
        let (Combiner::Subarray, [count, all @ .., order]) = (self.combiner, &self.integers[..])
        else {
            return Vec::new();
        };
        let count = *count as usize;
        let mut dimensions =
            Vec::from_iter((0..count).map(|i| [0, 1, 2].map(|j| all[j * count + i])));
        if provscope_is_c_order(*order as c_int) {
            dimensions.reverse();
        }
        dimensions
    }

    /// Makes the parts fit for packing.
    pub fn commit(&self) {
        for part in self.parts.iter().filter(|part| part.form == Form::Derived) {
            // SAFETY: MPI gave us this handle.
            unsafe { sys::PMPI_Type_commit(&mut { part.handle }) };
        }
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        for part in self.parts.iter().filter(|part| part.form == Form::Derived) {
            // SAFETY: MPI gave us this handle to free.
            unsafe { real::type_free(&mut { part.handle }) };
        }
    }
}
