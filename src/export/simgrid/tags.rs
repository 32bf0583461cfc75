//! The replayer has one communicator, so each tag of each real one needs a tag of its own there.

use std::collections::BTreeSet;

use provscope_trace::calls::{CommId, Tag};
use rustc_hash::FxHashMap;

use crate::export::totals::Totals;

/// The key `None` stands for a communicator's collectives.
pub struct Tags(FxHashMap<(CommId, Option<Tag>), u32>);

impl Tags {
    /// The world's own tags stay as they are.
    pub fn new(totals: &Totals) -> Self {
        let of_messages = totals.channels.keys().map(|it| (it.comm, Some(it.tag)));
        let of_collectives = totals.collectives.keys().map(|comm| (*comm, None));
        let keys: BTreeSet<_> = of_messages.chain(of_collectives).collect();
        let mut free = (0..).filter(|&tag| !keys.contains(&(CommId::WORLD, Some(Tag::Value(tag)))));
        let assign = |&key: &(CommId, Option<Tag>)| match key {
            (CommId::WORLD, Some(Tag::Value(tag))) => Some((key, tag)),
            _ => Some((key, free.next()?)),
        };
        Self(keys.iter().filter_map(assign).collect())
    }

    pub fn of(&self, comm: CommId, tag: Option<Tag>) -> u32 {
        self.0.get(&(comm, tag)).copied().unwrap_or(0)
    }
}
