//! The code around calls, and where exceptions and `longjmp`s land.

use provscope_trace::token;
use rustc_hash::FxHashMap;

use super::pen::Pen;
use crate::ir::{Block, Call, Instruction, Value};
use crate::plan::Plan;
use crate::select::CallKind;

pub struct Calls<'a> {
    calls: &'a [(Call, CallKind)],
    function_id: u64,
    /// Each with its number in the map.
    pads: Vec<(Block, u32)>,
    /// The number of the block that follows each `setjmp`.
    headers: FxHashMap<Call, u32>,
}

/// How the function began, which tells the recorder the frame that a jump landed in.
#[derive(Clone, Copy)]
pub struct Frame {
    limit: Value,
    start: Value,
}

impl<'a> Calls<'a> {
    pub fn list(plan: &'a Plan, function_id: u64) -> Self {
        let (mut pads, mut headers) = (Vec::new(), FxHashMap::default());
        let setjmps = plan.calls.iter().filter(|it| it.1 == CallKind::SetJump);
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
            calls: &plan.calls,
            function_id,
            pads,
            headers,
        }
    }

    pub fn note_frame(&self, pen: &Pen) -> Option<Frame> {
        let lands = !self.pads.is_empty() || !self.headers.is_empty();
        lands.then(|| Frame {
            limit: pen.limit(),
            start: pen.stream_offset(),
        })
    }

    pub fn emit(&self, pen: &Pen, frame: Option<Frame>) {
        let resume = |block: u32| {
            let frame = frame.expect("a function where jumps land notes its frame");
            let [function, block] =
                [self.function_id, block.into()].map(|it| pen.word.constant(it));
            let arguments = [frame.limit, frame.start, function, block];
            pen.call_recorder(pen.runtime.resume, &arguments);
        };
        for &(pad, index) in &self.pads {
            let start = pad.start();
            pen.build.before(start);
            resume(index);
            pen.check_before(start);
        }
        // Last first, since splitting a block costs as much as there is left of it.
        for &(call, kind) in self.calls.iter().rev() {
            let next = place_after(call);
            pen.build.before(call.instruction());
            match kind {
                CallKind::Pure => {}
                CallKind::Known(_) => known(pen, next),
                CallKind::Open => open(pen, call, next),
                CallKind::Indirect => indirect(pen, call, next),
                CallKind::Muted => muted(pen, next),
                CallKind::Hidden => hidden(pen, next),
                CallKind::SetJump => setjmp(pen, call, next, || resume(self.headers[&call])),
                CallKind::Vfork => vfork(pen, call, next),
            }
        }
    }
}

fn place_after(call: Call) -> Instruction {
    let call = call.instruction();
    (call.next()).unwrap_or_else(|| call.split_edge(call.successors()[0]).terminator())
}

fn known(pen: &Pen, next: Instruction) {
    pen.hand_over();
    pen.build.before(next);
    pen.take_cursor();
}

/// It may be on a back edge that the map lacks, so it checks the bound.
fn hidden(pen: &Pen, next: Instruction) {
    known(pen, next);
    pen.check_before(next);
}

fn open(pen: &Pen, call: Call, next: Instruction) {
    let store = pen.hand_over();
    pen.build.before(next);
    let load = pen.take_cursor();
    // LLVM believes that it knows `operator new` and the like, but a program may replace them.
    if call.callee().is_none_or(|callee| !callee.has_body()) {
        store.make_volatile();
        load.make_volatile();
    }
    pen.write_token(token::RETURNED.into());
}

fn indirect(pen: &Pen, call: Call, next: Instruction) {
    let before = pen.stream_offset();
    known(pen, next);
    let untraced = pen.build.equal(before, pen.stream_offset());
    pen.build.rarely(untraced, next, || {
        let target = pen.build.cast(call.target(), pen.runtime.pointer);
        pen.call_recorder(pen.runtime.foreign, &[target]);
    });
    pen.write_token(token::RETURNED.into());
}

fn mute(pen: &Pen) -> Value {
    let limit = pen.limit();
    pen.hand_over().make_volatile();
    pen.set_limit(pen.runtime.pointer.zero()).make_volatile();
    limit
}

fn muted(pen: &Pen, next: Instruction) {
    let limit = mute(pen);
    pen.build.before(next);
    pen.hand_over().make_volatile();
    pen.set_limit(limit).make_volatile();
}

fn setjmp(pen: &Pen, call: Call, next: Instruction, resume: impl FnOnce()) {
    known(pen, next);
    let result = call.instruction().value();
    let jumped = pen.build.unequal(result, result.ty().zero());
    pen.build.rarely(jumped, next, resume);
    pen.check_before(next);
}

/// The child stays muted. It shares the parent's memory, so the parent then undoes what it did.
fn vfork(pen: &Pen, call: Call, next: Instruction) {
    let cursor = pen.cursor();
    let limit = mute(pen);
    pen.build.before(next);
    let result = call.instruction().value();
    let is_child = pen.build.equal(result, result.ty().zero());
    pen.set_cursor(cursor);
    pen.set_limit(pen.build.select(is_child, limit.ty().zero(), limit));
    pen.check_before(next);
}
