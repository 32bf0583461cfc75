//! A few hundred consecutive levels of a position, packed.
//!
//! Only recursion makes a position deep, and recursion repeats itself: its levels differ in little
//! but their marks, which rise by the same few steps. So each level is one byte, which picks from
//! the segment's short list of distinct levels. Picks that repeat in a short cycle are stored once.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use super::{Key, Level, LevelKind};

/// As many as a byte can pick from.
pub(super) const LEN: usize = 256;
/// How many of the latest shapes a level is compared with.
const LOOK_BACK: usize = 32;
const LONGEST_CYCLE: usize = 16;
const KEY_BYTES: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Segment {
    /// The depth of its first level: a multiple of [`LEN`].
    pub start: usize,
    /// A hash of all the position's keys, from the outermost to this segment's last.
    pub fingerprint: u128,
    len: usize,
    /// The last mark of each [`series`] before the segment, and at its end.
    marks: [[u64; 2]; 2],
    /// Levels whose marks are steps from the last of their series.
    shapes: Box<[Level]>,
    /// To be repeated up to `len`.
    picks: SmallVec<[u8; LONGEST_CYCLE]>,
}

/// Frames are marked with stream offsets, and the rest with call indices.
fn series(level: &Level) -> usize {
    usize::from(level.kind == LevelKind::Frame)
}

impl Segment {
    /// Packs at most [`LEN`] levels, which follow those of the full segment `outer`.
    pub fn pack(outer: Option<&Segment>, levels: &[Level]) -> Self {
        let marks_before = outer.map_or([0; 2], |outer| outer.marks[1]);
        let (mut shapes, mut marks) = (Vec::new(), marks_before);
        let pick = |level: &Level| {
            let before = std::mem::replace(&mut marks[series(level)], level.mark);
            let mark = level.mark.wrapping_sub(before);
            let shape = Level { mark, ..*level };
            let mut recent = (0..shapes.len()).rev().take(LOOK_BACK);
            recent.find(|&at| shapes[at] == shape).unwrap_or_else(|| {
                shapes.push(shape);
                shapes.len() - 1
            }) as u8
        };
        let picks: SmallVec<[u8; LEN]> = levels.iter().map(pick).collect();
        Self {
            start: outer.map_or(0, Self::end),
            fingerprint: fingerprint(outer.map_or(0, |outer| outer.fingerprint), levels),
            len: levels.len(),
            marks: [marks_before, marks],
            picks: SmallVec::from_slice(cycle(&picks)),
            shapes: shapes.into(),
        }
    }

    /// Whether one that was read from a file can follow so many levels.
    pub fn is_sound_at(&self, depth: usize) -> bool {
        let has_shape = |pick: &u8| usize::from(*pick) < self.shapes.len();
        (self.start == depth && depth.is_multiple_of(LEN) && self.len <= LEN)
            && (1..=self.len).contains(&self.picks.len())
            && self.picks.iter().all(has_shape)
    }

    /// The depth past its last level.
    pub fn end(&self) -> usize {
        self.start + self.len
    }

    pub fn key(&self, depth: usize) -> Key {
        self.shapes[usize::from(self.picks[(depth - self.start) % self.picks.len()])].key
    }

    pub fn levels(&self) -> impl Iterator<Item = Level> + '_ {
        let mut marks = self.marks[0];
        self.picks.iter().cycle().take(self.len).map(move |&pick| {
            let shape = self.shapes[usize::from(pick)];
            let mark = marks[series(&shape)].wrapping_add(shape.mark);
            marks[series(&shape)] = mark;
            Level { mark, ..shape }
        })
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.shapes) + self.picks.len()
    }
}

/// The shortest beginning that all the rest repeats, if that is short.
fn cycle(picks: &[u8]) -> &[u8] {
    let mut lengths = 1..picks.len().min(LONGEST_CYCLE + 1);
    let shortest = lengths.find(|&len| picks.starts_with(&picks[len..]));
    &picks[..shortest.unwrap_or(picks.len())]
}

fn fingerprint(outer: u128, levels: &[Level]) -> u128 {
    let mut room = [0; size_of::<u128>() + KEY_BYTES * LEN];
    let bytes = &mut room[..size_of::<u128>() + KEY_BYTES * levels.len()];
    let (head, keys) = bytes.split_at_mut(size_of::<u128>());
    head.copy_from_slice(&outer.to_le_bytes());
    for (bytes, Level { key, .. }) in keys.as_chunks_mut::<KEY_BYTES>().0.iter_mut().zip(levels) {
        bytes[..4].copy_from_slice(&key.point.to_le_bytes());
        bytes[4..12].copy_from_slice(&key.count.to_le_bytes());
        bytes[12..].copy_from_slice(&key.callee.to_le_bytes());
    }
    xxh3_128(bytes)
}
