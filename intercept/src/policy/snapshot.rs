//! What a waiting rank reports: what it has sent and received, and which answers hold it up.

use provscope_trace::calls::{CommId, Envelope, Peer};
use provscope_trace::matching::Traffic;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub traffic: Traffic,
    /// Open receives and probes.
    pub posted: Vec<Envelope>,
    pub collectives: Vec<OpenCollective>,
    /// The earliest first.
    pub constraints: Vec<Constraint>,
    pub agreement: Agreement,
    /// Whether the rank may go on by itself, as a loop of polls or another thread can.
    pub doubtful: bool,
}

/// How far a rank is known to have followed the original, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Agreement {
    #[default]
    Exact,
    /// It may have departed unnoticed, in threads or in uncontrolled calls.
    Unchecked,
    Departed,
}

/// A collective that a rank is in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OpenCollective {
    pub comm: CommId,
    pub sequence: u64,
    pub size: usize,
    /// Whether no member can leave before all have come.
    pub needs_all: bool,
}

/// An answer that is in force, and could be given up.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Constraint {
    pub release: Release,
    pub gain: Gain,
    /// The rank whose message would satisfy it.
    pub wanted: Peer,
    /// Whether the rank is waiting for it now.
    pub awaited: bool,
    /// Whether it may be in the way even of a run that equals the original.
    pub guessed: bool,
}

/// How to give up a constraint. The numbers are the rank's own names for its requests and waits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Release {
    /// Post this receive as the program gave it.
    Receive(usize),
    /// Pass on the cancel of this request.
    Cancel(usize),
    /// Let the call in this wait run free.
    Wait(u64),
    /// Enter the collective without waiting for the other members.
    Barrier(u64),
}

/// What releasing a constraint would bring.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Gain {
    /// A message, if one is there that fits.
    Message(Envelope),
    /// A request that is or can be completed.
    Request,
    /// The program goes on with an empty poll.
    EmptyPoll,
    /// The chance that the collective does not need the missing members.
    Entry,
}
