//! From symptoms back to where the runs began to differ.

mod model;

use std::sync::Arc;

use super::Alignment;
use super::findings::ignore::Filter;

pub use model::{Anchor, Cause, Event, Link, Origin, Role, Stop};

#[derive(Default)]
pub(super) struct Explanation {
    pub origins: Vec<Origin>,
    pub ranks: Vec<Explained>,
    pub stops: Vec<Stop>,
    pub ignored_messages: u64,
    pub notes: Vec<String>,
}

pub(super) struct Explained {
    pub role: Role,
    pub messages_differ: bool,
}

pub(super) fn explain<'a>(alignment: &'a Arc<Alignment>, _: &Filter<'a>) -> Explanation {
    let ranks = alignment.ranks.iter().map(|rank| Explained {
        role: Role::None,
        messages_differ: rank.messages.count > 0,
    });
    Explanation {
        ranks: ranks.collect(),
        ..Explanation::default()
    }
}
