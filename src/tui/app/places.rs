//! Where the selected row is in the source, and how it was called.

use provscope_trace::calls::CallLog;
use provscope_trace::position::Level;

use super::App;
use crate::findings::loops::LoopNames;
use crate::findings::place::{self, Place};
use crate::findings::position::Position;
use crate::findings::{Findings, Side};
use crate::tui::entries::Way;
use crate::tui::keys::View;
use crate::tui::outline::Shape;
use crate::tui::rank::OpenRank;
use crate::tui::rows::growth_at;
use crate::tui::stack::{Stack, leader};

impl App {
    /// The MPI call of each run on the selected row.
    pub(in crate::tui) fn selected_calls(&mut self) -> [Option<u64>; 2] {
        if self.shows_outline() {
            return (self.open.as_ref()).map_or([None; 2], OpenRank::calls_in_outline);
        }
        let row = self.call_list().and_then(|list| list.current());
        row.map_or([None; 2], |row| row.calls)
    }

    /// The site of the selected row, in each run's source.
    pub(super) fn selected_places(&mut self) -> Option<[Place; 2]> {
        let pair = |places: &[Place]| Some([places.first()?.clone(), places.last()?.clone()]);
        let row = self.selected(self.view);
        match self.view {
            View::Overview => pair(&self.entry().places),
            View::Sites => match growth_at(&self.findings, row) {
                Some(growth) => pair(std::slice::from_ref(&growth.place)),
                None => pair(&self.findings.sites.get(row)?.places),
            },
            View::Changes => (self.findings.story.changes.get(row))
                .map(|it| [it.old_place.clone(), it.place.clone()]),
            View::Output => {
                let stack = self.selected_stack();
                pair(&Vec::from_iter(
                    stack.frames.get(stack.start)?.iter().flatten().cloned(),
                ))
            }
            View::Trace if self.shows_outline() => {
                let row = self.open.as_ref()?.outline.as_ref()?.current();
                Some(row.summary.places(&self.alignment.program))
            }
            View::Trace | View::Messages => {
                let calls = self.selected_calls();
                (self.open.as_mut()?.call_list.as_mut()?).places(&self.alignment.runs, calls)
            }
        }
    }

    pub(super) fn selected_position(&mut self) -> Option<(Side, Position)> {
        if self.view == View::Overview {
            let Findings { origins, story, .. } = &self.findings;
            let told = origins
                .iter()
                .flat_map(|it| std::iter::once(&it.at).chain(&it.chain));
            let mut links = told.chain(story.partings.iter().map(|it| &it.at));
            let link = links
                .find(|it| matches!(self.entry().way, Way::Event(anchor) if anchor == it.anchor))?;
            return Some((link.anchor.side, Position::of(link)?));
        }
        self.view.is_of_rank().then_some(())?;
        let side = |run| Side {
            run,
            rank: self.rank,
        };
        let sides = [side(1), side(0)];
        let calls = self.selected_calls();
        if let Some(found) = sides
            .iter()
            .find_map(|it| Some((*it, Position::Call(calls[it.run]?))))
        {
            return Some(found);
        }
        let (frames, program) = (self.stack_in_outline()?.frames, &self.alignment.program);
        let here = self.open.as_ref()?.outline.as_ref()?.here();
        let side = sides
            .into_iter()
            .find(|it| here.presence.includes(it.run))?;
        let levels = here.positions[side.run].to_vec();
        let mut stack = place::stack_at(program, &levels);
        // A divergence is at what decided it.
        if let Some(own) = frames
            .first()
            .and_then(|it| it[side.run].clone())
            .filter(|_| frames.len() == stack.len())
        {
            stack[0] = own;
        }
        let loops = LoopNames::default().around(program, &self.alignment.runs[side.run], &levels);
        Some((side, Position::on_line(&stack, &loops)?))
    }

    pub(in crate::tui) fn selected_stack(&mut self) -> Stack {
        let growth = growth_at(&self.findings, self.selected(View::Sites));
        let stack = match self.view {
            View::Overview => Some(self.entry().stack.clone()),
            View::Sites if growth.is_some() => growth.map(|it| Stack::of_run(1, &it.place)),
            View::Sites | View::Changes => self.selected_places().map(|it| Stack::of_places(&it)),
            View::Output => self.stack_of_line(),
            View::Trace if self.shows_outline() => self.stack_in_outline(),
            View::Trace | View::Messages => self.stack_of_call(),
        };
        stack.unwrap_or_default()
    }

    fn stack_of_line(&self) -> Option<Stack> {
        let open = self.open.as_ref()?;
        let (pair, calls) = (open.printout.current()?, open.call_list.as_ref()?);
        let stack = |side: usize| {
            let frame = pair.lines[side].as_ref()?.stack?;
            Some(place::stack_of(
                &self.alignment.runs[side],
                calls.log(side),
                (None, Some(frame)),
            ))
        };
        Some(Stack::of_both(
            [0, 1].map(|side| stack(side).unwrap_or_default()),
            Some("print"),
        ))
    }

    fn stack_of_call(&mut self) -> Option<Stack> {
        let calls = self.selected_calls();
        Some((self.open.as_mut()?.call_list.as_mut()?).stack(&self.alignment.runs, calls))
    }

    fn stack_in_outline(&self) -> Option<Stack> {
        let (open, program) = (self.open.as_ref()?, &self.alignment.program);
        let outline = open.outline.as_ref()?;
        let (row, here) = (outline.current(), outline.here());
        let mut places = row.summary.places(program);
        let event = &row.summary.first;
        if row.summary.shape() == Shape::Event && event.parting.is_none() {
            let edits = [0, 1].map(|side| self.edited.line(side, event.levels[side]));
            for (place, edit) in places.iter_mut().zip(edits) {
                edit.into_iter().for_each(|it| place.clone_from(it));
            }
        }
        let stack = |side: usize| {
            let position = &here.positions[side];
            let position = position.prefix(position.len().min(row.depth() + 1));
            let mut levels: Vec<Level> =
                position.outwards().take(4 * CallLog::MAX_FRAMES).collect();
            levels.reverse();
            let mut stack = place::stack_at(program, &levels);
            // An outermost call has no call site, and a divergence is at what decided it.
            stack.splice(
                ..stack.len().min(1),
                (!levels.is_empty()).then(|| places[side].clone()),
            );
            stack
        };
        let mut stack = Stack::of_both(
            [0, 1].map(stack),
            row.summary.first.level().mpi_function().map(|it| it.name()),
        );
        let pinned = self.pinned.as_ref().filter(|it| it.0 == open.cursors());
        if let Some((line, own)) = pinned
            .and_then(|it| it.1.frames.first())
            .zip(stack.frames.first_mut())
        {
            let function = leader(own).and_then(|(_, it)| it.function.clone());
            (*own, stack.start) = (line.clone(), 0);
            own.iter_mut()
                .flatten()
                .for_each(|it| it.function.clone_from(&function));
        }
        Some(stack)
    }
}
