//! The edits between two runs' sources, without those of comments and spacing.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;
use provscope_trace::identity::base_name;
use provscope_trace::source::{Language, is_system};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::findings::{Change, ChangeKind, Groups, Place, QuotedLine};
use crate::parse::Run;

pub struct Edit {
    pub paths: [String; 2],
    /// In each run, the lines of the statements that it touches. Empty where it only adds or drops.
    pub statements: [Range<u32>; 2],
    /// Its first line in each run.
    pub lines: [u32; 2],
    /// Whether it changes the label of a `case`, which acts at the `switch` and not where it stands.
    pub relabels: bool,
    /// Whether its file has no code and lies off the paths of the user's own headers, as a library's does.
    pub is_outside: bool,
    pub change: Change,
}

/// What a run knows of a source without reading it.
#[derive(Default)]
struct Source {
    /// The compiler's.
    md5: Option<[u8; 16]>,
    /// Of the run's copy.
    hash: Option<u64>,
    has_code: bool,
}

impl Source {
    fn is_same(&self, other: &Self) -> Option<bool> {
        let by_md5 = self.md5.zip(other.md5).map(|(a, b)| a == b);
        by_md5.or(self.hash.zip(other.hash).map(|(a, b)| a == b))
    }
}

/// Also gives the files that differ but cannot be diffed.
pub(super) fn find(runs: &[Run; 2]) -> (Vec<Edit>, Vec<Change>) {
    let (mut edits, mut unseen) = (Vec::new(), Vec::new());
    let sources = runs.each_ref().map(sources);
    let has_same_binaries =
        LazyCell::new(|| build_ids(&runs[0]).is_some_and(|it| Some(it) == build_ids(&runs[1])));
    for paths in pairs(&sources) {
        let [first, second] = [0, 1].map(|side| &sources[side][paths[side]]);
        let is_same = first.is_same(second);
        if is_same == Some(true) {
            continue;
        }
        // A header with no code may only have been touched, or lie under an `#if` that is false.
        if !second.has_code && *has_same_binaries {
            continue;
        }
        // Only the files that the search for includes reaches have a hash.
        let is_outside = !second.has_code && second.hash.is_none();
        match [0, 1].map(|side| runs[side].source(paths[side]).ok()) {
            [Some(first), Some(second)] => {
                edits.extend(in_file(paths, [&first, &second], is_outside))
            }
            _ if is_same.is_some() => {
                let differs = first
                    .md5
                    .and(second.md5)
                    .map_or("may differ", |_| "differs");
                let what = format!(
                    "{} {differs}, but a run has no copy of it",
                    base_name(paths[1])
                );
                unseen.push(Change::new(ChangeKind::Source, what));
            }
            _ => {}
        }
    }
    (edits, unseen)
}

/// Of the binaries whose sources a run holds. `None` unless its first rank knows them all.
fn build_ids(run: &Run) -> Option<BTreeSet<Vec<u8>>> {
    let log = run.rank_without_blocks(0).calls?;
    let id = |path| {
        let module = log.modules().iter().find(|it| it.path == path)?;
        Some(module.build_id.clone()).filter(|id| !id.is_empty())
    };
    run.binaries().map(id).collect()
}

fn sources(run: &Run) -> BTreeMap<&str, Source> {
    let mut all = BTreeMap::<_, Source>::new();
    for path in run.files_of_symbols() {
        all.entry(path).or_default().has_code = true;
    }
    for file in run.modules.iter().flat_map(|module| module.map.sources()) {
        let source = all.entry(&file.path[..]).or_default();
        source.md5 = file.md5;
        source.has_code |= file.has_code();
    }
    for (path, hash) in run.surroundings().into_iter().flat_map(|it| &it.sources) {
        all.entry(path).or_default().hash = Some(*hash);
    }
    // A header may have code in one object file, and be included by another path in the next.
    let key = |path, source: &Source| Some((base_name(path), source.md5?));
    let with_code = all.iter().filter(|(_, source)| source.has_code);
    let with_code = BTreeSet::from_iter(with_code.filter_map(|(path, it)| key(path, it)));
    all.retain(|path, it| {
        let is_twin = !it.has_code && key(path, it).is_some_and(|it| with_code.contains(&it));
        !is_twin && !is_system(path)
    });
    all
}

/// Two builds are often made in two directories, so files pair up by the ends of their paths,
/// and then by their text.
fn pairs<'a>(sources: &[BTreeMap<&'a str, Source>; 2]) -> Vec<[&'a str; 2]> {
    let mut namesakes = Groups::<_, [Vec<&str>; 2]>::default();
    for (side, paths) in sources.iter().enumerate() {
        (paths.keys())
            .for_each(|path| namesakes.entry(base_name(path)).or_default()[side].push(path));
    }
    let (mut pairs, mut alone) = (Vec::new(), [Vec::new(), Vec::new()]);
    for [old, new] in namesakes.into_values() {
        let shared = |[a, b]: &[&str; 2]| {
            a.rsplit('/')
                .zip(b.rsplit('/'))
                .take_while(|(a, b)| a == b)
                .count()
        };
        let candidates = old.iter().cartesian_product(&new).map(|(a, b)| [*a, *b]);
        let mut taken: Vec<[&str; 2]> = Vec::new();
        let is_same = |[a, b]: &[&str; 2]| sources[0][a].is_same(&sources[1][b]) == Some(true);
        for pair in candidates
            .sorted_by_key(|it| (shared(it), is_same(it)))
            .rev()
        {
            if taken.iter().all(|it| it[0] != pair[0] && it[1] != pair[1]) {
                taken.push(pair);
            }
        }
        if taken.is_empty() {
            alone[0].extend(old);
            alone[1].extend(new);
        }
        pairs.extend(taken);
    }
    // As with `old.c` and `new.c`, though one may include a header of its own.
    let is_one_pair = alone.iter().all(|it| it.len() == 1);
    let mut by_ending = Groups::<_, [Vec<&str>; 2]>::default();
    for (side, paths) in alone.into_iter().enumerate() {
        for path in paths {
            let ending = path.rsplit('.').next().filter(|_| !is_one_pair);
            by_ending.entry(ending).or_default()[side].push(path);
        }
    }
    for alone in by_ending.into_values() {
        if let [[old], [new]] = alone.each_ref().map(|it| &it[..]) {
            pairs.push([old, new]);
        }
    }
    pairs
}

fn in_file(paths: [&str; 2], texts: [&str; 2], is_outside: bool) -> Vec<Edit> {
    let language = Language::of(paths[1]);
    let written = texts.map(|text| text.lines().collect_vec());
    let [(old_numbers, old), (new_numbers, new)]: [(Vec<u32>, Vec<String>); 2] =
        texts.map(|text| {
            (1..)
                .zip(language.code_lines(text))
                .filter(|(_, code)| !code.is_empty())
                .unzip()
        });
    let (numbers, code) = ([old_numbers, new_numbers], [&old, &new]);
    let ops = capture_diff_slices(Algorithm::Myers, &old, &new);
    let hunks = ops
        .iter()
        .filter(|op| op.tag() != DiffTag::Equal)
        .map(|op| [op.old_range(), op.new_range()]);
    let is_rewrapped =
        |[a, b]: &[Range<usize>; 2]| old[a.clone()].concat() == new[b.clone()].concat();
    let edit = |hunk: [Range<usize>; 2]| {
        let own = [0, 1].map(|side| &numbers[side][hunk[side].clone()]);
        let lines = [0, 1].map(|side| match own[side].first() {
            Some(first) => *first,
            None => numbers[side][..hunk[side].start]
                .last()
                .map_or(1, |before| before + 1),
        });
        let quote = |run: usize| {
            let written = &written[run];
            own[run]
                .iter()
                .map(move |number| QuotedLine::new(run, *number, written[*number as usize - 1]))
        };
        let place = Place::in_file(paths[1], lines[1]);
        Edit {
            paths: paths.map(str::to_owned),
            statements: [0, 1].map(|side| {
                match statement(language, code[side], hunk[side].clone()) {
                    _ if own[side].is_empty() => 0..0,
                    whole => numbers[side][whole.start]..numbers[side][whole.end - 1] + 1,
                }
            }),
            lines,
            is_outside,
            relabels: {
                let [old, new] = [0, 1].map(|side| {
                    code[side][hunk[side].clone()]
                        .iter()
                        .filter_map(|it| label(it))
                });
                !old.eq(new)
            },
            change: Change {
                kind: ChangeKind::Source,
                what: place.to_string(),
                place,
                old_place: Place::in_file(paths[0], lines[0]),
                lines: quote(0).chain(quote(1)).collect(),
                is_unsure: false,
            },
        }
    };
    hunks.filter(|hunk| !is_rewrapped(hunk)).map(edit).collect()
}

/// Widens some lines to whole statements, since a compiler gives only some lines of one any code.
fn statement(language: Language, code: &[String], mut lines: Range<usize>) -> Range<usize> {
    let goes_on = |line: &str| {
        language == Language::C
            && !line.ends_with([';', '{', '}', ':', ')'])
            && !line.starts_with('#')
            && line != "else"
    };
    while !lines.is_empty() && lines.start > 0 && goes_on(&code[lines.start - 1]) {
        lines.start -= 1;
    }
    while !lines.is_empty() && lines.end < code.len() && goes_on(&code[lines.end - 1]) {
        lines.end += 1;
    }
    lines
}

/// The `case` that a line of code starts with.
fn label(line: &str) -> Option<&str> {
    let rest = line.strip_prefix("case")?;
    match rest.trim_start().starts_with('(') {
        true => Some(rest),
        false => Some(rest.rsplit_once(':')?.0),
    }
}
