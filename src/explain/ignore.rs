//! What the user ignores: `file:line`, a function, a block or a written file, with the wildcards of
//! a shell.

use std::cell::RefCell;
use std::ffi::CString;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::findings::{GapKind, Place};

/// The pattern for all that the program prints.
pub(super) const PRINTED_LINES: &str = "printed-lines";

/// A name such as `operator[]` matches itself too.
fn matches(pattern: &str, text: &str) -> bool {
    let wildcards = || {
        let (pattern, text) = (CString::new(pattern).ok()?, CString::new(text).ok()?);
        // SAFETY: both are terminated.
        Some(unsafe { libc::fnmatch(pattern.as_ptr(), text.as_ptr(), 0) } == 0)
    };
    pattern == text || wildcards() == Some(true)
}

/// The pattern may stand for any tail of the path.
fn matches_path(pattern: &str, path: &str) -> bool {
    let mut tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
    matches(pattern, path) || tails.any(|tail| matches(pattern, tail))
}

pub fn names(pattern: &str, place: &Place) -> bool {
    let is_line = pattern.rsplit_once(':').is_some_and(|(file, line)| {
        let mut paths = [&place.file, &place.path].into_iter().flatten();
        place
            .line
            .is_some_and(|own| matches(line, &own.to_string()))
            && paths.any(|path| matches_path(file, path))
    });
    is_line
        || place
            .block
            .as_ref()
            .is_some_and(|block| matches(pattern, block))
        || (place.function.iter().chain(&place.function_name())).any(|name| matches(pattern, name))
}

/// The narrowest pattern that a person would write for a place.
pub fn pattern_for(place: &Place) -> Option<String> {
    let line = place.file.as_ref().zip(place.line);
    line.map(|(file, line)| format!("{file}:{line}"))
        .or_else(|| place.block.clone())
}

/// Remembers its answers, since thousands of ranks ask about the same few places.
pub(super) struct Filter<'a> {
    patterns: &'a [String],
    answers: RefCell<FxHashMap<Place, bool>>,
    /// The other names that it was asked about.
    names: RefCell<FxHashSet<&'a str>>,
}

impl<'a> Filter<'a> {
    pub fn new(patterns: &'a [String]) -> Self {
        Self {
            patterns,
            answers: RefCell::default(),
            names: RefCell::default(),
        }
    }

    /// Whether either run's version of a site is ignored.
    pub fn hides(&self, places: &[Place]) -> bool {
        let hides = |place: &Place| {
            let mut answers = self.answers.borrow_mut();
            answers.get(place).copied().unwrap_or_else(|| {
                let is_named = self.patterns.iter().any(|pattern| names(pattern, place));
                *answers.entry(place.clone()).or_insert(is_named)
            })
        };
        // Every version is looked up, so that `unused` knows each pattern that matched.
        !self.patterns.is_empty() && places.iter().filter(|place| hides(place)).count() > 0
    }

    /// Whether a written file, or [`PRINTED_LINES`], is ignored.
    pub fn hides_name(&self, name: &'a str) -> bool {
        self.names.borrow_mut().insert(name);
        self.patterns
            .iter()
            .any(|pattern| matches_path(pattern, name))
    }

    /// The patterns that have matched no place so far, and name no kind of gap.
    pub fn unused(&self) -> Vec<String> {
        let answers = self.answers.borrow();
        let used = |pattern: &str| {
            GapKind::named(pattern).is_some()
                || pattern == PRINTED_LINES
                || self
                    .names
                    .borrow()
                    .iter()
                    .any(|name| matches_path(pattern, name))
                || answers.keys().any(|place| names(pattern, place))
        };
        let patterns = self.patterns.iter();
        patterns.filter(|pattern| !used(pattern)).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_site_is_named_by_line_function_or_block() {
        let place = Place {
            function: Some("_ZN4Grid4stepEi".into()),
            block: Some("_ZN4Grid4stepEi:neither:4".into()),
            file: Some("src/grid.cc".into()),
            path: Some("/home/app/src/grid.cc".into()),
            line: Some(88),
        };
        let right = [
            "grid.cc:88",
            "app/src/grid.cc:88",
            "Grid::step",
            "Grid::*",
            "src/*.cc:8?",
            "grid.cc:*",
            "_ZN4Grid4stepEi",
            "_ZN4Grid4stepEi:neither:4",
        ];
        assert!(right.iter().all(|pattern| names(pattern, &place)));
        let wrong = ["id.cc:88", "grid.cc:8", ":88", "step", ""];
        assert!(!wrong.iter().any(|pattern| names(pattern, &place)));
    }
}
