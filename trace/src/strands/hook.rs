//! How instrumented code tells the recorder about work sharing and mutexes.

/// `fn(event: u64, first: u64, second: u64) -> u64`, a weak symbol like those of [`crate::hooks`].
/// It gives 1 if the thread shares its work with others, and else 0.
pub const NAME: &str = "provscope_share_1";

/// A work-sharing loop begins.
pub const LOOP: u64 = 0;
/// The decision whether to run a `single` is next.
pub const SINGLE: u64 = 1;
/// A run of the loop begins, over the logical iterations from `first` to `second`.
pub const PIECE: u64 = 2;
/// The loop or `single` is over.
pub const END: u64 = 3;
/// What follows is the compiler's own code, whose path depends on the schedule.
pub const HUSH: u64 = 4;
/// That code is over. It is to look as if the successor numbered `first` had led past it.
pub const UNHUSH: u64 = 5;
/// `pthread_mutex_lock` is next.
pub const LOCK: u64 = 6;
/// `pthread_mutex_unlock` is next.
pub const UNLOCK: u64 = 7;
/// A wait on a condition variable is next.
pub const WAIT: u64 = 8;
/// An atomic update that is part of a reduction is next.
pub const TURN: u64 = 9;
/// That update is over.
pub const END_TURN: u64 = 10;
/// The body of a region or task begins, at the address `first`. Its reductions take turns.
pub const BODY: u64 = 11;
