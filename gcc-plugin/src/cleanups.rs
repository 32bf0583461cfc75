//! Gives each way out of a scope its own copy of the scope's destructors.
//!
//! GCC makes such copies only when it optimises, and only of short code. Otherwise each `break`,
//! `return` or fall-through stores a number in `finally_tmp`, and a switch after the destructors
//! branches on that number. That switch decides nothing. The copies here are only in our graph.

use rustc_hash::FxHashMap;

use crate::code::Piece;
use crate::gimple::{StatementFacts, Value};

/// A switch's variable, and the number in it.
type Pending = Option<(Value, Value)>;

pub fn unfold(mut pieces: Vec<Piece>) -> Vec<Piece> {
    let mut variables = Vec::new();
    for index in 0..pieces.len() {
        if let Some((variable, _)) = pieces[index].statements.iter().find_map(number_set_by) {
            variables.push(variable);
            // The copies share their edges, so no statement may reach from outside into one.
            let next = |&at: &usize| pieces[at].successors.first().map(|it| it.1 as usize);
            let mut onward = std::iter::successors(Some(index), next)
                .skip(1)
                .take(pieces.len());
            if let Some(first) = onward.find(|&at| !pieces[at].statements.is_empty()) {
                pieces[first].must_start = true;
            }
        }
    }
    let copies = (!variables.is_empty()).then(|| copies(&pieces, &variables));
    copies.flatten().unwrap_or(pieces)
}

fn number_set_by(statement: &StatementFacts) -> Pending {
    let is_number = statement.target_name.get().starts_with("finally_tmp.");
    statement
        .target
        .zip(statement.operands[0])
        .filter(|_| is_number)
}

/// Gives up if a switch is reached with no number known.
fn copies(pieces: &[Piece], variables: &[Value]) -> Option<Vec<Piece>> {
    let mut found: Vec<(u32, Pending)> = vec![(0, None)];
    let mut numbers = FxHashMap::from_iter([(found[0], 0)]);
    let mut copies = Vec::new();
    while let Some(&(index, mut pending)) = found.get(copies.len()) {
        let mut copy = pieces[index as usize].clone();
        pending = copy
            .statements
            .iter()
            .rev()
            .find_map(number_set_by)
            .or(pending);
        copy.statements.retain(|it| number_set_by(it).is_none());
        let is_switch =
            |it: &&StatementFacts| it.operands[0].is_some_and(|it| variables.contains(&it));
        if let Some(switch) = copy.statements.last().filter(is_switch) {
            let (_, number) = pending
                .take()
                .filter(|it| Some(it.0) == switch.operands[0])?;
            let taken = switch.handle.edge_for(number);
            copy.successors.retain(|it| Some(it.0) == taken);
        }
        let mut number_of = |key| {
            *numbers.entry(key).or_insert_with(|| {
                found.push(key);
                found.len() as u32 - 1
            })
        };
        (copy.successors.iter_mut()).for_each(|(_, to)| *to = number_of((*to, pending)));
        copy.landing = copy.landing.map(|pad| number_of((pad, None)));
        copies.push(copy);
    }
    Some(copies)
}
