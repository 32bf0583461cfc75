//! Ranges of the children of one call or iteration.
//!
//! A position can be 100,000 levels deep, so a range does not hold its own: it names a prefix of
//! the outline's *base*, the position that it was opened at, and the few keys beyond it.

use provscope_trace::position::{Key, Level, Position};

/// A call, an iteration, or the whole run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    shared: usize,
    own: Vec<Key>,
}

impl Scope {
    pub fn on_base(depth: usize) -> Self {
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

    pub fn position(&self, base: &Position) -> Position {
        let own = Vec::from_iter(self.own.iter().copied().map(Level::named));
        base.with(self.shared, &own)
    }

    /// The child that holds a position, of which `on_base` keys are known to be the base's.
    pub fn child_holding(&self, position: &Position, on_base: usize) -> Option<Key> {
        let mut own = self.own.iter().zip(self.shared..);
        let inside =
            self.shared <= on_base && own.all(|(key, depth)| position.key(depth) == Some(*key));
        inside.then(|| position.key(self.depth()))?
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
            from: Key::FIRST,
            to: Key::LAST,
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
    [point, point.saturating_add(1)].map(|point| Key {
        point,
        ..Key::FIRST
    })
}
