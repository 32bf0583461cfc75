//! Streams a call log with each message numbered, so that its two ends meet without a search.
//!
//! The n-th send on a channel is taken by the n-th receive, in the order of posting, that matched
//! the channel. A receive's channel is known only when it completes, so the log is read a little
//! ahead. The few operations that stay open for longer than that are collected beforehand.

use std::collections::VecDeque;

use anyhow::Result;
use provscope_trace::calls::{
    Call, CallLog, CommId, Entry, Envelope, OpId, Operation, Outcome, Tag,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::os::progress::{Cancelled, Progress};

/// In calls.
const LOOK_AHEAD: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel {
    pub comm: CommId,
    pub from: u32,
    pub to: u32,
    pub tag: u32,
}

/// One end of a message.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub channel: Channel,
    /// How many came before it on the channel.
    pub number: u64,
    pub is_sent: bool,
    /// `None` for a receive that was not seen to complete.
    pub bytes: Option<u64>,
}

/// What became of an operation.
#[derive(Clone, Copy, Debug)]
pub struct Fate {
    pub outcome: Option<Outcome>,
    pub message: Option<Message>,
}

pub struct Numbered {
    pub entry: Entry,
    /// Of each operation that the call started.
    pub fates: SmallVec<[Fate; 1]>,
    /// The messages that the call handed to the program.
    pub arrived: SmallVec<[(OpId, Message); 1]>,
}

impl Numbered {
    pub fn sent(&self) -> impl Iterator<Item = &Message> {
        let messages = self.fates.iter().flat_map(|fate| &fate.message);
        messages.filter(|message| message.is_sent)
    }
}

/// Gives `visit` every entry up to any damage, and then that damage.
pub fn number(
    log: &CallLog,
    rank: u32,
    progress: &Progress,
    mut visit: impl FnMut(&Numbered) -> Result<()>,
) -> Result<Option<String>> {
    let mut numbering = Numbering {
        rank,
        ..Numbering::default()
    };
    let damage = numbering.note_late_outcomes(log, progress)?;
    let mut window = VecDeque::<Entry>::new();
    for entry in log.entries().flatten() {
        let is_settled = |old: &mut Entry| entry.indices().start - old.indices().start > LOOK_AHEAD;
        while let Some(old) = window.pop_front_if(is_settled) {
            progress.check()?;
            visit(&numbering.number(old))?;
        }
        numbering.note_outcomes(&entry, false);
        window.push_back(entry);
    }
    window
        .into_iter()
        .try_for_each(|entry| visit(&numbering.number(entry)))?;
    Ok(damage)
}

#[derive(Default)]
struct Numbering {
    rank: u32,
    outcomes: FxHashMap<OpId, Outcome>,
    /// By channel and whether they are sends, since a rank may send to itself.
    counts: FxHashMap<(Channel, bool), u64>,
    receiving: FxHashMap<OpId, Message>,
}

impl Numbering {
    /// Reads the whole log, and gives the damage that it met.
    fn note_late_outcomes(
        &mut self,
        log: &CallLog,
        progress: &Progress,
    ) -> Result<Option<String>, Cancelled> {
        let (mut cursor, mut next) = (log.cursor(), 0);
        loop {
            progress.check()?;
            match cursor.entry(next) {
                Ok(Some(entry)) => {
                    next = entry.indices().end;
                    self.note_outcomes(entry, true);
                }
                end => return Ok(end.err()),
            }
        }
    }

    /// Notes the outcomes of the operations that began long before, or of the others.
    fn note_outcomes(&mut self, entry: &Entry, long_before: bool) {
        let Entry::Call(index, call) = entry else {
            return;
        };
        // A matching probe and `MPI_Request_get_status` make one operation complete twice.
        let weight = |outcome: &Outcome| match outcome {
            Outcome::Found(..) => 0,
            Outcome::Done => 1,
            _ => 2,
        };
        for done in &call.completed {
            if (index.saturating_sub(done.op.call) > LOOK_AHEAD) == long_before {
                let known = self.outcomes.entry(done.op).or_insert(done.outcome);
                *known = std::cmp::max_by_key(*known, done.outcome, weight);
            }
        }
    }

    fn number(&mut self, entry: Entry) -> Numbered {
        let (fates, arrived) = match &entry {
            Entry::Call(index, call) => (self.start(*index, call), self.arrivals(call)),
            Entry::Repeat(_) => Default::default(),
        };
        Numbered {
            entry,
            fates,
            arrived,
        }
    }

    fn start(&mut self, index: u64, call: &Call) -> SmallVec<[Fate; 1]> {
        let fate = |(op, operation)| {
            let outcome = self.outcomes.remove(&op);
            let message = self.message(operation, outcome);
            if let Some(message) = message.filter(|end| !end.is_sent && end.bytes.is_some()) {
                self.receiving.insert(op, message);
            }
            Fate { outcome, message }
        };
        call.operations(index).map(fate).collect()
    }

    fn arrivals(&mut self, call: &Call) -> SmallVec<[(OpId, Message); 1]> {
        let received = call
            .completed
            .iter()
            .filter(|done| matches!(done.outcome, Outcome::Received(..)));
        received
            .filter_map(|done| self.receiving.remove_entry(&done.op))
            .collect()
    }

    fn message(&mut self, operation: &Operation, outcome: Option<Outcome>) -> Option<Message> {
        let (envelope, is_sent, bytes): (Envelope, _, _) = match (operation, outcome) {
            (_, Some(Outcome::Cancelled)) | (Operation::Send(..), Some(Outcome::Failed)) => {
                return None;
            }
            (Operation::Send(to, payload), _) => (*to, true, payload.bytes.or(Some(0))),
            (Operation::Receive(_), Some(Outcome::Received(from, payload))) => {
                (from, false, payload.bytes.or(Some(0)))
            }
            // These took a message all the same, if one came.
            (Operation::Receive(_), Some(Outcome::Found(from, _))) => (from, false, None),
            (Operation::Receive(from), _) => (*from, false, None),
            _ => return None,
        };
        let (peer, Tag::Value(tag)) = (envelope.peer.rank()?, envelope.tag) else {
            return None;
        };
        let (from, to) = if is_sent {
            (self.rank, peer)
        } else {
            (peer, self.rank)
        };
        let channel = Channel {
            comm: envelope.comm,
            from,
            to,
            tag,
        };
        let count = self.counts.entry((channel, is_sent)).or_default();
        *count += 1;
        Some(Message {
            channel,
            number: *count - 1,
            is_sent,
            bytes,
        })
    }
}

#[cfg(test)]
mod tests {
    use provscope_trace::calls::{CallWriter, Function};
    use provscope_trace::stream::Ending;

    use super::*;

    #[test]
    fn the_first_scan_heeds_a_cancellation() {
        let mut log = CallWriter::in_memory();
        log.push(&Call::new(Function::Init)).unwrap();
        let log = log.into_log(String::new(), Ending::Closed).unwrap();
        let progress = Progress::default();
        progress.cancel();
        let outcome = number(&log, 0, &progress, |_| Ok(()));
        assert!(outcome.unwrap_err().is::<Cancelled>());
    }
}
