//! Puts a checked-in run with one file replaced through the readers, and through all that stands
//! behind them. The fuzzer and the seeded test share this.
//!
//! An input is a byte that picks the file, a byte of [`Choices`], and the file's new content in the
//! form that [`sealing`] gives it. A refusal is a right answer; a panic or a wrong "identical" is not.

mod sealing;
mod uses;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use provscope::align::Alignment;
use provscope::explain::Explainer;
use provscope::findings::Verdict;
use provscope::os::progress::Progress;
use provscope::parse::{self, Run};
use provscope_trace::calls::CallLog;
use provscope_trace::format::{RunReader, layout};
use provscope_trace::program::Program;
use provscope_trace::stream::Ending;
use provscope_trace::walk::{RootOrder, Walker};
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use sealing::Form;
pub use sealing::format_1_chunk;

/// The bytes of an input before the content.
pub const HEAD_LEN: usize = 2;

/// Most edits end in a parser's refusal. One in this many of those is compared all the same.
const UNSOUND_EVERY: u64 = 16;

/// Each pair's directory, the run to edit, and the other.
const PAIRS: [[&str; 3]; 16] = [
    ["exs/sample", "run_replay", "run_orig"],
    ["tests/format/format-1/plain", "b", "a"],
    ["tests/format/format-1/threaded", "b", "a"],
    ["tests/format/format-1/killed", "b", "a"],
    ["tests/format/format-1/calls-only", "b", "a"],
    ["tests/format/format-2/threaded", "b", "a"],
    ["tests/format/format-2/put", "b", "a"],
    ["tests/format/format-2/edited", "b", "a"],
    ["tests/format/format-2/values", "b", "a"],
    ["tests/format/format-2/watched", "b", "a"],
    ["tests/format/format-2/crashed", "b", "a"],
    ["tests/tui/runs", "edited", "warm"],
    ["tests/tui/runs", "plain_hot", "plain_warm"],
    ["tests/text/runs/every-call", "run_replay", "run_orig"],
    ["tests/text/runs/message-race", "run_replay", "run_orig"],
    ["tests/text/runs/shapes", "run_orig", "run_replay"],
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Parser {
    /// With the symbols and the surroundings.
    Manifest,
    Rank,
    Maps,
    Chunks,
    Tails,
    Blocks,
    Strands,
    Calls,
    Schedule,
    Notes,
    Numbers,
    Samples,
    Traces,
    Logs,
    Graphs,
    /// A run's copies of source files.
    Sources,
    /// It edits what is in the cache directory, so it needs one to itself.
    Cache,
}

impl Parser {
    /// The forms in which a file of a run is edited, for those parts that this parser reads.
    fn forms_of(self, file: &Path) -> Result<Vec<Form>> {
        let mut forms = Vec::from_iter(self.form_of(file));
        if file.extension().is_some_and(|it| it == "rank") {
            let streams = sealing::streams(&fs::read(file)?);
            let is_threaded = streams.contains(&[4, 1]);
            let own = streams
                .into_iter()
                .filter(|it| self.reads(it[0], is_threaded));
            forms.extend(own.map(Form::Section));
        }
        if file.extension().is_some_and(|it| it == "live") {
            let file = fs::read(file)?;
            let own = sealing::slots(&file).filter(|it| self.reads(it.1, false));
            forms.extend(own.map(|it| Form::Slot(it.0)));
        }
        Ok(forms)
    }

    /// The sections are those in `docs/internals/run-format.md`.
    fn reads(self, section: usize, is_threaded: bool) -> bool {
        self == match section {
            0 | 1 => Self::Rank,
            2 | 3 => Self::Calls,
            4 if is_threaded => Self::Strands,
            4 => Self::Blocks,
            5 => Self::Schedule,
            7 => Self::Notes,
            8 => Self::Numbers,
            _ => Self::Samples,
        }
    }

    /// For a file as a whole.
    fn form_of(self, file: &Path) -> Option<Form> {
        let name = file.file_name()?.to_str()?;
        let threaded = file.with_file_name("thread-0.schedule").exists();
        let is_source = file.parent()?.ends_with("sources");
        let ending = name.rsplit('.').next()?;
        Some(match (self, ending) {
            (Self::Manifest, "json") if file.with_file_name("symbols").exists() => Form::Manifest,
            (Self::Manifest, _) if matches!(name, "manifest.json" | "symbols.json") => Form::Plain,
            (Self::Rank, _) if name == "rank.json" => Form::Plain,
            (Self::Traces, "tr") | (Self::Logs, "txt") | (Self::Graphs, "dot") => Form::Plain,
            (Self::Maps, "map") => Form::Map,
            (Self::Chunks, "blocks" | "calls" | "definitions" | "schedule" | "rank") => {
                Form::Chunks
            }
            (Self::Tails, "tail") => Form::Tail,
            (Self::Tails, "live") => Form::Plain,
            (Self::Manifest, "symbols" | "surroundings") => Form::Section([0, 0]),
            (Self::Sources, _) if is_source && file.with_file_name("../symbols").exists() => {
                Form::Section([0, 0])
            }
            (Self::Blocks, "blocks") if !threaded => Form::Stream,
            (Self::Strands, "blocks") if threaded => Form::Stream,
            (Self::Calls, "calls" | "definitions") | (Self::Schedule, "schedule") => Form::Stream,
            _ => return None,
        })
    }
}

/// The runs of a pair, with a second copy of the one that is edited.
#[derive(Clone)]
struct Copies {
    edited: PathBuf,
    original: PathBuf,
    other: PathBuf,
}

/// A file that may be replaced.
struct Specimen {
    runs: Copies,
    path: PathBuf,
    /// Whose file it is, or else 0.
    rank: u32,
    form: Form,
    content: Vec<u8>,
}

struct Choices {
    partner: u8,
    /// See [`uses::apply`].
    usage: u8,
    /// Whether checksums are made right again, where the form leaves that open.
    forged: bool,
}

impl From<u8> for Choices {
    fn from(byte: u8) -> Self {
        Self {
            partner: byte & 3,
            usage: byte >> 2 & 31,
            forged: byte >> 7 == 1,
        }
    }
}

/// Copies of the checked-in runs, and their files that one parser reads.
pub struct Specimens {
    parser: Parser,
    scratch: TempDir,
    all: Vec<Specimen>,
}

impl Specimens {
    pub fn new(repository: &Path, parser: Parser) -> Result<Self> {
        let scratch = TempDir::new()?;
        let mut all = Vec::new();
        for (number, [pair, edited, other]) in PAIRS.into_iter().enumerate() {
            let copy = |run, name| {
                let to = scratch.path().join(format!("{number}-{name}"));
                copy_run(&repository.join(pair).join(run), &to).map(|()| to)
            };
            let runs = Copies {
                edited: copy(edited, "edited")?,
                original: copy(edited, "original")?,
                other: copy(other, "other")?,
            };
            for (path, form) in editable(&runs, parser)? {
                let (runs, content) = (runs.clone(), form.unseal(&path)?);
                all.extend((!content.is_empty()).then_some(Specimen {
                    runs,
                    rank: rank_of(&path).unwrap_or(0),
                    path,
                    form,
                    content,
                }));
            }
        }
        Ok(Self {
            parser,
            scratch,
            all,
        })
    }

    /// The input that leaves a file as it is.
    pub fn seed(&self, head: [u8; HEAD_LEN]) -> Vec<u8> {
        [&head[..], &self.pick(head[0]).content].concat()
    }

    /// Says whether the runs were compared, and not refused.
    pub fn attempt(&self, input: &[u8]) -> bool {
        let [file, choices, content @ ..] = input else {
            return false;
        };
        let (specimen, choices) = (self.pick(*file), Choices::from(*choices));
        if self.parser == Parser::Sources {
            read_includes(&String::from_utf8_lossy(content));
        }
        let _replaced = (specimen.form)
            .seal(&specimen.path, content, choices.forged)
            .expect("the scratch directory can be written");
        let Copies {
            edited,
            original,
            other,
        } = &specimen.runs;
        let paths = match choices.partner {
            _ if self.parser == Parser::Cache => [edited, other],
            0 => [edited, other],
            1 => [other, edited],
            2 => [edited, edited],
            _ => [original, edited],
        };
        // A log of values adds to a report, but the run is whole without it.
        let is_needed = !specimen.path.starts_with(layout::logged(edited));
        let is_damaged =
            self.parser == Parser::Chunks && !choices.forged && is_needed && self.is_new(content);
        if self.parser != Parser::Cache {
            let ending = read(edited, specimen.rank).ok();
            // Notes, numbers and samples have no part in how a rank ends.
            let is_whole = || {
                let rank = RunReader::open(edited)
                    .ok()
                    .map(|it| it.rank(specimen.rank));
                rank.is_some_and(|it| it.and_then(|it| it.verify()).is_ok())
            };
            assert!(
                !is_damaged || ending != Some(Ending::Closed) || !is_whole(),
                "{:?}",
                specimen.path
            );
            let is_sound = matches!(ending, Some(Ending::Closed | Ending::Killed));
            if !is_sound && !xxh3_64(input).is_multiple_of(UNSOUND_EVERY) {
                return false;
            }
        }
        let Ok(alignment) = align(paths) else {
            return false;
        };
        // Nobody but the user writes the cache, so only its decoding has to stand forgery.
        if self.parser == Parser::Cache && choices.forged {
            return true;
        }
        let findings = Explainer::new(&alignment).findings(&[]);
        match self.parser {
            Parser::Cache => assert_alike(&alignment, &align([original, other]).unwrap()),
            _ if is_damaged => assert_ne!(findings.verdict, Verdict::Identical),
            Parser::Traces if paths[0] == original && findings.verdict == Verdict::Identical => {
                assert_eq!(lines(content).count(), lines(&specimen.content).count());
                assert!(functions(content).eq(functions(&specimen.content)));
            }
            _ => {}
        }
        uses::apply(choices.usage, findings, &alignment, self.scratch.path());
        true
    }

    fn pick(&self, byte: u8) -> &Specimen {
        &self.all[usize::from(byte) % self.all.len()]
    }

    fn is_new(&self, content: &[u8]) -> bool {
        self.all.iter().all(|specimen| specimen.content != content)
    }
}

/// Only recording reads these lines, so no use of a run does.
fn read_includes(text: &str) {
    for is_fortran in [false, true] {
        assert!(parse::includes(text, is_fortran).all(|(name, _)| !name.contains('\n')));
    }
}

fn rank_of(file: &Path) -> Option<u32> {
    let number = |path: &Path| path.file_stem()?.to_str()?.parse().ok();
    number(file.parent()?).or_else(|| number(file))
}

/// Reads all of a native run's rank, or all of a text run, and says how that ends.
fn read(run: &Path, number: u32) -> Result<Ending> {
    let run = Run::open(run, &Progress::default())?;
    let read_rank = |number| {
        let rank = run.rank(number);
        let mut entries = rank.calls.iter().flat_map(CallLog::entries);
        let calls = entries.find_map(Result::err).map(Ending::Broken);
        let blocks = rank.blocks.clone().and_then(|blocks| {
            let program = Arc::new(Program::link([&run.modules; 2]));
            let mut walker = Walker::new(program, blocks, RootOrder::AsRun);
            while walker.run_on(1 << 40) {}
            walker.state().ended().cloned()
        });
        [Some(rank.ending()), calls, blocks]
    };
    let ranks = match run.manifest() {
        Some(_) => number..number + 1,
        None => 0..run.rank_count,
    };
    let endings = ranks.flat_map(read_rank).flatten();
    Ok(endings.fold(Ending::Closed, Ending::or_worse))
}

fn align(paths: [&PathBuf; 2]) -> Result<Arc<Alignment>> {
    let progress = Progress::default();
    let runs = parse::open_pair(paths.map(PathBuf::as_path), None, &progress)?;
    Ok(Arc::new(Alignment::new(runs, &progress)?))
}

fn editable(runs: &Copies, parser: Parser) -> Result<Vec<(PathBuf, Form)>> {
    if parser != Parser::Cache {
        let mut all = Vec::new();
        for file in files_under(&runs.edited)? {
            all.extend(
                parser
                    .forms_of(&file)?
                    .into_iter()
                    .map(|it| (file.clone(), it)),
            );
        }
        return Ok(all);
    }
    let (cache, progress) = (dirs::cache_dir().unwrap_or_default(), Progress::default());
    let before = files_under(&cache)?;
    let pair = parse::open_pair([&runs.edited, &runs.other], None, &progress)?;
    if pair[0].manifest().is_some() {
        Alignment::index(pair, 0, 1, &progress)?;
    }
    let made = (files_under(&cache)?.into_iter()).filter(|file| !before.contains(file));
    Ok(made.map(|file| (file, Form::Cached)).collect())
}

fn assert_alike(first: &Alignment, second: &Alignment) {
    for (first, second) in first.ranks.iter().zip(&second.ranks) {
        assert_eq!(
            (first.blocks, first.calls, first.divergences, &first.pairing),
            (
                second.blocks,
                second.calls,
                second.divergences,
                &second.pairing
            )
        );
    }
}

fn lines(trace: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = trace.split(|&byte| byte == b'\n');
    let unmarked = lines.map(|line| line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line));
    unmarked.map(<[u8]>::trim_ascii).filter(|it| !it.is_empty())
}

/// Each line's function and kind. Its numbers may be spelled in several ways.
fn functions(trace: &[u8]) -> impl Iterator<Item = &[u8]> {
    lines(trace).flat_map(|line| line.split(|&byte| byte == b':').take(2))
}

fn copy_run(from: &Path, to: &Path) -> Result<()> {
    for file in files_under(from)? {
        let copy = to.join(file.strip_prefix(from)?);
        fs::create_dir_all(copy.parent().unwrap_or(to))?;
        fs::write(copy, fs::read(file)?)?;
    }
    Ok(())
}

/// In a fixed order.
fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(files_under(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}
