//! Who gets which iterations of a dynamically scheduled loop, and who runs a `single`.
//!
//! A construct that the original has, with the same bounds, is shared out from the record and
//! libomp never hears of it. All members find the same record, so they agree on that, and nobody
//! has to wait for it.

use std::ffi::c_int;

use provscope_trace::schedule::{Chunk, Event};

use super::original::{self, Decision};
use super::strand::{self, Strand, Team};
use crate::record::name::{Kind, Name, Scope};
use crate::sys::libomp::{self, Loc, interpose};

/// A member's way through one construct.
pub struct Dispatch {
    name: Name,
    /// The member's own scope, which goes on afterwards.
    outer: Scope,
    /// The loop's first value, and how many follow it.
    base: u64,
    last: u64,
    /// The chunks still to come, last first, if they are forced.
    plan: Option<Vec<Chunk>>,
    /// Of a forced loop: the iteration in hand, and whether its `ordered` block is past.
    iteration: u64,
    has_passed: bool,
}

/// Enters a construct whose work is numbered up to `last`. Says whether it is forced.
fn enter(strand: &Strand, team: &Team, base: u64, last: Option<u64>) -> bool {
    let number = strand.constructs.replace(strand.constructs.get() + 1);
    let name = (team.name.child(Kind::Construct, number)).child(Kind::Bounds, last.unwrap_or(0));
    let recorded = name
        .original
        .and_then(|name| original::get().chunks.get(&name));
    let plan = recorded
        .zip(last)
        .and_then(|(chunks, last)| plan(chunks, last, team.shape().size));
    let forced = plan.is_some();
    strand.dispatch.replace(Some(Dispatch {
        name,
        outer: strand.scope.get(),
        base,
        last: last.unwrap_or(0),
        plan,
        iteration: 0,
        has_passed: false,
    }));
    forced
}

/// This member's chunks, last first. What a killed original never handed out goes to member 0.
/// `None` unless every iteration would then run exactly once.
fn plan(recorded: &[Chunk], last: u64, size: u32) -> Option<Vec<Chunk>> {
    let mut sorted = recorded.to_vec();
    sorted.sort_unstable_by_key(|chunk| chunk.first);
    let (mut gaps, mut next) = (Vec::new(), 0);
    let mut skip_to = |next: u64, end: u64| {
        gaps.extend((next < end).then(|| Chunk {
            member: 0,
            first: next,
            last: end - 1,
            ends_loop: end > last,
        }));
    };
    for chunk in &sorted {
        if chunk.first < next || !(chunk.first..=last).contains(&chunk.last) || chunk.member >= size
        {
            return None;
        }
        skip_to(next, chunk.first);
        next = chunk.last.checked_add(1)?;
    }
    skip_to(next, last.checked_add(1)?);
    let member = libomp::thread_number();
    let is_own = |chunk: &&Chunk| chunk.member == member;
    let mut own: Vec<_> = recorded
        .iter()
        .chain(&gaps)
        .filter(is_own)
        .copied()
        .collect();
    if member == 0 && !gaps.is_empty() {
        own.sort_unstable_by_key(|chunk| chunk.first);
    }
    own.reverse();
    Some(own)
}

/// Gives the member's next chunk, from the plan or else from `ask`, with the loop's first value.
fn next(strand: &Strand, ask: impl FnOnce(u64) -> Option<Chunk>) -> Option<(Chunk, u64)> {
    let mut slot = strand.dispatch.borrow_mut();
    let dispatch = slot.as_mut()?;
    let chunk = match &mut dispatch.plan {
        Some(plan) => plan.pop(),
        None => ask(dispatch.base),
    };
    let Some(chunk) = chunk else {
        strand.scope.set(slot.take()?.outer);
        return None;
    };
    Decision::forced_if(dispatch.plan.is_some()).count();
    let construct = dispatch.name.own;
    strand.log(Event::Chunk { construct, chunk });
    (strand.scope).set(Scope::new(dispatch.name.child(Kind::Chunk, chunk.first)));
    dispatch.iteration = chunk.first;
    Some((chunk, dispatch.base))
}

fn dispatching<'a>() -> Option<&'a Strand> {
    let (strand, _) = strand::in_team()?;
    Some(strand).filter(|strand| strand.dispatch.borrow().is_some())
}

/// Does `work` if the thread is in a forced loop, whose `ordered` blocks libomp cannot order.
fn in_forced_loop(work: impl FnOnce(&mut Dispatch, &Team)) -> bool {
    let Some((strand, team)) = strand::in_team() else {
        return false;
    };
    let mut dispatch = strand.dispatch.borrow_mut();
    let forced = dispatch.as_mut().filter(|dispatch| dispatch.plan.is_some());
    forced.map(|dispatch| work(dispatch, team)).is_some()
}

impl Dispatch {
    fn await_order(&mut self, team: &Team) {
        team.region.monitor.wait(|state| {
            let due = state.ordered.get(&self.name.own).copied().unwrap_or(0);
            (due == self.iteration).then_some(())
        });
    }

    fn pass_order(&mut self, team: &Team) {
        self.has_passed = true;
        team.region
            .monitor
            .change(|state| match self.iteration < self.last {
                true => state.ordered.insert(self.name.own, self.iteration + 1),
                false => state.ordered.remove(&self.name.own),
            });
    }

    fn end_iteration(&mut self, team: &Team) {
        if !self.has_passed {
            self.await_order(team);
            self.pass_order(team);
        }
        (self.iteration, self.has_passed) = (self.iteration + 1, false);
    }
}

macro_rules! loops {
    ($($init:ident, $next:ident, $fini:ident: $value:ty, $stride:ty;)*) => {$(interpose! {
        fn $init(
            location: Loc, thread: c_int, schedule: c_int,
            lower: $value, upper: $value, stride: $stride, chunk: $stride,
        ), with real {
            // Clang numbers every loop's iterations from 0, in steps of 1.
            let last = (lower <= upper).then(|| upper.abs_diff(lower).into());
            let team = strand::in_team().filter(|_| stride == 1);
            if !team.is_some_and(|(strand, team)| enter(strand, team, lower as u64, last)) {
                real(location, thread, schedule, lower, upper, stride, chunk)
            }
        }

        fn $next(
            location: Loc, thread: c_int, is_last: *mut c_int,
            lower: *mut $value, upper: *mut $value, stride: *mut $stride,
        ) -> c_int, with real {
            let ask = || real(location, thread, is_last, lower, upper, stride);
            let Some(strand) = dispatching() else {
                return ask();
            };
            let found = next(strand, |base| (ask() != 0).then(|| Chunk {
                member: libomp::thread_number(),
                first: (*lower as u64).wrapping_sub(base),
                last: (*upper as u64).wrapping_sub(base),
                ends_loop: is_last.as_ref().is_some_and(|&flag| flag != 0),
            }));
            let Some((chunk, base)) = found else {
                return 0;
            };
            *lower = base.wrapping_add(chunk.first) as $value;
            *upper = base.wrapping_add(chunk.last) as $value;
            if let Some(stride) = stride.as_mut() {
                *stride = 1;
            }
            if let Some(is_last) = is_last.as_mut() {
                *is_last = chunk.ends_loop.into();
            }
            1
        }

        fn $fini(location: Loc, thread: c_int), with real {
            if !in_forced_loop(Dispatch::end_iteration) {
                real(location, thread)
            }
        }
    })*};
}

loops! {
    __kmpc_dispatch_init_4, __kmpc_dispatch_next_4, __kmpc_dispatch_fini_4: i32, i32;
    __kmpc_dispatch_init_4u, __kmpc_dispatch_next_4u, __kmpc_dispatch_fini_4u: u32, i32;
    __kmpc_dispatch_init_8, __kmpc_dispatch_next_8, __kmpc_dispatch_fini_8: i64, i64;
    __kmpc_dispatch_init_8u, __kmpc_dispatch_next_8u, __kmpc_dispatch_fini_8u: u64, i64;
}

interpose! {
    fn __kmpc_ordered(location: Loc, thread: c_int), with real {
        if !in_forced_loop(Dispatch::await_order) {
            real(location, thread)
        }
    }

    fn __kmpc_end_ordered(location: Loc, thread: c_int), with real {
        if !in_forced_loop(Dispatch::pass_order) {
            real(location, thread)
        }
    }

    fn __kmpc_single(location: Loc, thread: c_int) -> c_int, with real {
        let Some((strand, team)) = strand::in_team() else {
            return real(location, thread);
        };
        enter(strand, team, 0, Some(0));
        let whole = || Chunk { member: libomp::thread_number(), ends_loop: true, ..Chunk::default() };
        next(strand, |_| (real(location, thread) != 0).then(whole)).is_some().into()
    }

    fn __kmpc_end_single(location: Loc, thread: c_int), with real {
        let Some(strand) = dispatching() else {
            return real(location, thread);
        };
        next(strand, |_| {
            real(location, thread);
            None
        });
    }
}
