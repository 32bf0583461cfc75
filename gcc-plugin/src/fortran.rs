//! Mends the places that gfortran gives to code, which are often those of another statement.

use provscope_trace::map::{Block, Location, Loop};

use crate::gimple::StatementFacts;
use crate::gimple::early::{Visit, walk};

/// How the statements start that can choose where to go next.
const DECIDING: &str = "if( elseif( do select goto where( forall( call read write open( close( \
                        inquire( rewind backspace endfile flush wait( !$";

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

/// `select type` and `do concurrent` decide at a line that cannot. They are moved to the nearest
/// one above their first choice that can. `code` gives a file's lines without spaces or comments.
pub fn move_decisions<'a>(blocks: &mut [Block], code: impl Fn(u32) -> &'a [String]) {
    for index in 0..blocks.len() {
        let (old, choices) = (blocks[index].exit_location, blocks[index].exit.successors());
        let starts = choices
            .iter()
            .filter_map(|&it| blocks[it as usize].lines.first());
        let starts = Vec::from_iter(starts.filter(|it| it.file == old.file).map(|it| it.line));
        let can_decide = |line: &u32| {
            code(old.file)
                .get(*line as usize - 1)
                .is_none_or(|it| decides(it))
        };
        if starts.len() < 2 || old.line == 0 || starts.contains(&old.line) || can_decide(&old.line)
        {
            continue;
        }
        let Some(line) = (1..starts.into_iter().min().unwrap_or(0)).rfind(can_decide) else {
            continue;
        };
        let block = &mut blocks[index];
        block.exit_location = Location {
            line,
            column: 1,
            ..old
        };
        block.lines.retain(|it| index == 0 || *it != old);
        block.lines.push(block.exit_location);
    }
}

fn decides(line: &str) -> bool {
    line.to_lowercase().split(';').any(|statement| {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let named = statement.split_once(':').filter(|it| is_name(it.0));
        let plain = named
            .map_or(statement, |it| it.1)
            .trim_start_matches(|c: char| c.is_ascii_digit());
        DECIDING.split_whitespace().any(|it| plain.starts_with(it)) && !plain.starts_with("double")
    })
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
