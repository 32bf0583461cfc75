//! The source files that the runs recorded, read when first shown and highlighted a slice at a time.

use std::ops::Range;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use synoptic::{Highlighter, TokOpt};

use super::paint::Text;
use super::theme;
use crate::findings::Place;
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

    /// The spaces that all these lines begin with, blank ones aside.
    pub fn common_indentation(&self, lines: Range<usize>) -> usize {
        let indentations = self.lines[lines].iter().map(|line| line.find(|c| c != ' '));
        indentations.flatten().min().unwrap_or(0)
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

#[derive(Default)]
pub struct Sources(FxHashMap<(usize, String), Option<SourceFile>>);

impl Sources {
    /// One run's copy of the file that a place is in.
    pub fn file(&mut self, runs: &[Run], side: usize, place: &Place) -> Option<&mut SourceFile> {
        let path = place.path.as_ref()?;
        let read = || Some(SourceFile::new(path, &runs[side].source(path).ok()?));
        let file = self.0.entry((side, path.clone()));
        file.or_insert_with(read).as_mut()
    }

    /// The text of a place's line, without its indentation.
    pub fn line(&mut self, runs: &[Run; 2], side: usize, place: &Place) -> Option<&str> {
        let index = place.line?.checked_sub(1)? as usize;
        Some(self.file(runs, side, place)?.lines.get(index)?.trim())
    }

    /// Whether both runs have the same text for their places.
    pub fn agree(&mut self, runs: &[Run; 2], places: &[Place; 2]) -> bool {
        let [first, second] = [0, 1].map(|side| {
            self.file(runs, side, &places[side])?;
            Some((side, places[side].path.clone()?))
        });
        let lines = |key| Some(&self.0.get(&key)?.as_ref()?.lines);
        first.and_then(lines) == second.and_then(lines)
    }
}
