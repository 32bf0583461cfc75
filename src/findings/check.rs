//! What is wrong with one run.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Gap, Link, Place, RankSet, Stop};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub name: String,
    pub ranks: u32,
    pub state: State,
    /// The cause first.
    pub faults: Vec<Fault>,
    /// What is legal but suspect.
    pub hints: Vec<Fault>,
    /// The ranks that have not finished, as a tree in reading order.
    pub stacks: Vec<StackRow>,
    /// The same ranks, by their last call.
    pub stops: Vec<Stop>,
    /// And one by one, in order.
    pub stopped: Vec<StoppedRank>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Finished,
    /// It ended by itself or was killed, and not all ranks finished.
    Failed,
    TimedOut,
    Interrupted,
    /// It is live, and has made MPI calls while it was watched.
    Progressing,
    /// It is live, and has made none.
    Still,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// Where to look, and what happened there.
    pub at: Link,
    /// Its own rank, and those on which the same happens.
    pub ranks: RankSet,
    /// Whether it happened on just one of them, and which is not known.
    pub is_one_of: bool,
    pub details: Vec<String>,
    /// A rank that went the usual way. A divergence in the anchor is one between the two.
    pub beside: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    Deadlock,
    Spin,
    Crash,
    MpiError,
    CollectiveMismatch,
    Argument,
    Unreceived,
    Leak,
    SendBuffer,
    Nan,
    /// Only a hint: two open receives that fit the same messages.
    TwinReceives,
    /// Only a hint: a rank finished, but with another status than 0.
    ExitStatus,
}

/// Frames that the same ranks have in a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StackRow {
    /// For each level above it but the first, and for itself, whether a later sibling follows.
    pub branches: Vec<bool>,
    /// Such as `exchange > MPI_Recv from rank 2`.
    pub label: String,
    pub ranks: RankSet,
    /// Where the last of them was called.
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoppedRank {
    pub rank: u32,
    /// How it ended by itself, and its stack then.
    pub own_end: Option<Arc<(String, Vec<Place>)>>,
    pub in_call: bool,
    /// Whether it waits in a collective, or in `MPI_Finalize`.
    pub is_with_others: bool,
    /// A rank that it waits for and that stopped too, the likeliest to hold it up.
    pub suspect: Option<u32>,
}

impl Fault {
    /// So many are told with their loops, which takes a walk through their rank.
    pub const IN_FULL: usize = 3;

    pub fn new(kind: FaultKind, at: Link) -> Self {
        Self {
            kind,
            ranks: [at.rank()].into_iter().collect(),
            at,
            is_one_of: false,
            details: Vec::new(),
            beside: None,
        }
    }

    pub fn with(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details);
        self
    }
}

impl FaultKind {
    /// Whether it is how a run ended, or why that never did.
    pub fn is_failure(self) -> bool {
        matches!(
            self,
            Self::Deadlock | Self::Spin | Self::Crash | Self::MpiError
        )
    }
}

impl Checked {
    /// 0 if nothing is wrong, 1 if something is, and 2 if a gap could hide that.
    pub fn exit_status(&self) -> u8 {
        match self.faults.is_empty() {
            false => 1,
            true if self.gaps.iter().any(|gap| gap.kind.can_hide()) => crate::os::TROUBLE,
            true => 0,
        }
    }

    pub fn stopped(&self, rank: u32) -> Option<&StoppedRank> {
        let at = self.stopped.binary_search_by_key(&rank, |it| it.rank);
        at.ok().map(|at| &self.stopped[at])
    }
}
