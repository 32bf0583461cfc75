//! Ranks down, progress across, and a mark wherever the runs diverge.

use std::collections::BTreeSet;

use super::words;
use crate::align::{Findings, Kind, Place};
use crate::findings::RankSet;

/// With more ranks, neighbours share a row.
const MAX_ROWS: usize = 64;
const MAX_LABELS: usize = 16;
const COLUMNS: u64 = 128;
const COLUMN_WIDTH: u64 = 6;
const LABEL_WIDTH: u64 = 90;
const MAX_ROW_HEIGHT: usize = 20;
const MAX_HEIGHT: usize = 384;

/// Later ones are drawn over earlier ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    Noise,
    Divergence,
}

pub(super) fn figure(findings: &Findings) -> String {
    let ranks: Vec<u32> = (0..findings.ranks.len() as u32).collect();
    let rows: Vec<_> = ranks.chunks(ranks.len().div_ceil(MAX_ROWS)).collect();
    let height = (MAX_HEIGHT / rows.len()).min(MAX_ROW_HEIGHT);
    let ignored = findings.sites.iter().filter(|site| site.ignored);
    let ignored: BTreeSet<_> = ignored.map(|site| &site.place).collect();
    let mut drawing = String::new();
    for (index, ranks) in rows.iter().enumerate() {
        let top = index * height;
        let cell = |class: &str, column: u64, columns: u64| {
            let (x, width) = (LABEL_WIDTH + column * COLUMN_WIDTH, columns * COLUMN_WIDTH);
            let size = format!("width=\"{width}\" height=\"{}\"", height - 1);
            format!("<rect class=\"{class}\" x=\"{x}\" y=\"{top}\" {size}/>")
        };
        drawing += &cell("run", 0, COLUMNS);
        for (mark, column) in marks(findings, ranks, &ignored) {
            let class = if mark == Mark::Noise { "noise" } else { "part" };
            drawing += &cell(class, column, 1);
        }
        if index % rows.len().div_ceil(MAX_LABELS) == 0 {
            let label = ranks.iter().copied().collect::<RankSet>();
            let (x, y) = (LABEL_WIDTH - 8, top + height.max(12) / 2 + 4);
            drawing += &format!("<text x=\"{x}\" y=\"{y}\">{label}</text>\n");
        }
    }
    format!(
        "<figure class=\"picture\"><svg role=\"img\" aria-label=\"Divergences by rank and \
         progress\" viewBox=\"0 0 {} {}\">\n{drawing}</svg><figcaption>{}, each from its start \
         (left) to its end (right). Red marks divergences, and grey those that are polling noise \
         or ignored.</figcaption></figure>",
        LABEL_WIDTH + COLUMNS * COLUMN_WIDTH,
        rows.len() * height,
        words::counted(ranks.len() as u64, "rank")
    )
}

fn marks(
    findings: &Findings,
    ranks: &[u32],
    ignored: &BTreeSet<&[Place; 2]>,
) -> BTreeSet<(Mark, u64)> {
    let mut marks = BTreeSet::new();
    for &rank in ranks {
        let aligned = &findings.alignment.ranks[rank as usize];
        let per_column = aligned.length().max(1) as f64 / COLUMNS as f64;
        let column = |at: u64| ((at as f64 / per_column) as u64).min(COLUMNS - 1);
        for site in &aligned.sites {
            let mark = match site.kind == Kind::Poll || ignored.contains(&site.place) {
                true => Mark::Noise,
                false => Mark::Divergence,
            };
            marks.extend(site.spread.marks().map(|at| (mark, column(at))));
        }
    }
    marks
}
