//! Names loops as their authors would: by their variable, or else by their line.

use std::sync::Mutex;

use provscope_trace::position::{Level, LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::source::{Language, is_system};
use rustc_hash::FxHashMap;

use super::{Iteration, Place};
use crate::parse::Run;

#[derive(Default)]
pub struct LoopNames(Mutex<FxHashMap<Node, Option<Iteration>>>);

impl LoopNames {
    /// The loops around a position in one run, outermost first, but for those in system headers.
    pub fn around(&self, program: &Program, run: &Run, position: &[Level]) -> Vec<Iteration> {
        let mut known = self.0.lock().expect("nothing panics under the lock");
        let loops = position
            .iter()
            .filter(|level| level.kind == LevelKind::Loop);
        let iteration = |level: &Level| {
            let named = known.entry(level.node).or_insert_with(|| {
                let Place { path, line, .. } = Place::of_node(program, level.node);
                (!path.as_deref().is_some_and(is_system)).then_some(())?;
                let is_fortran = path
                    .as_deref()
                    .is_some_and(|it| Language::of(it).is_fortran());
                let variable = if is_fortran { do_variable } else { variable };
                let text = path.and_then(|path| run.source(&path).ok());
                let header = || {
                    // GCC puts a shared loop at its directive.
                    let mut lines = text.as_ref()?.lines().skip(line?.checked_sub(1)? as usize);
                    lines.find(|it| {
                        !["!$", "#pragma omp"]
                            .iter()
                            .any(|start| it.trim_start().starts_with(start))
                    })
                };
                Some(Iteration {
                    number: 0,
                    variable: header().and_then(variable).map(str::to_owned),
                    line,
                })
            });
            Some(Iteration {
                number: level.key.count,
                ..named.clone()?
            })
        };
        loops.filter_map(iteration).collect()
    }
}

/// Of the one `for` on a line.
fn variable(line: &str) -> Option<&str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let names = |text| {
        str::split(text, move |c| !is_name(c)).filter(|it| it.starts_with(char::is_alphabetic))
    };
    (names(line)
        .filter(|word| ["for", "while"].contains(word))
        .count()
        == 1)
        .then_some(())?;
    let header = line.split_once("for")?.1.trim_start().strip_prefix('(')?;
    match header.split_once(" : ") {
        Some((declared, _)) if !declared.contains(';') => names(declared).next_back(),
        _ => names(header.split(';').nth(2)?.split(')').next()?).next(),
    }
}

/// Of `do step = 1, n`, which may have a name before it and a label in it.
fn do_variable(line: &str) -> Option<&str> {
    let (start, _) = line.split_once('=')?;
    let mut words = start.rsplit(':').next()?.split([' ', '\t', ',']);
    let name = words.rfind(|word| !word.is_empty())?;
    let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let before = words.rfind(|word| !word.chars().all(|c| c.is_ascii_digit()))?;
    (is_name && before.eq_ignore_ascii_case("do")).then_some(name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_loop_is_named_by_what_it_steps() {
        for (line, name) in [
            ("  for (int step = 0; step < n; ++step) {", Some("step")),
            ("for (auto &cell : cells) f(cell);", Some("cell")),
            ("for (;;) work(i);", None),
            ("while (change > limit) {", None),
            ("for (i = 0; i < n; i++) for (j = 0; j < n; j++)", None),
        ] {
            assert_eq!(super::variable(line), name, "{line}");
        }
        for (line, name) in [
            ("  do step = 1, steps", Some("step")),
            ("outer: do k=n,1,-1", Some("k")),
            ("   10 DO 20, IROW = 1, N", Some("IROW")),
            ("do while (change >= limit)", None),
            ("x = f(a)", None),
        ] {
            assert_eq!(super::do_variable(line), name, "{line}");
        }
    }
}
