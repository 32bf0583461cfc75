//! Where a rank was when its run ended badly.

use provscope_trace::calls::{Call, CallLog, CommId, Function, Group, Operation, Peer};
use provscope_trace::matching::Collectives;
use provscope_trace::rank::End;
use provscope_trace::stream::Ending;
use serde::{Deserialize, Serialize};

use super::Message;
use super::operations::Operations;
use crate::findings::Place;
use crate::parse::{Rank, Run};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LastState {
    pub last_call: Option<(Message, Place)>,
    /// Whether it was still in that call, or repeating it as an empty poll.
    pub in_call: bool,
    /// Whether it ended itself, by `MPI_Abort` or `exit`.
    pub ended_itself: bool,
    pub waits: Vec<Wait>,
    pub collectives: Collectives,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Wait {
    Rank(u32),
    AnyOf(Group),
    /// For those of the group that have not entered the collective with this number.
    Collective(CommId, u64, Group),
    Finalize,
}

pub(super) fn ended_badly(ranks: &[Rank; 2], side: usize, ending: &Ending) -> bool {
    let finalized = |side: usize| Some(ranks[side].info.as_ref()?.finalized);
    let end = ranks[side].info.as_ref().map(|info| info.end);
    *ending == Ending::Killed
        || matches!(end, Some(End::Aborted(_)))
        || (finalized(side) == Some(false) && finalized(1 - side) == Some(true))
}

impl LastState {
    pub(super) fn of(run: &Run, rank: &Rank, operations: &Operations, side: usize) -> Self {
        let mut state = Self {
            ended_itself: (rank.info.as_ref()).is_some_and(|info| info.end != End::Unknown),
            collectives: operations.collectives[side].clone(),
            ..Self::default()
        };
        if let Some(log) = &rank.calls
            && let Some(index) = log.len().checked_sub(1)
            && let Ok(Some(call)) = log.cursor().get(index)
        {
            let place = Place::of_call(run, log, call);
            state.last_call = Some((Message::of_call(index, call.function), place));
            state.in_call = !call.finished || (call.is_empty_poll() && !state.ended_itself);
            if state.in_call {
                state.waits = waits(log, call, operations, side);
            }
        }
        state
    }
}

fn waits(log: &CallLog, call: &Call, operations: &Operations, side: usize) -> Vec<Wait> {
    if call.function == Function::Finalize {
        return vec![Wait::Finalize];
    }
    let given =
        (call.given.iter()).filter_map(|op| operations.get(side, *op)?.1.sides[side].as_ref());
    let mut awaited: Vec<_> = given.map(|started| &started.operation).collect();
    awaited.extend(&call.started);
    // Sends beside a receive have most likely been buffered.
    if (awaited.iter()).any(|operation| matches!(operation, Operation::Receive(_))) {
        awaited.retain(|operation| !matches!(operation, Operation::Send(..)));
    }
    let everyone = |comm| {
        let communicator = log.communicator(comm)?;
        let (members, remote) = (&communicator.members, &communicator.remote);
        Some(members.iter().chain(remote.iter()).collect::<Group>())
    };
    let wait = |operation: &Operation| match operation {
        Operation::Send(to, _) | Operation::Receive(to) | Operation::Probe(to) => match to.peer {
            Peer::Rank(rank) => Some(Wait::Rank(rank)),
            Peer::Any => everyone(to.comm).map(Wait::AnyOf),
            Peer::Null | Peer::Unknown => None,
        },
        Operation::Collective(share) => {
            everyone(share.comm).map(|group| Wait::Collective(share.comm, share.sequence, group))
        }
        Operation::Foreign => None,
    };
    awaited.into_iter().filter_map(wait).collect()
}
