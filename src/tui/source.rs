//! The source files that the runs recorded, read when first shown and highlighted a slice at a time.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use synoptic::{Highlighter, TokOpt};

use super::diff::{Diff, Row};
use super::paint::Text;
use super::theme;
use crate::findings::Place;
use crate::findings::words::quote::{Marks, Quote};
use crate::os::printable::printable;
use crate::parse::Run;

const TAB_WIDTH: usize = 4;
/// No pane is this wide, and generated code can have lines of megabytes.
const MAX_COLUMNS: usize = 500;
const LINES_PER_SLICE: usize = 16;

const C_KEYWORDS: &str = "auto|bool|break|case|catch|char|class|const|constexpr|continue|default|\
    delete|do|double|else|enum|extern|false|float|for|goto|if|inline|int|long|namespace|new|\
    nullptr|operator|private|protected|public|return|short|signed|sizeof|static|struct|switch|\
    template|this|throw|true|try|typedef|typename|union|unsigned|using|virtual|void|volatile|while";
const FORTRAN_KEYWORDS: &str = "allocate|call|case|character|contains|cycle|do|else|elseif|end|\
    enddo|endif|exit|function|if|implicit|integer|logical|module|print|program|real|return|select|\
    stop|subroutine|then|type|use|while|write";

/// The highlighter's own rules for C try a hundred patterns on each line, and it has no Fortran.
static C: LazyLock<Highlighter> = LazyLock::new(|| {
    let mut rules = Highlighter::new(TAB_WIDTH);
    rules.bounded("comment", r"/\*", r"\*/", false);
    rules.keyword("comment", "//.*$");
    rules.keyword("string", r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'"#);
    rules.keyword("attribute", r"^ *(# *[a-z]+)");
    with_words(rules, C_KEYWORDS)
});
static FORTRAN: LazyLock<Highlighter> = LazyLock::new(|| {
    let mut rules = Highlighter::new(TAB_WIDTH);
    rules.keyword("comment", "!.*$");
    rules.keyword("string", r#""[^"]*"|'[^']*'"#);
    with_words(rules, &format!("(?i-u:{FORTRAN_KEYWORDS})"))
});

fn with_words(mut rules: Highlighter, keywords: &str) -> Highlighter {
    rules.keyword("keyword", &format!(r"(?-u)\b(?:{keywords})\b"));
    rules.keyword("digit", r"(?-u)\b\d[\w.]*");
    rules.keyword("function", r"(?-u)\b(\w+)\(");
    rules
}

pub struct SourceFile {
    pub lines: Vec<String>,
    is_fortran: bool,
    /// It takes the lines in order from the first, since a comment may begin on any earlier line.
    highlighter: Option<Highlighter>,
    highlighted: usize,
}

impl SourceFile {
    fn new(path: &str, text: &str) -> Self {
        let shown = |line: &str| {
            let start: String = line.chars().take(MAX_COLUMNS).collect();
            printable(&start.replace('\t', &" ".repeat(TAB_WIDTH))).into_owned()
        };
        let ending = path.rsplit('.').next().unwrap_or_default();
        Self {
            lines: text.lines().map(shown).collect(),
            is_fortran: ending.starts_with(['f', 'F']),
            highlighter: None,
            highlighted: 0,
        }
    }

    pub fn is_highlighted_to(&self, end: usize) -> bool {
        self.highlighted >= end.min(self.lines.len())
    }

    pub fn highlight_a_slice(&mut self) {
        let rules = if self.is_fortran { &FORTRAN } else { &C };
        let highlighter = (self.highlighter).get_or_insert_with(|| Highlighter::clone(rules));
        for line in self.lines[self.highlighted..].iter().take(LINES_PER_SLICE) {
            highlighter.append(line);
            self.highlighted += 1;
        }
    }

    pub fn text(&self, index: usize) -> Text {
        let line = &self.lines[index];
        let Some(highlighter) = (self.highlighter.as_ref()).filter(|_| index < self.highlighted)
        else {
            return Text::new(line, theme::PLAIN);
        };
        let tokens = highlighter.line(index, line).into_iter();
        tokens.fold(Text::default(), |text, token| match token {
            TokOpt::Some(piece, kind) => text.and(piece, theme::syntax(&kind)),
            TokOpt::None(piece) => text.and(piece, theme::PLAIN),
        })
    }
}

/// Of one file in each run that is to be shown.
pub type Paths = [Option<String>; 2];

#[derive(Default)]
pub struct Sources {
    files: FxHashMap<(usize, String), Option<SourceFile>>,
    diffs: FxHashMap<Paths, Diff>,
}

pub struct Files<'a> {
    files: [Option<&'a SourceFile>; 2],
    pub diff: &'a Diff,
}

impl Sources {
    /// One run's copy of a file.
    pub fn file(&mut self, runs: &[Run], side: usize, path: &str) -> Option<&mut SourceFile> {
        let read = || Some(SourceFile::new(path, &runs.get(side)?.source(path).ok()?));
        let file = self.files.entry((side, path.to_owned()));
        file.or_insert_with(read).as_mut()
    }

    /// The text of a place's line, without its indentation.
    pub fn line(&mut self, runs: &[Run; 2], side: usize, place: &Place) -> Option<&str> {
        let index = place.line?.checked_sub(1)? as usize;
        Some(
            self.file(runs, side, place.path.as_ref()?)?
                .lines
                .get(index)?
                .trim(),
        )
    }

    pub fn files(&mut self, runs: &[Run], paths: &Paths) -> Files<'_> {
        let keys = [0, 1].map(|side| {
            let path = paths[side].clone()?;
            self.file(runs, side, &path).map(|_| (side, path))
        });
        let files = keys.map(|key| self.files.get(&key?)?.as_ref());
        let diff = self
            .diffs
            .entry(paths.clone())
            .or_insert_with(|| Diff::of(texts(files)));
        Files { files, diff }
    }
}

fn texts(files: [Option<&SourceFile>; 2]) -> [Option<&[String]>; 2] {
    files.map(|file| Some(&file?.lines[..]))
}

impl<'a> Files<'a> {
    pub fn line(&self, side: usize, index: usize) -> Option<&'a str> {
        Some(&self.files[side]?.lines[index])
    }

    pub fn text(&self, side: usize, index: usize) -> Option<Text> {
        Some(self.files[side]?.text(index))
    }

    pub fn marks(&self, row: Row, side: usize) -> Marks {
        self.diff
            .marks(texts(self.files), row, side)
            .unwrap_or_default()
    }

    /// In its run's colour, with the changed characters marked.
    pub fn changed_text(&self, row: Row, side: usize) -> Option<Text> {
        Some(Text::of_quote(&Quote {
            run: side,
            lead: String::new(),
            text: self.line(side, row.lines[side]?)?.to_owned(),
            changed: self.marks(row, side),
        }))
    }
}
