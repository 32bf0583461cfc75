//! Answers about one rank that took a walk through its record, and so are kept.

use std::sync::{Mutex, MutexGuard, PoisonError};

use provscope_trace::calls::OpId;
use provscope_trace::position::Level;
use serde::{Deserialize, Serialize};

use super::Anchor;

/// In each run that has the event.
pub(super) type Position = [Vec<Level>; 2];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::align) struct LookUps {
    pub(super) positions: Memo<Anchor, Position>,
    /// By run and receive: the rank and call that sent the message.
    pub(super) senders: Memo<(usize, OpId), Option<(u32, u64)>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Memo<K, V>(Mutex<Vec<(K, V)>>);

impl<K: PartialEq, V: Clone> Memo<K, V> {
    pub fn get_or(&self, key: K, find: impl FnOnce() -> V) -> V {
        if let Some((_, value)) = self.lock().iter().find(|(known, _)| *known == key) {
            return value.clone();
        }
        let value = find();
        self.lock().push((key, value.clone()));
        value
    }
}

impl<K, V> Memo<K, V> {
    fn lock(&self) -> MutexGuard<'_, Vec<(K, V)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone, V: Clone> Clone for Memo<K, V> {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.lock().clone()))
    }
}
