//! Mends the places that gfortran gives to code, which are often those of another statement.

use std::cell::RefCell;

use provscope_plan::graph::reachable;
use provscope_trace::map::{Block, Location, Loop};
use provscope_trace::source::Language;
use rustc_hash::FxHashMap;

use crate::code::{Piece, key_place};
use crate::gimple::early::{Visit, walk};
use crate::gimple::{Place, StatementFacts, Text};

/// The lines of a `select type` or `select rank` that come before its first statement.
const GUARDS: [&str; 5] = [
    "typeis(",
    "classis(",
    "classdefault",
    "rank(",
    "rankdefault",
];

/// Each file's lines in lower case, without spaces, comments, labels and the names of constructs.
#[derive(Default)]
struct Sources(FxHashMap<Text, Vec<String>>);

impl Sources {
    /// The lines up to and with that of a place, the nearest first.
    fn above(&mut self, place: Place) -> impl Iterator<Item = (u32, &str)> {
        let lines = self.0.entry(place.file).or_insert_with(|| {
            let text = std::fs::read(place.path()).unwrap_or_default();
            let lines = Language::of(&place.path()).code_lines(&String::from_utf8_lossy(&text));
            lines.iter().map(|it| bare(it).to_lowercase()).collect()
        });
        (1..place.line + 1)
            .zip(lines.iter().map(String::as_str))
            .rev()
    }
}

fn bare(line: &str) -> &str {
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let named = line.split_once(':').filter(|it| is_name(it.0));
    named
        .map_or(line, |it| it.1)
        .trim_start_matches(|c: char| c.is_ascii_digit())
}

thread_local! {
    static SOURCES: RefCell<Sources> = RefCell::default();
}

/// Works on a function that is not yet lowered, where statements are still in the source's order.
pub fn move_misplaced() {
    let mut latest: Vec<StatementFacts> = Vec::new();
    let (mut combined, mut all) = (None, Vec::new());
    walk(&mut |Visit { statement, .. }| {
        let own = statement.handle;
        match latest.last() {
            // A `select case` has the place of its last statement, and would be taken for one with it.
            Some(last) if last.is("switch") && statement.is("label") => {
                latest.iter().for_each(|it| it.handle.move_to(own));
            }
            // A call's place is lost to the clobber of its `intent(out)` argument.
            Some(last) if last.is_clobber && last.place.line > 0 && statement.is("call") => {
                own.move_to(last.handle);
            }
            // The loop of a `parallel do` has the place of its last statement too.
            _ if statement.is("omp_parallel") => combined = own.is_combined().then_some(own),
            _ if statement.is("omp_for") => {
                combined.take().into_iter().for_each(|it| own.move_to(it))
            }
            _ => {}
        }
        all.push(statement);
        if !statement.is("bind") {
            if latest.last().is_some_and(|it| it.place != statement.place) {
                latest.clear();
            }
            latest.push(statement);
        }
    });
    move_inherited(&all);
}

/// A call with no place, such as one that copies a polymorphic object, gets that of the function's
/// last statement. It is known by the earlier lines that still follow it.
fn move_inherited(all: &[StatementFacts]) {
    let Some(end) = all.iter().map(|it| it.place.line).max() else {
        return;
    };
    let is_earlier = |it: &StatementFacts| it.is_code() && (1..end).contains(&it.place.line);
    let furthest = all
        .iter()
        .filter(|it| is_earlier(it))
        .map(|it| it.place.line)
        .max();
    let mut before: Option<&StatementFacts> = None;
    for statement in all.iter().take_while(|it| Some(it.place.line) != furthest) {
        match before {
            _ if is_earlier(statement) && !statement.sets_ssa_name => before = Some(statement),
            Some(before) if statement.is("call") && statement.place.line == end => {
                statement.handle.move_to(before.handle);
            }
            _ => {}
        }
    }
}

/// Gives two kinds of test the line of their construct, which only the source can tell.
pub fn move_tests(pieces: &mut [Piece]) {
    SOURCES.with_borrow_mut(|sources| {
        for index in 0..pieces.len() {
            move_concurrent(pieces, index, sources);
            move_select(pieces, index, sources);
        }
    });
}

/// A `do concurrent` has the place of its last statement, and would be taken for one with it.
fn move_concurrent(pieces: &mut [Piece], index: usize, sources: &mut Sources) -> Option<()> {
    let counts = |it: &&StatementFacts| {
        it.operation.get() == "le_expr" && it.operand_name.get().starts_with("count.")
    };
    let old = pieces[index]
        .statements
        .iter()
        .find(counts)?
        .place
        .known()?;
    let mut depth = 0;
    let opens = |&(_, code): &(u32, &str)| {
        let is_do = code.starts_with("do") && !code.starts_with("double") && !code.contains(")=");
        depth += i32::from(code.starts_with("enddo")) - i32::from(is_do && depth > 0);
        code.contains("forall(") || code.starts_with("doconcurrent") && depth == 0
    };
    let (line, _) = sources
        .above(old)
        .find(opens)
        .filter(|it| it.1.starts_with("do"))?;
    let new = Place {
        line,
        column: 1,
        ..old
    };
    pieces[index]
        .statements
        .iter_mut()
        .for_each(|it| it.place = new);
    // If the body starts with nothing but a test, that is the mask.
    let body = pieces[index].successors.last()?.1 as usize;
    if let [before @ .., test] = &mut pieces[body].statements[..]
        && test.is("cond")
        && test.place == old
        && before.iter().all(|it| it.sets_ssa_name)
    {
        test.place = Place { column: 2, ..new };
    }
    Some(())
}

/// A `select type` has the place where its variable was declared.
fn move_select(pieces: &mut [Piece], index: usize, sources: &mut Sources) -> Option<()> {
    let old = pieces[index]
        .statements
        .last()
        .filter(|it| it.is("cond") || it.is("switch"))?
        .place;
    let arms = reachable([index], |at| {
        let is_test = pieces[at]
            .statements
            .iter()
            .filter_map(key_place)
            .all(|it| it == old);
        pieces[at]
            .successors
            .iter()
            .filter(move |_| is_test || at == index)
            .map(|it| it.1 as usize)
    });
    let starts = arms.iter().filter(|&&at| at != index);
    let starts = starts.filter_map(|&at| pieces[at].statements.iter().find_map(key_place));
    let first = starts.filter(|it| *it != old).min_by_key(|it| it.line)?;
    let is_guard = |code: &str| code.is_empty() || GUARDS.iter().any(|it| code.starts_with(it));
    let above = sources.above(first).skip(1).find(|it| !is_guard(it.1));
    let (line, _) =
        above.filter(|it| it.1.starts_with("selecttype(") || it.1.starts_with("selectrank("))?;
    (old.line < line).then_some(())?;
    for at in arms {
        let tests = pieces[at]
            .statements
            .iter_mut()
            .filter(|it| it.place == old);
        tests.for_each(|it| {
            it.place = Place {
                line,
                column: 1,
                ..first
            }
        });
    }
    Some(())
}

/// A `do` with a step is tested at its end, so its header would start at the body's first line.
pub fn start_at_do(blocks: &mut [Block], found: &Loop) {
    let members = &blocks[found.header as usize..found.end as usize];
    let is_test = |it: &&Block| {
        it.exit.successors().len() > 1 && it.exit.successors().contains(&found.header)
    };
    let test = members.iter().rfind(is_test).map(|it| it.exit_location);
    let lines = &mut blocks[found.header as usize].lines;
    let is_earlier = |test: &Location| {
        lines
            .first()
            .is_some_and(|it| it.file == test.file && test.line < it.line)
    };
    if let Some(test) = test.filter(is_earlier) {
        lines.retain(|it| (it.file, it.line) != (test.file, test.line));
        lines.insert(0, test);
    }
}
