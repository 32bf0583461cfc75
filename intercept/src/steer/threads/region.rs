//! Parallel regions and their barriers.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use provscope_trace::schedule::Event;
use provscope_trace::strands::marker::Role;

use super::family::Family;
use super::scheduler::{self, Awaited};
use super::strand::{self, Parentage, Region, Shape, Strand, Team};
use super::{original, pthread};
use crate::record::name::{Kind, Name, Namer};
use crate::record::schedule;
use crate::session::{self, Session};
use crate::sys::libomp::{self, Loc, Pointer, real};

/// What the forking thread hands to each member.
struct Fork<'a> {
    body: Pointer,
    arguments: &'a [Pointer],
    /// `None` if the region is not recorded.
    team: Option<(Parentage, Arc<Team>)>,
    cancellable: bool,
}

/// Runs a parallel region.
///
/// # Safety
/// These are the arguments of `__kmpc_fork_call`.
pub unsafe fn fork(location: Loc, body: Pointer, arguments: &[Pointer]) {
    // libomp starts its hidden helper threads with no location.
    let session = session::get().filter(|_| !location.is_null() && !session::inside_mpi());
    let team = session.and_then(new_team);
    let started = team.is_some().then(Instant::now);
    let fork = Fork {
        body,
        arguments,
        cancellable: team.is_some() && libomp::cancellation() != 0,
        team,
    };
    type Body = unsafe extern "C" fn(&c_int, &c_int, &Fork);
    // SAFETY: the members are done with `fork` when the call returns.
    pthread::by_runtime(true, || unsafe {
        real!(__kmpc_fork_call: fn(Loc, c_int, Body, ...))(location, 1, member, &fork);
    });
    if let Some(started) = started {
        schedule::note_region_time(started.elapsed());
    }
}

fn new_team(session: &Session) -> Option<(Parentage, Arc<Team>)> {
    let Some(mut parentage) = strand::fork(session) else {
        session.uncontrolled("OpenMP on a thread with no pedigree");
        return None;
    };
    if libomp::cancellation() != 0 {
        session.uncontrolled("OpenMP cancellation");
        (parentage.root.original, parentage.name.original) = (None, None);
    }
    let outer = strand::current().and_then(|strand| strand.team.as_ref());
    let is_ordered = |root| original::get().ordered_roots.contains(&root);
    let new_region = || Region {
        watched: parentage.root.original.is_some_and(is_ordered),
        ..Region::default()
    };
    let team = Team {
        region: outer.map_or_else(|| new_region().into(), |outer| outer.region.clone()),
        name: parentage.name,
        shape: Default::default(),
        arrivals: 0.into(),
        open_tasks: 0.into(),
    };
    Some((parentage, team.into()))
}

/// # Safety
/// libomp calls it on each member of the team that [`fork`] asked for.
unsafe extern "C" fn member(thread: &c_int, bound: &c_int, fork: &Fork) {
    let body = || {
        let (count, arguments) = (fork.arguments.len() as c_int, fork.arguments.as_ptr());
        let mut frame = std::ptr::null_mut();
        // SAFETY: this is how libomp itself would have called the body.
        pthread::by_runtime(false, || unsafe {
            real!(__kmp_invoke_microtask: fn(Pointer, c_int, c_int, c_int, *const Pointer, &mut Pointer) -> c_int)(
                fork.body, *thread, *bound, count, arguments, &mut frame,
            );
        });
    };
    let Some((parentage, team)) = &fork.team else {
        return body();
    };
    let size = team.shape.get_or_init(|| measure(team, parentage)).size;
    let number = libomp::thread_number();
    let name = team.name.child(Kind::Member, number.into());
    let steers = team.region.watched && !original::get().unsteerable;
    let family = steers.then(Family::default);
    let strand = Strand::new(parentage.root, Some(team.clone()), name, family);
    let role = match fork.cancellable {
        true => Role::Cancellable,
        false => Role::Member { size: size as u16 },
    };
    strand.run(parentage.spawn, role, || {
        body();
        await_team(&strand, team, join_point(team), *thread);
    });
    if let Some(monitor) = team.monitor().filter(|_| number != 0) {
        monitor.change(|state| state.workers -= 1);
    }
}

/// Called by the first member that starts, before any other goes on.
fn measure(team: &Team, parentage: &Parentage) -> Shape {
    let size = libomp::team_size();
    let recorded = (team.name.original).and_then(|name| original::get().team_sizes.get(&name));
    if let Some(recorded) = recorded.filter(|&&recorded| recorded != size) {
        original::refuse(format_args!(
            "a parallel region has {size} threads, but had {recorded} when it was recorded; \
             replay with the same number (OMP_NUM_THREADS={recorded})"
        ));
    }
    let name = team.name.own;
    schedule::push(parentage.root.own, Event::Team { name, size });
    if let Some(monitor) = team.monitor() {
        monitor.change(|state| state.workers += size - 1);
    }
    let level = libomp::level();
    Shape { size, level }
}

/// The scheduling point at which this thread ends its part in a team.
pub fn join_point(team: &Team) -> Name {
    team.name.child(Kind::Join, libomp::thread_number().into())
}

/// To be called before anything that is a barrier to libomp.
pub fn before_barrier(thread: c_int) {
    if let Some((strand, team)) = strand::in_team() {
        await_team(strand, team, strand.next(Kind::Point), thread);
        let phase = strand.name.child(Kind::Phase, strand.barriers.get());
        strand.namer.set(Namer::new(phase));
    }
}

/// In a watched region, waits for the whole team and its tasks where the monitor sees it.
fn await_team(strand: &Strand, team: &Arc<Team>, point: Name, thread: c_int) {
    scheduler::reach(strand, team, point, thread);
    strand.barriers.set(strand.barriers.get() + 1);
    if let Some(monitor) = team.monitor() {
        monitor.change(|_| team.arrivals.fetch_add(1, Relaxed));
        let all = strand.barriers.get() * u64::from(team.shape().size);
        scheduler::work_until(team, thread, Awaited::Team, || {
            team.arrivals.load(Relaxed) >= all && team.open_tasks.load(Relaxed) == 0
        });
    }
}
