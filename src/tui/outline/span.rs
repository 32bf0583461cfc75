//! Ranges of the children of one call or iteration.
//!
//! A position can be 100,000 levels deep, so a range does not hold its own: it names a prefix of
//! the outline's *spine*, the position that the outline was opened at, and the few keys beyond it.

use provscope_trace::position::Key;

use crate::align::Target;

pub const FIRST: Key = Key {
    point: 0,
    count: 0,
    callee: 0,
};
pub const LAST: Key = Key {
    point: u32::MAX,
    count: u64::MAX,
    callee: u64::MAX,
};

/// A call, an iteration, or the whole run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    shared: usize,
    own: Vec<Key>,
}

impl Scope {
    pub fn on_spine(depth: usize) -> Self {
        Self {
            shared: depth,
            own: Vec::new(),
        }
    }

    pub fn depth(&self) -> usize {
        self.shared + self.own.len()
    }

    pub fn child(&self, key: Key) -> Self {
        let mut child = self.clone();
        child.own.push(key);
        child
    }

    pub fn keys<'a>(&'a self, spine: &'a [Key]) -> impl Iterator<Item = Key> + 'a {
        spine[..self.shared].iter().chain(&self.own).copied()
    }

    pub fn target(&self, spine: &[Key], child: Key) -> Target {
        self.keys(spine).chain([child]).collect()
    }

    /// The child that holds a position, of which `on_spine` keys are known to be the spine's.
    pub fn child_holding(&self, position: &[Key], on_spine: usize) -> Option<Key> {
        let inside = self.shared <= on_spine && position[self.shared..].starts_with(&self.own);
        position.get(self.depth()).copied().filter(|_| inside)
    }
}

/// The children of a scope from `from` up to, and without, `to`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub scope: Scope,
    pub from: Key,
    pub to: Key,
}

impl Span {
    pub fn whole(scope: Scope) -> Self {
        Self {
            scope,
            from: FIRST,
            to: LAST,
        }
    }

    pub fn contains(&self, child: Key) -> bool {
        (self.from..self.to).contains(&child)
    }

    /// The part between two keys, unless it is empty.
    pub fn part(&self, from: Key, to: Key) -> Option<Self> {
        let (from, to) = (from.max(self.from), to.min(self.to));
        let scope = self.scope.clone();
        (from < to).then_some(Self { scope, from, to })
    }
}

/// The least key above this one.
pub fn after(key: Key) -> Key {
    match key.callee.checked_add(1) {
        Some(callee) => Key { callee, ..key },
        None => Key {
            count: key.count.saturating_add(1),
            callee: 0,
            ..key
        },
    }
}

/// The bounds of all iterations of a child's loop, or of all that its call instruction called.
pub fn point_bounds(Key { point, .. }: Key) -> [Key; 2] {
    [point, point.saturating_add(1)].map(|point| Key { point, ..FIRST })
}
