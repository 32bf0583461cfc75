//! The chunk that is being filled. A zero follows its last record, and a record's header is stored
//! last, so a killed process leaves all of a record or none.

use std::sync::atomic::{Ordering, compiler_fence};

use serde::Serialize;

use super::brief::Words;
use super::record::{self, BUFFER_LEN, HEADER_LEN};
use super::{require, transfer};
use crate::stream::LiveBuffer;

pub(crate) enum Buffer {
    Memory(Box<[u8; BUFFER_LEN]>),
    /// It holds [`BUFFER_LEN`] bytes.
    Mapped(LiveBuffer),
}

impl Buffer {
    #[inline]
    pub fn bytes(&mut self) -> &mut [u8; BUFFER_LEN] {
        match self {
            Self::Memory(bytes) => bytes,
            // SAFETY: the buffer was mapped with this capacity, and is borrowed with `self`.
            Self::Mapped(live) => unsafe { &mut *live.start().cast() },
        }
    }

    /// Drops the records from `at` on.
    #[inline]
    pub fn truncate(&mut self, at: usize) {
        self.bytes()[at] = 0;
        compiler_fence(Ordering::SeqCst);
    }

    /// Writes a record at `at` and gives its end, or `None` if it does not fit.
    pub fn put(&mut self, at: usize, kind: u8, body: &impl Serialize) -> Option<usize> {
        self.put_with(at, |room| {
            let len = postcard::to_slice(body, room).ok()?.len();
            Some((record::header(kind, len as u32), len))
        })
    }

    /// The same for a brief record, whose words and time come from `fill`.
    #[inline]
    pub(super) fn put_brief(
        &mut self,
        at: usize,
        (kind, prefix): (u8, &[u8]),
        fill: impl FnOnce(&mut Words) -> Option<u32>,
    ) -> Option<usize> {
        self.put_with(at, |room| {
            let (start, room) = room.split_at_mut_checked(prefix.len())?;
            start.copy_from_slice(prefix);
            let mut words = Words::new(room);
            let time = fill(&mut words)?;
            let header = record::header(kind + words.count as u8, time);
            Some((header, prefix.len() + 8 * words.count))
        })
    }

    /// The same for a brief record whose only word, if any, is `hash`.
    #[inline(always)]
    pub fn put_transfer<const N: usize>(
        &mut self,
        at: usize,
        (kind, time, prefix): (u8, u32, [u8; N]),
        hash: Option<u64>,
    ) -> Option<usize> {
        // With room for the longest, one check does for all the stores.
        require(at < BUFFER_LEN - transfer::LEN)?;
        self.put_with(at, |room| {
            let words = usize::from(hash.is_some());
            room[..N].copy_from_slice(&prefix);
            if let Some(hash) = hash {
                room[N..N + 8].copy_from_slice(&hash.to_le_bytes());
            }
            Some((record::header(kind + words as u8, time), N + 8 * words))
        })
    }

    /// `body` gives the header, and how much it wrote.
    #[inline(always)]
    fn put_with(
        &mut self,
        at: usize,
        body: impl FnOnce(&mut [u8]) -> Option<([u8; HEADER_LEN], usize)>,
    ) -> Option<usize> {
        let (place, room) = self.bytes()[at..].split_first_chunk_mut()?;
        let (header, len) = body(room)?;
        *room.get_mut(len)? = 0;
        compiler_fence(Ordering::SeqCst);
        *place = header;
        Some(at + HEADER_LEN + len)
    }
}
