//! Which of some stretches of source a rank ran last before an event.

use itertools::Itertools;
use provscope_trace::map::{Block, Location};
use provscope_trace::position::{Level, LevelKind, Node};
use provscope_trace::program::Spot;
use provscope_trace::walk::Walker;

use crate::align::Alignment;
use crate::findings::{Anchor, Event};
use crate::navigate::last_runs::Search;
use crate::navigate::lines::{Stretch, blocks_on, is_on, own_walker};

/// A lap takes about a millisecond to walk again.
const LAP_LEN: u64 = 1 << 18;

#[derive(Clone, Default)]
pub(super) struct Ran {
    /// Whether any traced code has those lines.
    pub has_code: bool,
    /// How many blocks before the event it last ran. A lone stretch has no rival, so it gets any run.
    pub distance: Option<u64>,
    /// The linkage name of the function that it is in.
    pub function: Option<String>,
}

/// One for each stretch of each run. `None` if the rank's blocks were not compared.
pub(super) fn before(
    alignment: &Alignment,
    anchor: Anchor,
    stretches: [&[Stretch]; 2],
) -> Option<[Vec<Ran>; 2]> {
    let rank = anchor.side.rank;
    let ranks = alignment.runs.each_ref().map(|run| run.rank(rank));
    let mut seeker = alignment.seeker(&alignment.ranks[rank as usize], &ranks)?;
    seeker.go_to_event(anchor.side.run, anchor.event);
    let mut positions = seeker.positions().map(|position| position.to_vec());
    let mut limits = [0, 1].map(|side| seeker.merge.walker(side).state().blocks());
    // Blocks that only one build has may lie between the last common event and a divergence.
    if !matches!(anchor.event, Event::Call(_)) {
        seeker.merge.step();
        limits = [0, 1].map(|side| seeker.merge.walker(side).state().blocks_before());
        positions.iter_mut().for_each(|position| _ = position.pop());
    }
    let in_run = |side: usize| {
        let open = positions[side]
            .iter()
            .filter(|level| level.kind != LevelKind::Loop);
        let open =
            Vec::from_iter(open.filter_map(|level: &Level| alignment.program.spot(level.node)));
        let walker = own_walker(alignment, side, &ranks[side])?;
        Some(walk(walker, stretches[side], limits[side], &open))
    };
    let (first, second) = rayon::join(|| in_run(0), || in_run(1));
    Some([first?, second?])
}

/// `open` has the calls that are under way once the run has executed `limit` blocks.
fn walk(mut walker: Walker, stretches: &[Stretch], limit: u64, open: &[Spot]) -> Vec<Ran> {
    let program = walker.program().clone();
    let mut found = vec![Ran::default(); stretches.len()];
    let holders = blocks_on(&program, stretches);
    for (start, own) in holders.iter().sorted() {
        for at in own {
            found[*at].has_code = true;
            found[*at].function = program.spot(*start).map(|it| it.function.name.clone());
        }
    }
    // A block's last run may still be waiting in a call.
    let is_ahead = |start: Node, stretch: &Stretch| {
        program.spot(start).is_some_and(|spot| {
            let is_here = |it: &&Spot| {
                it.function.name == spot.function.name && it.block_index == spot.block_index
            };
            let call = open.iter().rfind(is_here).and_then(Spot::call);
            call.is_some_and(|call| comes_after(&spot, spot.block(), call.location, stretch))
        })
    };
    let is_enough = |start| matches!(stretches, [lone] if !is_ahead(start, lone));
    let search = Search {
        limit,
        lap_len: LAP_LEN,
    };
    let starts = holders.keys().copied().collect_vec();
    for (start, times) in search.last_runs(&mut walker, &starts, is_enough) {
        for at in &holders[&start] {
            let time = times[usize::from(is_ahead(start, &stretches[*at]))];
            let distance = time.map(|time| limit - time);
            found[*at].distance = [found[*at].distance, distance].into_iter().flatten().min();
        }
    }
    found
}

/// Whether a block reaches those lines only after its call at `call`.
fn comes_after(spot: &Spot, block: &Block, call: Location, stretch: &Stretch) -> bool {
    let is_call = |line: &Location| (line.file, line.line) == (call.file, call.line);
    let mut lines = block.lines.iter();
    // Arguments on later lines are worked out first, but are listed after the call's own line.
    !is_on(spot, &call, stretch)
        && lines
            .find(|line| is_call(line) || is_on(spot, line, stretch))
            .is_some_and(is_call)
}
