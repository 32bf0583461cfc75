//! Two texts of one source file, line beside line.

use std::ops::Range;

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::findings::words::quote::{Marks, changed};

#[derive(Clone, Copy)]
pub struct Row {
    /// An index into each text that has the line.
    pub lines: [Option<usize>; 2],
    /// Which stretch of changed lines it is in.
    pub hunk: Option<usize>,
}

#[derive(Default)]
pub struct Diff {
    /// For two columns.
    pub beside: Vec<Row>,
    /// For one column: of changed lines, the old come before the new.
    pub unified: Vec<Row>,
    hunks: Vec<[Range<usize>; 2]>,
}

impl Diff {
    /// With one text, nothing has changed.
    pub fn of(texts: [Option<&[String]>; 2]) -> Self {
        let [Some(old), Some(new)] = texts else {
            let len = texts.iter().flatten().map(|it| it.len()).sum();
            let row = |at| Row {
                lines: texts.map(|it| it.and(Some(at))),
                hunk: None,
            };
            let rows = (0..len).map(row).collect_vec();
            return Self {
                beside: rows.clone(),
                unified: rows,
                hunks: Vec::new(),
            };
        };
        let mut diff = Self::default();
        for op in capture_diff_slices(Algorithm::Myers, old, new) {
            let hunk = (op.tag() != DiffTag::Equal).then_some(diff.hunks.len());
            let row = |lines| Row { lines, hunk };
            let pairs = op.old_range().zip_longest(op.new_range());
            let pairs = pairs.map(|it| row(it.left_and_right().into()));
            diff.beside.extend(pairs.clone());
            if hunk.is_none() {
                diff.unified.extend(pairs);
                continue;
            }
            diff.unified
                .extend(op.old_range().map(|at| row([Some(at), None])));
            diff.unified
                .extend(op.new_range().map(|at| row([None, Some(at)])));
            diff.hunks.push([op.old_range(), op.new_range()]);
        }
        diff
    }

    /// The changed characters in one run's line of a row.
    pub fn marks(&self, texts: [Option<&[String]>; 2], row: Row, side: usize) -> Option<Marks> {
        const MAX_LINES: usize = 40;
        let hunk = &self.hunks[row.hunk?];
        hunk.iter().all(|it| it.len() <= MAX_LINES).then_some(())?;
        let lines = |side: usize| {
            Some(
                texts[side]?[hunk[side].clone()]
                    .iter()
                    .map(String::as_str)
                    .collect_vec(),
            )
        };
        let mut marks = changed([&lines(0)?, &lines(1)?]);
        Some(marks[side].swap_remove(row.lines[side]? - hunk[side].start))
    }
}
