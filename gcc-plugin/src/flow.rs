//! A function's control flow as its author sees it.
//!
//! In Fortran, all the code of a statement has that statement's place, and none of its branches
//! are the user's unless they lead to another statement. In C a line may hold several statements,
//! so there only the tests of one condition are joined.

use provscope_plan::statements::{self, Group, Role};
use provscope_plan::{CallKind, Flow, Node, Terminator};

use crate::code::{Piece, key_place};
use crate::gimple::{self, Edge, Place, StatementFacts};
use crate::marks::Mark;
use crate::select::{Body, Selection};

/// A node's block is the number of its group.
pub type Plan = provscope_plan::Plan<usize>;

pub struct Graph<'a> {
    pub body: &'a Body,
    pub groups: Vec<Group>,
    /// For each piece: its calls, and the construct's first mark if the piece is GCC's own.
    calls: Vec<Vec<(&'a StatementFacts, CallKind)>>,
    directives: Vec<Option<&'a StatementFacts>>,
}

impl<'a> Graph<'a> {
    pub fn of(body: &'a Body, selection: &Selection) -> Self {
        let calls_in = |piece: &'a Piece| {
            let calls = piece.statements.iter().filter(|it| it.is("call"));
            calls.map(|it| (it, selection.kind(it))).collect()
        };
        let mut graph = Self {
            body,
            groups: Vec::new(),
            calls: body.pieces.iter().map(calls_in).collect(),
            directives: vec![None; body.pieces.len()],
        };
        let all = body.pieces.iter().zip(&graph.calls);
        let mut pieces = Vec::from_iter(all.map(|(piece, calls)| plain_piece(piece, calls)));
        graph.hide_constructs(&mut pieces);
        graph.groups = statements::group(&pieces);
        graph
    }

    fn hide_constructs(&mut self, pieces: &mut [statements::Piece<Place>]) {
        let constructs = &self.body.constructs;
        for construct in &constructs.shared {
            let start = construct.start as usize;
            self.calls[start][0].1 = CallKind::Hidden;
            // A loop's dispatch runs no task, and must write nothing if the loop is to be counted.
            let dispatching = if construct.kind == Mark::Loop {
                CallKind::Pure
            } else {
                CallKind::Hidden
            };
            self.hide(pieces, &construct.dispatch, start, dispatching);
            self.hide(pieces, &construct.tail, start, CallKind::Hidden);
            // This orders the dispatch's choices: each body, then the tail.
            let tail = [(&construct.tail[0], 0), (&construct.dispatch[0], 0)];
            for (&piece, rank) in construct.bodies.iter().zip(1..).chain(tail) {
                let line = self.body.pieces[start].statements[0].place.line;
                pieces[piece as usize].span = Some([(line, rank); 2]);
            }
        }
        for atomic in &constructs.atomics {
            self.hide(pieces, atomic, atomic[0] as usize, CallKind::Hidden);
        }
    }

    fn hide(
        &mut self,
        pieces: &mut [statements::Piece<Place>],
        hidden: &[u32],
        mark: usize,
        to_runtime: CallKind,
    ) {
        for piece in hidden.iter().map(|&it| it as usize) {
            pieces[piece].role = Role::With(hidden[0]);
            self.directives[piece] = self.body.pieces[mark].statements.first();
            for (call, kind) in self.calls[piece]
                .iter_mut()
                .filter(|it| it.1 != CallKind::Pure)
            {
                let is_runtime = call
                    .callee
                    .is_some_and(|it| it.symbol().starts_with("GOMP_"));
                *kind = if is_runtime {
                    to_runtime
                } else {
                    CallKind::Muted
                };
            }
        }
    }

    pub fn body(&self) -> provscope_plan::Body<usize> {
        let node = |(block, group): (usize, &Group)| Node {
            block,
            calls: self.calls(block).map(|it| it.1).collect(),
            terminator: match self.last(block) {
                Some(last) if last.is("return") => Terminator::Return,
                Some(last) if group.landing.is_some() && last.is("call") => Terminator::Call,
                _ if group.landing.is_some() => Terminator::Throw,
                _ if group.choices.is_empty() => Terminator::Other,
                _ => Terminator::Branch,
            },
            successors: group.choices.iter().map(|it| it.to).collect(),
            landings: Vec::from_iter(group.landing),
        };
        provscope_plan::Body {
            flow: Flow::new(self.groups.iter().enumerate().map(node).collect()),
            private: self.body.private,
        }
    }

    fn pieces(&self, group: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.groups[group].pieces.iter().map(|&it| it as usize)
    }

    pub fn calls(&self, group: usize) -> impl Iterator<Item = (&'a StatementFacts, CallKind)> {
        self.pieces(group).flat_map(|it| &self.calls[it]).copied()
    }

    /// Those that are the user's.
    pub fn own_pieces(&self, group: usize) -> impl Iterator<Item = usize> {
        (self.pieces(group)).filter(|&it| self.directives[it].is_none())
    }

    pub fn statements(&self, group: usize) -> impl Iterator<Item = &'a StatementFacts> {
        (self.own_pieces(group)).flat_map(|it| &self.body.pieces[it].statements)
    }

    /// Every loop within the group has one of these edges.
    pub fn back_edges(&self, group: usize) -> impl Iterator<Item = Edge> {
        let Group {
            pieces, choices, ..
        } = &self.groups[group];
        pieces.iter().flat_map(move |&from| {
            let leaves = move |at| choices.iter().any(|it| it.edges.contains(&(from, at)));
            let all = self.body.pieces[from as usize]
                .successors
                .iter()
                .enumerate();
            all.filter(move |&(at, &(_, to))| to <= from && pieces.contains(&to) && !leaves(at))
                .map(|(_, it)| it.0)
        })
    }

    pub fn last(&self, group: usize) -> Option<&'a StatementFacts> {
        self.body.pieces[self.pieces(group).next_back()?]
            .statements
            .last()
    }

    /// The user's condition that ends the group, if that is the only way out of it.
    pub fn only_test(&self, group: usize) -> Option<&'a StatementFacts> {
        let (last, choices) = (self.pieces(group).next_back()?, &self.groups[group].choices);
        let mut edges = choices.iter().flat_map(|it| &it.edges);
        let decides_alone = choices.len() == 2 && edges.all(|it| it.0 as usize == last);
        (self.last(group))
            .filter(|it| it.is("cond") && decides_alone && self.directives[last].is_none())
    }

    pub fn edges(&self, group: usize, choice: usize) -> impl Iterator<Item = Edge> {
        let edges = self.groups[group].choices[choice].edges.iter();
        edges.map(|&(piece, at)| self.body.pieces[piece as usize].successors[at].0)
    }

    pub fn places(&self, group: usize) -> impl Iterator<Item = Place> {
        self.pieces(group).flat_map(|piece| self.places_in(piece))
    }

    /// Of the first test that can leave the group.
    pub fn decision(&self, group: usize) -> Option<Place> {
        let choices = Some(&self.groups[group].choices).filter(|it| it.len() > 1)?;
        let leaves = |&piece: &usize| {
            choices
                .iter()
                .flat_map(|it| &it.edges)
                .any(|it| it.0 as usize == piece)
        };
        self.pieces(group)
            .filter(leaves)
            .find_map(|it| self.places_in(it).last())
    }

    fn places_in(&self, piece: usize) -> impl Iterator<Item = Place> {
        let Piece {
            statements, mark, ..
        } = &self.body.pieces[piece];
        let shown = match self.directives[piece] {
            Some(directive) => std::slice::from_ref(directive),
            None if mark.is_some() => &[],
            None => statements,
        };
        shown.iter().filter_map(key_place)
    }
}

fn plain_piece(piece: &Piece, calls: &[(&StatementFacts, CallKind)]) -> statements::Piece<Place> {
    let mut places = piece.statements.iter().filter_map(key_place);
    let ends = places
        .next()
        .map(|first| [first, places.next_back().unwrap_or(first)]);
    let last = piece.statements.last();
    let returns_twice = calls
        .iter()
        .any(|it| matches!(it.1, CallKind::SetJump | CallKind::Vfork));
    let key = ends.map(|[_, last]| {
        if gimple::is_fortran() {
            last
        } else {
            Place { column: 0, ..last }
        }
    });
    let role = match last {
        None => Role::Empty,
        Some(last) if last.is("resx") => Role::Rethrows,
        Some(last) if last.is("return") => Role::Ends,
        _ if returns_twice || piece.landing.is_some() => Role::Ends,
        _ if piece.mark.is_some() => Role::Starts(None),
        _ if piece.must_start || calls.iter().any(|it| it.1.is_in_map()) => Role::Starts(key),
        _ if gimple::is_fortran() || is_part_of_condition(piece, calls) => Role::Continues(key),
        _ => Role::Starts(key),
    };
    statements::Piece {
        role,
        span: ends.map(|ends| ends.map(|it| (it.line, it.column))),
        successors: piece.successors.iter().map(|it| it.1).collect(),
        landing: piece.landing,
    }
}

/// Whether it only tests, or only gives a condition such as `a && b` a value.
fn is_part_of_condition(piece: &Piece, calls: &[(&StatementFacts, CallKind)]) -> bool {
    let only_computes = |it: &StatementFacts| it.sets_temporary && !it.is_volatile;
    match &piece.statements[..] {
        [only] if only.operation.get().ends_with("_cst") => {
            only.target_name.get().starts_with("iftmp.")
        }
        [before @ .., last] => {
            last.is("cond")
                && before.iter().all(only_computes)
                && calls.iter().all(|it| it.1 == CallKind::Pure)
        }
        [] => true,
    }
}
