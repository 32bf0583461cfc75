//! Finds the code that GCC added to share work among threads, whose path depends on the schedule.
//!
//! What can still lead to the user's body is the construct's *dispatch*. The map gets it as one
//! block, which for a loop is the header, as if one thread ran all iterations. The rest is its
//! *tail*, which the map gets as a block with no decision.

use provscope_plan::graph::reachable;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::code::Piece;
use crate::gimple::{Edge, StatementFacts, Value};
use crate::marks::Mark;

pub struct Construct {
    /// The piece with its first mark.
    pub start: u32,
    pub kind: Mark,
    /// The first is where it is entered.
    pub dispatch: Vec<u32>,
    pub tail: Vec<u32>,
    /// In the order of the source.
    pub bodies: Vec<u32>,
    pub chunks: Option<Chunks>,
}

/// How a loop runs over a chunk.
pub struct Chunks {
    /// The edges on which a chunk begins. There, the next two values are its bounds.
    pub starts: Vec<Edge>,
    pub variable: Value,
    pub end: Value,
    pub counts_down: bool,
}

/// The constructs of a function, and the pieces of each atomic update outside their code.
#[derive(Default)]
pub struct Constructs {
    pub shared: Vec<Construct>,
    pub atomics: Vec<Vec<u32>>,
}

struct Pieces<'a>(&'a [Piece]);

impl Constructs {
    /// `None` if one of them has a form that we cannot read.
    pub fn of(pieces: &[Piece]) -> Option<Self> {
        let pieces = Pieces(pieces);
        if pieces.marked(&[Mark::Unknown]).next().is_some() {
            return None;
        }
        // The marks of one construct are those that lead to the same `Done`.
        let mut resumptions: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        for onward in pieces.marked(&[Mark::Onward]) {
            resumptions
                .entry(pieces.end_of(onward)?)
                .or_default()
                .push(onward);
        }
        let construct = |start| {
            let end = pieces.end_of(start)?;
            pieces.construct(start, resumptions.get(&end).map_or(&[], |it| it), end)
        };
        let starts = pieces.marked(&[Mark::Loop, Mark::Sections, Mark::Single]);
        let shared: Vec<_> = starts.map(construct).collect::<Option<_>>()?;
        let taken = FxHashSet::from_iter(
            shared
                .iter()
                .flat_map(|it| it.dispatch.iter().chain(&it.tail)),
        );
        let starts = pieces
            .marked(&[Mark::Atomic, Mark::Turn])
            .filter(|it| !taken.contains(it));
        let atomic = |start| pieces.until(&[start], &[Mark::AtomicDone, Mark::TurnDone]);
        let atomics = Vec::from_iter(starts.map(atomic));
        let is_plain = |&it: &u32| pieces.is_plain(it);
        (taken
            .into_iter()
            .chain(atomics.iter().flatten())
            .all(is_plain))
        .then_some(())?;
        Some(Self { shared, atomics })
    }
}

impl Pieces<'_> {
    fn at(&self, piece: u32) -> &Piece {
        &self.0[piece as usize]
    }

    fn is(&self, piece: u32, marks: &[Mark]) -> bool {
        self.at(piece).mark.is_some_and(|it| marks.contains(&it))
    }

    fn marked(&self, marks: &[Mark]) -> impl Iterator<Item = u32> {
        (0..self.0.len() as u32).filter(|&piece| self.is(piece, marks))
    }

    fn next(&self, piece: u32) -> impl Iterator<Item = u32> {
        self.at(piece).successors.iter().map(|it| it.1)
    }

    fn is_plain(&self, piece: u32) -> bool {
        let returns = self.at(piece).statements.iter().any(|it| it.is("return"));
        let starts = self.is(
            piece,
            &[Mark::Loop, Mark::Sections, Mark::Single, Mark::Onward],
        );
        !returns && !starts && self.at(piece).landing.is_none()
    }

    /// The starts, then all that they lead to up to and with these marks.
    fn until(&self, starts: &[u32], marks: &[Mark]) -> Vec<u32> {
        let onward = |piece| self.next(piece).filter(move |_| !self.is(piece, marks));
        let mut found = Vec::from_iter(reachable(starts.iter().copied(), onward));
        found.sort_unstable_by_key(|piece| (Some(piece) != starts.first(), *piece));
        found
    }

    fn end_of(&self, mark: u32) -> Option<u32> {
        let ahead = self.until(&Vec::from_iter(self.next(mark)), &[Mark::Body, Mark::Done]);
        let mut ends = ahead.into_iter().filter(|&it| self.is(it, &[Mark::Done]));
        ends.next().filter(|_| ends.next().is_none())
    }

    fn construct(&self, start: u32, resumptions: &[u32], end: u32) -> Option<Construct> {
        let entries = Vec::from_iter(
            [&start]
                .into_iter()
                .chain(resumptions)
                .flat_map(|&it| self.next(it)),
        );
        let all = self.until(&entries, &[Mark::Body, Mark::Done]);
        let (mut bodies, own): (Vec<_>, Vec<_>) =
            all.iter().partition(|&&it| self.is(it, &[Mark::Body]));
        bodies.sort_by_key(|&it| self.at(it).statements[0].operands[1].map(Value::number));
        let sources = |to| {
            own.iter()
                .copied()
                .filter(move |&it| it != end && self.next(it).any(|it| it == to))
        };
        let leads_to_body = reachable(bodies.iter().copied(), sources);
        let (dispatch, tail): (Vec<_>, Vec<_>) =
            own.iter().partition(|it| leads_to_body.contains(it));
        dispatch.first()?;
        let kind = self.at(start).mark?;
        let chunks = match (kind, resumptions, &bodies[..]) {
            (Mark::Loop, &[onward], &[body]) => Some(self.chunks(onward, body, &dispatch)?),
            // With no way on, its body never ends, and so no thread has a second chunk.
            (Mark::Loop, [_, ..], _) => return None,
            _ => None,
        };
        Some(Construct {
            start,
            kind,
            dispatch,
            tail,
            bodies,
            chunks,
        })
    }

    /// After the body comes `variable += step`, and then `variable < end` as the first test.
    fn chunks(&self, onward: u32, body: u32, dispatch: &[u32]) -> Option<Chunks> {
        let sole = |&piece: &u32| {
            self.next(piece)
                .next()
                .filter(|_| self.next(piece).count() == 1)
        };
        let straight =
            Vec::from_iter(std::iter::successors(Some(onward), sole).take(dispatch.len()));
        let tester = self.at(*straight.last()?);
        let test = tester.statements.last().filter(|it| it.is("cond"))?;
        let setter = |value| {
            let mut all = straight.iter().flat_map(|&it| &self.at(it).statements);
            all.find(move |it: &&StatementFacts| it.target == value)
        };
        setter(test.operands[0])?;
        let end = match setter(test.operands[1]) {
            Some(conversion) => {
                conversion.operands[0].filter(|_| conversion.operation.get() == "nop_expr")?
            }
            None => test.operands[1]?,
        };
        let mut within = self.until(&[tester.successors[0].1], &[Mark::Body, Mark::Done]);
        within.contains(&body).then_some(())?;
        within.extend(&straight);
        let outside = dispatch.iter().filter(|it| !within.contains(it));
        let edges = outside.flat_map(|&it| &self.at(it).successors);
        Some(Chunks {
            starts: edges
                .filter(|it| within.contains(&it.1))
                .map(|it| it.0)
                .collect(),
            variable: test.operands[0]?,
            end,
            counts_down: match &*test.operation.get() {
                "lt_expr" => false,
                "gt_expr" => true,
                _ => return None,
            },
        })
    }
}
