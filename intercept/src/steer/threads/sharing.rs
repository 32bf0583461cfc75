//! Who gets which iterations of a dynamically scheduled loop, and who runs a `single`.
//!
//! A construct that the original has, with the same bounds, is shared out from the record and
//! the runtime never hears of it. All members find the same record, so they agree on that, and nobody
//! has to wait for it.

use provscope_trace::schedule::{Chunk, Event};

use super::original::{self, Decision};
use super::strand::{self, Strand, Team};
use crate::record::name::{Kind, Name, Namer};
use crate::sys::openmp;

/// A member's progress through one construct.
pub struct Dispatch {
    name: Name,
    /// The member's own namer, which goes on afterwards.
    outer: Namer,
    bounds: Bounds,
    /// The chunks still to come, last first, if they are forced.
    plan: Option<Vec<Chunk>>,
    /// In a forced loop: the current iteration, and whether its `ordered` block has run.
    iteration: u64,
    has_passed: bool,
    /// The last iteration of the current chunk.
    chunk_end: Option<u64>,
}

/// The values of a loop's variable. They wrap around, so that signed ones fit too.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub first: u64,
    pub step: u64,
    /// The number of the last iteration, if there is any.
    pub last: Option<u64>,
    /// The value that stands for the end of the last iteration.
    pub end: u64,
}

impl Bounds {
    /// From `first` in steps of 1.
    pub fn counting(first: u64, last: Option<u64>) -> Self {
        let end = first.wrapping_add(last.map_or(0, |last| last.wrapping_add(1)));
        Self {
            first,
            step: 1,
            last,
            end,
        }
    }
}

/// Enters a construct, and says whether it is forced.
pub fn enter(strand: &Strand, team: &Team, bounds: Bounds) -> bool {
    let last = bounds.last;
    let number = strand.constructs.replace(strand.constructs.get() + 1);
    let name = (team.name.child(Kind::Construct, number)).child(Kind::Bounds, last.unwrap_or(0));
    let plan = name.original.zip(last).and_then(|(construct, last)| {
        original::get().chunks(construct, last, openmp::thread_number(), team.shape().size)
    });
    let forced = plan.is_some();
    strand.dispatch.replace(Some(Dispatch {
        name,
        outer: strand.namer.get(),
        bounds,
        plan,
        iteration: 0,
        has_passed: false,
        chunk_end: None,
    }));
    forced
}

/// Gives the member's next chunk, from the plan or else from `ask`, with the loop's bounds.
pub fn next(strand: &Strand, ask: impl FnOnce(Bounds) -> Option<Chunk>) -> Option<(Chunk, Bounds)> {
    let mut slot = strand.dispatch.borrow_mut();
    let dispatch = slot.as_mut()?;
    let chunk = match &mut dispatch.plan {
        Some(plan) => plan.pop(),
        None => ask(dispatch.bounds),
    };
    let Some(chunk) = chunk else {
        strand.namer.set(slot.take()?.outer);
        return None;
    };
    Decision::forced_if(dispatch.plan.is_some()).count();
    let construct = dispatch.name.own;
    strand.log(Event::Chunk { construct, chunk });
    (strand.namer).set(Namer::new(dispatch.name.child(Kind::Chunk, chunk.first)));
    (dispatch.iteration, dispatch.chunk_end) = (chunk.first, Some(chunk.last));
    Some((chunk, dispatch.bounds))
}

/// Enters a `single`, and says whether this member runs it. If so, it is still in the construct.
pub fn choose(strand: &Strand, team: &Team, is_first: impl FnOnce() -> bool) -> bool {
    enter(strand, team, Bounds::counting(0, Some(0)));
    let whole = || Chunk {
        member: openmp::thread_number(),
        ends_loop: true,
        ..Chunk::default()
    };
    next(strand, |_| is_first().then(whole)).is_some()
}

/// Does `work` before any member is past [`await_leader`] in the construct that it met last.
pub fn lead<T>(strand: &Strand, team: &Team, work: impl FnOnce() -> T) -> T {
    let (result, name) = (work(), latest_construct(strand, team));
    team.region
        .monitor
        .change(|state| state.entered.insert(name));
    result
}

pub fn await_leader(strand: &Strand, team: &Team) {
    let name = latest_construct(strand, team);
    (team.region.monitor).wait(|state| state.entered.contains(&name).then_some(()));
}

fn latest_construct(strand: &Strand, team: &Team) -> u64 {
    team.name
        .child(Kind::Construct, strand.constructs.get())
        .own
}

pub fn dispatching<'a>() -> Option<&'a Strand> {
    let (strand, _) = strand::in_team()?;
    Some(strand).filter(|strand| strand.dispatch.borrow().is_some())
}

/// Does `work` if the thread is in a forced loop, whose `ordered` blocks the runtime cannot order.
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
        monitor.change(|state| match Some(self.iteration) < self.bounds.last {
            true => state.ordered.insert(self.name.own, self.iteration + 1),
            false => state.ordered.remove(&self.name.own),
        });
    }

    /// libgomp keeps the order with one thread for a whole chunk.
    pub fn end_chunk(&mut self, team: &Team) {
        if let Some(last) = self.chunk_end.take() {
            self.await_order(team);
            self.iteration = last;
            self.pass_order(team);
        }
    }

    pub fn end_iteration(&mut self, team: &Team) {
        if !self.has_passed {
            self.await_order(team);
            self.pass_order(team);
        }
        (self.iteration, self.has_passed) = (self.iteration + 1, false);
    }
}
