//! What a waiting rank tells the judge: what it has sent and taken, and what holds it.

use provscope_trace::calls::{CommId, Envelope, Flow, Function, Peer, Tag};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::receives::Bond;
use super::state::State;
use super::waiting::Waiting;
use crate::record::communicators::Comm;
use crate::record::requests::{Key, Request, Work};

/// Stands for the communicator of `MPI_Finalize`.
const LAST: CommId = CommId(1);

/// Whether one message could fit both envelopes.
pub fn matches(a: Envelope, b: Envelope) -> bool {
    a.comm == b.comm
        && (a.peer == b.peer || a.peer == Peer::Any || b.peer == Peer::Any)
        && (a.tag == b.tag || a.tag == Tag::Any || b.tag == Tag::Any)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// How many messages went to each destination.
    pub sent: FxHashMap<Envelope, u64>,
    /// How many came from each source, and the order of the latest receive that took one.
    pub received: FxHashMap<Envelope, (u64, u64)>,
    /// How many collectives were begun.
    pub entered: FxHashMap<CommId, u64>,
}

impl Ledger {
    #[inline]
    pub fn send(&mut self, to: Envelope) {
        *self.sent.entry(to).or_default() += 1;
    }

    pub fn take_back(&mut self, to: Envelope) {
        self.sent.entry(to).and_modify(|count| *count -= 1);
    }

    #[inline]
    pub fn receive(&mut self, from: Envelope, order: u64) {
        let (count, latest) = self.received.entry(from).or_default();
        (*count, *latest) = (*count + 1, order.max(*latest));
    }

    pub fn received_after(&self, order: u64) -> impl Iterator<Item = Envelope> {
        let later = self
            .received
            .iter()
            .filter(move |(_, (_, latest))| *latest > order);
        later.map(|(from, _)| *from)
    }

    pub fn enter(&mut self, comm: &Comm) {
        self.entered.insert(comm.id(), comm.collectives.get());
    }

    pub fn enter_last(&mut self) {
        self.entered.insert(LAST, 1);
    }
}

/// A collective that a rank is in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Gathering {
    pub comm: CommId,
    pub sequence: u64,
    pub size: usize,
    /// Whether no member can leave before all have come.
    pub needs_all: bool,
}

impl Gathering {
    pub fn new(comm: &Comm, sequence: u64, function: Function) -> Self {
        Self {
            comm: comm.id(),
            sequence,
            size: comm.size(),
            needs_all: matches!(function.flow(), Some(Flow::All | Flow::None)),
        }
    }

    /// `MPI_Finalize`.
    pub fn last(size: usize) -> Self {
        Self {
            comm: LAST,
            sequence: 0,
            size,
            needs_all: true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Release {
    /// Post this receive as the program gave it.
    Receive(Key),
    /// Pass on the cancel of this receive.
    Cancel(Key),
    /// Let the call in this wait run free.
    Wait(u64),
    /// Enter the collective without the other members.
    Gate(u64),
}

/// What releasing a constraint would bring.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Gain {
    /// A message, if one is there that fits.
    Message(Envelope),
    /// A request that is or can be completed.
    Request,
    /// The program goes on with an empty poll.
    Control,
    /// The chance that the collective does not need the missing members.
    Entry,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Constraint {
    pub release: Release,
    pub gain: Gain,
    /// The rank whose message would satisfy it.
    pub wanted: Peer,
    pub awaited: bool,
    /// Whether it may be in the way even of a run that equals the original.
    pub guessed: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub ledger: Ledger,
    /// Open receives and probes.
    pub posted: Vec<Envelope>,
    pub gatherings: Vec<Gathering>,
    /// The earliest first.
    pub constraints: Vec<Constraint>,
    pub departed: bool,
    /// Whether it may have departed unnoticed, in threads or uncontrolled calls.
    pub unchecked: bool,
    /// Whether it may go on by itself, as a loop of polls or another thread can.
    pub doubtful: bool,
}

impl State {
    pub fn is_blind(&self) -> bool {
        let waits = &self.control.waits;
        !waits.is_empty()
            && waits
                .iter()
                .all(|(_, wait)| matches!(wait, Waiting::Blind(_)))
    }

    /// `None` if the rank waits for something that needs no other rank's program.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let (control, replayer) = (&self.control, self.replayer.as_ref()?);
        let mut snapshot = Snapshot {
            posted: control.polled.clone(),
            departed: replayer.departed,
            unchecked: control.threaded
                || self.session.used_uncontrolled()
                || !replayer.original.info.uncontrolled.is_empty(),
            doubtful: control.waits.is_empty() || control.concurrent,
            ..Snapshot::default()
        };
        let mut awaited = FxHashSet::<Key>::default();
        for (id, waiting) in &control.waits {
            awaited.extend(self.describe_wait(*id, waiting, &mut snapshot));
        }
        let mut open: Vec<_> = (self.requests.iter())
            .filter(|(_, request)| request.active && !request.steering.settled && !self.is_blind())
            .collect();
        open.sort_unstable_by_key(|(_, request)| request.steering.order);
        let waits = std::mem::take(&mut snapshot.constraints);
        for (key, request) in open {
            describe_request(key, request, awaited.contains(&key), &mut snapshot)?;
        }
        snapshot.constraints.extend(waits);
        snapshot.ledger = control.ledger.clone();
        Some(snapshot)
    }

    /// Gives the requests that it waits for.
    fn describe_wait<'a>(
        &self,
        id: u64,
        waiting: &'a Waiting,
        snapshot: &mut Snapshot,
    ) -> &'a [Key] {
        let mut constrain = |release, gain, wanted| {
            let (awaited, guessed) = (true, matches!(release, Release::Gate(_)));
            snapshot.constraints.push(Constraint {
                release,
                gain,
                wanted,
                awaited,
                guessed,
            });
        };
        match waiting {
            Waiting::Requests(keys) => return keys,
            Waiting::Chosen {
                chosen,
                others,
                is_poll,
            } => {
                let wanted = chosen.iter().find_map(|key| self.requests[*key].posted());
                let wanted = wanted.map_or(Peer::Null, |posted| posted.peer);
                let mut all = chosen.iter().chain(others);
                if all.any(|key| self.requests[*key].steering.settled) {
                    constrain(Release::Wait(id), Gain::Request, wanted);
                } else if *is_poll {
                    constrain(Release::Wait(id), Gain::Control, wanted);
                }
                return chosen;
            }
            Waiting::Probe {
                posted,
                effective,
                forced,
                is_poll,
            } => {
                if *forced {
                    constrain(Release::Wait(id), Gain::Message(*posted), effective.peer);
                }
                if *forced && *is_poll {
                    constrain(Release::Wait(id), Gain::Control, effective.peer);
                }
                snapshot.posted.push(*effective);
            }
            Waiting::Gate(gathering) => {
                if !gathering.needs_all {
                    constrain(Release::Gate(id), Gain::Entry, Peer::Null);
                }
                snapshot.gatherings.push(*gathering);
            }
            Waiting::Blind(gathering) => {
                snapshot.doubtful |= gathering.is_none_or(|gathering| !gathering.needs_all);
                snapshot.gatherings.extend(gathering);
            }
        }
        &[]
    }
}

/// `None` if it is awaited and will complete by itself.
fn describe_request(
    key: Key,
    request: &Request,
    awaited: bool,
    snapshot: &mut Snapshot,
) -> Option<()> {
    match &request.work {
        Work::Claimed(_) if awaited => return None,
        Work::Claimed(_) | Work::Foreign | Work::Send(_) => {}
        Work::Collective {
            comm,
            sequence,
            function,
            ..
        } => {
            let gathering = Gathering::new(comm, *sequence, *function);
            snapshot.gatherings.push(gathering);
            snapshot.doubtful |= !gathering.needs_all || comm.has_outsiders;
        }
        Work::Receive(receive) => {
            let (posted, steering) = (request.posted(), &request.steering);
            snapshot.posted.extend(posted);
            let mut constrain = |release, gain| {
                let wanted = posted.map_or(Peer::Null, |posted| posted.peer);
                let guessed = steering.bond == Bond::Held;
                snapshot.constraints.push(Constraint {
                    release,
                    gain,
                    wanted,
                    awaited,
                    guessed,
                });
            };
            if steering.cancel_ignored {
                constrain(Release::Cancel(key), Gain::Request);
            } else if steering.bond != Bond::Free
                && !request.cancelling
                && (!receive.comm.freed.get() || request.reserve().is_some())
            {
                constrain(Release::Receive(key), Gain::Message(receive.envelope()));
            }
        }
    }
    Some(())
}
