//! Which floating-point values a function built with `--values` hands to the recorder.

use provscope_trace::computed::{Kind, Site};
use provscope_trace::hooks::MAX_UNCHECKED_VALUES;

use crate::{CallKind, Flow, Node};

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
/// as an array statement is.
pub fn choose<B: Copy, V>(
    flow: &mut Flow<B>,
    function: &str,
    mut candidates: impl FnMut(B) -> Vec<Candidate<V>>,
    repeats: impl Fn(B) -> bool,
) -> Vec<Chosen<V>> {
    // Inner loops come later, and win.
    let mut kernels = vec![None; flow.nodes.len()];
    for found in &flow.loops {
        let only_computes = flow.members(found).iter().all(only_computes);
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
    chosen
}

/// Any other call may read a clock.
fn only_computes<B>(node: &Node<B>) -> bool {
    (node.calls.iter())
        .all(|it| matches!(it, CallKind::Pure | CallKind::Known(_) | CallKind::Hidden))
}

/// Whether the result of such a call is a [`Kind::Fetched`].
pub fn fetches(call: CallKind) -> bool {
    matches!(call, CallKind::Open | CallKind::Indirect | CallKind::Muted)
}
