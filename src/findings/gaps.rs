//! What was not compared, and what was compared but set aside.

use serde::{Deserialize, Serialize};

use super::Place;
use crate::parse::Run;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub kind: GapKind,
    /// A sentence that names the runs and ranks.
    pub what: String,
}

impl Gap {
    /// What limits one run as a whole.
    pub fn of_run(run: &Run) -> Option<Self> {
        run.stop_cause().map(|cause| Self {
            kind: GapKind::UnrecordedProcess,
            what: format!("{} lacks part of its job: {cause}", run.path.display()),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GapKind {
    /// A rank was killed, or is still running.
    Unfinished,
    Damaged,
    /// A process of the job went on without being recorded.
    UnrecordedProcess,
    /// The program made calls whose effects are not recorded, such as `MPI_Put`.
    UnrecordedCalls,
    /// Instrumented code ran unrecorded, as in a signal handler or before an `exec`.
    UnrecordedCode,
    /// The recorder could not hash some messages.
    UnhashedData,
    /// A run was recorded with `--no-data`.
    NoData,
    /// The runs are in a format that has no hashes of messages.
    NoHashes,
    /// Only one of the runs has a rank's calls.
    MissingLog,
    /// A run lacks the source of a function whose control flow was edited.
    EditedFunction,
    /// Two settings or versions of GCC folded the branches of a function differently.
    FoldedBranches,
    /// Runs that can only be compared by their results have none in common.
    NoResults,
    /// One of them has a result more often than the other.
    UnpairedResults,
    /// An edit changed how many values a stretch has, so its digests cannot be compared.
    UnpairedValues,
    /// A written file was gone, or out of reach, when the job ended.
    UnreadFile,
    /// A baseline has excused something, but may have read another input than the first run.
    ChangedInput,
    /// Something was set aside as [`Reason::Unsure`].
    UnsureNoise,
    /// One run does not hold what it printed and wrote, as one of format 1 does not.
    NoOutput,
    NoCallLog,
    NoBlockTrace,
    /// The calls were aligned a window at a time.
    WindowedCalls,
    /// Some call sites of two builds could not be told apart.
    AmbiguousSites,
}

impl GapKind {
    /// Whether part of a rank's record is lost.
    pub fn is_damage(self) -> bool {
        matches!(self, Self::Unfinished | Self::Damaged)
    }

    /// Whether a difference could be hidden there. The others say how coarse both runs are.
    pub fn can_hide(self) -> bool {
        use GapKind::*;
        !matches!(
            self,
            NoHashes | NoOutput | NoCallLog | NoBlockTrace | WindowedCalls | AmbiguousSites
        )
    }

    /// The kind with this name, as the reports and `--ignore` spell it.
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    pub fn name(self) -> String {
        let name = serde_json::to_value(self).unwrap_or_default();
        name.as_str().unwrap_or_default().to_owned()
    }
}

/// Differences at one place that carry no blame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    pub reason: Reason,
    pub place: Place,
    pub count: Count,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The runs polled for different times, and got the same messages.
    Poll,
    /// The user ignores this place, or the place that the differences come from.
    Ignored,
    Tolerance,
    /// A second good run differs at the same position.
    Baseline,
    /// A second good run varies there too, but not enough to show that it is noise.
    Unsure,
    /// It comes of a race, after which the results, files, output and endings agree.
    Race,
    /// It follows a clock, and a replay that forced the clocks agreed.
    Timing,
    /// It is output, of runs that are compared by their results.
    Output,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub divergences: u64,
    pub messages: u64,
    /// Printed lines and written files.
    pub outputs: u64,
}
