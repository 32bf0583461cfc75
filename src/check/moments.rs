//! Finds the execution of a block that made a value.
//!
//! A value says which token came next. Several blocks of its line can run before that token: the end of
//! one iteration and the start of the next, or two calls of a function with no branch.

use provscope_trace::computed::{Mark, Site, When};
use provscope_trace::map::{Exit, Location};
use provscope_trace::position::{Level, LevelKind, Node};
use provscope_trace::program::{Program, Spot};
use provscope_trace::walk::Walker;

/// So many blocks that fit are not told apart.
const MAX_FITTING: usize = 1 << 10;

/// A value's place among all those with its [`Mark`]. Only a log has it.
#[derive(Clone, Copy)]
pub struct Turn {
    pub earlier: usize,
    pub of: usize,
}

#[derive(Clone, Default)]
pub(super) struct Moment {
    pub position: Vec<Level>,
    pub blocks: u64,
    /// How many outer levels are known to be the value's, if not all are.
    pub certain: Option<usize>,
}

/// In a team, it is that of the region.
pub(super) fn find(
    mut walker: Walker,
    mark: Mark,
    turn: Option<Turn>,
    in_team: bool,
) -> Option<Moment> {
    let program = walker.program().clone();
    let here = |walker: &mut Walker| {
        Some(Moment {
            position: walker.snapshot().position(&program)?.to_vec(),
            blocks: walker.state().blocks(),
            certain: None,
        })
    };
    let When { offset, iteration } = mark.when;
    // A value after a call is in a block that began earlier.
    walker.approach(offset);
    let mut before = here(&mut walker).unwrap_or_default();
    let (mut fitting, mut nearest) = (Vec::new(), u32::MAX);
    while fitting.len() < MAX_FITTING && walker.step() {
        let (event, read) = (walker.event(), walker.offset());
        let is_time = match walker.counted_loop() {
            // A walker reads the count as it enters the loop.
            Some((depth, _)) if read > offset && iteration > 0 => {
                walker.approach_iteration(iteration);
                match walker.level(depth).key.count.cmp(&iteration) {
                    std::cmp::Ordering::Greater => break,
                    order => order.is_eq(),
                }
            }
            _ if read > offset + u64::from(in_team) => break,
            Some(_) => {
                walker.approach_iteration(u64::MAX);
                false
            }
            None if in_team && event.kind == LevelKind::Spawn && read > offset => {
                return here(&mut walker);
            }
            None => !in_team && read == offset && iteration == 0,
        };
        if is_time
            && event.kind == LevelKind::Block
            && let Some(distance) = distance_in(&program, event.node, mark.site)
            && distance <= nearest
        {
            if distance < std::mem::replace(&mut nearest, distance) {
                fitting.clear();
            }
            fitting.push(here(&mut walker)?);
        } else if read < offset {
            before = here(&mut walker)?;
        }
    }
    Some(choose(&fitting, turn).unwrap_or(before))
}

/// Each execution of a block makes equally many values.
fn choose(fitting: &[Moment], turn: Option<Turn>) -> Option<Moment> {
    let first = fitting.first()?;
    if fitting.len() == MAX_FITTING {
        // More may fit, in any caller.
        return Some(Moment {
            certain: Some(0),
            ..first.clone()
        });
    }
    let block = |it: &Moment| it.position.last().map(|it| it.node);
    // Several blocks are equally near in a macro, which gives them all one column.
    let is_one_block = fitting.iter().all(|it| block(it) == block(first));
    let known = (turn.filter(|it| is_one_block && it.of % fitting.len() == 0))
        .map(|it| &fitting[it.earlier * fitting.len() / it.of]);
    let shared = fitting
        .iter()
        .map(|it| shared_levels(&first.position, &it.position));
    Some(known.cloned().unwrap_or_else(|| Moment {
        certain: shared.min(),
        ..first.clone()
    }))
}

pub fn shared_levels(first: &[Level], second: &[Level]) -> usize {
    let is_same = |(a, b): &(&Level, &Level)| (a.key, a.node) == (b.key, b.node);
    first.iter().zip(second).take_while(is_same).count()
}

/// Where the site's line starts in a block, if the block can hold the site.
pub(super) fn start_in(spot: &Spot, site: Site) -> Option<Location> {
    site.may_be_in(&spot.function.name).then_some(())?;
    (spot.block().lines.iter().copied()).find(|it| site.may_be_on(it.line))
}

/// In columns. Of a block's extent on a line, the map has the start and the decision.
fn distance_in(program: &Program, node: Node, site: Site) -> Option<u32> {
    let spot = program.spot(node)?;
    let (start, block) = (start_in(&spot, site)?, spot.block());
    let decides = matches!(block.exit, Exit::Decide(_)) && block.exit_location.line == start.line;
    let end = if decides { block.exit_location } else { start };
    Some(site.distance_to(start.column..=end.column))
}
