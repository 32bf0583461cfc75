//! Ranks down, progress across, and a mark wherever the runs diverge.

use std::collections::BTreeSet;

use crate::findings::{Findings, RankSet, words};

/// With more ranks, neighbours share a row.
const MAX_ROWS: usize = 64;
const MAX_LABELS: usize = 16;
const COLUMNS: u64 = 128;
const COLUMN_WIDTH: u64 = 6;
const LABEL_WIDTH: u64 = 90;
const MAX_ROW_HEIGHT: usize = 20;
const MAX_HEIGHT: usize = 384;

pub(super) fn figure(findings: &Findings) -> String {
    let ranks: Vec<u32> = (0..findings.ranks.len() as u32).collect();
    let rows: Vec<_> = ranks.chunks(ranks.len().div_ceil(MAX_ROWS)).collect();
    let height = (MAX_HEIGHT / rows.len()).min(MAX_ROW_HEIGHT);
    let mut drawing = String::new();
    for (index, ranks) in rows.iter().enumerate() {
        let top = index * height;
        let cell = |class: &str, column: u64, columns: u64| {
            let (x, width) = (LABEL_WIDTH + column * COLUMN_WIDTH, columns * COLUMN_WIDTH);
            let size = format!("width=\"{width}\" height=\"{}\"", height - 1);
            format!("<rect class=\"{class}\" x=\"{x}\" y=\"{top}\" {size}/>")
        };
        drawing += &cell("run", 0, COLUMNS);
        let differs = |column: &u64| {
            ranks
                .iter()
                .any(|rank| findings.ranks[*rank as usize].has_message_in(*column, COLUMNS))
        };
        drawing.extend(
            (0..COLUMNS)
                .filter(differs)
                .map(|column| cell("message", column, 1)),
        );
        let marks = ranks.iter().flat_map(|rank| findings.marks(*rank, COLUMNS));
        // Noise sorts first, so that divergences are drawn over it.
        let marks = BTreeSet::from_iter(marks.map(|(site, at)| (site.noise.is_none(), at)));
        for (counts, column) in marks {
            let class = if counts { "part" } else { "noise" };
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
         (left) to its end (right). Red marks divergences, grey those that are polling noise \
         or ignored, and yellow messages that differ.</figcaption></figure>",
        LABEL_WIDTH + COLUMNS * COLUMN_WIDTH,
        rows.len() * height,
        words::counted(ranks.len() as u64, "rank")
    )
}
