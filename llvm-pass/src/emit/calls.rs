//! The code around calls, and where exceptions and `longjmp`s land.

use provscope_plan::CallKind;
use provscope_plan::graph::distinct;
use provscope_trace::token;
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use crate::flow::Plan;
use crate::ir::{Block, Call, Instruction, Value};

pub struct Calls {
    calls: Vec<(Call, CallKind)>,
    function_id: u64,
    /// The landing pads, each with its number in the map.
    pads: Vec<(Block, u32)>,
    /// The number of the block that follows each `setjmp`.
    headers: FxHashMap<Call, u32>,
}

/// The stream's state at the function's entry. It tells the recorder which frame a jump landed in.
#[derive(Clone, Copy)]
pub struct Frame {
    limit: Value,
    start: Value,
}

impl Calls {
    pub fn list(plan: &Plan, function_id: u64) -> Self {
        let of_node = |listed: &[(u32, usize)]| {
            let node = &plan.flow.nodes[listed[0].0 as usize];
            let calls = Vec::from_iter(node.block.calls());
            Vec::from_iter(listed.iter().map(|&(_, at)| (calls[at], node.calls[at])))
        };
        let calls = plan.calls.chunk_by(|a, b| a.0 == b.0).flat_map(of_node);
        let calls = Vec::from_iter(distinct(calls));
        let (mut pads, mut headers) = (Vec::new(), FxHashMap::default());
        let setjmps = calls.iter().filter(|it| it.1 == CallKind::SetJump);
        let setjmps: FxHashMap<_, _> =
            (setjmps.map(|it| (it.0.instruction().block(), it.0))).collect();
        for &index in &plan.live {
            let node = &plan.flow.nodes[index as usize];
            if node.block.instructions().any(Instruction::is_landing_pad) {
                pads.push((node.block, index));
            }
            if let Some(&call) = setjmps.get(&node.block) {
                headers.insert(call, node.successors[0]);
            }
        }
        Self {
            calls,
            function_id,
            pads,
            headers,
        }
    }

    pub fn save_frame(&self, code: &Emitter) -> Option<Frame> {
        let lands = !self.pads.is_empty() || !self.headers.is_empty();
        lands.then(|| Frame {
            limit: code.limit(),
            start: code.stream_offset(),
        })
    }

    pub fn emit(&self, code: &Emitter, frame: Option<Frame>) {
        let resume = |block: u32| {
            let frame = frame.expect("a function where jumps land saves its frame");
            let [function, block] =
                [self.function_id, block.into()].map(|it| code.word.constant(it));
            let arguments = [frame.limit, frame.start, function, block];
            code.call_recorder(code.runtime.resume, &arguments);
        };
        for &(pad, index) in &self.pads {
            let start = pad.start();
            code.build.before(start);
            resume(index);
            code.check_before(start);
        }
        // Go backwards, because splitting a block takes time for each instruction after the split.
        for &(call, kind) in self.calls.iter().rev() {
            let next = instruction_after(call);
            code.build.before(call.instruction());
            match kind {
                CallKind::Pure => {}
                CallKind::Known(_) => known(code, next),
                CallKind::Open => open(code, call, next),
                CallKind::Indirect => indirect(code, call, next),
                CallKind::Muted => muted(code, next),
                CallKind::Hidden => hidden(code, next),
                CallKind::SetJump => setjmp(code, call, next, || resume(self.headers[&call])),
                CallKind::Vfork => vfork(code, call, next),
            }
        }
    }
}

pub fn instruction_after(call: Call) -> Instruction {
    let call = call.instruction();
    (call.next()).unwrap_or_else(|| call.split_edge(call.successors()[0]).terminator())
}

fn known(code: &Emitter, next: Instruction) {
    code.save_cursor();
    code.build.before(next);
    code.reload_cursor();
}

/// A hidden call may be on a back edge that the map lacks, so check the bound after it.
fn hidden(code: &Emitter, next: Instruction) {
    known(code, next);
    code.check_before(next);
}

fn open(code: &Emitter, call: Call, next: Instruction) {
    let store = code.save_cursor();
    code.build.before(next);
    let load = code.reload_cursor();
    // LLVM assumes what `operator new` and the like touch, but a program may replace them.
    if call.callee().is_none_or(|callee| !callee.has_body()) {
        store.make_volatile();
        load.make_volatile();
    }
    code.write_token(token::RETURNED.into());
}

fn indirect(code: &Emitter, call: Call, next: Instruction) {
    let before = code.stream_offset();
    known(code, next);
    let untraced = code.build.equal(before, code.stream_offset());
    code.build.if_unlikely(untraced, next, || {
        let target = code.build.cast(call.target(), code.runtime.pointer);
        code.call_recorder(code.runtime.foreign, &[target]);
    });
    code.write_token(token::RETURNED.into());
}

fn mute(code: &Emitter) -> Value {
    let limit = code.limit();
    code.save_cursor().make_volatile();
    code.set_limit(code.runtime.pointer.zero()).make_volatile();
    limit
}

fn muted(code: &Emitter, next: Instruction) {
    let limit = mute(code);
    code.build.before(next);
    code.reload_values();
    code.save_cursor().make_volatile();
    code.set_limit(limit).make_volatile();
}

fn setjmp(code: &Emitter, call: Call, next: Instruction, resume: impl FnOnce()) {
    known(code, next);
    let result = call.instruction().value();
    let jumped = code.build.unequal(result, result.ty().zero());
    code.build.if_unlikely(jumped, next, resume);
    code.check_before(next);
}

/// The child stays muted. It shares the parent's memory, so the parent then undoes what it did.
fn vfork(code: &Emitter, call: Call, next: Instruction) {
    let cursor = code.cursor();
    let limit = mute(code);
    code.build.before(next);
    let result = call.instruction().value();
    let is_child = code.build.equal(result, result.ty().zero());
    code.set_cursor(cursor);
    code.reload_values();
    code.set_limit(code.build.select(is_child, limit.ty().zero(), limit));
    code.check_before(next);
}
