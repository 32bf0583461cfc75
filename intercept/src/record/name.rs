//! Names for threaded work that do not depend on which thread does it.
//!
//! A name is a hash of the name of the enclosing work, and of a count within that.

use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Each kind has its own count, so that an extra lock does not rename the tasks. The values
/// go into names, and are part of the format.
#[derive(Clone, Copy)]
pub enum Kind {
    Turn = 0,
    Point = 1,
    Task = 2,
    Call = 3,
    /// A region or a thread.
    Fork = 4,
    Mutex = 5,
    /// A member's code from one barrier to the next.
    Phase = 6,
    Construct = 7,
    Bounds = 8,
    Chunk = 9,
    /// The barrier that ends a region.
    Join = 10,
    Member = 11,
    /// The main thread's serial code after a root.
    Serial = 12,
}

#[derive(Clone, Copy, Default)]
pub struct Name {
    pub own: u64,
    /// The same work's name in the run that is replayed, if its root was found there.
    pub original: Option<u64>,
}

impl Name {
    pub fn child(self, kind: Kind, index: u64) -> Self {
        let bytes = (u128::from(index) << 8 | kind as u128).to_le_bytes();
        let derive = |parent| xxh3_64_with_seed(&bytes, parent);
        Self {
            own: derive(self.own),
            original: self.original.map(derive),
        }
    }
}

/// Names the things that happen within one named stretch of work.
#[derive(Clone, Copy, Default)]
pub struct Namer {
    name: Name,
    counts: [u64; Kind::Mutex as usize + 1],
}

impl Namer {
    pub fn new(name: Name) -> Self {
        let counts = Default::default();
        Self { name, counts }
    }

    /// `kind` is one of those up to `Mutex`.
    pub fn next(&mut self, kind: Kind) -> Name {
        let count = &mut self.counts[kind as usize];
        *count += 1;
        self.name.child(kind, *count)
    }
}
