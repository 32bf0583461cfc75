//! Tells timing noise from other divergences.
//!
//! A poll whose outcome differs makes the innermost loop around it a candidate for noise. The
//! divergences in that loop's own body are then held back until both runs have left it. If it had
//! no blocking collective and completed the same messages in the same order, they are noise. What
//! each run did after a message is then compared with what the other did after the same one.
//!
//! The own body is the loop's blocks, the functions between it and the poll, and the exit test of
//! a loop directly inside that polls too (`while (flag) { receive; probe; }`). Anything else may
//! depend on input, and when in doubt a divergence is not noise.

mod spin;
mod traffic;
mod work;

use std::ops::Range;

use provscope_trace::calls::CallLog;
use provscope_trace::merge::{Divergence, Kind, Merge, Presence};
use provscope_trace::position::{self, Level, LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::stream::Ending;
use rustc_hash::FxHashMap;

use super::sites::Counts;
use super::{Numbers, SiteTally};
use traffic::Traffic;
use work::Unmatched;

/// One run of a loop in which a poll's outcome differed.
#[derive(Default)]
struct PollingLoop {
    /// The position down to the loop.
    levels: Vec<Level>,
    first_calls: [u64; 2],
    only_the_clock_differed: bool,
    /// The frames between the loop and each poll that differed.
    paths: Vec<Vec<Level>>,
    inner_loops_that_poll: Vec<Node>,
    /// By the inner loop that they are in, if any.
    held: FxHashMap<Option<Node>, (Counts, Numbers)>,
    /// Its polls. With several, its own body may branch on the outcome of another.
    polls: Vec<Node>,
    unmatched: Unmatched,
    /// What differed after a message: outside the loop's own body, and in it.
    work: [Counts; 2],
}

#[derive(Default)]
pub(super) struct Classifier {
    traffic: Option<[Traffic; 2]>,
    /// Outermost first.
    candidates: Vec<PollingLoop>,
    /// Whether a loop does nothing but watch the clock through this call.
    spins: FxHashMap<(Node, Node), bool>,
    counts: Counts,
    /// Not in order, since an inner loop is judged before the one around it.
    polls: Vec<Range<u64>>,
}

impl Classifier {
    pub fn new(logs: Option<[&CallLog; 2]>) -> Self {
        Self {
            traffic: logs.map(|logs| logs.map(Traffic::new)),
            ..Self::default()
        }
    }

    /// Takes the merge after each move, with the divergence that the move gave.
    #[inline]
    pub fn observe(&mut self, merge: &Merge, divergence: Option<Divergence>) {
        if let Some(divergence) = divergence {
            self.count(&divergence, merge.divergences() - 1, merge.parted_at());
        }
        // A counted loop holds no poll, so none of these is noise.
        self.counts.repeat(merge.repeats());
        let stack = merge.leader().map_or(&[][..], |it| it.state().stack());
        while let Some(candidate) = self.candidates.pop_if(|candidate| !candidate.holds(stack)) {
            self.judge(candidate, merge);
        }
        if let Some(side) = merge.presence().leader()
            && merge.walker(side).event().kind == LevelKind::Mpi
        {
            self.observe_call(merge, side);
            self.observe_work(merge, side);
        }
    }

    /// What was found damaged in a run's call log.
    pub fn damage(&self, side: usize) -> Option<Ending> {
        let traffic = &self.traffic.as_ref()?[side];
        traffic.damage.clone().map(Ending::Broken)
    }

    pub fn finish(self, program: &Program) -> (Vec<SiteTally>, Numbers) {
        (self.counts.into_tallies(program), Numbers::new(self.polls))
    }

    fn count(&mut self, divergence: &Divergence, ordinal: u64, position: &[Level]) {
        if divergence.kind != Kind::End
            && let Some(candidate) = self.candidates.last_mut()
            && let Some(inner_loop) = candidate.part_of_body(divergence, position)
        {
            let (counts, ordinals) = candidate.held.entry(inner_loop).or_default();
            counts.add(divergence, ordinal, position);
            ordinals.push_one(ordinal);
        } else {
            self.counts.add(divergence, ordinal, position);
        }
    }

    fn observe_call(&mut self, merge: &Merge, side: usize) {
        let Some(traffic) = &mut self.traffic else {
            return;
        };
        let (walker, event) = (merge.walker(side), merge.walker(side).event());
        let function = event.mpi_function();
        let is_clock = function.is_some_and(|function| function.is_clock());
        if !is_clock && !function.is_some_and(|function| function.is_poll()) {
            return;
        }
        let stack = walker.state().stack();
        let Some(depth) = stack.iter().rposition(|it| it.kind == LevelKind::Loop) else {
            return;
        };
        let (around, path) = stack.split_at(depth + 1);
        let (the_loop, candidates) = (around[depth].node, &mut self.candidates);
        if is_clock {
            let spins = self.spins.entry((the_loop, event.node));
            if !*spins.or_insert_with(|| spin::only_waits(walker.program(), the_loop, path, &event))
            {
                return;
            }
        } else if let Some(outer) = candidates.iter_mut().find(|it| it.levels.len() == depth)
            && !outer.inner_loops_that_poll.contains(&the_loop)
        {
            outer.inner_loops_that_poll.push(the_loop);
        }
        let mut outcomes = (traffic.iter_mut().zip(0..))
            .map(|(traffic, side)| traffic.outcome(merge.walker(side).event().mark));
        if merge.presence() != Presence::Both || outcomes.next() == outcomes.next() {
            return;
        }
        if candidates.last().map(|last| last.levels.len()) != Some(around.len()) {
            candidates.push(PollingLoop {
                levels: around.to_vec(),
                first_calls: [0, 1].map(|side| merge.walker(side).level(depth).mark),
                only_the_clock_differed: true,
                ..PollingLoop::default()
            });
        }
        if let Some(candidate) = candidates.last_mut() {
            candidate.only_the_clock_differed &= is_clock;
            let is_same = |known: &Vec<Level>| position::compare(known, path).is_eq();
            if !candidate.paths.iter().any(is_same) {
                candidate.paths.push(path.to_vec());
            }
        }
    }

    fn observe_work(&mut self, merge: &Merge, leader: usize) {
        let event = merge.walker(leader).event();
        let is_poll = event.mpi_function().is_some_and(|it| it.is_poll());
        let (Some(traffic), Some(_), true) = (&mut self.traffic, self.candidates.last(), is_poll)
        else {
            return;
        };
        let found = [0, 1].map(|side| {
            merge.presence().includes(side).then_some(())?;
            traffic[side].found(merge.walker(side).event().mark)
        });
        let stack = merge.walker(leader).state().stack();
        let innermost = stack.iter().rposition(|it| it.kind == LevelKind::Loop);
        for candidate in &mut self.candidates {
            let depth = candidate.levels.len() - 1;
            if !candidate.polls.contains(&event.node) {
                candidate.polls.push(event.node);
            }
            if found[0] == found[1] && candidate.unmatched.is_empty() {
                continue;
            }
            for (side, found) in (0..2).filter_map(|side| Some((side, found[side]?))) {
                let walker = Some(merge.walker(side)).filter(|_| innermost == Some(depth));
                let Some(walkers) = candidate.unmatched.pair(side, found, walker) else {
                    continue;
                };
                // The runs' own alignment has no such divergence, so it is filed under the latest.
                let ordinal = merge.divergences().saturating_sub(1);
                work::compare(walkers, depth, |divergence, position| {
                    let is_in_body = candidate.part_of_body(&divergence, position).is_some();
                    let counts = &mut candidate.work[usize::from(is_in_body)];
                    counts.add(&divergence, ordinal, position);
                });
            }
        }
    }

    /// Both runs have left the candidate loop.
    fn judge(&mut self, candidate: PollingLoop, merge: &Merge) {
        let Some(traffic) = self.traffic.as_mut().filter(|_| !candidate.held.is_empty()) else {
            return;
        };
        let [first, second] = [0, 1].map(|side| {
            let calls = candidate.first_calls[side]..merge.walker(side).state().calls_before();
            traffic[side].digest(calls, candidate.only_the_clock_differed)
        });
        let is_noise = first.is_some() && first == second && !candidate.unmatched.has_overflowed;
        let parts = if candidate.polls.len() == 1 { 2 } else { 1 };
        for mut work in candidate.work.into_iter().take(parts).filter(|_| is_noise) {
            work.remove(Kind::End);
            self.counts.absorb(work, None);
        }
        for (inner_loop, (counts, ordinals)) in candidate.held {
            let polls = |node| candidate.inner_loops_that_poll.contains(&node);
            let is_noise = is_noise && inner_loop.is_none_or(polls);
            self.counts.absorb(counts, is_noise.then_some(Kind::Poll));
            self.polls.extend(ordinals.ranges().filter(|_| is_noise));
        }
    }
}

impl PollingLoop {
    fn holds(&self, stack: &[Level]) -> bool {
        let depth = self.levels.len() - 1;
        stack.get(depth).map(|level| level.key.point) == Some(self.levels[depth].key.point)
            && position::compare(&stack[..depth], &self.levels[..depth]).is_eq()
    }

    /// `Some` if the divergence may be in the loop's own body, with the inner loop that it is in.
    fn part_of_body(&self, divergence: &Divergence, position: &[Level]) -> Option<Option<Node>> {
        let (_event, stack) = position.split_last()?;
        match stack.get(self.levels.len()..)? {
            [inner] if inner.kind == LevelKind::Loop => {
                (divergence.kind == Kind::Loop).then_some(Some(inner.node))
            }
            frames => {
                let leads_to = |path: &Vec<Level>| {
                    path.get(..frames.len())
                        .is_some_and(|start| position::compare(start, frames).is_eq())
                };
                self.paths.iter().any(leads_to).then_some(None)
            }
        }
    }
}
