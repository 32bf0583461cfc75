//! The rank that is open: its outline and its ledger, and how a cursor passes between the two.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use provscope_trace::position::LevelKind;

use super::keys::Direction;
use super::ledger::Ledger;
use super::outline::{Landmarks, Outline, Shape};
use crate::align::findings::{Site, ignore};
use crate::align::origins::Anchor;
use crate::align::{Alignment, Findings, Navigator, Place, Presence, SiteTally, Step, Target};
use crate::os::progress::Progress;
use crate::parse::Rank;

pub struct OpenRank {
    pub number: u32,
    alignment: Arc<Alignment>,
    /// `None` unless blocks were compared.
    pub outline: Option<Outline>,
    /// `None` unless both runs have a call log.
    pub ledger: Option<Ledger>,
    /// The names of each run's counters.
    pub counters: [Vec<String>; 2],
    /// The ledger's cursor when it last agreed with the outline's.
    agreed: Option<u64>,
}

/// Where both cursors are.
#[derive(Clone)]
pub struct Cursors {
    event: Option<Target>,
    slot: u64,
    agreed: Option<u64>,
}

impl OpenRank {
    /// Opens it at its first event.
    pub fn new(findings: &Findings, number: u32, progress: &Progress) -> Result<Self> {
        let alignment = &findings.alignment;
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
            let ignored = (aligned.sites.iter()).filter(|site| is_ignored(findings, &site.place));
            let landmarks = Landmarks {
                significant: navigator.significant(&Vec::from_iter(ignored), progress)?,
                differing: differing.clone(),
            };
            let start = navigator.seek(&Target::default());
            outline = Outline::new(navigator, landmarks, start);
        }
        let [first, second] = opened;
        let logs = first.calls.zip(second.calls);
        Ok(Self {
            number,
            alignment: alignment.clone(),
            outline,
            ledger: logs.map(|logs| Ledger::new(logs.into(), &aligned.pairing, differing)),
            counters: [first.info, second.info].map(|it| it.map_or(Vec::new(), |it| it.counters)),
            agreed: Some(0),
        })
    }

    pub fn cursors(&self) -> Cursors {
        Cursors {
            event: (self.outline.as_ref()).map(|outline| Target::at(outline.here().position())),
            slot: self.ledger.as_ref().map_or(0, |ledger| ledger.cursor),
            agreed: self.agreed,
        }
    }

    pub fn restore(&mut self, cursors: &Cursors) {
        if let Some((outline, event)) = self.outline.as_mut().zip(cursors.event.as_ref()) {
            let step = outline.navigator().seek(event);
            outline.jump(step);
        }
        if let Some(ledger) = &mut self.ledger {
            ledger.cursor = cursors.slot;
        }
        self.agreed = cursors.agreed;
    }

    pub fn go_to(&mut self, anchor: Anchor) {
        let aligned = &self.alignment.ranks[self.number as usize];
        let call = match (anchor, &mut self.outline) {
            (Anchor::Call { side, index }, _) => Some((side, index)),
            (Anchor::Divergence(ordinal), Some(outline)) => {
                let step = outline.navigator().divergence(ordinal);
                return step.into_iter().for_each(|step| self.jump(step));
            }
            (Anchor::End { side }, Some(outline)) => {
                let step = outline.navigator().last(side);
                return step.into_iter().for_each(|step| self.jump(step));
            }
            (Anchor::Divergence(ordinal), None) => {
                let site = (aligned.sites.iter()).find(|site| site.first.ordinal == ordinal);
                if let Some((site, ledger)) = site.zip(self.ledger.as_mut()) {
                    ledger.go_near(site.first.calls);
                }
                None
            }
            (Anchor::End { side }, None) => {
                (aligned.calls).map(|calls| (side, calls[side].saturating_sub(1)))
            }
        };
        if let Some(((side, index), ledger)) = call.zip(self.ledger.as_mut()) {
            ledger.cursor = ledger.slot_of(side, index).unwrap_or(ledger.cursor);
            self.agreed = None;
        }
    }

    pub fn jump(&mut self, step: Step) {
        if let Some(outline) = &mut self.outline {
            outline.jump(step);
        }
        self.agreed = self.ledger.as_ref().map(|ledger| ledger.cursor);
    }

    /// Brings the cursor that is about to be shown to the one that moved last.
    pub fn reconcile(&mut self, for_outline: bool) {
        let (Some(outline), Some(ledger)) = (&mut self.outline, &mut self.ledger) else {
            return;
        };
        match (self.agreed == Some(ledger.cursor), for_outline) {
            (true, true) | (false, false) => return,
            (true, false) => {
                // On a call that one run makes alone, the other run's next call may come earlier.
                let calls = outline.here().calls;
                let only = (0..2).find(|side| outline.here().presence == Presence::Only(*side));
                ledger.go_near(calls);
                let own = only.and_then(|side| ledger.slot_of(side, calls[side]));
                ledger.cursor = own.unwrap_or(ledger.cursor);
            }
            (false, true) => {
                let call = leading(ledger.calls_at(ledger.cursor));
                let step = call.and_then(|(side, index)| outline.navigator().call(side, index));
                step.into_iter().for_each(|step| outline.jump(step));
            }
        }
        self.agreed = Some(ledger.cursor);
    }

    pub fn blocks(&mut self) -> Result<&mut Outline> {
        (self.outline.as_mut()).context("that needs block traces; build with `provscope cc`")
    }

    /// The number of the next significant divergence from the outline's cursor.
    pub fn next_divergence(&self, direction: Direction) -> Option<u64> {
        let outline = self.outline.as_ref()?;
        let before = outline.here().divergences;
        let within = match direction {
            Direction::Forward => before + u64::from(self.divergence().is_some())..u64::MAX,
            Direction::Back => 0..before,
        };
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

    /// Where each run made its call. A run that has none gets the other's place.
    pub fn places_of(&mut self, calls: [Option<u64>; 2]) -> Option<[Place; 2]> {
        let ledger = self.ledger.as_mut()?;
        let [first, second] = [0, 1].map(|side| {
            let call = ledger.call(side, calls[side]?).ok()?;
            Some(Place::of_call(
                &self.alignment.runs[side],
                ledger.log(side),
                &call,
            ))
        });
        let first = first.or_else(|| second.clone())?;
        Some([first.clone(), second.unwrap_or(first)])
    }
}

/// The first run that has a call, and its index there.
pub fn leading(calls: [Option<u64>; 2]) -> Option<(usize, u64)> {
    (0..2).find_map(|side| Some((side, calls[side]?)))
}

/// The rank on which to show a site: the `current` one if it diverges there.
pub fn example_of(site: &Site, current: u32) -> u32 {
    let first = site.ranks.first().filter(|_| !site.ranks.contains(current));
    first.unwrap_or(current)
}

pub fn is_tally_of(site: &Site, tally: &SiteTally) -> bool {
    tally.kind == site.kind && tally.place == site.place
}

pub fn is_ignored(findings: &Findings, places: &[Place; 2]) -> bool {
    let names = |pattern: &String| places.iter().any(|place| ignore::names(pattern, place));
    findings.ignore.iter().any(names)
}
