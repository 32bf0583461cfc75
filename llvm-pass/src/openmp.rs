//! Hides the branches that clang makes to share out work, which depend on the schedule.
//!
//! ```text
//! init -> [omp.dispatch.cond -> omp.dispatch.body] -> omp.inner.for.cond <-> the user's body
//!                  ^-- omp.dispatch.inc <-----------------'
//! ```
//!
//! The map gets the inner loop alone, as if one thread ran all of it, and hooks mark the chunks so
//! that a reader can join them in that order. Code that only one thread runs, such as the merging
//! of a reduction, is marked to be left out. We recognise clang's blocks by their names.

use provscope_plan::library::MUTEX_CALLS;
use provscope_trace::strands::hook;
use rustc_hash::FxHashMap;

use crate::flow::choices;
use crate::ir::{Block, Builder, Call, Function, Instruction, Module, Type, Value};
use crate::runtime::add_forwarder;
use crate::untraced::direct_calls;

/// Stands in for the hook's stub, which can be added only after the module has been analysed.
const PLACEHOLDER: &str = "provscope.share";
/// Schedules of `distribute`, which shares among teams and not threads.
const DISTRIBUTE: [u64; 2] = [91, 92];
/// The first successors of branches that only the thread with the last iteration takes.
const LAST_ONLY: [&str; 5] = [
    ".omp.lastprivate.then",
    ".omp.final.then",
    ".omp.linear.pu",
    ".omp.reduction.pu",
    "lp_cond_then",
];

/// Blocks that the map shows as jumping, and where to, whatever their terminators say.
pub type Jumps = FxHashMap<Block, Block>;

/// Whether calls to this function need the cursor, but are no part of the map.
pub fn is_hidden_call(name: &str) -> bool {
    name == PLACEHOLDER || name.starts_with("__kmpc_dispatch_next_")
}

/// Adds the hooks, and returns the jumps of the traced functions.
pub fn prepare(module: Module, traced: &[Function]) -> Jumps {
    let blocks = || traced.iter().flat_map(|function| function.blocks());
    let mut jumps: Jumps = blocks().filter_map(atomic_retry).collect();
    let uses_libomp = (module.functions()).any(|it| it.name().starts_with("__kmpc_"));
    let mutex_calls = MUTEX_CALLS.map(|(name, event)| Some((module.function(name)?, event)));
    if traced.is_empty() || !uses_libomp && mutex_calls.iter().all(Option::is_none) {
        return jumps;
    }
    let word = module.int(64);
    let mut marker = Marker {
        module,
        build: Builder::new(module),
        hook: module.add_weak_declaration(PLACEHOLDER, module.void().function(&[word; 3])),
        word,
        jumps: &mut jumps,
    };
    blocks()
        .filter(|_| uses_libomp)
        .for_each(|block| marker.mark(block));
    // Untraced functions are marked too, because `std::mutex` locks in one.
    for (callee, event) in mutex_calls.into_iter().flatten() {
        direct_calls(callee).for_each(|call| marker.call(call.instruction(), event, 0));
    }
    jumps
}

/// Points the hooks at the recorder.
pub fn connect(module: Module) {
    if let Some(placeholder) = module.function(PLACEHOLDER) {
        let stub = add_forwarder(module, hook::NAME, &[module.int(64); 3]);
        // LLVM would take the loop that follows a cold call to be cold too.
        stub.remove_attribute("cold");
        let calls: Vec<_> = direct_calls(placeholder).collect();
        calls.iter().for_each(|call| call.redirect(stub));
    }
}

/// How often an atomic update has to try again is no decision of the program's.
fn atomic_retry(block: Block) -> Option<(Block, Block)> {
    let [done, again] = block.terminator().successors()[..] else {
        return None;
    };
    let is_retry =
        again == block && (is_named(block, "atomic_cont") || is_named(block, "atomic_op"));
    let is_intrinsic = |call| callee_name(call).starts_with("llvm.");
    (is_retry && block.calls().all(is_intrinsic)).then_some((block, done))
}

fn is_named(block: Block, name: &str) -> bool {
    let digits = |c: char| c.is_ascii_digit();
    block.value().name().trim_end_matches(digits) == name
}

fn callee_name(call: Call) -> String {
    call.callee().map(Function::name).unwrap_or_default()
}

/// A work-sharing loop's blocks.
struct SharedLoop {
    /// The last block before the inner loop, and the first one after all chunks.
    before: Block,
    after: Block,
    jumps: Vec<(Block, Block)>,
    /// Where the runtime puts the bounds of a chunk.
    bounds: [Value; 2],
}

impl SharedLoop {
    /// Follows the way from the call that starts a loop to the inner loop's header.
    fn find(init: Call) -> Option<Self> {
        let pair =
            |call: Call, at| Some([call.arguments().nth(at)?, call.arguments().nth(at + 1)?]);
        let (mut bounds, mut jumps) = (pair(init, 4)?, Vec::new());
        let (mut block, mut outer, mut after) = (init.instruction().block(), None, None);
        loop {
            let asks = |call: &Call| callee_name(*call).starts_with("__kmpc_dispatch_next_");
            if let Some(next) = block.calls().find(asks) {
                bounds = pair(next, 3)?;
            }
            let next = match block.terminator().successors()[..] {
                [next] => next,
                [body, end] if is_named(body, "omp.dispatch.body") => {
                    let latch = outer.and_then(latch_of)?;
                    jumps.extend([(block, body), (latch, end)]);
                    after = Some(end);
                    body
                }
                // The clamp of a chunk's upper bound.
                [clamped, unclamped] if is_named(clamped, "cond.true") => {
                    jumps.push((block, unclamped));
                    unclamped
                }
                _ => return None,
            };
            if is_named(next, "omp.inner.for.cond") {
                let left = next.terminator().successors().get(1).copied();
                return Some(Self {
                    before: block,
                    after: after.or(left)?,
                    jumps,
                    bounds,
                });
            }
            if is_named(next, "omp.dispatch.cond") && outer.replace(next).is_some() {
                return None;
            }
            block = next;
        }
    }
}

fn latch_of(header: Block) -> Option<Block> {
    (header.predecessors()).find(|&block| is_named(block, "omp.dispatch.inc"))
}

struct Marker<'a> {
    module: Module,
    build: Builder,
    hook: Function,
    word: Type,
    jumps: &'a mut Jumps,
}

impl Marker<'_> {
    fn mark(&mut self, block: Block) {
        let exit = block.terminator();
        let mut is_single = false;
        for call in block.calls().collect::<Vec<_>>() {
            let name = callee_name(call);
            is_single |= name == "__kmpc_single";
            let starts = ["__kmpc_for_static_init_", "__kmpc_dispatch_init_"];
            if let Some(width) = starts.iter().find_map(|start| name.strip_prefix(start)) {
                self.mark_loop(call, if width.starts_with('4') { 32 } else { 64 });
            }
        }
        match exit.successors()[..] {
            [_, end] if is_single => {
                self.call(exit, hook::SINGLE, 0);
                self.call(end.start(), hook::END, 0);
            }
            [last, end] if LAST_ONLY.iter().any(|name| is_named(last, name)) => {
                self.leave_out(exit, end)
            }
            [end, ..] if exit.is_switch() && is_named(end, ".omp.reduction.default") => {
                self.leave_out(exit, end)
            }
            _ => {}
        }
    }

    fn mark_loop(&mut self, init: Call, bits: u32) {
        let schedule = init.arguments().nth(2).and_then(Value::constant);
        let among_teams = schedule.is_some_and(|kind| DISTRIBUTE.contains(&(kind & 0xFF)));
        let Some(found) = SharedLoop::find(init).filter(|_| !among_teams) else {
            return;
        };
        self.call(init.instruction().block().terminator(), hook::LOOP, 0);
        self.build.before(found.before.terminator());
        let [first, last] = found.bounds.map(|bound| {
            let value = self.build.load(self.module.int(bits), bound).value();
            self.build.widen(value, self.word)
        });
        (self.build).call(self.hook, &[self.word.constant(hook::PIECE), first, last]);
        self.call(found.after.start(), hook::END, 0);
        self.jumps.extend(found.jumps);
    }

    fn leave_out(&self, branch: Instruction, end: Block) {
        if let Some(choice) = choices(branch).iter().position(|&to| to == end) {
            self.call(branch, hook::HUSH, 0);
            self.call(end.start(), hook::UNHUSH, choice as u64);
        }
    }

    fn call(&self, before: Instruction, event: u64, value: u64) {
        self.build.before(before);
        let arguments = [event, value, 0].map(|it| self.word.constant(it));
        self.build.call(self.hook, &arguments);
    }
}
