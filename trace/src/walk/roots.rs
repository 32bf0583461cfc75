//! The outermost level of a position: constructors, `main`, exit handlers.
//!
//! Link order decides when constructors and exit handlers run, and must not matter. So the walker
//! first lists the roots of each of those two phases, then visits its roots by name.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::Walker;
use super::cursor::Flow;
use crate::position::{Key, LevelKind};
use crate::program::ROOT;
use crate::token;

const BEFORE_MAIN: u32 = 0;
pub(super) const MAIN: u32 = 1;
const AFTER_MAIN: u32 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RootOrder {
    /// Numbered as they come: for a thread, a text run, or a program whose `main` is not traced.
    #[default]
    AsRun,
    /// As they come, but counted afresh at `main`. A live run cannot be read ahead.
    AroundMain,
    ByName,
}

/// Where a root's first token is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Start {
    offset: u64,
    calls: u64,
    key: Key,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Plan {
    roots: Arc<[Start]>,
    visited: usize,
    /// Where the stream goes on after the phase, if it does.
    then: Option<Start>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Roots {
    order: RootOrder,
    phase: u32,
    /// Roots so far in this phase.
    count: u64,
    latest: Option<Start>,
    plan: Option<Plan>,
}

impl Roots {
    pub fn new(order: RootOrder) -> Self {
        Self {
            order,
            ..Self::default()
        }
    }

    /// Whether this is the main thread's own stream beside a live run, and not a stitched one.
    pub fn is_followed(&self) -> bool {
        self.order == RootOrder::AroundMain
    }

    fn enter_phase(&mut self, phase: u32) {
        if phase > self.phase {
            (self.phase, self.count) = (phase, 0);
        }
    }
}

impl Walker {
    pub(super) fn next_root(&mut self) -> Flow {
        let planned = match self.go_to_planned_root() {
            Ok(planned) => planned,
            Err(flow) => return flow,
        };
        let Some((tag, value)) = self.peek() else {
            return Flow::NeedsInput;
        };
        if matches!(tag, token::CALL_SHIFT | token::CALL_MOVED) && planned.is_none() {
            return self.shift_calls(value);
        }
        if tag == token::CUT && planned.is_none() {
            return self.cut(value);
        }
        let callee = self.program.by_id(value).filter(|_| tag == token::ENTRY);
        let is_main = callee.is_some_and(|callee| self.program.function(callee).is_main());
        let roots = &mut self.state.roots;
        if let Some(plan) = &mut roots.plan {
            plan.visited += 1;
        } else if tag == token::JOIN {
            // A phase of its own, so that it aligns however many roots came before.
            roots.enter_phase(roots.phase.max(MAIN).saturating_add(1));
        } else if roots.order == RootOrder::AsRun || (is_main && roots.phase == BEFORE_MAIN) {
            roots.enter_phase(MAIN);
        } else {
            if roots.phase != BEFORE_MAIN {
                roots.enter_phase(AFTER_MAIN);
            }
            if roots.order == RootOrder::ByName {
                self.state.roots.plan = Some(self.plan_phase());
                return Flow::NoEvent;
            }
        }
        let key = planned.unwrap_or(Key::new(roots.phase, roots.count, 0));
        roots.count += 1;
        if tag == token::JOIN {
            roots.enter_phase(roots.phase.saturating_add(1));
        }
        let (offset, calls) = (self.state.offset, self.state.cursor.calls);
        roots.latest = Some(Start { offset, calls, key });
        match tag {
            token::JOIN => self.join(key, value),
            _ => self.with_input(|cursor, program, input| {
                cursor.call_back(program, key, (tag, value), input)
            }),
        }
    }

    /// For a call of `exit`, after which come exit handlers, and for a jump out of all that a text
    /// trace has opened.
    pub(super) fn close_all_frames(&mut self) -> Flow {
        self.state.cursor.escape(0);
        self.state.cursor.next = ROOT.0;
        if self.state.roots.order != RootOrder::AsRun {
            self.state.roots.enter_phase(AFTER_MAIN);
        }
        Flow::NoEvent
    }

    /// When the record stops inside a root that was visited early, goes on to the others.
    pub(super) fn abandon_root(&mut self) -> bool {
        let plan = self.state.roots.plan.as_ref();
        let more = plan.is_some_and(|plan| plan.visited < plan.roots.len());
        let abandoned = more && !self.at_root();
        if abandoned {
            self.reach(0);
            self.state.cursor.escape(0);
            self.state.cursor.next = ROOT.0;
        }
        abandoned
    }

    /// Moves to the plan's next root and gives its key, or moves past a finished plan.
    fn go_to_planned_root(&mut self) -> Result<Option<Key>, Flow> {
        let Some(plan) = &self.state.roots.plan else {
            return Ok(None);
        };
        let planned = plan.roots.get(plan.visited).copied();
        let Some(start) = planned.or(plan.then) else {
            self.state.ended = self.source.ending().cloned();
            return Err(Flow::NoEvent);
        };
        (self.state.offset, self.state.cursor.calls) = (start.offset, start.calls);
        if planned.is_none() {
            self.state.roots.plan = None;
            if start.key.point == AFTER_MAIN {
                self.state.roots.enter_phase(AFTER_MAIN);
            }
        }
        Ok(planned.map(|start| start.key))
    }

    /// Lists the roots of the phase that starts here, by name and then occurrence.
    fn plan_phase(&self) -> Plan {
        let mut ahead = self.clone();
        ahead.state.roots.order = RootOrder::AroundMain;
        let mut occurrences: FxHashMap<u64, u64> = FxHashMap::default();
        let (mut roots, mut then) = (Vec::new(), None);
        let mut previous = ahead.state.roots.latest;
        while ahead.leave(0, false, u64::MAX) {
            let latest = ahead.state.roots.latest;
            let Some(mut start) = latest.filter(|_| latest != previous) else {
                continue;
            };
            previous = latest;
            if start.key.point != self.state.roots.phase {
                then = Some(start);
                break;
            }
            let root = ahead.level(0);
            debug_assert_ne!(root.kind, LevelKind::Return);
            let seen = occurrences.entry(root.key.callee).or_default();
            start.key = Key::new(root.key.point, *seen, root.key.callee);
            *seen += 1;
            roots.push(start);
        }
        // Damage ends a walk for good, so what is left of the phase stays as it was run.
        if matches!(ahead.state.ended, Some(crate::stream::Ending::Broken(_))) {
            for (start, count) in roots.iter_mut().zip(0..) {
                start.key.count = count;
            }
            if roots.is_empty() {
                roots.push(Start {
                    offset: self.state.offset,
                    ..Start::default()
                });
            }
        }
        roots.sort_by_key(|start| start.key);
        Plan {
            roots: roots.into(),
            visited: 0,
            then,
        }
    }
}
