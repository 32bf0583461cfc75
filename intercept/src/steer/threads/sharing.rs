//! Who gets which iterations of a dynamically scheduled loop, and who runs a `single`.
//!
//! A construct that the original has, with the same bounds, is shared out from the record and
//! libomp never hears of it. All members find the same record, so they agree on that, and nobody
//! has to wait for it.

use provscope_trace::schedule::{Chunk, Event};

use super::original::{self, Decision};
use super::strand::{self, Strand, Team};
use crate::record::name::{Kind, Name, Namer};
use crate::sys::libomp;

/// A member's progress through one construct.
pub struct Dispatch {
    name: Name,
    /// The member's own namer, which goes on afterwards.
    outer: Namer,
    /// The loop's first value, and how many follow it.
    base: u64,
    last: u64,
    /// The chunks still to come, last first, if they are forced.
    plan: Option<Vec<Chunk>>,
    /// In a forced loop: the current iteration, and whether its `ordered` block has run.
    iteration: u64,
    has_passed: bool,
}

/// Enters a construct whose work is numbered up to `last`. Says whether it is forced.
pub fn enter(strand: &Strand, team: &Team, base: u64, last: Option<u64>) -> bool {
    let number = strand.constructs.replace(strand.constructs.get() + 1);
    let name = (team.name.child(Kind::Construct, number)).child(Kind::Bounds, last.unwrap_or(0));
    let plan = name.original.zip(last).and_then(|(construct, last)| {
        original::get().chunks(construct, last, libomp::thread_number(), team.shape().size)
    });
    let forced = plan.is_some();
    strand.dispatch.replace(Some(Dispatch {
        name,
        outer: strand.namer.get(),
        base,
        last: last.unwrap_or(0),
        plan,
        iteration: 0,
        has_passed: false,
    }));
    forced
}

/// Gives the member's next chunk, from the plan or else from `ask`, with the loop's first value.
pub fn next(strand: &Strand, ask: impl FnOnce(u64) -> Option<Chunk>) -> Option<(Chunk, u64)> {
    let mut slot = strand.dispatch.borrow_mut();
    let dispatch = slot.as_mut()?;
    let chunk = match &mut dispatch.plan {
        Some(plan) => plan.pop(),
        None => ask(dispatch.base),
    };
    let Some(chunk) = chunk else {
        strand.namer.set(slot.take()?.outer);
        return None;
    };
    Decision::forced_if(dispatch.plan.is_some()).count();
    let construct = dispatch.name.own;
    strand.log(Event::Chunk { construct, chunk });
    (strand.namer).set(Namer::new(dispatch.name.child(Kind::Chunk, chunk.first)));
    dispatch.iteration = chunk.first;
    Some((chunk, dispatch.base))
}

pub fn dispatching<'a>() -> Option<&'a Strand> {
    let (strand, _) = strand::in_team()?;
    Some(strand).filter(|strand| strand.dispatch.borrow().is_some())
}

/// Does `work` if the thread is in a forced loop, whose `ordered` blocks libomp cannot order.
pub fn in_forced_loop(work: impl FnOnce(&mut Dispatch, &Team)) -> bool {
    let Some((strand, team)) = strand::in_team() else {
        return false;
    };
    let mut dispatch = strand.dispatch.borrow_mut();
    let forced = dispatch.as_mut().filter(|dispatch| dispatch.plan.is_some());
    forced.map(|dispatch| work(dispatch, team)).is_some()
}

impl Dispatch {
    pub fn await_order(&mut self, team: &Team) {
        team.region.monitor.wait(|state| {
            let due = state.ordered.get(&self.name.own).copied().unwrap_or(0);
            (due == self.iteration).then_some(())
        });
    }

    pub fn pass_order(&mut self, team: &Team) {
        self.has_passed = true;
        let monitor = &team.region.monitor;
        monitor.change(|state| match self.iteration < self.last {
            true => state.ordered.insert(self.name.own, self.iteration + 1),
            false => state.ordered.remove(&self.name.own),
        });
    }

    pub fn end_iteration(&mut self, team: &Team) {
        if !self.has_passed {
            self.await_order(team);
            self.pass_order(team);
        }
        (self.iteration, self.has_passed) = (self.iteration + 1, false);
    }
}
