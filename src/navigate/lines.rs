//! When a rank first ran some lines of source.
//!
//! The blocks on edited lines are no events of a comparison. So each run is walked as a program of
//! its own, a slice at a time, and a moment is told by how many blocks the run had executed.

use std::ops::Range;
use std::sync::Arc;

use provscope_trace::map::Location;
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::program::{Program, Spot};
use provscope_trace::walk::{Walker, Watch};
use rustc_hash::FxHashMap;

use crate::align::Alignment;
use crate::parse::Rank;

const SLICE: u64 = 1 << 18;

/// A path, and some of its lines.
pub type Stretch<'a> = (&'a str, Range<u32>);

pub fn is_on(spot: &Spot, location: &Location, (path, lines): &Stretch) -> bool {
    lines.contains(&location.line)
        && (spot.module.files.get(location.file as usize)).is_some_and(|file| file.path == *path)
}

/// The start of each block that has code of some of the stretches, with their indices.
pub fn blocks_on(program: &Program, stretches: &[Stretch]) -> FxHashMap<Node, Vec<usize>> {
    let mut holders = FxHashMap::<Node, Vec<usize>>::default();
    for function in program.functions() {
        let files = &program.module_of(function).files;
        let near = stretches.iter().enumerate();
        let near =
            Vec::from_iter(near.filter(|(_, it)| files.iter().any(|file| file.path == it.0)));
        let starts = program.blocks(function).take_while(|_| !near.is_empty());
        for (start, spot) in starts.filter_map(|(start, _)| Some((start, program.spot(start)?))) {
            let lines = &spot.block().lines;
            let own = near
                .iter()
                .filter(|(_, it)| lines.iter().any(|line| is_on(&spot, line, it)));
            own.for_each(|(at, _)| holders.entry(start).or_default().push(*at));
        }
    }
    holders
}

/// In a program of one build alone, every block is an event.
pub fn own_walker(alignment: &Alignment, side: usize, rank: &Rank) -> Option<Walker> {
    let blocks = rank.blocks.clone()?;
    let program = Arc::new(Program::link([&alignment.runs[side].modules[..]; 2]));
    Some(Walker::new(program, blocks as _, alignment.root_order()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum First {
    /// No traced block has those lines.
    NoCode,
    NotYet,
    /// The run, and how many blocks it had executed.
    At(usize, u64),
}

pub struct FirstRuns {
    /// One for each stretch.
    pub firsts: Vec<First>,
    /// The last is walked first.
    walks: Vec<Walk>,
}

struct Walk {
    side: usize,
    walker: Walker,
    holders: FxHashMap<Node, Vec<usize>>,
    watch: Watch,
}

impl FirstRuns {
    /// Each run has its own version of every stretch. The second run's time is preferred.
    pub fn new(alignment: &Alignment, rank: u32, stretches: [&[Stretch]; 2]) -> Self {
        let mut firsts = vec![First::NoCode; stretches[0].len()];
        let walk = |side: usize| {
            let mut walker = own_walker(alignment, side, &alignment.runs[side].rank(rank))?;
            let holders = blocks_on(walker.program(), stretches[side]);
            holders
                .values()
                .flatten()
                .for_each(|at| firsts[*at] = First::NotYet);
            let watch = Watch::new(walker.program(), holders.keys().copied());
            walker.step().then_some(Walk {
                side,
                walker,
                holders,
                watch,
            })
        };
        let walks = (0..2).filter_map(walk).collect();
        Self { firsts, walks }
    }

    pub fn is_complete(&self) -> bool {
        self.walks.is_empty()
    }

    /// Walks a little further, and says whether all is known.
    pub fn go_on(&mut self) -> bool {
        if let Some(Walk {
            side,
            walker,
            holders,
            watch,
        }) = self.walks.last_mut()
        {
            let event = walker.event();
            if event.kind == LevelKind::Block
                && let Some(own) = holders.remove(&event.node)
            {
                watch.remove(event.node);
                for at in own {
                    if self.firsts[at] == First::NotYet {
                        self.firsts[at] = First::At(*side, walker.state().blocks());
                    }
                }
            }
            let is_wanted = holders
                .values()
                .flatten()
                .any(|at| self.firsts[*at] == First::NotYet);
            if !is_wanted || !walker.run_to(watch, 0, SLICE) {
                self.walks.pop();
            }
        }
        self.is_complete()
    }
}
