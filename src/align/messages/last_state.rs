//! The last call of a rank whose run ended badly. `check` knows what it waited for.

use provscope_trace::rank::End;
use provscope_trace::stream::Ending;
use serde::{Deserialize, Serialize};

use super::Message;
use crate::findings::Place;
use crate::parse::{Rank, Run};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LastState {
    pub last_call: Option<(Message, Place)>,
}

pub(super) fn ended_badly(ranks: &[Rank; 2], side: usize, ending: &Ending) -> bool {
    let finalized = |side: usize| Some(ranks[side].info.as_ref()?.finalized);
    let end = ranks[side].info.as_ref().map(|info| info.end);
    *ending == Ending::Killed
        || matches!(end, Some(End::Aborted(_)))
        || (finalized(side) == Some(false) && finalized(1 - side) == Some(true))
}

impl LastState {
    pub(super) fn of(run: &Run, rank: &Rank) -> Self {
        let last_call = rank.calls.as_ref().and_then(|log| {
            let index = log.len().checked_sub(1)?;
            let call = log.cursor().get(index).ok()??.clone();
            Some((
                Message::of_call(index, call.function),
                Place::of_call(run, log, &call),
            ))
        });
        Self { last_call }
    }
}
