//! What changed going in, and what came of it.

use provscope_trace::computed::{Logged, Site, Window};
use serde::{Deserialize, Serialize};

use super::{Anchor, Link, Place, RankSet};

/// Longer lines are cut, since generated code can have megabytes in one.
const MAX_LINE_CHARS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Story {
    pub changes: Vec<Change>,
    /// Where the numbers and the paths first part, in order, but for the leading origin itself.
    pub partings: Vec<Parting>,
    pub growth: Option<Growth>,
    /// The same for every place whose numbers differ, the earliest first.
    pub growths: Vec<Growth>,
    /// The first printed line that differs, and the first written file.
    pub outputs: Vec<Output>,
    /// Whether every result of a collective that was compared is equal.
    pub results_agree: bool,
    /// Whether anything that the program hands on differs: a result, its output or how it ends.
    pub results_differ: bool,
    /// The command that stops gdb where the runs first differ.
    pub debug: Option<String>,
    /// How each run ended, if they ended differently.
    pub endings: Option<Vec<String>>,
    /// What a replay of each run would have to log, for the values themselves to be told.
    pub windows: Vec<[Window; 2]>,
    /// For each run, the edited lines to log as well, each with its rank.
    pub lines: [Vec<(u32, Site)>; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    pub kind: ChangeKind,
    /// Such as `-O2 | -O3`.
    pub what: String,
    /// In the last run, for a change within a file.
    pub place: Place,
    /// And in the first.
    pub old_place: Place,
    /// The old lines, and then the new.
    pub lines: Vec<QuotedLine>,
    /// An input that the job rewrote may have been the same in both runs, or not read at all.
    pub is_unsure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Source,
    InputFile,
    Arguments,
    Compiler,
    Flags,
    Library,
    Threads,
    Environment,
    Ranks,
}

impl Change {
    pub fn new(kind: ChangeKind, what: String) -> Self {
        Self {
            kind,
            what,
            place: Place::default(),
            old_place: Place::default(),
            lines: Vec::new(),
            is_unsure: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct QuotedLine {
    pub run: usize,
    /// 0 for a printed line.
    pub number: u32,
    pub text: String,
}

impl QuotedLine {
    pub fn new(run: usize, number: u32, text: &str) -> Self {
        let text: String = text.chars().take(MAX_LINE_CHARS).collect();
        let text = text.replace('\t', "    ");
        Self { run, number, text }
    }

    /// A printed line, for a screen that can scroll sideways.
    pub fn whole(run: usize, text: &str) -> Self {
        let text: String = text.chars().take(10 * MAX_LINE_CHARS).collect();
        Self {
            run,
            number: 0,
            text: text.replace('\t', "    "),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parting {
    pub is_path: bool,
    /// Those that differ at the same place.
    pub ranks: RankSet,
    pub at: Link,
}

/// How far apart the numbers of one call get, relative to their size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Growth {
    pub function: String,
    /// Whether they are a collective's results, and not what the rank gave.
    pub is_result: bool,
    pub place: Place,
    pub first: f64,
    pub largest: f64,
    /// How often they differ.
    pub count: u64,
    /// The largest in each equal part of the rank's run, or 0.
    pub chart: Vec<f32>,
    /// The first time.
    pub anchor: Anchor,
    /// Its own rank, and the others whose numbers differ there.
    pub ranks: RankSet,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    /// Such as `3 printed lines differ`.
    pub what: String,
    pub lines: Vec<QuotedLine>,
    /// The rank that printed it. `None` for a file.
    pub rank: Option<u32>,
    /// Where it was printed, or the line of each run's file.
    pub places: Vec<Place>,
}

/// One number in both runs. Each text reads back exactly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Value {
    pub name: String,
    pub a: String,
    pub b: String,
    /// `None` for integers.
    pub relative: Option<f64>,
    /// How many steps from one number to the next lead from `a` to `b`, where that is known.
    pub ulps: Option<u64>,
}

impl Value {
    pub fn computed(name: String, pair: [Logged; 2]) -> Self {
        let [a, b] = pair.map(|it| it.mark.site.number(it.bits));
        let are_single = pair.map(|it| it.mark.site.is_single());
        let text = |number: f64, is_single| match is_single {
            true => format!("{:?}", number as f32),
            false => format!("{number:?}"),
        };
        let ordinal = |number: f64| {
            let size = match are_single[0] {
                true => (number.abs() as f32).to_bits().into(),
                false => number.abs().to_bits() as i64,
            };
            if number < 0.0 { -size } else { size }
        };
        let are_alike = a.is_finite() && b.is_finite() && are_single[0] == are_single[1];
        Self {
            name,
            a: text(a, are_single[0]),
            b: text(b, are_single[1]),
            relative: (a != b).then(|| (a - b).abs() / a.abs().max(b.abs())),
            ulps: (are_alike && a != b).then(|| ordinal(a).abs_diff(ordinal(b))),
        }
    }
}
