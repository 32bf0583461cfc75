//! The bytes of a block stream. Only what the map cannot predict is written.
//!
//! A token's first byte is never zero and gives its length, so a killed process's zero-filled
//! buffer delimits itself. Words are little-endian with the tag in the low byte. No token spans
//! two chunks, and none depends on an address, a time or a flush point.

/// A byte from 1 to this is a decision: the index of the successor taken, plus one.
pub const MAX_DECISION: u8 = 0x5F;
/// A byte that is above [`MAX_DECISION`] by at most this is a [`COUNT`] of that much.
pub const MAX_SHORT_COUNT: u8 = 128;
pub const LAST_SHORT_COUNT: u8 = MAX_DECISION + MAX_SHORT_COUNT;
/// 4 bytes: a successor index too large for one byte.
pub const WIDE_DECISION: u8 = 0xF0;
/// 1 byte: an open or indirect call came back.
pub const RETURNED: u8 = 0xF1;
/// 8 bytes: the function with this [`crate::map::function_id`] began.
pub const ENTRY: u8 = 0xF2;
/// 4 bytes: an MPI function with this code was called. The n-th of these is the call log's n-th.
pub const MPI_CALL: u8 = 0xF3;
/// 8 bytes: how often a counted loop's header ran. A decision follows if the loop has several
/// exit edges, numbered in block order, then successor order.
pub const COUNT: u8 = 0xF4;
/// 16 bytes: an exception or `longjmp` landed in a frame of the function with this id. The second
/// word is `distance << RESUME_BLOCK_BITS | block`, where `distance` is how many bytes lie between
/// that frame's start (after its [`ENTRY`], if any) and this token.
pub const RESUME: u8 = 0xF6;
/// 8 bytes: an indirect call goes to untraced code, named by this address-independent id.
pub const FOREIGN: u8 = 0xF7;
/// 16 bytes: the trace carries on in a frame whose start it never saw (text runs only). A
/// function id, then the block.
pub const JOIN: u8 = 0xF8;

/// 1 byte: other threads were given work here. It is numbered among its call's callbacks.
pub const SPAWN: u8 = 0xE0;
/// 8 bytes: add this signed number to the index of the next [`MPI_CALL`]. Threads log their calls
/// in the order of time, and are walked in the order of pedigree.
pub const CALL_SHIFT: u8 = 0xE1;
/// 16 bytes: a [`crate::strands::marker::Begin`]. This and the next three never reach a walker.
pub const BEGIN: u8 = 0xE2;
/// 16 bytes: a chunk of a shared loop begins, with its first and last logical iteration.
pub const PIECE: u8 = 0xE3;
/// 1 byte: the innermost open strand or construct is over.
pub const END: u8 = 0xE4;
/// 2 bytes: a [`crate::strands::marker::Share`].
pub const SHARE: u8 = 0xE5;
/// 8 bytes, in stitched streams only: the thread that began this many bytes earlier ends here.
pub const CUT: u8 = 0xE6;
/// 8 bytes: a [`CALL_SHIFT`] that holds for the last [`MPI_CALL`] too. Calls are logged as they
/// return, and another thread's did so first. Stitching moves it before that call.
pub const CALL_MOVED: u8 = 0xE7;

pub const RESUME_BLOCK_BITS: u32 = 20;
/// No token is longer than this.
pub const MAX_LEN: usize = 16;

/// The length of the token that starts with `tag`, or 0 if none does.
#[inline]
pub const fn len(tag: u8) -> usize {
    match tag {
        1..=LAST_SHORT_COUNT | RETURNED | SPAWN | END => 1,
        SHARE => 2,
        WIDE_DECISION | MPI_CALL => 4,
        ENTRY | COUNT | FOREIGN | CALL_SHIFT | CUT | CALL_MOVED => 8,
        RESUME | JOIN | BEGIN | PIECE => 16,
        _ => 0,
    }
}

/// How many bytes at the start of `buffer` are whole tokens.
pub fn whole_prefix(buffer: &[u8]) -> usize {
    let mut end = 0;
    while let Some(&tag) = buffer.get(end) {
        if len(tag) == 0 || end + len(tag) > buffer.len() {
            break;
        }
        end += len(tag);
    }
    end
}

/// A token's first word.
#[inline]
pub const fn word(tag: u8, value: u64) -> u64 {
    value << 8 | tag as u64
}

/// A token's 56-bit value, read as a signed number.
pub const fn signed(value: u64) -> i64 {
    (value << 8) as i64 >> 8
}

/// Appends a token of at most 8 bytes, or the first word of a longer one.
pub fn push(bytes: &mut Vec<u8>, tag: u8, value: u64) {
    bytes.extend_from_slice(&word(tag, value).to_le_bytes()[..len(tag).min(8)]);
}

/// The word of the decision for the successor with this index.
pub fn decision(successor: u32) -> u64 {
    match successor < MAX_DECISION.into() {
        true => u64::from(successor) + 1,
        false => word(WIDE_DECISION, successor.into()),
    }
}

pub fn push_decision(bytes: &mut Vec<u8>, successor: u32) {
    let word = decision(successor);
    push(bytes, word as u8, word >> 8);
}

/// Appends the count of a loop whose header ran this often.
pub fn push_count(bytes: &mut Vec<u8>, count: u64) {
    match u8::try_from(count) {
        Ok(short @ 1..=MAX_SHORT_COUNT) => bytes.push(MAX_DECISION + short),
        _ => push(bytes, COUNT, count),
    }
}

/// The count in the token that `bytes` start with, if that is a whole count of either length.
#[inline]
pub fn count_at(bytes: &[u8]) -> Option<u64> {
    match *bytes.first()? {
        COUNT => Some(u64::from_le_bytes(*bytes.first_chunk()?) >> 8),
        ..=MAX_DECISION => None,
        tag => (tag <= LAST_SHORT_COUNT).then(|| (tag - MAX_DECISION).into()),
    }
}
