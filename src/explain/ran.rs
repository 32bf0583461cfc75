//! Which of some stretches of source a rank ran last before an event.

use std::ops::RangeInclusive;

use itertools::Itertools;
use provscope_trace::map::{Block, Location};
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::program::{Part, Spot};
use provscope_trace::walk::Walker;
use rustc_hash::FxHashMap;

use crate::align::{Alignment, Edit, Seeker, Target};
use crate::findings::{Event, Link, Place, QuotedLine};
use crate::navigate::last_runs::{Search, Time};
use crate::navigate::lines::{Stretch, blocks_on, is_on, own_walker};

/// A lap takes about a millisecond to walk again.
const LAP_LEN: u64 = 1 << 18;

#[derive(Clone, Default)]
pub(super) struct Ran {
    /// The lines of each traced function that has code on some of the stretch's.
    bodies: Vec<RangeInclusive<u32>>,
    /// How long before the event it last ran. A lone stretch has no rival, so it gets any run.
    pub distance: Option<Distance>,
    /// The linkage name of the function that it is in.
    pub function: Option<String>,
}

/// The less, the later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Distance {
    pub blocks: u64,
    calls: u64,
    depth: usize,
}

struct OpenCall<'a> {
    spot: Spot<'a>,
    has_called_back: bool,
}

/// One for each stretch of each run. `None` if the rank's blocks were not compared.
pub(super) fn before(
    alignment: &Alignment,
    at: &Link,
    stretches: [&[Stretch]; 2],
) -> Option<[Vec<Ran>; 2]> {
    let (anchor, rank) = (at.anchor, at.rank());
    let ranks = alignment.runs.each_ref().map(|run| run.rank(rank));
    let mut seeker = alignment.seeker(&alignment.ranks[rank as usize], &ranks)?;
    seeker.go_to_event(anchor.side.run, anchor.event);
    let mut positions = seeker.positions().map(|position| position.to_vec());
    // Blocks that only one build has may lie between the last common event and a divergence.
    if !matches!(anchor.event, Event::Call(_)) {
        seeker.merge.step();
        // A value's event is its block, or the last decision before it. Calls may lie in between.
        while let Event::Block { depth, .. } = anchor.event
            && let Some(past) = past_call(&mut seeker, at, depth)
        {
            seeker.go_to_last_before(|at| past.is_passed_by(at, &alignment.program));
            positions = seeker.positions().map(|position| position.to_vec());
            seeker.merge.step();
        }
        positions.iter_mut().for_each(|position| _ = position.pop());
    }
    let limits = [0, 1].map(|side| Time::before(seeker.merge.walker(side)));
    let in_run = |side: usize| {
        let calls = positions[side].iter();
        let calls = calls.filter(|level| matches!(level.kind, LevelKind::Frame | LevelKind::Mpi));
        let open = calls
            .unique_by(|level| (level.node, level.key.count > 0))
            .filter_map(|level| {
                Some(OpenCall {
                    spot: alignment.program.spot(level.node)?,
                    has_called_back: level.key.count > 0,
                })
            });
        let walker = own_walker(alignment, side, &ranks[side])?;
        Some(walk(
            walker,
            stretches[side],
            limits[side],
            &open.collect_vec(),
        ))
    };
    let (first, second) = rayon::join(|| in_run(0), || in_run(1));
    Some([first?, second?])
}

/// Only an edit that lies in the bodies of traced functions can be known not to have run.
pub(super) fn is_in_bodies(edit: &Edit, ran: [&Ran; 2]) -> bool {
    let is_inside = |line: &QuotedLine| {
        let mut bodies = ran[line.run].bodies.iter();
        bodies.any(|it| it.contains(&line.number)) || !line.text.contains(char::is_alphanumeric)
    };
    ran.iter().any(|it| !it.bodies.is_empty()) && edit.change.lines.iter().all(is_inside)
}

/// The end of the call that is under way at `depth`, if it is made on or above the line of `at`.
fn past_call(seeker: &mut Seeker, at: &Link, depth: usize) -> Option<Target> {
    seeker.merge.leader()?;
    let position = seeker.positions()[at.anchor.side.run].clone();
    let call = position.get(depth)?;
    let (own, place) = (Place::of_node(&seeker.program, call.node), at.place());
    let is_call = matches!(
        call.kind,
        LevelKind::Frame | LevelKind::Mpi | LevelKind::Return
    );
    (is_call && own.function == place.function && own.line <= place.line)
        .then(|| Target::after(&position.prefix(depth + 1)))
}

/// `open` has the calls that are under way at `limit`.
fn walk(mut walker: Walker, stretches: &[Stretch], limit: Time, open: &[OpenCall]) -> Vec<Ran> {
    let program = walker.program().clone();
    let mut found = vec![Ran::default(); stretches.len()];
    let mut shown = FxHashMap::<Node, Vec<(usize, usize)>>::default();
    for (start, own) in blocks_on(&program, stretches).into_iter().sorted() {
        let Some(spot) = program.spot(start) else {
            continue;
        };
        for at in own {
            if found[at].function.as_ref() != Some(&spot.function.name) {
                found[at].bodies.push(body(&spot, stretches[at].0));
                found[at].function = Some(spot.function.name.clone());
            }
            for (node, back) in signs(start, &spot, &stretches[at], open) {
                shown.entry(node).or_default().push((at, back));
            }
        }
    }
    let is_enough = |node| stretches.len() == 1 && shown[&node].contains(&(0, 0));
    let search = Search {
        limit,
        lap_len: LAP_LEN,
    };
    let nodes = shown.keys().copied().collect_vec();
    for (node, times) in search.last_runs(&mut walker, &nodes, is_enough) {
        for &(at, back) in &shown[&node] {
            let distance = times[back].map(|time| Distance {
                blocks: limit.blocks - time.blocks,
                calls: limit.calls.saturating_sub(time.calls),
                depth: time.depth.0,
            });
            found[at].distance = [found[at].distance, distance].into_iter().flatten().min();
        }
    }
    found
}

/// From the first line of a function to its last, of those in one file.
fn body(spot: &Spot, path: &str) -> RangeInclusive<u32> {
    let lines = spot.function.blocks.iter().flat_map(|block| &block.lines);
    let lines =
        (lines.chain([&spot.function.location])).filter(|it| is_on(spot, it, &(path, 1..u32::MAX)));
    let (first, last) = (lines.map(|it| it.line).minmax().into_option()).unwrap_or_default();
    first..=last
}

/// The nodes of a block whose runs show that it came to those lines, each with how many of its last
/// runs do not. Lines after a call run when it returns, and not while it is under way.
fn signs(start: Node, spot: &Spot, stretch: &Stretch, open: &[OpenCall]) -> Vec<(Node, usize)> {
    let mut signs = vec![(start, 0)];
    for (call, index) in spot.block().calls.iter().zip(0..) {
        if !comes_after(spot, spot.block(), call.location, stretch) {
            continue;
        }
        let waiting = open.iter().filter(|it| {
            it.spot.function.name == spot.function.name
                && it.spot.block_index == spot.block_index
                && it.spot.part == Part::Call(index)
        });
        let own = (Node(start.0 + 1 + index), 0);
        match waiting.map(|it| it.has_called_back).max() {
            None => signs.push(own),
            Some(false) => signs = vec![own],
            // Its callbacks' returns are no sign, so only the block's earlier run is.
            Some(true) => signs = vec![(start, 1)],
        }
    }
    signs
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
