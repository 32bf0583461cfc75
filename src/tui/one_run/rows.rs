//! The rows of a checked run, each with the rank and the event that it opens.

use itertools::Itertools;

use crate::findings::words::check;
use crate::findings::{Checked, Event, Fault, StackRow};
use crate::tui::paint::Text;
use crate::tui::rows::stack_tree;
use crate::tui::stack::Stack;
use crate::tui::theme;

pub struct Row {
    /// Of the section that it begins.
    pub title: Option<&'static str>,
    pub text: Text,
    pub details: Vec<Text>,
    pub stack: Stack,
    pub rank: u32,
    pub beside: Option<u32>,
    pub event: Event,
}

impl Row {
    fn new(text: Text) -> Self {
        Self {
            title: None,
            text,
            details: Vec::new(),
            stack: Stack::default(),
            rank: 0,
            beside: None,
            event: Event::End,
        }
    }
}

/// There is at least one.
pub fn of(checked: &Checked) -> Vec<Row> {
    let fault = |fault: &Fault, style| Row {
        details: check::lines(fault)
            .iter()
            .map(|it| Text::new(it, theme::PLAIN))
            .collect(),
        stack: Stack::of_link(&fault.at),
        rank: fault.at.rank(),
        beside: fault.beside,
        event: fault.at.anchor.event,
        ..Row::new(Text::new(check::heading(fault), style))
    };
    let mut rows = checked
        .faults
        .iter()
        .map(|it| fault(it, theme::DIVERGES))
        .collect_vec();
    if rows.is_empty() {
        let style = if checked.exit_status() == 0 {
            theme::SAME
        } else {
            theme::DIFFERS
        };
        rows.push(Row::new(Text::new(check::verdict(checked), style)));
    }
    let mut section = |title, mut more: Vec<Row>| {
        more.iter_mut()
            .take(1)
            .for_each(|first| first.title = Some(title));
        rows.append(&mut more);
    };
    section("Where the ranks are", stacks(checked));
    section(
        "Hints",
        checked
            .hints
            .iter()
            .map(|it| fault(it, theme::DIFFERS))
            .collect(),
    );
    section(
        "Gaps",
        checked
            .gaps
            .iter()
            .map(|gap| Row::new(Text::new(&gap.what, theme::DIFFERS)))
            .collect(),
    );
    rows
}

fn stacks(checked: &Checked) -> Vec<Row> {
    // Beside a rank of the largest group of the others.
    let leaves = checked
        .stacks
        .iter()
        .zip_longest(checked.stacks.iter().skip(1));
    let leaves = leaves.filter_map(|pair| {
        let (row, next) = pair.left_and_right();
        row.filter(|row| next.is_none_or(|next| next.branches.len() <= row.branches.len()))
    });
    let largest = leaves
        .k_largest_by_key(2, |it| it.ranks.len())
        .filter_map(|it| it.ranks.first())
        .collect_vec();
    let row = |(text, row): (Text, &StackRow)| Row {
        stack: Stack::of_run(0, &row.place),
        rank: row.ranks.first().unwrap_or(0),
        beside: largest.iter().copied().find(|it| !row.ranks.contains(*it)),
        ..Row::new(text)
    };
    stack_tree(&checked.stacks)
        .into_iter()
        .zip(&checked.stacks)
        .map(row)
        .collect()
}
