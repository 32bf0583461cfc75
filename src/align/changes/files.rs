//! The files that two runs read and wrote.

use itertools::Itertools;
use provscope_trace::surroundings::{File, Role, Surroundings};
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::align::lines::{self, Marks};
use crate::align::tolerance::{Tolerance, worst};
use crate::findings::{Change, ChangeKind, Place, QuotedLine, Reason};
use crate::parse::Run;

/// A written file that differs.
pub struct Written {
    /// As each run named it. A run that lacks it has the other's name.
    pub names: [String; 2],
    pub paths: [String; 2],
    pub rank: u32,
    /// The run that alone wrote it.
    pub only: Option<usize>,
    /// The first line that differs without a sure excuse, where the runs hold copies.
    pub lines: Vec<QuotedLine>,
    pub excuse: Option<Reason>,
    pub could_be_timing: bool,
    /// `None` if the lines were not compared.
    marks: Option<Marks>,
}

type Pair<'a> = [Option<&'a File>; 2];

/// Files of one name pair up, and the rest in the order of their opening.
pub(super) fn pairs(runs: [&Surroundings; 2], role: Role) -> Vec<Pair<'_>> {
    let [old, new] = runs.map(|run| run.files.iter().filter(|it| it.role == role).collect_vec());
    let by_name = FxHashMap::from_iter(new.iter().enumerate().map(|(at, file)| (&file.name, at)));
    let mut left = new.iter().copied().map(Some).collect_vec();
    let named = old.into_iter().map(|file| {
        [
            Some(file),
            by_name.get(&file.name).and_then(|at| left[*at].take()),
        ]
    });
    let mut pairs = named.collect_vec();
    let mut left = left.into_iter().flatten();
    for pair in pairs.iter_mut().filter(|pair| pair[1].is_none()) {
        pair[1] = left.next();
    }
    pairs.extend(left.map(|file| [None, Some(file)]));
    pairs
}

fn texts(runs: &[Run; 2], pair: Pair) -> Option<[String; 2]> {
    let [first, second] = [0, 1].map(|side| runs[side].source(&pair[side]?.path).ok());
    Some([first?, second?])
}

/// One change for each stretch of lines that differs.
pub(super) fn input(runs: &[Run; 2], pair: Pair) -> Vec<Change> {
    let change = |what| vec![Change::new(ChangeKind::InputFile, what)];
    let (old, new) = match pair {
        [Some(old), Some(new)] if old.hash.is_none() || new.hash.is_none() => {
            let what = format!("{} was changed by the job itself", new.name);
            return vec![Change {
                is_unsure: true,
                ..Change::new(ChangeKind::InputFile, what)
            }];
        }
        [Some(old), Some(new)] if old.hash == new.hash => return Vec::new(),
        [Some(old), Some(new)] => (old, new),
        // A file that one run alone reads is as likely an effect as a cause.
        _ => return Vec::new(),
    };
    let Some(texts) = texts(runs, pair) else {
        return change(format!("{} has other content", new.name));
    };
    let lines = texts
        .each_ref()
        .map(|text| text.trim_start_matches('\u{feff}').lines().collect_vec());
    let ops = capture_diff_slices(Algorithm::Myers, &lines[0], &lines[1]);
    let hunks = ops
        .iter()
        .filter(|op| op.tag() != DiffTag::Equal)
        .map(|op| {
            let quote = |run: usize, at: usize| QuotedLine::new(run, at as u32 + 1, lines[run][at]);
            let place = Place::in_file(&new.path, op.new_range().start as u32 + 1);
            Change {
                kind: ChangeKind::InputFile,
                what: place.to_string(),
                place,
                old_place: Place::in_file(&old.path, op.old_range().start as u32 + 1),
                lines: (op.old_range().map(|at| quote(0, at)))
                    .chain(op.new_range().map(|at| quote(1, at)))
                    .collect(),
                is_unsure: false,
            }
        });
    // Most formats write their comments in one of these ways.
    let is_comment = |line: &QuotedLine| {
        line.text
            .trim_start()
            .chars()
            .next()
            .is_none_or(|c| "#!%".contains(c))
    };
    match hunks
        .sorted_by_key(|hunk| hunk.lines.iter().all(is_comment))
        .collect_vec()
    {
        hunks if hunks.is_empty() => change(format!(
            "{} has other line endings or another encoding",
            new.name
        )),
        hunks => hunks,
    }
}

/// The files that differ between the first run and another good one.
pub(in crate::align) struct Baselines<'a> {
    pub written: Vec<&'a Written>,
    pub has_other_clocks: bool,
}

pub(super) fn output(
    runs: &[Run; 2],
    pair: Pair,
    tolerance: Option<Tolerance>,
    baselines: &Baselines,
) -> Option<Written> {
    let files = [pair[0].or(pair[1])?, pair[1].or(pair[0])?];
    let only = pair
        .iter()
        .position(Option::is_none)
        .map(|lacking| 1 - lacking);
    (only.is_some() || files[0].hash != files[1].hash).then_some(())?;
    let has_other_clocks = baselines.has_other_clocks;
    let baselines = (baselines.written.iter())
        .filter(|it| it.names[0] == files[0].name && it.only == only)
        .collect_vec();
    let mut written = Written {
        names: files.map(|file| file.name.clone()),
        paths: files.map(|file| file.path.clone()),
        rank: files[0].rank,
        only,
        lines: Vec::new(),
        // Without its lines, a file that varies anyway could hide any change.
        excuse: (only.is_some() && !baselines.is_empty()).then_some(Reason::Baseline),
        could_be_timing: false,
        marks: None,
    };
    let Some(texts) = texts(runs, pair) else {
        return Some(written);
    };
    let lines = texts.each_ref().map(|text| text.split('\n').collect_vec());
    let rank = |run: &Run| run.rank_without_blocks(written.rank);
    let has_rank = runs.iter().all(|it| written.rank < it.rank_count);
    let pid_shift = match has_rank && !baselines.is_empty() {
        true => lines::pid_shift(&runs.each_ref().map(rank)),
        false => 0.0,
    };
    let marks = baselines.iter().filter_map(|it| it.marks.as_ref());
    let marks = Vec::from_iter(marks.map(|marks| lines::Baseline {
        marks,
        has_other_clocks,
        pid_shift,
    }));
    let (differences, mut marks) = lines::compare([&lines[0], &lines[1]], tolerance, &marks);
    lines::pool(&mut marks, |_| ());
    written.excuse = worst(differences.iter().map(|it| it.excuse), None);
    let open = (differences.iter()).filter(|it| matches!(it.excuse, None | Some(Reason::Unsure)));
    if let Some(first) = open.min_by_key(|it| (it.could_be_timing, it.excuse.is_some())) {
        let quote = |run: usize| {
            first.lines[run].map(|at| QuotedLine::new(run, at as u32 + 1, lines[run][at]))
        };
        written.lines.extend((0..2).filter_map(quote));
        written.could_be_timing = first.could_be_timing;
    }
    written.marks = Some(marks);
    Some(written)
}
