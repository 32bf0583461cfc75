//! The frames of the selected row, of which the source pane shows one.

use crate::findings::{Link, Place, place};

/// One frame, in each run that is known to have it.
pub type Places = [Option<Place>; 2];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stack {
    /// Innermost first.
    pub frames: Vec<Places>,
    /// The user's own.
    pub start: usize,
}

impl Stack {
    /// A lone place is in the last run.
    pub fn of_places(places: &[Place]) -> Self {
        let known = |place: Option<&Place>| place.filter(|it| **it != Place::default()).cloned();
        let frame = [
            known(places.first().filter(|_| places.len() > 1)),
            known(places.last()),
        ];
        Self::of_frame(frame)
    }

    pub fn of_run(run: usize, place: &Place) -> Self {
        Self::of_frame(alone(run, place))
    }

    fn of_frame(frame: Places) -> Self {
        let frames = Vec::from_iter(Some(frame).filter(|it| *it != [None, None]));
        Self { frames, start: 0 }
    }

    pub fn of_link(link: &Link) -> Self {
        // A caller is known from the call log, and the stack may be from the blocks.
        let depth = |place: &Place| {
            let is_on_line = |it: &Place| it.line.is_some() && it.to_string() == place.to_string();
            link.stack
                .iter()
                .position(|frame| frame == place || is_on_line(frame))
        };
        let run = link.anchor.side.run;
        let own = match link.places.len() {
            1 => Self::of_run(run, link.place()),
            _ => Self::of_places(&link.places),
        };
        let Some((at, frame)) = depth(link.place()).zip(own.frames.first()) else {
            return own;
        };
        let mut frames = Vec::from_iter(link.stack.iter().map(|it| alone(run, it)));
        frames[at] = frame.clone();
        let start = link.caller.as_ref().and_then(depth).unwrap_or(at);
        Self { frames, start }
    }

    /// A run that lacks the event has an empty stack. Stacks of unequal depth do not correspond.
    /// A function that is named after the `call` is taken for its wrapper.
    pub fn of_both(stacks: [Vec<Place>; 2], call: Option<&str>) -> Self {
        let lead = usize::from(!stacks[1].is_empty());
        let stack = &stacks[lead];
        let own = call
            .and_then(|it| place::wrapper_caller(stack, it))
            .or(place::users(stack));
        let of_run = |side: usize, at: usize| {
            (stacks[side].len() == stack.len()).then(|| stacks[side][at].clone())
        };
        Self {
            frames: (0..stack.len())
                .map(|at| [of_run(0, at), of_run(1, at)])
                .collect(),
            start: stack.iter().position(|it| Some(it) == own).unwrap_or(0),
        }
    }
}

fn alone(run: usize, place: &Place) -> Places {
    [0, 1].map(|side| (side == run && *place != Place::default()).then(|| place.clone()))
}

/// The last run that has the frame, whose source the user most likely has at hand.
pub fn leader(frame: &Places) -> Option<(usize, &Place)> {
    [1, 0]
        .into_iter()
        .find_map(|side| Some((side, frame[side].as_ref()?)))
}
