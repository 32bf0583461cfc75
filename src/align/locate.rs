//! Finds the positions of a rank's first differing message and of its bad ends.
//!
//! That takes a walk through the blocks. It is done while the rank is open anyway, so that the
//! answers are cached with it.

use provscope_trace::position::Level;
use provscope_trace::program::Program;
use serde::{Deserialize, Serialize};

use super::messages::{How, Series};
use super::{Alignment, RankAlignment, Seeker};
use crate::findings::{Event, Place, place};
use crate::parse::Rank;

/// An event's position in each run. It is empty in a run that lacks the event.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Located(pub [Vec<Level>; 2]);

impl Located {
    pub fn find(seeker: &mut Seeker, side: usize, event: Event) -> Self {
        match seeker.go_to_event(side, event) {
            true => Self(seeker.positions().map(|position| position.to_vec())),
            false => Self::default(),
        }
    }

    /// In the user's own code. A run that lacks the event gets the other's place.
    pub fn places(&self, program: &Program) -> Option<[Place; 2]> {
        let place = |side: usize| {
            let position = [side, 1 - side]
                .map(|side| &self.0[side])
                .into_iter()
                .find(|it| !it.is_empty());
            Some(place::users(&place::stack_at(program, position?))?.clone())
        };
        Some([place(0)?, place(1)?])
    }
}

/// The first run that has a series' first message, and its call there.
pub fn start_of(series: &Series) -> (usize, Event) {
    let (side, message) = series.first.leader();
    (side, Event::Call(message.call))
}

pub(super) fn first_differences(
    alignment: &Alignment,
    ranks: &[Rank; 2],
    aligned: &mut RankAlignment,
) {
    // A text run has no call sites, so each of its series needs a position to get a place.
    let is_text = alignment.runs[0].manifest().is_none();
    let count = match aligned.messages.series.first().map(|it| it.first.how) {
        _ if is_text => aligned.messages.series.len(),
        Some(How::Sent | How::Contributed | How::Matched) => 1,
        _ => 0,
    };
    let ends = Vec::from_iter((0..2).filter(|side| aligned.messages.last_states[*side].is_some()));
    if count == 0 && ends.is_empty() {
        return;
    }
    let Some(mut seeker) = alignment.seeker(aligned, ranks) else {
        return;
    };
    let messages = &mut aligned.messages;
    for series in &mut messages.series[..count] {
        let (side, event) = start_of(series);
        let located = Located::find(&mut seeker, side, event);
        if let Some(places) = located.places(&alignment.program).filter(|_| is_text) {
            series.place = messages.places.len();
            messages.places.push(places);
        }
        aligned.located.push(((side, event), located));
    }
    for side in ends {
        let located = Located::find(&mut seeker, side, Event::End);
        aligned.located.push(((side, Event::End), located));
    }
}
