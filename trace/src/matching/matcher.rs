//! Reads a call log with each message numbered.
//!
//! A receive is numbered when it is posted, but its channel is known only when it completes. So the
//! matcher looks ahead for outcomes, as far as it has to and no further.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Channel, Traffic};
use crate::calls::{Call, CallLog, Cursor, Entry, OpId, Operation, Outcome};

/// Nearly all operations complete within this many calls. The search for one that does not may
/// cross the whole log, so it keeps only the outcomes that are as late.
pub(super) const NEAR: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Send,
    Receive,
    /// A probe saw the message, and left it for a receive.
    Probe,
}

/// One end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message {
    pub channel: Channel,
    /// How many came before it on the channel.
    pub number: u64,
    pub end: End,
    /// `None` unless the message was seen to leave or to arrive.
    pub bytes: Option<u64>,
}

/// What became of an operation.
#[derive(Clone, Copy, Debug)]
pub struct Started {
    pub outcome: Option<Outcome>,
    pub message: Option<Message>,
}

pub struct Matched<'a> {
    pub entry: &'a Entry,
    /// One for each operation that the call started.
    pub started: SmallVec<[Started; 1]>,
    /// The messages that the call handed to the program.
    pub arrived: SmallVec<[(OpId, Message); 1]>,
}

impl Matched<'_> {
    pub fn sent(&self) -> impl Iterator<Item = &Message> {
        let messages = self.started.iter().flat_map(|started| &started.message);
        messages.filter(|message| message.end == End::Send)
    }
}

pub struct Matcher<'a> {
    calls: Cursor,
    next: u64,
    numbering: Numbering<'a>,
}

impl<'a> Matcher<'a> {
    /// Once `is_cancelled` says so, the log seems to end.
    pub fn new(log: &CallLog, rank: u32, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        let look_ahead = |distances| LookAhead {
            calls: log.cursor(),
            next: 0,
            distances,
            outcomes: FxHashMap::default(),
        };
        Self {
            calls: log.cursor(),
            next: 0,
            numbering: Numbering {
                rank,
                is_cancelled,
                near: look_ahead(1..NEAR),
                far: look_ahead(NEAR..u64::MAX),
                traffic: Traffic::default(),
                receiving: FxHashMap::default(),
            },
        }
    }

    /// The next entry, `None` at the end, or what is damaged there.
    pub fn advance(&mut self) -> Result<Option<Matched<'_>>, String> {
        let Some(entry) = self.calls.entry(self.next)? else {
            return Ok(None);
        };
        self.next = entry.indices().end;
        let (numbering, mut started, mut arrived) =
            (&mut self.numbering, SmallVec::new(), SmallVec::new());
        if let Entry::Call(index, call) = entry {
            for (op, operation) in call.operations(*index) {
                started.push(numbering.start(op, operation, call));
            }
            for done in &call.completed {
                if let Outcome::Received(..) = done.outcome {
                    arrived.extend(numbering.receiving.remove_entry(&done.op));
                }
            }
        }
        Ok((!(numbering.is_cancelled)()).then_some(Matched {
            entry,
            started,
            arrived,
        }))
    }

    /// The counts of the entries so far.
    pub fn into_traffic(self) -> Traffic {
        self.numbering.traffic
    }
}

struct Numbering<'a> {
    rank: u32,
    is_cancelled: &'a dyn Fn() -> bool,
    near: LookAhead,
    far: LookAhead,
    traffic: Traffic,
    /// Receives that have their number, and whose message the program has yet to get.
    receiving: FxHashMap<OpId, Message>,
}

impl Numbering<'_> {
    fn start(&mut self, op: OpId, operation: &Operation, call: &Call) -> Started {
        let own = call.completed.iter().find(|done| done.op == op);
        let own = own.map(|done| done.outcome);
        let outcome = match (operation, own) {
            (Operation::Probe(_) | Operation::Foreign, _) => own,
            // A matching probe has claimed a message, which a later call receives.
            (_, None | Some(Outcome::Found(..))) => self.later_outcome(op).or(own),
            _ => own,
        };
        let message = match (operation, own, outcome) {
            (Operation::Collective(share), ..) => {
                self.traffic.collectives.enter(share.comm, share.sequence);
                None
            }
            // The claimed message is gone even if that call fails.
            (_, Some(Outcome::Found(..)), Some(Outcome::Failed)) => self.number(op, operation, own),
            _ => self.number(op, operation, outcome),
        };
        Started { outcome, message }
    }

    fn later_outcome(&mut self, op: OpId) -> Option<Outcome> {
        let near = self.near.find(op, self.is_cancelled);
        // After `MPI_Request_get_status` an operation completes again, and that outcome is empty.
        let far = match near {
            Some(_) => self.far.outcomes.remove(&op),
            None => self.far.find(op, self.is_cancelled),
        };
        near.or(far)
    }

    fn number(&mut self, op: OpId, started: &Operation, ended: Option<Outcome>) -> Option<Message> {
        let (end, envelope, payload) = match (started, ended) {
            (_, Some(Outcome::Cancelled | Outcome::Failed)) => return None,
            (Operation::Send(to, payload), _) => (End::Send, *to, Some(*payload)),
            (Operation::Probe(_), Some(Outcome::Found(from, _))) => (End::Probe, from, None),
            (_, Some(Outcome::Received(from, payload))) => (End::Receive, from, Some(payload)),
            (_, Some(Outcome::Found(from, _))) => (End::Receive, from, None),
            // A receive that was freed or left open still stands in MPI's queue.
            (Operation::Receive(from), _) => (End::Receive, *from, None),
            _ => return None,
        };
        let channel = match end {
            End::Send => Channel::of_send(self.rank, envelope)?,
            End::Receive | End::Probe => Channel::of_receive(self.rank, envelope)?,
        };
        let message = Message {
            channel,
            number: match end {
                End::Send => self.traffic.send(envelope),
                End::Receive => self.traffic.receive(envelope, op.call),
                End::Probe => self.traffic.received(envelope),
            },
            end,
            bytes: payload.map(|payload| payload.bytes.unwrap_or(0)),
        };
        if end == End::Receive && payload.is_some() {
            self.receiving.insert(op, message);
        }
        Some(message)
    }
}

/// Finds the outcomes that come some number of calls after their operation's start.
struct LookAhead {
    calls: Cursor,
    next: u64,
    distances: Range<u64>,
    /// The first outcome of each operation that has not been asked about yet.
    outcomes: FxHashMap<OpId, Outcome>,
}

impl LookAhead {
    /// Operations must be asked about in order. Damage ends the search as the log's end does.
    fn find(&mut self, op: OpId, is_cancelled: &dyn Fn() -> bool) -> Option<Outcome> {
        self.next = self.next.max(op.call + self.distances.start);
        loop {
            if let Some(outcome) = self.outcomes.remove(&op) {
                return Some(outcome);
            }
            if self.next - op.call >= self.distances.end || is_cancelled() {
                return None;
            }
            let Ok(Some(entry)) = self.calls.entry(self.next) else {
                self.next = u64::MAX;
                return None;
            };
            if let Entry::Call(index, call) = entry {
                for done in call.completed.iter().filter(|done| done.op >= op) {
                    if self.distances.contains(&index.saturating_sub(done.op.call)) {
                        self.outcomes.entry(done.op).or_insert(done.outcome);
                    }
                }
            }
            self.next = entry.indices().end;
        }
    }
}
