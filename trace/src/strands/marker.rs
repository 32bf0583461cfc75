//! The tokens that cut a thread's stream into strands.

use crate::token;

const STREAM_BITS: u32 = 22;
const THREAD_BITS: u32 = 16;

/// A process that starts more threads than this stops recording.
pub const MAX_STREAMS: u32 = 1 << STREAM_BITS;

/// Where a `SPAWN` token is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spawn {
    pub stream: u32,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A member of a team of this size. An `END` follows.
    Member { size: u16 },
    /// An `END` follows.
    Task,
    /// A plain thread, which goes on to the end of its stream.
    Thread,
    /// A member of a team that may be cancelled, and whose loops therefore cannot be joined.
    Cancellable,
}

/// The start of a strand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Begin {
    pub parent: Spawn,
    pub role: Role,
    /// The OpenMP thread number that runs it.
    pub thread: u16,
}

/// A work-sharing construct, which every member of a team meets. An `END` follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    /// A loop or `sections`. Each `PIECE` in it starts one run of the loop over a chunk.
    Loop = 0,
    /// It holds the decision whether to run the body, and the body.
    Single = 1,
}

impl Begin {
    pub fn encode(self) -> [u8; 16] {
        let (role, size) = match self.role {
            Role::Member { size } => (0, size),
            Role::Task => (1, 0),
            Role::Thread => (2, 0),
            Role::Cancellable => (3, 0),
        };
        let threads =
            (role << THREAD_BITS | u64::from(size)) << THREAD_BITS | u64::from(self.thread);
        let value = threads << STREAM_BITS | u64::from(self.parent.stream);
        two_words(token::BEGIN, value, self.parent.offset)
    }

    pub(super) fn decode(value: u64, offset: u64) -> Self {
        let threads = value >> STREAM_BITS;
        let size = (threads >> THREAD_BITS) as u16;
        Self {
            parent: Spawn {
                stream: value as u32 % MAX_STREAMS,
                offset,
            },
            role: match threads >> (2 * THREAD_BITS) {
                0 => Role::Member { size },
                1 => Role::Task,
                2 => Role::Thread,
                _ => Role::Cancellable,
            },
            thread: threads as u16,
        }
    }
}

impl Share {
    pub fn encode(self) -> [u8; 2] {
        [token::SHARE, self as u8]
    }
}

/// The start of a chunk with these logical iterations, both included.
pub fn piece(first: u64, last: u64) -> [u8; 16] {
    two_words(token::PIECE, first, last)
}

pub fn call_shift(by: i64) -> [u8; 8] {
    token::word(token::CALL_SHIFT, by as u64).to_le_bytes()
}

pub fn call_moved(by: i64) -> [u8; 8] {
    token::word(token::CALL_MOVED, by as u64).to_le_bytes()
}

pub(super) fn two_words(tag: u8, value: u64, second: u64) -> [u8; 16] {
    (u128::from(second) << 64 | u128::from(token::word(tag, value))).to_le_bytes()
}

/// The value of the whole token at the start of `bytes`, and its second word or 0.
pub(super) fn words(bytes: &[u8]) -> (u64, u64) {
    let len = token::len(bytes[0]);
    let mut padded = [0; 16];
    padded[..len].copy_from_slice(&bytes[..len]);
    let both = u128::from_le_bytes(padded);
    (both as u64 >> 8, (both >> 64) as u64)
}
