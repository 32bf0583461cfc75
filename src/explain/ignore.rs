//! The sites that the user ignores: `file:line`, a function or a block.

use std::cell::RefCell;
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::findings::place::readable;
use crate::findings::{GapKind, Place};

/// Whether a pattern names a place. The file may be any tail of its path.
pub fn names(pattern: &str, place: &Place) -> bool {
    let is_line = pattern.rsplit_once(':').is_some_and(|(file, line)| {
        let mut paths = [&place.file, &place.path].into_iter().flatten();
        !file.is_empty()
            && line.parse().is_ok_and(|line| place.line == Some(line))
            && paths.any(|path| Path::new(path).ends_with(file))
    });
    is_line
        || place.block.as_deref() == Some(pattern)
        || (place.function.as_deref())
            .is_some_and(|function| function == pattern || readable(function) == pattern)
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
    answers: RefCell<FxHashMap<&'a Place, bool>>,
}

impl<'a> Filter<'a> {
    pub fn new(patterns: &'a [String]) -> Self {
        Self {
            patterns,
            answers: RefCell::default(),
        }
    }

    /// Whether either run's version of a site is ignored.
    pub fn hides(&self, places: &'a [Place]) -> bool {
        let hides = |place: &'a Place| {
            let named = || self.patterns.iter().any(|pattern| names(pattern, place));
            *self.answers.borrow_mut().entry(place).or_insert_with(named)
        };
        // Every version is looked up, so that `unused` knows each pattern that matched.
        !self.patterns.is_empty() && places.iter().filter(|place| hides(place)).count() > 0
    }

    /// The patterns that have matched no place so far, and name no kind of gap.
    pub fn unused(&self) -> Vec<String> {
        let answers = self.answers.borrow();
        let used = |pattern: &str| {
            GapKind::named(pattern).is_some() || answers.keys().any(|place| names(pattern, place))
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
            "_ZN4Grid4stepEi",
            "_ZN4Grid4stepEi:neither:4",
        ];
        assert!(right.iter().all(|pattern| names(pattern, &place)));
        let wrong = ["id.cc:88", "grid.cc:8", ":88", "step", ""];
        assert!(!wrong.iter().any(|pattern| names(pattern, &place)));
    }
}
