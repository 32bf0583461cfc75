//! How instrumented code meets the recorder.
//!
//! Each thread has one [`Cell`]. A function copies its cursor into a local, writes tokens through
//! that, and puts it back before a call or return. The recorder's functions are weak symbols, so a
//! program runs without the library too. Their names carry the version of this contract.

use crate::computed::{Entry, Strip};

/// `fn(map: *const u8, len: usize)`: a constructor announces its module's encoded map.
pub const REGISTER: &str = "provscope_register_1";
/// `fn(limit: *mut u8, start: u64, function: u64, block: u64)`: an exception or `longjmp` landed
/// in a frame that began at this stream offset, when the cell held this limit.
pub const RESUME: &str = "provscope_resume_1";
/// `fn(target: *const u8)`: nothing was recorded under an indirect call to `target`.
pub const FOREIGN: &str = "provscope_foreign_1";

/// `fn()`: a function with branches began that cannot be traced, such as a coroutine.
pub const UNTRACEABLE: &str = "provscope_untraceable_1";

/// One of a thread's buffers, each of which has a cell.
pub struct Lane {
    /// `fn() -> *mut Cell`: brings the thread's cursor back below its limit.
    pub refill: &'static str,
    /// The thread-local variables that the objects of an executable or library share: a pointer to
    /// the thread's cell, and the cell and buffer to use when no recorder is loaded.
    pub slot: &'static str,
    pub spare: &'static str,
    pub spare_len: usize,
}

const TOKENS: Lane = Lane {
    refill: "provscope_refill_1",
    slot: "provscope.slot.1",
    spare: "provscope.spare.1",
    spare_len: size_of::<Cell>() + SCRATCH + SLACK,
};
const VALUES: Lane = Lane {
    refill: "provscope_refill_values_1",
    slot: "provscope.values.slot.1",
    spare: "provscope.values.spare.1",
    spare_len: size_of::<Cell>() + SCRATCH + VALUE_SLACK,
};

/// The tokens' is first.
pub fn lanes(has_values: bool) -> &'static [Lane] {
    if has_values {
        &[TOKENS, VALUES]
    } else {
        &[TOKENS]
    }
}

/// The section in which a binary holds its modules' maps, one right after another.
pub const MAP_SECTION: &str = "provscope_maps";

/// The variable through which `provscope cc` hands its filter flags to the pass or the plugin, one a line.
pub const FILTERS: &str = "PROVSCOPE_INTERNAL_FILTERS";
/// Among those, the flag that asks for values too.
pub const VALUES_FLAG: &str = "--values";
/// The variable that names the directory in which the pass keeps each source that it compiles.
pub const COMPILED: &str = "PROVSCOPE_INTERNAL_COMPILED";

/// The name of a source in that directory.
pub fn compiled_name(md5: [u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(md5))
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Where the next token goes. Null until the thread's first token.
    pub cursor: *mut u8,
    /// A cursor at or past this calls for a refill. Null mutes whatever is called meanwhile.
    pub limit: *mut u8,
    /// The cursor's address plus this is its offset in the stream. For values, it is how far the
    /// cursor moves past an entry that only a log wants: 0, unless there is one.
    pub base: u64,
}

/// The most that code writes past the limit before it checks.
pub const MAX_OVERRUN: usize = 512;
/// Writable bytes past any limit. A frame that an unseen unwinding skipped may have left one
/// overrun behind, and the last store may be wider than its token.
pub const SLACK: usize = 2 * MAX_OVERRUN + 64;
/// The bytes below the limit of a buffer whose content is thrown away.
pub const SCRATCH: usize = 1024;

/// A block with more values checks the buffer after so many.
pub const MAX_UNCHECKED_VALUES: usize = 32;
/// The plan counts a value as one byte of tokens, and both buffers are checked together. A strip
/// has a check before it.
pub const VALUE_SLACK: usize =
    (MAX_OVERRUN + 4 * MAX_UNCHECKED_VALUES) * size_of::<Entry>() + Strip::MAX_BYTES;
