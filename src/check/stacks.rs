//! The stacks of all ranks that have not finished, merged into one tree.

use itertools::Itertools;
use provscope_trace::calls::{Operation, Peer};

use super::fate::{Fate, signal_name};
use super::locate::own;
use super::survey::{Job, LastCall};
use super::waits::{own_end, unfinished};
use crate::findings::words::calls::{peer, tag};
use crate::findings::{Groups, Place, RankSet, StackRow};

/// Its children are by their name, and where they were called.
#[derive(Default)]
struct Node {
    ranks: RankSet,
    /// If all its ranks are in one call with the same arguments, that in words.
    detail: Option<String>,
    children: Groups<(String, Place), Node>,
}

pub fn tree(job: &Job) -> Vec<StackRow> {
    let mut root = Node::default();
    for (rank, survey) in unfinished(job) {
        let sampled = job
            .moment(rank)
            .map(|it| &it.stack)
            .filter(|it| !it.is_empty());
        let (leaf, stack) = match (own_end(survey), survey.waiting(), &survey.last) {
            (Some((_, stack)), ..) => (ending(&survey.fate), stack),
            (_, Some(last), _) => (last.call.function.to_string(), last.stack.clone()),
            (_, _, Some(last)) if sampled.is_none() => {
                (format!("after {}", last.call.function), last.stack.clone())
            }
            _ => (
                "outside MPI".to_owned(),
                sampled.cloned().unwrap_or_default(),
            ),
        };
        let frames = stack
            .iter()
            .skip_while(|it| **it != own(&stack))
            .collect_vec();
        let name = |it: &&Place| it.function_name().unwrap_or_else(|| it.to_string());
        let names = frames.iter().rev().map(name).chain([leaf]);
        // Two instructions on one line are one place to the user.
        let line = |it: &&Place| Place {
            block: it.block.clone().filter(|_| it.line.is_none()),
            ..(*it).clone()
        };
        let callers = [Place::default()]
            .into_iter()
            .chain(frames.iter().rev().map(line));
        let mut node = &mut root;
        for key in names.zip(callers) {
            node = node.children.entry(key).or_default();
            node.ranks.insert(rank);
        }
        let detail = survey
            .waiting()
            .filter(|_| !survey.fate.is_own())
            .map(label_of_call);
        node.detail = detail
            .filter(|it| node.ranks.first() == Some(rank) || node.detail.as_ref() == Some(it));
    }
    let mut rows = Vec::new();
    add_rows(&root, None, &mut rows);
    rows
}

fn add_rows(parent: &Node, branches: Option<&[bool]>, rows: &mut Vec<StackRow>) {
    for (nth, (mut key, mut node)) in parent.children.iter().enumerate() {
        let mut names = vec![node.detail.as_ref().unwrap_or(&key.0)];
        while let Ok(only) = node.children.iter().exactly_one()
            && only.1.ranks == node.ranks
        {
            (key, node) = only;
            names.push(node.detail.as_ref().unwrap_or(&key.0));
        }
        let branches = branches.map_or(Vec::new(), |above| {
            [above, &[nth + 1 < parent.children.len()]].concat()
        });
        rows.push(StackRow {
            branches: branches.clone(),
            label: label(&names),
            ranks: node.ranks.clone(),
            place: key.1.clone(),
        });
        add_rows(node, Some(&branches), rows);
    }
}

/// Recursion is told once, and a long chain by its ends.
fn label(names: &[&String]) -> String {
    const ENDS: usize = 2;
    let once = |(count, name): (usize, &&String)| match count {
        1 => name.to_string(),
        _ => format!("{name} x{count}"),
    };
    let mut names = names.iter().dedup_with_count().map(once).collect_vec();
    if names.len() > 2 * ENDS + 1 {
        names.splice(ENDS..names.len() - ENDS, ["...".to_owned()]);
    }
    names.join(" > ")
}

fn ending(fate: &Fate) -> String {
    match fate {
        Fate::Signal(signal) => signal_name(signal.number),
        Fate::MpiError(..) => "MPI error".to_owned(),
        Fate::Aborted(_) => "MPI_Abort".to_owned(),
        _ => "exit".to_owned(),
    }
}

/// `MPI_Recv from rank 2 tag 7`. It names a receive, or else a send, if there is just one.
pub fn label_of_call(last: &LastCall) -> String {
    let end = |operation: &Operation| match operation {
        Operation::Receive(from) | Operation::Probe(from) if from.peer != Peer::Null => {
            Some((0, format!(" from {}{}", peer(from.peer), tag(from.tag))))
        }
        Operation::Send(to, _) if to.peer != Peer::Null => {
            Some((1, format!(" to {}{}", peer(to.peer), tag(to.tag))))
        }
        _ => None,
    };
    let ends = last
        .awaited
        .iter()
        .filter_map(|it| end(&it.operation))
        .collect_vec();
    let only = ends
        .iter()
        .min_by_key(|it| it.0)
        .filter(|first| ends.iter().filter(|it| it.0 == first.0).count() == 1);
    format!("{}{}", last.call.function, only.map_or("", |it| &it.1))
}
