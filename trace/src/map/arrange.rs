//! Finds a function's loops and the order of its blocks.
//!
//! A loop is a strongly connected component. Its header is the member that a depth-first search
//! reaches first, which for a reducible loop is its only entry. Without the header, the components
//! that remain are the inner loops. The result depends only on the graph and the order of each
//! block's successors, so two builds of one function agree.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::{Loop, MAX_LOOP_DEPTH};

#[derive(Debug, Default, PartialEq)]
pub struct Arrangement {
    /// The given blocks in their new order. Those that no start reaches are left out.
    pub order: Vec<u32>,
    /// In the new numbering, none of them counted.
    pub loops: Vec<Loop>,
}

enum Work {
    Component(Vec<u32>),
    CloseLoop(usize),
}

/// Arranges the blocks that `starts` reach. `successors` must include the edges to landings.
pub fn arrange(successors: &[Vec<u32>], starts: &[u32]) -> Arrangement {
    let mut arrangement = Arrangement::default();
    let mut work = components(successors, &reverse_postorder(successors, starts));
    let mut depth = 0;
    while let Some(next) = work.pop() {
        let here = arrangement.order.len() as u32;
        match next {
            Work::CloseLoop(index) => (arrangement.loops[index].end, depth) = (here, depth - 1),
            // The map will be refused, and finding all its loops would take quadratic time.
            Work::Component(members) if depth > MAX_LOOP_DEPTH => arrangement.order.extend(members),
            Work::Component(members) => {
                let header = members[0];
                arrangement.order.push(header);
                if members.len() > 1 || successors[header as usize].contains(&header) {
                    depth += 1;
                    work.push(Work::CloseLoop(arrangement.loops.len()));
                    arrangement.loops.push(Loop {
                        header: here,
                        end: here,
                        counted: false,
                    });
                    work.extend(components(successors, &members[1..]));
                }
            }
        }
    }
    arrangement
}

/// The components among `members`, last first. `members` and each result are in reverse postorder.
fn components(successors: &[Vec<u32>], members: &[u32]) -> Vec<Work> {
    let mut graph = DiGraph::<u32, ()>::new();
    let nodes: FxHashMap<u32, NodeIndex> = (members.iter())
        .map(|&block| (block, graph.add_node(block)))
        .collect();
    for block in members {
        let targets = successors[*block as usize].iter();
        for &target in targets.filter_map(|target| nodes.get(target)) {
            graph.add_edge(nodes[block], target, ());
        }
    }
    let mut found = kosaraju_scc(&graph);
    for component in &mut found {
        component.sort_unstable();
    }
    found.sort_unstable_by_key(|component| std::cmp::Reverse(component[0]));
    let blocks =
        |component: Vec<NodeIndex>| component.into_iter().map(|node| graph[node]).collect();
    found.into_iter().map(blocks).map(Work::Component).collect()
}

/// Successors are tried in their own order first, so that a `then` decides headers before its
/// `else` does.
pub fn reverse_postorder(successors: &[Vec<u32>], starts: &[u32]) -> Vec<u32> {
    let mut seen = vec![false; successors.len()];
    let mut finished = Vec::new();
    let mut path = vec![(None, starts.iter())];
    while let Some((block, untried)) = path.last_mut() {
        match untried.find(|&&next| !seen[next as usize]) {
            Some(&next) => {
                seen[next as usize] = true;
                path.push((Some(next), successors[next as usize].iter()));
            }
            None => {
                finished.extend(*block);
                path.pop();
            }
        }
    }
    finished.reverse();
    finished
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranges(arrangement: &Arrangement) -> Vec<(u32, u32)> {
        let loops = arrangement.loops.iter();
        loops.map(|found| (found.header, found.end)).collect()
    }

    #[test]
    fn nested_loops_are_contiguous_and_an_early_exit_is_outside() {
        // 1 heads the outer loop, 3 the inner; 5 breaks out of both.
        let graph = [
            vec![1],
            vec![3, 2],
            vec![],
            vec![4, 6],
            vec![5, 3],
            vec![2],
            vec![1],
        ];
        let found = arrange(&graph, &[0]);
        assert_eq!(found.order, [0, 1, 3, 4, 6, 5, 2]);
        assert_eq!(ranges(&found), [(1, 5), (2, 4)]);
    }

    #[test]
    fn an_irreducible_cycle_gets_one_header_and_dead_blocks_go() {
        let graph = [vec![1, 2], vec![2], vec![1, 3], vec![], vec![3]];
        let found = arrange(&graph, &[0]);
        assert_eq!(found.order, [0, 1, 2, 3]);
        assert_eq!(ranges(&found), [(1, 3)]);
    }
}
