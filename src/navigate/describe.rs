//! Positions in the user's terms.

use itertools::Itertools;
use provscope_trace::position::{Level, LevelKind};
use provscope_trace::program::Program;
use provscope_trace::strands::Label;

use crate::findings::Place;
use crate::findings::place::function_name;

/// One level of a position: `solve`, `loop[4812]`, or an event's `halo.c:88`.
pub fn level(program: &Program, level: &Level) -> String {
    match level.kind {
        LevelKind::Frame => frame(program, level),
        LevelKind::Loop => format!("loop[{}]", level.key.count),
        _ => Place::of_node(program, level.node).to_string(),
    }
}

fn frame(program: &Program, level: &Level) -> String {
    let name = || function_name(program, level.function);
    let place = || Place::of_node(program, level.node);
    match Label::of(program, level) {
        Some(Label::Member(0)) => format!("parallel({})", place()),
        Some(Label::Member(thread)) => format!("parallel({}) thread {thread}", place()),
        Some(Label::Task(0)) => format!("task({})", place()),
        Some(Label::Task(index)) => format!("task({})[{}]", place(), index + 1),
        Some(Label::TaskBody) => "body".to_owned(),
        Some(Label::Thread) => format!("thread {}", name()),
        None => name(),
    }
}

/// `main > solve > loop[4812] > exchange`. The middle of a very deep chain is left out.
pub fn chain(program: &Program, levels: &[Level]) -> String {
    const SHOWN: usize = 16;
    let names = |levels: &[Level]| levels.iter().map(|link| level(program, link)).join(" > ");
    match levels.len().checked_sub(2 * SHOWN) {
        Some(skipped @ 2..) => {
            let (outer, inner) = (names(&levels[..SHOWN]), names(&levels[SHOWN + skipped..]));
            format!("{outer} > ({skipped} more) > {inner}")
        }
        _ => names(levels),
    }
}
