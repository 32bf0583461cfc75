//! A fast move that stops at chosen instructions: for searching, and for finding which ones ran.

use super::Walker;
use super::cursor::{Cursor, Flow, Input};
use super::fast::{Limits, take_fused};
use crate::position::Node;
use crate::program::Program;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Interest {
    None,
    /// Its function has a watched node, so no block of it may be passed by a fused edge.
    Near,
    Watched,
}

/// A set of block starts and calls.
#[derive(Clone)]
pub struct Watch(Vec<Interest>);

impl Watch {
    pub fn new(program: &Program, nodes: impl IntoIterator<Item = Node>) -> Self {
        let mut interests = vec![Interest::None; program.ops.len()];
        for node in nodes {
            if interests[node.0 as usize] == Interest::None
                && let Some(spot) = program.spot(node)
            {
                interests[program.extent(spot.function_index).0].fill(Interest::Near);
            }
            interests[node.0 as usize] = Interest::Watched;
        }
        Self(interests)
    }

    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        self.0[node.0 as usize] == Interest::Watched
    }

    /// Watches a node again that was removed.
    pub fn insert(&mut self, node: Node) {
        self.0[node.0 as usize] = Interest::Watched;
    }

    pub fn remove(&mut self, node: Node) {
        self.0[node.0 as usize] = Interest::Near;
    }
}

impl Walker {
    /// Goes to the next event of a watched node, or to one inside a watched call. Stops earlier
    /// where [`Walker::run_on`] does, and on leaving the `depth` outermost levels.
    pub fn run_to(&mut self, watch: &Watch, depth: usize, budget: u64) -> bool {
        self.run(2 * depth, budget, |walker, limits| {
            walker.with_input(|cursor, program, input| {
                execute_until(cursor, program, input, limits, watch)
            })
        })
    }
}

fn execute_until(
    cursor: &mut Cursor,
    program: &Program,
    input: &mut Input,
    mut limits: Limits,
    watch: &Watch,
) -> Flow {
    limits.confine(input);
    let (mut has_called, mut counted_since) = (false, None);
    loop {
        let (node, depth) = (Node(cursor.next), cursor.stack.len());
        let chosen = cursor.choose(program, input, limits.floor);
        has_called |= cursor.stack.len() > depth && watch.contains(node);
        let flow = match chosen.map(|index| (index, &program.edges[index as usize])) {
            Ok((_, edge)) if watch.0[edge.to as usize] != Interest::None => {
                cursor.take(program, edge)
            }
            Ok((index, _)) => take_fused(cursor, program, input, index, &limits),
            Err(flow) => flow,
        };
        let goes_on = match flow {
            Flow::Event => !has_called && !watch.contains(cursor.event.node),
            Flow::NoEvent => true,
            Flow::MpiEvent | Flow::NeedsInput | Flow::Unusual => false,
        };
        if !goes_on {
            return flow;
        }
        // All iterations of a counted loop are alike, so once one has passed, the rest can.
        counted_since = cursor.counted.map(|counted| {
            let since = counted_since.unwrap_or(cursor.blocks);
            if cursor.blocks - since > counted.weight {
                limits.skip(cursor);
            } else {
                limits.allow(since + counted.weight + 1);
            }
            since
        });
        if limits.are_reached(cursor) {
            return flow;
        }
    }
}
