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
use crate::sys::openmp;

/// What the forking thread hands to each member.
pub struct Fork {
    /// `None` if the region is not recorded.
    team: Option<(Parentage, Arc<Team>)>,
    cancellable: bool,
}

/// Runs a parallel region. `start` has the runtime call [`Fork::run_member`] on each member.
pub fn fork<T>(start: impl FnOnce(&Fork) -> T) -> T {
    let session = session::get().filter(|_| !session::inside_mpi());
    let team = session.and_then(new_team);
    let started = team.is_some().then(Instant::now);
    let fork = Fork {
        cancellable: team.is_some() && openmp::cancellation() != 0,
        team,
    };
    let result = pthread::by_runtime(true, || start(&fork));
    if let Some(started) = started {
        schedule::note_region_time(started.elapsed());
    }
    result
}

fn new_team(session: &Session) -> Option<(Parentage, Arc<Team>)> {
    let Some(mut parentage) = strand::fork(session) else {
        session.uncontrolled("OpenMP on a thread with no pedigree");
        return None;
    };
    if openmp::cancellation() != 0 {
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

impl Fork {
    /// `thread` is libomp's number for the thread. Nothing reads it under libgomp.
    pub fn run_member(&self, thread: c_int, body: impl FnOnce()) {
        let body = || pthread::by_runtime(false, body);
        let Some((parentage, team)) = &self.team else {
            return body();
        };
        let size = team.shape.get_or_init(|| measure(team, parentage)).size;
        let number = openmp::thread_number();
        let name = team.name.child(Kind::Member, number.into());
        let steers = team.region.watched && !original::get().unsteerable;
        let family = steers.then(Family::default);
        let strand = Strand::new(parentage.root, Some(team.clone()), name, family);
        let role = match self.cancellable {
            true => Role::Cancellable,
            false => Role::Member { size: size as u16 },
        };
        strand.run(parentage.spawn, role, || {
            body();
            await_team(&strand, team, join_point(team), thread);
        });
        if let Some(monitor) = team.monitor().filter(|_| number != 0) {
            monitor.change(|state| state.workers -= 1);
        }
    }
}

/// Called by the first member that starts, before any other goes on.
fn measure(team: &Team, parentage: &Parentage) -> Shape {
    let size = openmp::team_size();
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
    let level = openmp::level();
    Shape { size, level }
}

/// The scheduling point at which this thread ends its part in a team.
pub fn join_point(team: &Team) -> Name {
    team.name.child(Kind::Join, openmp::thread_number().into())
}

/// To be called before anything that is a barrier to the runtime.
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
