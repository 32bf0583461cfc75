//! Which floating-point values a function built with `--values` hands to the recorder.

use std::hash::Hash;

use provscope_trace::computed::{Kind, Site};
use provscope_trace::hooks::MAX_UNCHECKED_VALUES;
use provscope_trace::map::Loop;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Flow;
use crate::graph::reachable;

/// How many calls deep a loop's test is searched for effects. One with none may run again for each strip.
pub const DEEPEST_IN_TEST: u32 = 4;

/// What the calls in one file do. Unlike a [`crate::CallKind`], that is the same at every level of
/// optimisation, so that two builds digest their values alike.
pub struct Callees<F> {
    /// The file has their bodies.
    own: FxHashSet<F>,
    /// They may reach code that does more than compute, such as reading a clock.
    busy: FxHashSet<F>,
    is_idle: fn(F) -> bool,
}

/// A value that the source stores, returns, compares or gets from a call. `V` is the compiler's own.
pub struct Candidate<V> {
    pub value: V,
    pub kind: Kind,
    pub is_single: bool,
    /// The line and the column.
    pub place: (u32, u32),
}

pub struct Chosen<V> {
    pub value: V,
    pub site: Site,
    pub node: u32,
    /// Its node has so many that the buffer must be checked after this one.
    pub then_check: bool,
}

/// Notes in `flow` how many each node has. `repeats` says whether a block is a loop in itself,
/// as an array statement is, and `computes` whether all its calls only compute. `fits_strips` is asked
/// of the innermost loops that only compute.
pub fn choose<B: Copy, V>(
    flow: &mut Flow<B>,
    function: &str,
    mut candidates: impl FnMut(B) -> Vec<Candidate<V>>,
    repeats: impl Fn(B) -> bool,
    computes: impl Fn(B) -> bool,
    mut fits_strips: impl FnMut(&Flow<B>, &Loop) -> bool,
) -> Vec<Chosen<V>> {
    // Inner loops come later, and win.
    let mut kernels = vec![None; flow.nodes.len()];
    for found in &flow.loops {
        let only_computes = flow.members(found).iter().all(|it| computes(it.block));
        kernels[found.header as usize..found.end as usize]
            .fill(only_computes.then_some(found.header as usize));
    }
    let (mut chosen, mut seen) = (Vec::new(), Vec::new());
    for (index, node) in flow.nodes.iter().enumerate() {
        let kernel = kernels[index].or(repeats(node.block).then_some(index));
        let mut own = candidates(node.block);
        // A kernel's locals would double the cost, and soon reach a store.
        own.retain(|it| kernel.is_none() || !matches!(it.kind, Kind::Local | Kind::LocalCopy));
        flow.values[index] = own.len().min(MAX_UNCHECKED_VALUES);
        let kernel = kernel.filter(|_| !own.is_empty()).map(|header| {
            seen.iter()
                .rposition(|it| *it == header)
                .unwrap_or_else(|| {
                    seen.push(header);
                    seen.len() - 1
                })
        });
        chosen.extend((1..).zip(own).map(|(number, it)| Chosen {
            value: it.value,
            site: Site::new(function, it.place, it.kind, it.is_single, kernel),
            node: index as u32,
            then_check: number % MAX_UNCHECKED_VALUES == 0,
        }));
    }
    let is_innermost_kernel = |it: &Loop| {
        let members = &kernels[it.header as usize..it.end as usize];
        members
            .iter()
            .all(|&kernel| kernel == Some(it.header as usize))
    };
    let fitting = (flow.loops.iter()).filter(|it| is_innermost_kernel(it) && fits_strips(flow, it));
    flow.may_have_strips = fitting.map(|it| it.header).collect();
    chosen
}

/// Those of one iteration of a counted loop, in order. No decision there needs an operand to explain it.
pub fn in_strip<'a, V>(chosen: &'a [Chosen<V>], counted: &Loop) -> Vec<&'a Chosen<V>> {
    let inside = &chosen[chosen.partition_point(|it| it.node < counted.header)..];
    let inside = inside.iter().take_while(|it| counted.contains(it.node));
    inside.filter(|it| !it.site.is_operand()).collect()
}

impl<F: Copy + Eq + Hash> Callees<F> {
    /// `bodies` has the callees of each function of the file, with `None` for a pointer. `is_idle`
    /// says whether another function only computes, or never returns.
    pub fn new(bodies: Vec<(F, Vec<Option<F>>)>, is_idle: fn(F) -> bool) -> Self {
        let own = FxHashSet::from_iter(bodies.iter().map(|it| it.0));
        let (mut callers, mut seeds) = (FxHashMap::<F, Vec<F>>::default(), Vec::new());
        for (caller, callees) in bodies {
            for callee in callees {
                match callee {
                    Some(callee) => callers.entry(callee).or_default().push(caller),
                    None => seeds.push(caller),
                }
            }
        }
        seeds.extend(
            callers
                .keys()
                .filter(|it| !own.contains(it) && !is_idle(**it)),
        );
        let busy = reachable(seeds, |it| callers.get(&it).into_iter().flatten().copied());
        Self { own, busy, is_idle }
    }

    pub fn only_computes(&self, callee: Option<F>) -> bool {
        callee.is_some_and(|it| match self.own.contains(&it) {
            true => !self.busy.contains(&it),
            false => (self.is_idle)(it),
        })
    }

    /// Whether its result is a [`Kind::Fetched`].
    pub fn fetches(&self, callee: Option<F>) -> bool {
        !self.only_computes(callee) && callee.is_none_or(|it| !self.own.contains(&it))
    }
}
