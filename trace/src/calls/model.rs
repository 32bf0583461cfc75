//! One call in memory. The order of variants and fields here is the order on disk.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Function;

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub function: Function,
    /// The number of the calling thread's block stream.
    pub thread: u32,
    pub site: Option<SiteId>,
    /// The site again, with its callers.
    pub stack: Option<FrameId>,
    /// An unfinished call ends where it starts.
    pub time: Option<Span>,
    /// The operations that this call started, in the order in which MPI saw them.
    pub started: SmallVec<[Operation; 1]>,
    /// The active operations that a wait, test, cancel, free or `Mrecv` was given. A call that
    /// may leave them active lists only the first [`Self::MAX_GIVEN`].
    pub given: SmallVec<[OpId; 2]>,
    /// In the order reported to the program.
    pub completed: SmallVec<[Completion; 2]>,
    /// What `MPI_Wtime` returned.
    pub clock: Option<f64>,
    /// The MPI error class of a call that failed, else 0.
    pub error: i32,
    /// False if the process died in this call. It was then waiting for `started` and `given`.
    pub finished: bool,
    /// A replay stalled here, and gave up a recorded outcome.
    pub released: bool,
    /// What each of the rank's counters gained outside MPI since the last call that has counters.
    pub counters: Vec<u64>,
    /// A digest of the arguments that change a result and that no operation shows, such as
    /// datatypes, displacements and a topology. Of an access, also of the data that it was given.
    pub arguments: Option<u64>,
    /// A digest of the data that the call brought from a file or a window.
    pub result: Option<u64>,
}

impl Call {
    /// A loop that picks one request after another would otherwise log their number squared.
    pub const MAX_GIVEN: usize = 64;

    /// A finished call of thread 0 about which nothing else is known.
    #[inline]
    pub fn new(function: Function) -> Self {
        Self {
            function,
            thread: 0,
            site: None,
            stack: None,
            time: None,
            started: SmallVec::new(),
            given: SmallVec::new(),
            completed: SmallVec::new(),
            clock: None,
            error: 0,
            finished: true,
            released: false,
            counters: Vec::new(),
            arguments: None,
            result: None,
        }
    }

    /// A poll that found nothing, or had only null requests.
    #[inline]
    pub fn is_empty_poll(&self) -> bool {
        self.function.is_poll() && self.completed.is_empty() && self.finished && self.error == 0
    }

    /// The function that says what one of its operations does.
    #[inline]
    pub fn function_of(&self, operation: &Operation) -> Function {
        match operation {
            Operation::Collective(share) => share.made_by.unwrap_or(self.function),
            _ => self.function,
        }
    }

    /// The started operations with their ids, if this is the call with that `index`.
    pub fn operations(&self, index: u64) -> impl Iterator<Item = (OpId, &Operation)> {
        let ids = (0..).map(move |slot| OpId { call: index, slot });
        ids.zip(&self.started)
    }
}

/// Nanoseconds since the Unix epoch, on a clock that never goes back within a rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

/// An index into [`super::CallLog::sites`]. It means nothing in another log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SiteId(pub u32);

/// An index into [`super::CallLog::frames`]. It means nothing in another log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FrameId(pub u32);

/// The same on every member, and in every run that makes the communicator in the same way.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct CommId(pub u64);

impl CommId {
    /// The default.
    pub const WORLD: Self = Self(0);
}

/// `started[slot]` of the call with this index. Each `MPI_Start` is a new operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct OpId {
    pub call: u64,
    pub slot: u32,
}

impl OpId {
    /// For writing: an operation of the very call that is being written. Readers get its index.
    pub const fn own(slot: u32) -> Self {
        let call = u64::MAX;
        Self { call, slot }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Peer {
    Rank(u32),
    Any,
    /// `MPI_PROC_NULL`.
    Null,
    /// Not recorded, invalid, or a process of another job.
    Unknown,
}

impl Peer {
    pub fn rank(self) -> Option<u32> {
        match self {
            Self::Rank(rank) => Some(rank),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Tag {
    Value(u32),
    Any,
    Unknown,
}

/// Where a message goes, or where it may come or came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Envelope {
    pub comm: CommId,
    pub peer: Peer,
    pub tag: Tag,
}

/// The two ends of a message have the same hash, whatever the gaps in their datatypes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Payload {
    pub bytes: Option<u64>,
    #[serde(with = "fixed_width")]
    pub hash: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operation {
    Send(Envelope, Payload),
    /// The envelope is as posted. A matching probe that finds a message starts one, which `Mrecv` completes.
    Receive(Envelope),
    /// Looks for a message, and does not take it.
    Probe(Envelope),
    Collective(Collective),
    /// A request from a call that is not recorded (I/O, one-sided), from its first wait or test.
    /// Also a partitioned transfer, and what a poll without requests looks for.
    Foreign,
}

impl Operation {
    /// The data that it gives to MPI.
    #[inline]
    pub fn payload(&self) -> Option<&Payload> {
        match self {
            Self::Send(_, payload) => Some(payload),
            Self::Collective(collective) => Some(&collective.contribution),
            _ => None,
        }
    }
}

/// One member's share in a collective. [`Function::flow`] says where the data goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Collective {
    pub comm: CommId,
    /// How many collectives came before this one on the communicator.
    pub sequence: u64,
    /// [`Peer::Null`] if there is none, or for a bystander in an intercommunicator.
    pub root: Peer,
    /// For a reduction or scan.
    pub operator: Option<Operator>,
    /// All that this member puts in; zero bytes if nothing.
    pub contribution: Payload,
    /// For the `v` and `w` forms and `Reduce_scatter`.
    pub shares: Option<Box<Shares>>,
    /// The function that made it, if it is persistent. Members may start those in any order, so
    /// each has a communicator to itself.
    pub made_by: Option<Function>,
}

/// An `MPI_Op`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    /// Any that the program made. They are not told apart.
    Custom,
    Max,
    Min,
    Sum,
    Prod,
    Land,
    Band,
    Lor,
    Bor,
    Lxor,
    Bxor,
    Maxloc,
    Minloc,
}

impl std::fmt::Display for Operator {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Custom => f.write_str("the program's own operator"),
            named => write!(f, "MPI_{}", format!("{named:?}").to_uppercase()),
        }
    }
}

/// Bytes for each member or neighbour, in order. Empty on a side that has no array of counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shares {
    pub sent: Vec<u64>,
    pub received: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completion {
    pub op: OpId,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Outcome {
    /// A send or foreign request is over, or one whose outcome `Request_get_status` already gave.
    Done,
    /// The envelope is that of the message, with no wildcards.
    Received(Envelope, Payload),
    /// A probe saw this message, of which only the size is known.
    Found(Envelope, Payload),
    /// All that this member got from a collective; zero bytes if nothing.
    Result(Payload),
    Cancelled,
    /// The operation ended in an error.
    Failed,
}

impl Outcome {
    /// What MPI handed to the program.
    #[inline]
    pub fn payload(&self) -> Option<&Payload> {
        match self {
            Self::Received(_, payload) | Self::Result(payload) => Some(payload),
            _ => None,
        }
    }
}

/// A hash as a varint would be longer, and slower to write.
mod fixed_width {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[inline]
    pub fn serialize<S: Serializer>(hash: &Option<u64>, out: S) -> Result<S::Ok, S::Error> {
        hash.map(Fixed).serialize(out)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<u64>, D::Error> {
        Ok(Option::<Fixed>::deserialize(from)?.map(|fixed| fixed.0))
    }

    #[derive(Serialize, Deserialize)]
    struct Fixed(#[serde(with = "postcard::fixint::le")] u64);
}
