//! Makes [`provscope_trace::map::arrange`] find the loops that `loops.dot` gives.
//!
//! The edges seen are only part of a function. A back edge may never have run, and a cycle with
//! two ways in may be entered by the one that is not its header. So each given loop is tied into a
//! cycle with its header, and every way into it is led through that header. Cycles that are not
//! given, such as loops of one block, are still found.

use itertools::Itertools;
use provscope_trace::map::MAX_LOOP_DEPTH;

/// The given loops of one function, whose block 0 is the entry.
pub(super) struct Forest {
    /// The header of the loop that lists each block as a member.
    parents: Vec<Option<u32>>,
    is_header: Vec<bool>,
}

impl Forest {
    /// Each loop is its header, then its direct members. `None` if they are no forest.
    pub fn new(blocks: usize, loops: &[Vec<u32>]) -> Option<Self> {
        let mut forest = Self {
            parents: vec![None; blocks],
            is_header: vec![false; blocks],
        };
        for members in loops {
            let (&header, members) = members.split_first()?;
            forest.is_header[header as usize] = true;
            for &member in members.iter().filter(|&&member| member != header) {
                forest.parents[member as usize] = Some(header);
            }
        }
        let is_shallow = |block| forest.around(block).nth(MAX_LOOP_DEPTH).is_none();
        let nests = forest.around(0).next().is_none() && (0..blocks as u32).all(is_shallow);
        nests.then_some(forest)
    }

    /// The graph to arrange, given each block's successors. The entry reaches all of it.
    pub fn impose_on<'a>(&self, edges: impl Iterator<Item = &'a [u32]>) -> Vec<Vec<u32>> {
        let entries = |(from, targets): (u32, &[u32])| {
            let entries = targets.iter().map(|&to| self.entry_point(from, to));
            entries.sorted_unstable().collect_vec()
        };
        let mut graph = (0..).zip(edges).map(entries).collect_vec();
        for (block, parent) in (0..).zip(&self.parents).skip(1) {
            graph[parent.unwrap_or(0) as usize].push(block);
            graph[block as usize].extend(*parent);
            if self.is_header[block as usize] {
                graph[block as usize].push(block);
            }
        }
        graph
    }

    /// The headers of the loops that hold a block, innermost first.
    fn around(&self, block: u32) -> impl Iterator<Item = u32> + '_ {
        let parent = |&block: &u32| self.parents[block as usize];
        let own = self.is_header[block as usize].then_some(block);
        std::iter::successors(own.or_else(|| parent(&block)), parent)
    }

    /// The header of the outermost loop that an edge enters, or else its target.
    fn entry_point(&self, from: u32, to: u32) -> u32 {
        let is_entered = |&header: &u32| self.around(from).all(|outer| outer != header);
        self.around(to).take_while(is_entered).last().unwrap_or(to)
    }
}
