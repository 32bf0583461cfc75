//! What an explanation is made of.

use provscope_trace::calls::Function;
use provscope_trace::position::Level;
use serde::{Deserialize, Serialize};

use crate::align::messages::Difference;
use crate::align::{Kind, Place};
use crate::findings::RankSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// A rank branches or sends differently although all that it received was the same.
    Input,
    /// A wildcard or completion call picked differently.
    MessageOrder,
    /// A collective got the same contributions and gave another result.
    ReductionOrder,
    /// OpenMP work was ordered differently.
    ThreadSchedule,
    /// The rank crashed, was killed or hung.
    Stopped,
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub cause: Cause,
    pub at: Link,
    /// The steps after `at` that lead to its weightiest symptom. Of many origins, only the first
    /// at each site has them, and its rivals.
    pub chain: Vec<Link>,
    /// How many steps are left out of the middle of a long chain.
    pub skipped: usize,
    /// Of a race: the send that won in each run.
    pub rivals: Vec<Link>,
    /// The ranks on which something follows from it, and its own.
    pub reaches: RankSet,
    /// Another origin that had reached its rank before, after which that sent equal payloads.
    pub after: Option<usize>,
}

/// Something that differs on one rank.
#[derive(Clone, Debug)]
pub struct Link {
    pub rank: u32,
    pub anchor: Anchor,
    pub event: Event,
    /// In each run's own source.
    pub place: [Place; 2],
    /// If `place` is in a mere wrapper of an MPI function: where that was called.
    pub caller: Option<Place>,
    /// Empty where only calls were compared.
    pub position: Vec<Level>,
}

/// Where to find a link in its rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Anchor {
    /// The divergence with this number.
    Divergence(u64),
    /// The call with this index in one run's log.
    Call { side: usize, index: u64 },
    /// The last event of one run.
    End { side: usize },
}

#[derive(Clone, Debug)]
pub enum Event {
    Diverged(Kind),
    /// The first of a row of differing messages.
    Differed(Difference),
    /// A send that took part in a race.
    Raced(Function),
    /// In this call, or else outside MPI.
    Stopped(Option<Function>),
}

/// What a rank has to do with [`crate::align::Findings::origins`], by index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Origin(usize),
    Follows(usize),
    #[default]
    None,
}

/// Ranks of one run that ended badly in the same way.
#[derive(Clone, Debug)]
pub struct Stop {
    pub side: usize,
    pub ranks: RankSet,
    pub last_call: Option<(Function, Place)>,
    /// Whether they were still in that call, or polling with it.
    pub waiting: bool,
    pub waits_for: RankSet,
}

impl Anchor {
    /// The run in whose terms the link is best shown.
    pub fn side(self) -> usize {
        match self {
            Self::Divergence(_) => 0,
            Self::Call { side, .. } | Self::End { side } => side,
        }
    }
}

impl Link {
    pub fn shown_place(&self) -> &Place {
        &self.place[self.anchor.side()]
    }
}
