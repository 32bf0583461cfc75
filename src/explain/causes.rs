//! Why a rank differs when no earlier difference explains it. A change is a cause.

use itertools::Itertools;
use provscope_trace::calls::{CallLog, Class, Entry, Function};
use provscope_trace::map::Callee;
use provscope_trace::strands;

use super::ran::{self, Ran};
use crate::align::{Alignment, Caveat, Edit, Kind, SiteTally};
use crate::findings::place::{self, Place};
use crate::findings::{Cause, Change, ChangeKind, Checked, Event, Link, State, words};
use crate::navigate::lines::Stretch;
use crate::parse::Run;

const SHARED_WINDOW: &str = "MPI_Win_allocate_shared";

#[derive(Clone)]
pub(super) struct Diagnosis {
    pub cause: Cause,
    /// An index into the changes, whose first are the edits.
    pub change: Option<usize>,
    /// Where to look in each run, if not where the difference shows.
    pub culprit: Option<Vec<Place>>,
    pub is_guess: bool,
    pub other_edits: Vec<usize>,
    /// A sentence with the evidence.
    pub evidence: Option<String>,
}

pub(super) struct Causes<'a> {
    pub alignment: &'a Alignment,
    pub changes: &'a [Change],
    pub checked: &'a [Option<Checked>; 2],
}

impl Diagnosis {
    pub fn of(cause: Cause) -> Self {
        Self {
            cause,
            change: None,
            culprit: None,
            is_guess: false,
            other_edits: Vec::new(),
            evidence: None,
        }
    }
}

impl Causes<'_> {
    /// `otherwise` is the cause if no other is found. `calls` is how many the first run had made.
    pub fn diagnose(&self, at: &Link, calls: u64, otherwise: Cause) -> Diagnosis {
        use ChangeKind::*;
        let first_of = |kinds: &[ChangeKind]| {
            (self.changes.iter()).position(|it| kinds.contains(&it.kind) && !it.is_unsure)
        };
        let rewritten = self.changes.iter().position(|it| it.is_unsure);
        let mut others = self.alignment.changes.edits.len()..self.changes.len();
        let uncopied = others.find(|at| self.changes[*at].kind == Source);
        let edit = self.edit(at);
        let edits = (edit.iter()).flat_map(|(it, _)| it.change.iter().chain(&it.other_edits));
        let edits = edits.copied().collect_vec();
        let changed = |cause, change: Option<usize>| {
            change.map(|_| Diagnosis {
                change,
                other_edits: edits.clone(),
                ..Diagnosis::of(cause)
            })
        };
        let input = first_of(&[InputFile, Arguments]);
        // With another input too, an edit is to blame only if the runs part on it.
        let edit = edit.filter(|(_, is_here)| input.is_none() || *is_here);
        let edit = edit.map(|(edit, is_here)| Diagnosis {
            is_guess: edit.is_guess || (rewritten.is_some() && !is_here),
            ..edit
        });
        let (edit, guess) = match edit {
            Some(edit) if edit.is_guess => (None, Some(edit)),
            edit => (edit, None),
        };
        let unexplained = || {
            let variable = first_of(&[Threads, Environment]);
            let cause = self
                .schedule(at, calls)
                .or_else(|| self.poll(at, calls).filter(|_| variable.is_none()))
                .or_else(|| self.clock(at, calls, variable.is_some()));
            match cause {
                Some(cause) => Diagnosis {
                    change: variable.filter(|_| cause.culprit.is_none()),
                    ..cause
                },
                None => Diagnosis {
                    change: variable,
                    ..Diagnosis::of(otherwise)
                },
            }
        };
        if otherwise == Cause::Stopped && self.may_be_slow(at.anchor.side.run) {
            let evidence = "The job was ended from outside, and may only have been slow.";
            return Diagnosis {
                evidence: Some(evidence.to_owned()),
                ..Diagnosis::of(otherwise)
            };
        } else if otherwise == Cause::Stopped {
            return edit
                .or(guess)
                .or(changed(otherwise, input.or(rewritten)))
                .unwrap_or(Diagnosis::of(otherwise));
        }
        // Another version of a library has other headers too.
        let library = || changed(Cause::Library, first_of(&[Library]));
        let is_outside = |at: &usize| self.alignment.changes.edits[*at].is_outside;
        let outside = guess.as_ref().and_then(|it| it.change).filter(is_outside);
        (edit.or_else(|| self.window(at, calls).filter(|_| guess.is_none())))
            .or(changed(Cause::Input, input))
            .or(outside.and(library()))
            .or(guess)
            .or(changed(Cause::Input, rewritten))
            .or(changed(Cause::Build, first_of(&[Compiler, Flags])))
            .or(library())
            .or(changed(Cause::Edit, uncopied))
            .unwrap_or_else(unexplained)
    }

    fn may_be_slow(&self, run: usize) -> bool {
        self.checked[run].as_ref().is_some_and(|it| {
            matches!(it.state, State::TimedOut | State::Interrupted) && it.faults.is_empty()
        })
    }

    /// The edit that ran last before a difference, and whether the difference is on its lines.
    fn edit(&self, at: &Link) -> Option<(Diagnosis, bool)> {
        let edits = &self.alignment.changes.edits;
        edits.first()?;
        let stretches = self.alignment.changes.stretches();
        let ran = ran::before(self.alignment, at, [&stretches[0], &stretches[1]]);
        let ran = ran.unwrap_or_else(|| [(); 2].map(|()| vec![Ran::default(); edits.len()]));
        let both = |index: usize| [&ran[1][index], &ran[0][index]].into_iter();
        let distances = (0..edits.len())
            .filter_map(|index| Some((both(index).filter_map(|it| it.distance).min()?, index)));
        let is_here = |edit: &Edit| {
            (0..2).any(|side| {
                at.places[side].path.as_ref() == Some(&edit.paths[side])
                    && (at.places[side].line)
                        .is_some_and(|line| edit.statements[side].contains(&line))
            })
        };
        let function = |index| both(index).find_map(|it| it.function.clone());
        let seen = distances.sorted_by_key(|&(distance, index)| {
            let (edit, place) = (&edits[index], at.place());
            // The block of a value or a crash has run only as far as its statement.
            let is_ahead = matches!(at.anchor.event, Event::Block { .. } | Event::End)
                && distance.blocks == 0
                && place.function == function(index)
                && place.line < Some(edit.lines[1]);
            (!is_here(edit), is_ahead, distance, usize::MAX - index)
        });
        let is_in_bodies = |at: usize| ran::is_in_bodies(&edits[at], [&ran[0][at], &ran[1][at]]);
        let has_run = |index| both(index).any(|it| it.distance.is_some());
        let unseen = (0..edits.len())
            .filter(|index| !has_run(*index))
            .filter(|index| edits[*index].relabels || !is_in_bodies(*index))
            .sorted_by_key(|index| {
                (
                    edits[*index].is_outside,
                    distance_on_stack(&edits[*index], at),
                )
            });
        let has_unseen = unseen.len() > 0;
        let mut suspects = seen.map(|(_, index)| index).chain(unseen);
        let index = suspects.next()?;
        let edit = &edits[index];
        let place = |side: usize| Place {
            function: function(index).filter(|_| has_run(index) || is_in_bodies(index)),
            ..Place::in_file(&edit.paths[side], edit.lines[side])
        };
        let is_here = is_here(edit);
        // Under a replay, a lone change is the only thing that can have made the difference.
        let is_only_change = self.changes.len() == 1 && self.alignment.has_replay();
        let diagnosis = Diagnosis {
            change: Some(index),
            culprit: Some(vec![place(0), place(1)]),
            // A macro or a global has no code of its own, and could as well be the cause.
            is_guess: has_unseen && !is_only_change && !is_here,
            // Even a difference on this edit's lines may come of what another edit computed.
            other_edits: suspects.collect(),
            ..Diagnosis::of(Cause::Edit)
        };
        Some((diagnosis, is_here))
    }

    /// OpenMP's schedule is no cause in a replay, where it differs only as an effect.
    fn schedule(&self, at: &Link, calls: u64) -> Option<Diagnosis> {
        let Alignment { program, ranks, .. } = self.alignment;
        let since = ranks[at.rank() as usize].rescheduled?;
        (since <= calls && program.is_one_build() && !self.alignment.has_replay()).then_some(())?;
        let starts = program
            .functions()
            .flat_map(|function| program.blocks(function));
        let is_fork =
            |callee: &Callee| matches!(callee, Callee::Open(name) if strands::is_fork(name));
        let forks = starts.flat_map(|(start, block)| {
            let calls = (start.0 + 1..)
                .zip(&block.calls)
                .filter(|(_, call)| is_fork(&call.callee));
            calls.map(|(node, _)| Place::of_node(program, provscope_trace::position::Node(node)))
        });
        let forks = forks
            .filter(|it| it.path.is_some() && it.line.is_some())
            .collect_vec();
        let stretch = |it: &'_ Place| it.line.map(|line| line..line + 1);
        let stretches: Vec<Stretch> = forks
            .iter()
            .filter_map(|it| it.path.as_deref().zip(stretch(it)))
            .collect();
        let [ran, _] = ran::before(self.alignment, at, [&stretches, &[]]).unwrap_or_default();
        let last = forks
            .iter()
            .zip(ran)
            .filter_map(|(fork, ran)| Some((ran.distance?, fork)))
            .min();
        Some(Diagnosis {
            evidence: last.map(|_| "That is the last parallel region before it.".to_owned()),
            culprit: last.map(|(_, fork)| vec![fork.clone(); 2]),
            ..Diagnosis::of(Cause::ThreadSchedule)
        })
    }

    /// A rank whose polls have differed may have gone another way because of them.
    fn poll(&self, at: &Link, calls: u64) -> Option<Diagnosis> {
        let aligned = &self.alignment.ranks[at.rank() as usize];
        let is_before = |site: &&SiteTally| site.kind == Kind::Poll && site.first.calls[0] <= calls;
        let site = aligned.sites.iter().rfind(is_before)?;
        (!self.alignment.has_replay()).then(|| Diagnosis {
            evidence: Some(format!(
                "A poll at {} had another outcome before.",
                words::place(&site.place[0])
            )),
            ..Diagnosis::of(Cause::MessageOrder)
        })
    }

    /// Interpreters read clocks of their own, so with `has_rival` only the user's reading counts.
    fn clock(&self, at: &Link, calls: u64, has_rival: bool) -> Option<Diagnosis> {
        let (aligned, run) = (
            &self.alignment.ranks[at.rank() as usize],
            &self.alignment.runs[0],
        );
        let log = run.rank_without_blocks(at.rank()).calls?;
        let readings = aligned
            .notes
            .clocks
            .iter()
            .take_while(|it| it.calls <= calls);
        let wtime = aligned.messages.first_clock.filter(|index| *index < calls);
        let wtime = wtime.and_then(|index| log.cursor().get(index).ok()??.stack);
        let stack = readings.filter_map(|it| it.stack).last().or(wtime)?;
        let stack = place::stack_of(run, &log, (None, Some(stack)));
        let user = place::users(&stack).filter(|it| it.is_users() || !has_rival)?;
        let under = stack.iter().take_while(|frame| *frame != user).last();
        let under = under
            .and_then(Place::function_name)
            .map(|it| format!(", under {it}"));
        let evidence = format!(
            "A clock or seed differed at {}{}.",
            words::place(user),
            under.unwrap_or_default()
        );
        Some(Diagnosis {
            evidence: Some(evidence),
            ..Diagnosis::of(Cause::Clock)
        })
    }

    /// Whether the rank could just have read a window while another wrote to it.
    fn window(&self, at: &Link, calls: u64) -> Option<Diagnosis> {
        let run = &self.alignment.runs[0];
        let is_shared =
            |it: &Caveat| matches!(it, Caveat::Unrecorded(name) if name.starts_with(SHARED_WINDOW));
        let has_shared = self.alignment.ranks[at.rank() as usize]
            .caveats
            .iter()
            .any(is_shared);
        let rank = run.rank_without_blocks(at.rank());
        (has_shared || rank.info.is_some_and(|it| it.accesses == Some(true))).then_some(())?;
        let log = rank.calls?;
        let is_fence = |it: Function| it == Function::WinFence;
        let last = log.cursor().get(calls.checked_sub(1)?).ok()??.function;
        let fences = functions(&log)
            .take_while(|(index, _)| *index < calls)
            .filter(|(_, it)| is_fence(*it))
            .count();
        let is_quiet = |it: Function| it.is_access() || it.class() == Class::Clock;
        let evidence = if has_shared
            && functions(&log)
                .take_while(|it| it.0 < calls)
                .all(|(_, it)| !is_fence(it) && it != Function::Barrier)
        {
            format!("No fence or barrier came between {SHARED_WINDOW} and here.")
        } else if is_quiet(last) {
            let epoch = fences.checked_sub(usize::from(is_fence(last)))?;
            let others = (0..run.rank_count).filter(|rank| *rank != at.rank());
            let (rank, place) = { others }
                .find_map(|rank| Some((rank, put_in(run, rank, epoch).filter(|_| epoch > 0)?)))?;
            format!("The epoch of rank {rank}'s MPI_Put at {place} was open just before.")
        } else {
            return None;
        };
        Some(Diagnosis {
            evidence: Some(evidence),
            ..Diagnosis::of(Cause::OneSided)
        })
    }
}

fn functions(log: &CallLog) -> impl Iterator<Item = (u64, Function)> {
    log.entries()
        .map_while(Result::ok)
        .filter_map(|entry| match entry {
            Entry::Call(index, call) => Some((index, call.function)),
            Entry::Repeat(_) => None,
        })
}

/// A rank's first `MPI_Put` after so many fences, and before the next.
fn put_in(run: &Run, rank: u32, epoch: usize) -> Option<Place> {
    let (log, mut fences) = (run.rank_without_blocks(rank).calls?, 0);
    let (index, _) = functions(&log).find(|(_, function)| {
        fences += usize::from(*function == Function::WinFence);
        fences == epoch && *function == Function::Put
    })?;
    Some(Place::of_call(run, &log, log.cursor().get(index).ok()??))
}

/// For an edit that was not seen to run: the lines just above a call on the stack are likeliest.
fn distance_on_stack(edit: &Edit, at: &Link) -> (usize, u32) {
    let side = at.anchor.side.run;
    let above = |(depth, frame): (usize, &Place)| {
        (frame.path.as_ref() == Some(&edit.paths[side])).then_some(())?;
        Some((depth, frame.line?.checked_sub(edit.lines[side])?))
    };
    at.stack
        .iter()
        .enumerate()
        .find_map(above)
        .unwrap_or((usize::MAX, 0))
}
