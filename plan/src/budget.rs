//! Where a function must check that the buffer has room.
//!
//! Tokens are stored with no bounds check, because the buffer has slack past its limit. We
//! track the most bytes that can have been written since the last check, and add checks at a
//! function's start, at back edges, before a return that would pass on too many, and wherever the
//! slack would run out. A small private function checks nothing: its callers allow for it.

use provscope_trace::hooks::MAX_OVERRUN;
use provscope_trace::map::Loop;
use provscope_trace::token::{self, MAX_DECISION};

use crate::graph::distinct;
use crate::{CallKind, Cost, Costs, Flow, Node, Terminator};

/// The most unchecked bytes that a function leaves behind when it returns.
const MAX_AT_RETURN: usize = 64;
/// The most that leaving a block writes: a count and a wide decision.
const MAX_AT_EXIT: usize = 12;

/// A place in a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Point {
    Start(u32),
    /// Before the call with this index.
    Call(u32, usize),
    /// Before the terminator and its token.
    Exit(u32),
}

/// The state of the walk that places checks.
#[derive(Default)]
struct Budget {
    checks: Vec<Point>,
    /// The bytes written since the last check, and the most that this has been.
    unchecked: usize,
    most: usize,
    bounded: bool,
}

/// Also gives the most that the function writes, if its callers can allow for that.
pub(crate) fn place_checks<B>(
    flow: &Flow<B>,
    live: &[u32],
    private: bool,
    costs: &Costs,
) -> (Vec<Point>, Option<usize>) {
    let mut budget = Budget {
        bounded: private,
        ..Budget::default()
    };
    let mut on_arrival = vec![0; flow.nodes.len()];
    on_arrival[0] = usize::from(!private) * token::len(token::ENTRY);
    let mut loops = flow.loops.iter().peekable();
    let mut counted: Option<&Loop> = None;
    for &index in live {
        let node = &flow.nodes[index as usize];
        budget.unchecked = on_arrival[index as usize];
        while let Some(next) = loops.next_if(|next| next.header <= index) {
            counted = Some(next).filter(|next| next.counted);
            // The back edges check, then write their own decision.
            if !next.counted {
                budget.unchecked = budget.unchecked.max(MAX_AT_EXIT);
            }
        }
        let values = flow.values[index as usize];
        budget.write(values, Point::Start(index));
        for (at, &call) in node.calls.iter().enumerate() {
            budget.allow_for(call, Point::Call(index, at), costs);
        }
        // They may as well come after its calls.
        if values > 0 && node.calls.iter().any(|&call| !costs.is_silent(call)) {
            budget.write(values, Point::Exit(index));
        }
        let within = counted.filter(|counted| counted.contains(index));
        budget.check_exit(node, index, within);
        for &to in node.successors.iter().filter(|&&to| to > index) {
            let unchecked = budget.unchecked + bytes_on_edge(node, to, within);
            on_arrival[to as usize] = on_arrival[to as usize].max(unchecked);
        }
    }
    let most = Some(budget.most).filter(|&most| budget.bounded && most <= MAX_AT_RETURN);
    (distinct(budget.checks).collect(), most)
}

impl Budget {
    fn check(&mut self, at: Point) {
        self.checks.push(at);
        (self.unchecked, self.bounded) = (0, false);
    }

    fn write(&mut self, bytes: usize, at: Point) {
        if self.unchecked + bytes + MAX_AT_EXIT > MAX_OVERRUN {
            self.check(at);
        }
        self.unchecked += bytes;
        self.most = self.most.max(self.unchecked);
    }

    fn allow_for(&mut self, call: CallKind, at: Point, costs: &Costs) {
        let cost = match call {
            CallKind::Pure => Cost::Nothing,
            CallKind::Muted => Cost::AtMost(0),
            CallKind::Known(callee) => costs.0[callee],
            CallKind::Open | CallKind::Indirect => {
                // Untraced code checks nothing.
                self.unchecked = self.unchecked.max(MAX_AT_RETURN);
                self.bounded = false;
                return self.write(token::len(token::RETURNED), at);
            }
            CallKind::SetJump | CallKind::Vfork | CallKind::Hidden => Cost::Unbounded,
        };
        match cost {
            Cost::Nothing => {}
            Cost::AtMost(bytes) => self.write(bytes, at),
            Cost::Unbounded => (self.unchecked, self.bounded) = (MAX_AT_RETURN, false),
        }
    }

    /// Checks the bound on the way back to the header of a loop that is not counted, or out.
    fn check_exit<B>(&mut self, node: &Node<B>, index: u32, counted: Option<&Loop>) {
        let repeats = |&&to: &&u32| to <= index && counted.is_none_or(|it| it.header != to);
        for &header in node.successors.iter().filter(repeats) {
            // Before the branch is best: a header that only tests lets the loop be rotated.
            if node.terminator == Terminator::Call || counted.is_some() {
                self.checks.push(Point::Start(header));
                self.bounded = false;
            } else {
                self.check(Point::Exit(index));
            }
        }
        if node.terminator == Terminator::Return && self.unchecked > MAX_AT_RETURN {
            self.check(Point::Exit(index));
        }
    }
}

fn bytes_on_edge<B>(node: &Node<B>, to: u32, counted: Option<&Loop>) -> usize {
    match (counted, node.successors.len()) {
        (Some(counted), _) if counted.contains(to) => 0,
        (Some(_), _) => MAX_AT_EXIT,
        (None, 1) => 0,
        (None, choices) if choices <= MAX_DECISION.into() => 1,
        (None, _) => token::len(token::WIDE_DECISION),
    }
}
