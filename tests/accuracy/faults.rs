//! One-line faults at random among the lines that ran, each with edits that do not matter.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use provscope::os::progress::Progress;
use provscope::parse::Run;
use provscope_trace::position::LevelKind;
use provscope_trace::program::Program;
use provscope_trace::source::Language;
use provscope_trace::walk::{RootOrder, Walker};

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Constant,
    Operator,
    Bound,
    Condition,
    Dropped,
}

pub struct Fault {
    pub kind: Kind,
    pub path: String,
    /// The whole edited file, and the faulty line's number in it.
    pub text: String,
    pub line: u32,
}

/// For each file, the lines that have code, and whether they ran.
pub type Lines = BTreeMap<String, BTreeMap<u32, bool>>;

impl Kind {
    pub const ALL: [Self; 5] = [
        Self::Constant,
        Self::Operator,
        Self::Bound,
        Self::Condition,
        Self::Dropped,
    ];

    /// `None` if the line has no room for this kind.
    fn apply(self, line: &str, language: Language) -> Option<String> {
        match language {
            Language::C => self.apply_to_c(line),
            _ => self.apply_to_fortran(line),
        }
    }

    /// MUMPS is in fixed form and mostly in capitals.
    fn apply_to_fortran(self, line: &str) -> Option<String> {
        let code = line.get(6..)?.split('!').next()?.trim();
        let starts = |word| code.split([' ', '(']).next() == Some(word);
        let is_assignment =
            code.contains('=') && !["DO", "IF", "ELSE", "CALL"].into_iter().any(starts);
        let (target, value) = line.split_once('=').unwrap_or_default();
        let in_value = |pairs| Some(format!("{target}={}", swapped(value, pairs)?));
        match self {
            Self::Constant if is_assignment => {
                in_value(&[("1", "2"), ("0", "1"), (".TRUE.", ".FALSE.")])
            }
            Self::Operator if is_assignment => in_value(&[("+", "-"), ("-", "+"), ("/", "*")]),
            Self::Bound if starts("DO") && value.matches(',').count() == 1 => {
                Some(format!("{} - 1", line.trim_end()))
            }
            Self::Condition if starts("IF") => swapped(
                line,
                &[
                    (".EQ.", ".NE."),
                    (".NE.", ".EQ."),
                    (".GT.", ".LE."),
                    (".LT.", ".GE."),
                ],
            ),
            Self::Dropped if is_assignment => Some("      CONTINUE".to_owned()),
            _ => None,
        }
    }

    fn apply_to_c(self, line: &str) -> Option<String> {
        let code = line.split("/*").next()?.split("//").next()?.trim();
        let starts = |word| code.split([' ', '(']).next() == Some(word);
        let is_assignment = code.ends_with(';')
            && code.contains("= ")
            && !["for", "if", "else"].into_iter().any(starts);
        let swap = |pairs| swapped(code, pairs).map(|new| line.replacen(code, &new, 1));
        match self {
            Self::Constant if is_assignment => swap(&[
                ("1.0", "1.1"),
                ("0.0", "0.1"),
                ("= 0;", "= 1;"),
                ("= 1;", "= 2;"),
            ]),
            Self::Operator if is_assignment => swap(&[
                (" += ", " -= "),
                (" -= ", " += "),
                (" + ", " - "),
                (" / ", " * "),
            ]),
            Self::Bound if starts("for") => swap(&[(" < ", " < -1 + "), (" <= ", " < ")]),
            Self::Condition if starts("if") => swap(&[
                (" == ", " != "),
                (" != ", " == "),
                (" > ", " <= "),
                (" < ", " >= "),
            ]),
            Self::Dropped if is_assignment => Some(";".to_owned()),
            _ => None,
        }
    }
}

/// With the first of these words that it has replaced, once.
fn swapped(text: &str, pairs: &[(&str, &str)]) -> Option<String> {
    let (old, new) = pairs.iter().find(|pair| text.contains(pair.0))?;
    Some(text.replacen(old, new, 1))
}

/// In the files under `directory` that have this ending, on any rank.
pub fn executed_lines(run: &Path, directory: &str, ending: &str) -> Lines {
    let run = Run::open(run, &Progress::default()).unwrap();
    let program = Arc::new(Program::link([&run.modules[..]; 2]));
    let mut seen = BTreeSet::new();
    for rank in 0..run.rank_count {
        let blocks = run.rank(rank).blocks.unwrap();
        let mut walker = Walker::new(program.clone(), blocks, RootOrder::ByName);
        while walker.step() {
            let event = walker.event();
            seen.extend((event.kind == LevelKind::Block).then_some(event.node));
        }
    }
    let mut lines = Lines::new();
    for function in program.functions() {
        for (start, block) in program.blocks(function) {
            for location in &block.lines {
                let path = &program.module_of(function).files[location.file as usize].path;
                if path.starts_with(directory) && path.ends_with(ending) && location.line > 0 {
                    let file = lines.entry(path.clone()).or_default();
                    *file.entry(location.line).or_default() |= seen.contains(&start);
                }
            }
        }
    }
    lines
}

/// Draws a line among the `targets`. `None` if it has no room for the fault. `with_followers` also
/// edits the next two assignments that ran, without changing what they do.
pub fn plant(
    kind: Kind,
    [targets, all]: [&Lines; 2],
    with_followers: bool,
    random: &mut fastrand::Rng,
) -> Option<Fault> {
    let executed = targets.iter().flat_map(|(path, lines)| {
        (lines.iter().filter(|line| *line.1)).map(move |line| (path, *line.0))
    });
    let (path, line) = random.choice(Vec::from_iter(executed))?;
    let text = fs::read_to_string(path).ok()?;
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    let language = Language::of(path);
    let comment = if language.is_fortran() { "!" } else { "//" };
    let index = |line: u32| line as usize - 1;
    lines[index(line)] = kind.apply(lines.get(index(line))?, language)?;

    let later = all[path]
        .range(line + 1..)
        .filter(|it| *it.1 && with_followers);
    let followers = later.filter_map(|(&line, _)| {
        let text = lines.get(index(line))?;
        Kind::Dropped.apply(text, language)?;
        let (target, value) = text.split_once("= ")?;
        let (value, rest) = value.split_once(';')?;
        let is_whole = |it: &str| it.matches('(').count() == it.matches(')').count();
        is_whole(value).then(|| (line, format!("{target}= ({value});{rest}")))
    });
    for (line, edited) in Vec::from_iter(followers.take(2)) {
        lines[index(line)] = edited;
    }

    let never = all[path]
        .iter()
        .filter(|line| !*line.1)
        .filter_map(|(line, _)| {
            Some((
                *line,
                Kind::Operator.apply(lines.get(index(*line))?, language)?,
            ))
        });
    for (line, edited) in random.choose_multiple(never, 2) {
        lines[index(line)] = edited;
    }
    let (other, _) = random.choice(Vec::from_iter(&all[path]))?;
    lines
        .get_mut(index(*other))?
        .push_str(&format!(" {comment} Checked."));
    Some(Fault {
        kind,
        path: path.clone(),
        text: format!("{comment} This moves every line.\n{}\n", lines.join("\n")),
        line: line + 1,
    })
}
