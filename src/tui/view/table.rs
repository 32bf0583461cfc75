//! Columns that fit their cells and the screen, and leave what room remains to a strip.

use crate::tui::paint::{self, Text};
use crate::tui::theme;

const GAP: usize = 2;
const STRIP_TITLE: &str = "ALONG THE RUN";
/// Widths are measured on this many rows, of perhaps thousands.
const MEASURED: usize = 64;

pub struct Table<const COLUMNS: usize> {
    titles: [&'static str; COLUMNS],
    widths: [usize; COLUMNS],
    pub strip: u16,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(
        titles: [&'static str; COLUMNS],
        rows: impl Iterator<Item = [Text; COLUMNS]>,
        room: u16,
    ) -> Self {
        let room = usize::from(room);
        let mut widths = titles.map(str::len);
        for cells in rows.take(MEASURED) {
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.width().min(room).max(*width);
            }
        }
        let total = |widths: &[usize]| widths.iter().sum::<usize>() + GAP * COLUMNS;
        while total(&widths) > room + GAP
            && let Some(widest @ 2..) = widths.iter_mut().max()
        {
            *widest -= 1;
        }
        let strip = room.saturating_sub(total(&widths) + 1);
        Self {
            titles,
            widths,
            strip: paint::clamp(if strip >= STRIP_TITLE.len() { strip } else { 0 }),
        }
    }

    pub fn titles(&self) -> Text {
        let strip = if self.strip > 0 { STRIP_TITLE } else { "" };
        (self.row(self.titles.map(|title| Text::new(title, theme::FAINT)))).and(strip, theme::FAINT)
    }

    pub fn row(&self, cells: [Text; COLUMNS]) -> Text {
        let cells = cells.iter().zip(self.widths);
        cells.fold(Text::default(), |row, (cell, width)| {
            row.join(cell.cut(width).padded(width + GAP))
        })
    }
}
