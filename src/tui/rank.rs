//! The rank that is open: its outline and its call list, and how a cursor passes between the two.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use provscope_trace::format::section;
use provscope_trace::position::LevelKind;

use super::call_list::CallList;
use super::keys::Direction;
use super::outline::{Landmarks, Outline, Shape};
use super::printout::Printout;
use crate::align::messages::values::Index;
use crate::align::{Alignment, Presence};
use crate::findings::{Anchor, Event, Findings, Reason};
use crate::navigate::{Navigator, Step, Target};
use crate::os::progress::Progress;
use crate::parse::Rank;

pub struct OpenRank {
    pub number: u32,
    alignment: Arc<Alignment>,
    /// `None` unless blocks were compared.
    pub outline: Option<Outline>,
    /// `None` unless both runs have a call log.
    pub call_list: Option<CallList>,
    pub printout: Printout,
    /// The numbers in each run's payloads.
    pub values: [Index; 2],
    /// The names of each run's counters.
    pub counters: [Vec<String>; 2],
    /// The call list's cursor when it was last in step with the outline's.
    synced: Option<u64>,
}

/// Where both cursors are.
#[derive(Clone, PartialEq)]
pub struct Cursors {
    event: Option<Target>,
    slot: u64,
    line: usize,
    synced: Option<u64>,
}

impl OpenRank {
    /// Opens it at its first event.
    pub fn new(
        alignment: &Arc<Alignment>,
        findings: &Findings,
        number: u32,
        progress: &Progress,
    ) -> Result<Self> {
        let aligned = &alignment.ranks[number as usize];
        let differing = aligned.messages.differing.clone();
        let open = |side: usize| match aligned.blocks {
            Some(_) => alignment.runs[side].rank(number),
            None => alignment.runs[side].rank_without_blocks(number),
        };
        let opened: [Rank; 2] = rayon::join(|| open(0), || open(1)).into();
        if let Some(withheld) = opened.iter().find(|rank| rank.is_withheld) {
            bail!(withheld.problems.concat());
        }
        let mut outline = None;
        if let Some(mut navigator) = Navigator::of_opened(alignment, number, &opened) {
            let sites = (aligned.sites.iter()).zip(&findings.ranks[number as usize].sites);
            let ignored =
                sites.filter(|(_, own)| findings.sites[own.site].noise == Some(Reason::Ignored));
            let ignored = Vec::from_iter(ignored.map(|(tally, _)| tally));
            let landmarks = Landmarks {
                significant: navigator.significant(&ignored, progress)?,
                differing: differing.clone(),
            };
            let start = navigator.seek(&Target::default());
            outline = Outline::new(navigator, landmarks, start);
        }
        let printout = Printout::new(alignment.printed(number, &opened));
        let values = opened
            .each_ref()
            .map(|it| Index::new(it.records(section::VALUES)));
        let [first, second] = opened;
        let logs = first.calls.zip(second.calls);
        Ok(Self {
            number,
            alignment: alignment.clone(),
            outline,
            printout,
            values,
            call_list: logs.map(|logs| CallList::new(logs.into(), &aligned.pairing, differing)),
            counters: [first.info, second.info].map(|it| it.map_or(Vec::new(), |it| it.counters)),
            synced: Some(0),
        })
    }

    pub fn cursors(&self) -> Cursors {
        Cursors {
            event: (self.outline.as_ref()).map(|outline| Target::at(outline.here().position())),
            slot: self.call_list.as_ref().map_or(0, |list| list.cursor),
            line: self.printout.selection.at,
            synced: self.synced,
        }
    }

    pub fn restore(&mut self, cursors: &Cursors) {
        if let Some((outline, event)) = self.outline.as_mut().zip(cursors.event.as_ref()) {
            let step = outline.navigator().seek(event);
            outline.jump(step);
        }
        if let Some(call_list) = &mut self.call_list {
            call_list.cursor = cursors.slot;
        }
        self.printout.selection.select(cursors.line);
        self.synced = cursors.synced;
    }

    pub fn go_to(&mut self, Anchor { side, event }: Anchor) {
        if let (Event::Divergence(_) | Event::Block { .. } | Event::End, Some(outline)) =
            (event, &mut self.outline)
        {
            let step = outline.navigator().event(side.run, event);
            return step.into_iter().for_each(|step| self.jump(step));
        }
        let Some(list) = &mut self.call_list else {
            return;
        };
        let call = match event {
            Event::Call(index) => index,
            Event::Block { .. } | Event::End => list.log(side.run).len().saturating_sub(1),
            Event::Divergence(ordinal) => {
                let sites = self.alignment.ranks[self.number as usize].sites.iter();
                let sites = sites.filter(|site| site.first.ordinal == ordinal);
                return sites.for_each(|site| list.go_near(site.first.calls));
            }
        };
        list.cursor = list.slot_of(side.run, call).unwrap_or(list.cursor);
        self.synced = None;
    }

    pub fn jump(&mut self, step: Step) {
        if let Some(outline) = &mut self.outline {
            outline.jump(step);
        }
        self.synced = self.call_list.as_ref().map(|call_list| call_list.cursor);
    }

    /// Moves the cursor of the list that is about to be shown to where the other one is.
    pub fn sync(&mut self, for_outline: bool) {
        let (Some(outline), Some(call_list)) = (&mut self.outline, &mut self.call_list) else {
            return;
        };
        match (self.synced == Some(call_list.cursor), for_outline) {
            (true, true) | (false, false) => return,
            (true, false) => {
                // On a call that one run makes alone, the other run's next call may come earlier.
                let calls = outline.here().calls;
                let only = (0..2).find(|side| outline.here().presence == Presence::Only(*side));
                call_list.go_near(calls);
                let own = only.and_then(|side| call_list.slot_of(side, calls[side]));
                call_list.cursor = own.unwrap_or(call_list.cursor);
            }
            (false, true) => {
                let call = leading(call_list.calls_at(call_list.cursor));
                let step = call.and_then(|(side, index)| outline.navigator().call(side, index));
                step.into_iter().for_each(|step| outline.jump(step));
            }
        }
        self.synced = Some(call_list.cursor);
    }

    pub fn blocks(&mut self) -> Result<&mut Outline> {
        (self.outline.as_mut())
            .context("that needs block traces, and these runs have only MPI calls")
    }

    /// The number of the next significant divergence from the outline's cursor.
    pub fn next_divergence(&self, direction: Direction) -> Option<u64> {
        let outline = self.outline.as_ref()?;
        let before = outline.here().divergences;
        let next = before + u64::from(self.divergence().is_some());
        let within = direction.pick(next..u64::MAX, 0..before);
        direction.nearest(&outline.landmarks().significant, &within)
    }

    /// The number of the divergence that the outline's cursor is on.
    pub fn divergence(&self) -> Option<u64> {
        let summary = &self.outline.as_ref()?.current().summary;
        (summary.shape() == Shape::Event && summary.first.parting.is_some())
            .then_some(summary.ordinals.start)
    }

    /// The MPI call of each run that the outline's cursor is on.
    pub fn calls_in_outline(&self) -> [Option<u64>; 2] {
        let row = (self.outline.as_ref()).map(|outline| &outline.current().summary);
        let child = (row.filter(|row| row.shape() == Shape::Event)).map(|row| &row.first);
        [0, 1].map(|side| {
            let child = child.filter(|child| child.presence.includes(side))?;
            (child.levels[side].kind == LevelKind::Mpi).then_some(child.levels[side].mark)
        })
    }
}

/// The first run that has a call, and its index there.
pub fn leading(calls: [Option<u64>; 2]) -> Option<(usize, u64)> {
    (0..2).find_map(|side| Some((side, calls[side]?)))
}
