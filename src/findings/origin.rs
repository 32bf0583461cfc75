//! Where the runs began to differ, and what followed from that.

use serde::{Deserialize, Serialize};

use super::{Place, RankSet, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    Edit,
    /// The same source, with another compiler or other flags.
    Build,
    Library,
    /// A clock or a random seed differed before.
    Clock,
    /// A buffer was changed while a non-blocking send was reading it.
    SendBuffer,
    /// A window was read while another rank could write to it.
    OneSided,
    /// Threads took each other's messages.
    Threads,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub cause: Cause,
    /// Where the runs first differ.
    pub at: Link,
    /// What it comes of, as an index into [`super::Story::changes`].
    pub change: Option<usize>,
    /// Where to look in each run, if not at `at`: an edited line, say.
    pub culprit: Option<Vec<Place>>,
    /// Whether its edit was not seen to run.
    pub is_guess: bool,
    /// Those that could as well be the cause, the likeliest first, as indices like `change`.
    pub other_edits: Vec<usize>,
    /// Whether it may be no more than a measured time.
    pub is_timing: bool,
    /// The steps after `at` that lead to its most important symptom. Of many origins, only the
    /// first at each site has a chain and competing sends.
    pub chain: Vec<Link>,
    /// How many steps are left out of the middle of a long chain.
    pub skipped: usize,
    /// Of a race: the send that won in each run.
    pub competing: Vec<Link>,
    /// Its own rank, and those on which something follows from it.
    pub reaches: RankSet,
}

impl Origin {
    /// With nothing that follows from it.
    pub fn new(cause: Cause, at: Link) -> Self {
        Self {
            cause,
            change: None,
            culprit: None,
            is_guess: false,
            other_edits: Vec::new(),
            is_timing: false,
            chain: Vec::new(),
            skipped: 0,
            competing: Vec::new(),
            reaches: [at.rank()].into_iter().collect(),
            at,
        }
    }

    /// The line to look at. An edit's is in the last run.
    pub fn place(&self) -> &Place {
        (self.culprit.as_ref().and_then(|places| places.last())).unwrap_or(self.at.place())
    }

    /// The chain, with `None` in place of the skipped steps.
    pub fn steps(&self) -> impl Iterator<Item = Option<&Link>> {
        let (first, last) = self.chain.split_at(self.chain.len() / 2);
        let skipped = (self.skipped > 0).then_some(None);
        (first.iter().map(Some).chain(skipped)).chain(last.iter().map(Some))
    }
}

/// The origins with one site and cause. The earliest of them stands for all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OriginGroup {
    /// That one's index in [`super::Findings::origins`].
    pub origin: usize,
    pub ranks: RankSet,
    /// What the cause means, and what to do about it. It may be empty.
    pub advice: String,
    /// What its rank had printed last. Only the first group has it.
    pub last_printed: Option<String>,
}

impl OriginGroup {
    /// So many groups are told in full, with their source lines.
    pub const IN_FULL: usize = 3;
}

/// Something that differs on one rank.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub anchor: Anchor,
    /// Its number among all that differs, by which the viewer asks for its cause. A competing
    /// send has none.
    pub id: Option<usize>,
    /// Such as `MPI_Recv matched rank 3 in a, rank 9 in b`.
    pub what: String,
    /// In the user's own code, in each run's own source.
    pub places: Vec<Place>,
    /// If the place is in a mere wrapper of an MPI function: where that was called.
    pub caller: Option<Place>,
    /// Innermost first.
    pub stack: Vec<Place>,
    /// The loops around it, outermost first.
    pub loops: Vec<Iteration>,
    /// For a divergence of runs without block traces, the index of the first call after it.
    pub call: Option<u64>,
    /// The step that the program had named.
    pub step: Option<i64>,
    /// The numbers that differ.
    pub values: Vec<Value>,
    /// From each run that has the source. Only the two ends of a chain that is told in full have any.
    pub excerpts: Vec<Excerpt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    /// From 1.
    pub number: u64,
    /// The loop's variable and line, where they are known.
    pub variable: Option<String>,
    pub line: Option<u32>,
}

impl Link {
    pub fn new(anchor: Anchor, what: String, places: Vec<Place>) -> Self {
        Self {
            anchor,
            id: None,
            what,
            places,
            caller: None,
            stack: Vec::new(),
            loops: Vec::new(),
            call: None,
            step: None,
            values: Vec::new(),
            excerpts: Vec::new(),
        }
    }

    pub fn rank(&self) -> u32 {
        self.anchor.side.rank
    }

    /// In the run that the link is about.
    pub fn place(&self) -> &Place {
        &self.places[self.anchor.side.run]
    }
}

/// One rank of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Side {
    /// An index into [`super::Findings::runs`].
    pub run: usize,
    pub rank: u32,
}

/// Where to find an event in the runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Anchor {
    pub side: Side,
    pub event: Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Event {
    /// The rank's divergence with this number.
    Divergence(u64),
    /// The MPI call with this index in the log.
    Call(u64),
    /// Where the run has executed so many blocks, and has not yet returned from this depth.
    Block { count: u64, depth: usize },
    /// The last that was recorded.
    End,
}

impl Event {
    pub fn on(self, run: usize, rank: u32) -> Anchor {
        let side = Side { run, rank };
        Anchor { side, event: self }
    }
}

/// Numbered lines of one run's source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub run: usize,
    /// What they are around.
    pub place: Place,
    pub lines: Vec<(u32, String)>,
}

/// Ranks of one run that ended badly in the same way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub run: usize,
    pub ranks: RankSet,
    /// The MPI function's name, and where it was called.
    pub last_call: Option<(String, Place)>,
    /// How they ended by themselves, such as `died of SIGSEGV`, and where.
    pub own_end: Option<(String, Place)>,
    /// Whether they were still in that call, or polling with it.
    pub waiting: bool,
    pub waits_for: RankSet,
}
