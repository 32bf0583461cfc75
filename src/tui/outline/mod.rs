//! The merged events of one rank as a folded outline. There is no terminal code here.
//!
//! The outline is a list of spans that cover the run. Most are *gaps*, about which nothing is
//! known. When a gap is about to be seen it is split, by [`grouping`], until its near end is one
//! row. So the cost follows what is shown, and a billion blocks open as fast as a hundred.
//!
//! ```text
//! gap                       = iterations 1-4811 identical
//! ▾ iteration 4812    ->    ▾ iteration 4812
//!     gap                       ~ MPI_Recv
//!     cursor                    cursor
//! ```

mod grouping;
mod span;
mod summary;

use provscope_trace::position::{Level, Position};

use super::keys::Direction;
use crate::navigate::{Navigator, Step, Target};
use grouping::{COARSE, Detail};
use span::{Scope, Span};
use summary::Summariser;

pub use summary::{Child, Landmarks, Shape, Summary};

/// Rows before a jump's target that are shown one by one.
const CONTEXT: u8 = 2;
/// A move out of or into more calls than this starts a new outline.
const MAX_WIDENING: usize = 64;

pub struct Row {
    pub indent: usize,
    pub is_open: bool,
    pub summary: Summary,
}

impl Row {
    /// How many calls and iterations are around it.
    pub fn depth(&self) -> usize {
        self.summary.span.scope.depth()
    }
}

enum Item {
    Gap(Span, usize, Detail),
    /// The heading of an open call or iteration, which has not been looked at yet.
    Heading(Span, usize),
    Row(Box<Row>),
}

impl Item {
    fn place(&self) -> (&Span, usize) {
        match self {
            Self::Gap(span, indent, _) | Self::Heading(span, indent) => (span, *indent),
            Self::Row(row) => (&row.summary.span, row.indent),
        }
    }

    fn is_open(&self) -> bool {
        matches!(self, Self::Heading(..)) || matches!(self, Self::Row(row) if row.is_open)
    }
}

pub struct Outline {
    summariser: Summariser,
    items: Vec<Item>,
    /// An index into `items`. The item there is always a row.
    cursor: usize,
    /// How many outer levels of the base position have no items yet. They get them when in sight.
    outer: usize,
    /// The first event of the cursor's row.
    here: Step,
}

impl Outline {
    /// An outline that is open at one event. `None` at the end of the run.
    pub fn new(navigator: Navigator, landmarks: Landmarks, here: Step) -> Option<Self> {
        here.position().last()?;
        let mut outline = Self {
            summariser: Summariser::new(navigator, landmarks),
            items: Vec::new(),
            cursor: 0,
            outer: 0,
            here: here.clone(),
        };
        outline.jump(here);
        Some(outline)
    }

    pub fn here(&self) -> &Step {
        &self.here
    }

    pub fn current(&self) -> &Row {
        self.row(0).expect("the cursor is on a row")
    }

    /// The calls and loops around the cursor's row, and the row itself if it has one of `shapes`.
    pub fn levels(&self, shapes: &[Shape]) -> Position {
        let row = self.current();
        let own = usize::from(shapes.contains(&row.summary.shape()));
        self.here.position().prefix(row.depth() + own)
    }

    pub fn navigator(&mut self) -> &mut Navigator {
        &mut self.summariser.navigator
    }

    pub fn landmarks(&self) -> &Landmarks {
        &self.summariser.landmarks
    }

    /// The row this far from the cursor, once [`Self::build`] has made it.
    pub fn row(&self, offset: isize) -> Option<&Row> {
        match self.items.get(self.cursor.checked_add_signed(offset)?)? {
            Item::Row(row) => Some(row),
            _ => None,
        }
    }

    /// Makes the row this far from the cursor, given those between. `None` past an end of the run.
    pub fn build(&mut self, offset: isize) -> Option<&Row> {
        let direction = match offset {
            0.. => Direction::Forward,
            _ => Direction::Back,
        };
        while self.row(offset).is_none() {
            let index = self.cursor.checked_add_signed(offset);
            match index.filter(|index| *index < self.items.len()) {
                Some(index) => self.refine(index, direction),
                None => self.widen()?,
            }
        }
        self.row(offset)
    }

    /// Moves the cursor by up to this many rows.
    pub fn move_by(&mut self, rows: isize) {
        let mut moved = 0;
        while moved != rows && self.build(moved + rows.signum()).is_some() {
            moved += rows.signum();
        }
        self.select(self.cursor.saturating_add_signed(moved));
    }

    pub fn move_to_end(&mut self, direction: Direction) {
        // Below a very deep call, the rows in between would take long to list.
        if self.outer > MAX_WIDENING {
            let end = match direction {
                Direction::Forward => self.navigator().before(&Target::end()),
                Direction::Back => Some(self.navigator().seek(&Target::default())),
            };
            return end.into_iter().for_each(|end| self.jump(end));
        }
        while self.widen().is_some() {}
        self.cursor = 0;
        if direction == Direction::Forward {
            while !matches!(self.items.last(), Some(Item::Row(_)) | None) {
                self.refine(self.items.len() - 1, Direction::Back);
            }
            self.cursor = self.items.len() - 1;
        }
        self.select(self.cursor);
    }

    /// Opens the outline afresh at an event, with all else folded.
    pub fn jump(&mut self, step: Step) {
        let Some(depth) = step.position().len().checked_sub(1) else {
            return;
        };
        self.summariser.set_base(step.position());
        self.outer = depth;
        let whole = Span::whole(Scope::on_base(depth));
        self.items = vec![Item::Gap(whole, depth, COARSE)];
        self.cursor = 0;
        self.reveal(step, [Detail::Stretches(CONTEXT), COARSE]);
    }

    /// Goes to an event near the cursor, and leaves the rows around as they are.
    pub fn step_to(&mut self, step: Step) {
        if !step.position().is_empty() {
            self.reveal(step, [Detail::Points; 2]);
        }
    }

    /// Says whether there was anything to unfold.
    pub fn unfold(&mut self) -> bool {
        let Item::Row(row) = &mut self.items[self.cursor] else {
            return false;
        };
        let (span, child) = (row.summary.span.clone(), row.summary.first.key());
        let indent = row.indent + 1;
        let inner = match row.summary.shape() {
            _ if row.is_open => return false,
            Shape::Event => return false,
            Shape::Stretch => vec![(span, Detail::Points)],
            Shape::Iterations | Shape::Callbacks => vec![(span, Detail::Each)],
            Shape::Call | Shape::Iteration => {
                let detail = match row.summary.significant {
                    0 => Detail::Points,
                    _ => COARSE,
                };
                let back = span.part(span::after(child), span.to);
                let parts = [Span::whole(span.scope.child(child))].into_iter();
                parts.chain(back).map(|part| (part, detail)).collect()
            }
        };
        row.is_open = true;
        let gaps = (inner.into_iter()).map(|(span, detail)| Item::Gap(span, indent, detail));
        self.replace(self.cursor + 1..self.cursor + 1, gaps.collect());
        true
    }

    /// Folds the cursor's row, or if it is folded, goes to the row that holds it. Gives about how
    /// many rows the cursor moved.
    pub fn fold(&mut self) -> isize {
        let indent = self.current().indent;
        if let Item::Row(row) = &mut self.items[self.cursor]
            && std::mem::take(&mut row.is_open)
        {
            let below = self.items[self.cursor + 1..].iter();
            let inside = below.take_while(|item| item.place().1 > indent).count();
            self.replace(self.cursor + 1..self.cursor + 1 + inside, Vec::new());
            return 0;
        }
        let parent = |outline: &Self| {
            let above = &outline.items[..outline.cursor];
            above.iter().rposition(|item| item.place().1 < indent)
        };
        let parent = parent(self).or_else(|| self.widen().and_then(|()| parent(self)));
        let (from, to) = (self.cursor, parent.unwrap_or(self.cursor));
        self.select(to);
        to as isize - from as isize
    }

    fn select(&mut self, index: usize) {
        self.cursor = index;
        self.build(0);
        let span = self.current().summary.span.clone();
        self.here = self.summariser.first_step(&span);
    }

    /// Splits and opens what holds an event until it has a row. `details` are for its neighbours.
    fn reveal(&mut self, step: Step, details: [Detail; 2]) {
        let position = step.position();
        let on_base = self.summariser.base().shared(position);
        let holds = |item: &Item| {
            let (span, _) = item.place();
            let child = span.scope.child_holding(position, on_base);
            !item.is_open() && child.is_some_and(|child| span.contains(child))
        };
        loop {
            let Some(index) = self.items.iter().position(holds) else {
                match self.outer.saturating_sub(on_base) {
                    0..=MAX_WIDENING if self.widen().is_some() => continue,
                    _ => return self.jump(step),
                }
            };
            let depth = self.items[index].place().0.scope.depth();
            let is_near = position.len() - depth <= MAX_WIDENING;
            let Some(child) = position.get(depth).filter(|_| is_near) else {
                return self.jump(step);
            };
            let is_event = depth + 1 == position.len();
            let details = if is_event { details } else { [COARSE; 2] };
            self.cursor = self.set_apart(index, child, is_event, details);
            if is_event {
                self.build(0);
                self.here = step;
                return;
            }
        }
    }

    /// Splits the item at `index` so that `child` has its own, which is open unless it is an event.
    fn set_apart(
        &mut self,
        index: usize,
        child: Level,
        is_event: bool,
        details: [Detail; 2],
    ) -> usize {
        let (span, indent) = self.items[index].place();
        let details = match self.items[index] {
            Item::Gap(.., Detail::Each) => [Detail::Each; 2],
            _ => details,
        };
        let (mut items, mut own) = (Vec::new(), 0);
        for part in grouping::cut(span, &grouping::cuts_around(child)) {
            if !part.contains(child.key) {
                let detail = details[usize::from(part.from > child.key)];
                items.push(Item::Gap(part, indent, detail));
                continue;
            }
            own = items.len();
            let inside = Span::whole(part.scope.child(child.key));
            match is_event {
                true => items.push(Item::Gap(part, indent, COARSE)),
                false => items.extend([
                    Item::Heading(part, indent),
                    Item::Gap(inside, indent + 1, COARSE),
                ]),
            }
        }
        self.replace(index..index + 1, items);
        index + own
    }

    /// Adds the next caller or loop around all items.
    fn widen(&mut self) -> Option<()> {
        let indent = self.outer.checked_sub(1)?;
        let child = self.summariser.base().get(indent)?;
        self.outer = indent;
        let whole = Span::whole(Scope::on_base(indent));
        let (mut above, mut below) = (Vec::new(), Vec::new());
        for part in grouping::cut(&whole, &grouping::cuts_around(child)) {
            match part.from.cmp(&child.key) {
                _ if part.contains(child.key) => above.push(Item::Heading(part, indent)),
                std::cmp::Ordering::Less => above.push(Item::Gap(part, indent, COARSE)),
                _ => below.push(Item::Gap(part, indent, COARSE)),
            }
        }
        self.replace(0..0, above);
        self.items.extend(below);
        Some(())
    }

    /// Splits a gap once, or turns a gap or heading into a row.
    fn refine(&mut self, index: usize, direction: Direction) {
        let item = &self.items[index];
        let ((span, indent), is_open) = (item.place(), item.is_open());
        let summary = self.summariser.summarise(span);
        let parts = match (item, &summary) {
            (Item::Gap(.., detail), Some(summary)) => {
                grouping::split(&mut self.summariser, summary, *detail, direction)
            }
            _ => None,
        };
        let gap = |(part, detail)| Item::Gap(part, indent, detail);
        let row = |summary| Row {
            indent,
            is_open,
            summary,
        };
        let items = match parts {
            Some(parts) => parts.into_iter().map(gap).collect(),
            None => Vec::from_iter(summary.map(|summary| Item::Row(Box::new(row(summary))))),
        };
        self.replace(index..index + 1, items);
    }

    fn replace(&mut self, old: std::ops::Range<usize>, new: Vec<Item>) {
        if old.end <= self.cursor {
            self.cursor = self.cursor + new.len() - old.len();
        }
        self.items.splice(old, new);
    }
}
