//! Aligns two versions of a function whose control flow was edited.
//!
//! The two versions are diffed loop within loop: their calls by callee, and their blocks by the
//! statement that each starts with. What matches gets one point, so positions work as ever. A block
//! with no match is no event. Diffing the events as they come would need to look ahead, which a
//! live replay cannot.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use xxhash_rust::xxh3::xxh3_64;

use super::statements::Statements;
use super::{Program, Sources};
use crate::map::{Function, Loop};
use crate::position::FunctionIndex;

/// The start of a block, a call, or a loop with what it holds.
struct Item {
    /// Counted from the function's first node.
    node: u32,
    /// A hash of each statement and of each callee's name, in order.
    keys: Vec<u64>,
    body: Option<Vec<Item>>,
    /// Only an exception leads to it.
    is_exceptional: bool,
}

/// New points for the nodes of the two versions.
struct Numbering {
    points: [Vec<u32>; 2],
    /// The nodes that have a counterpart.
    matched: [Vec<u32>; 2],
    next: u32,
}

impl Program {
    pub(super) fn reconcile(&mut self, sources: Sources) {
        let mut statements = Statements::new(sources);
        let mut versions: BTreeMap<u64, BTreeMap<u64, Vec<FunctionIndex>>> = BTreeMap::new();
        for (index, info) in (0..).map(FunctionIndex).zip(&self.functions) {
            let shapes = versions.entry(info.identity).or_default();
            shapes.entry(info.key).or_default().push(index);
        }
        for shapes in versions.values().filter(|shapes| shapes.len() > 1) {
            let [old, new]: [Vec<_>; 2] = [1, 0].map(|other| {
                let absent = |copy: &FunctionIndex| !self.functions[copy.0 as usize].in_run[other];
                Vec::from_iter(shapes.values().filter(|copies| copies.iter().all(absent)))
            });
            for (old, new) in old.into_iter().zip(new) {
                self.reconcile_pair([old, new], &mut statements);
            }
        }
    }

    fn reconcile_pair(&mut self, copies: [&Vec<FunctionIndex>; 2], statements: &mut Statements) {
        let pair = copies.map(|copies| copies[0]);
        let mut numbering = Numbering {
            points: pair.map(|function| vec![u32::MAX; self.extent(function).0.len()]),
            matched: Default::default(),
            next: 1,
        };
        let starts = [0, 1]
            .map(|side| statements.of(side, self.module_of(pair[side]), self.function(pair[side])));
        let is_refolded = self.module_of(pair[0]).compiler() != self.module_of(pair[1]).compiler();
        let has_sources = starts.iter().all(Option::is_some) && !is_refolded;
        self.lacks_sources |= !has_sources && !is_refolded;
        let [old, new] = [0, 1].map(|side| {
            let map = self.function(pair[side]);
            let starts = starts[side].as_deref().filter(|_| has_sources);
            let facts = (starts.unwrap_or_default(), &exceptional_blocks(map)[..]);
            self.items(pair[side], 0..map.blocks.len() as u32, &map.loops, facts)
        });
        numbering.align(&old, &new);
        let key = self.functions[pair[0].0 as usize].key;
        let numbered = numbering.points.into_iter().zip(numbering.matched);
        for (copies, (mut points, mut matched)) in copies.into_iter().zip(numbered) {
            points[0] = 0;
            matched.sort_unstable();
            for &copy in copies {
                let (nodes, edges) = self.extent(copy);
                let first = nodes.start as u32;
                self.points[nodes].copy_from_slice(&points);
                let starts = Vec::from_iter(self.blocks(copy).map(|(start, _)| start.0));
                let is_hidden =
                    |start: &u32| !has_sources || matched.binary_search(&(start - first)).is_err();
                self.hidden
                    .extend(starts.into_iter().skip(1).filter(is_hidden));
                // The first edge is the entry, which stays an event.
                for edge in &mut self.edges[edges][1..] {
                    edge.hidden = is_hidden(&edge.to);
                }
                let info = &mut self.functions[copy.0 as usize];
                (info.key, info.changed) = (key, true);
            }
        }
        match is_refolded {
            true => self.refolded.push(pair),
            false => self.changed.push(pair),
        }
    }

    /// The items in `blocks`. `loops` starts with the first one that lies in there.
    fn items(
        &self,
        function: FunctionIndex,
        mut blocks: Range<u32>,
        mut loops: &[Loop],
        facts @ (starts, exceptional): (&[Option<u64>], &[bool]),
    ) -> Vec<Item> {
        let info = &self.functions[function.0 as usize];
        let module = self.module_of(function);
        let mut items = Vec::new();
        while let Some(block) = blocks.next() {
            let node = self.block_nodes[(info.first_block + block) as usize] - info.first_node;
            let is_exceptional = exceptional[block as usize];
            if let Some(found) = loops.first().filter(|found| found.header == block) {
                let mut body = self.items(function, block..found.end, &loops[1..], facts);
                let keys = Vec::from_iter(body.iter().flat_map(|item| &item.keys).copied());
                // The header's point is the loop's.
                body.retain(|item| item.node != node);
                items.push(Item {
                    node,
                    keys,
                    body: Some(body),
                    is_exceptional,
                });
                blocks.start = found.end;
                loops = &loops[loops.partition_point(|later| later.header < found.end)..];
                continue;
            }
            if let Some(Some(key)) = starts.get(block as usize).filter(|_| block > 0) {
                items.push(Item {
                    node,
                    keys: vec![*key],
                    body: None,
                    is_exceptional,
                });
            }
            let calls = &self.function(function).blocks[block as usize].calls;
            for (node, call) in (node + 1..).zip(calls) {
                items.push(Item {
                    node,
                    keys: vec![xxh3_64(module.name_of(&call.callee).as_bytes())],
                    body: None,
                    is_exceptional,
                });
            }
        }
        items
    }
}

fn exceptional_blocks(function: &Function) -> Vec<bool> {
    let (mut exceptional, mut reached) = (vec![true; function.blocks.len()], vec![0]);
    while let Some(block) = reached.pop() {
        if std::mem::take(&mut exceptional[block as usize]) {
            reached.extend(function.blocks[block as usize].exit.successors());
        }
    }
    exceptional
}

impl Numbering {
    /// The ordinary path comes first: clean-ups after an exception call the same destructors, and
    /// an edit easily adds or moves one.
    fn align(&mut self, old: &[Item], new: &[Item]) {
        self.align_equal([old, new], false, |numbering, between| {
            numbering.align_equal(between, true, |numbering, [old, new]| {
                numbering.align_edited(old, new)
            });
        });
    }

    /// Aligns the equal items of one kind, and has `align_between` handle the items between them.
    fn align_equal(
        &mut self,
        items: [&[Item]; 2],
        is_exceptional: bool,
        align_between: fn(&mut Self, [&[Item]; 2]),
    ) {
        let [(old_at, old_keys), (new_at, new_keys)]: [(Vec<_>, Vec<_>); 2] = items.map(|items| {
            let all = items.iter().enumerate();
            (all.filter(|(_, item)| item.is_exceptional == is_exceptional))
                .map(|(at, item)| (at, (item.body.is_some(), &item.keys)))
                .unzip()
        });
        let ops = capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys);
        let equal = ops.iter().filter(|op| op.tag() == DiffTag::Equal);
        let mut done = [0, 0];
        for (old, new) in equal.flat_map(|op| op.old_range().zip(op.new_range())) {
            let at = [old_at[old], new_at[new]];
            align_between(self, [0, 1].map(|side| &items[side][done[side]..at[side]]));
            self.number([0, 1].map(|side| Some(&items[side][at[side]])));
            done = at.map(|at| at + 1);
        }
        align_between(self, [0, 1].map(|side| &items[side][done[side]..]));
    }

    /// Among the items that differ, two loops that share a key are taken for one loop, edited.
    fn align_edited(&mut self, old: &[Item], mut new: &[Item]) {
        for item in old {
            let related = |other: &Item| {
                let is_shared = |key| other.keys.contains(key);
                item.body.is_some() && other.body.is_some() && item.keys.iter().any(is_shared)
            };
            let Some(found) = new.iter().position(related) else {
                self.number([Some(item), None]);
                continue;
            };
            self.align_edited(&[], &new[..found]);
            self.number([Some(item), Some(&new[found])]);
            new = &new[found + 1..];
        }
        new.iter().for_each(|item| self.number([None, Some(item)]));
    }

    fn number(&mut self, items: [Option<&Item>; 2]) {
        for (points, item) in self.points.iter_mut().zip(items) {
            if let Some(item) = item {
                points[item.node as usize] = self.next;
            }
        }
        if let [Some(old), Some(new)] = items {
            self.matched[0].push(old.node);
            self.matched[1].push(new.node);
        }
        self.next += 1;
        let bodies = items.map(|item| item?.body.as_deref());
        let [old, new] = bodies.map(Option::unwrap_or_default);
        if !old.is_empty() || !new.is_empty() {
            self.align(old, new);
        }
    }
}
