//! A scrolling list that asks only for the rows in sight, outwards from the selected one.

use std::collections::VecDeque;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::tui::display::{Display, Hit};
use crate::tui::keys::View;
use crate::tui::paint::{self, Text};
use crate::tui::selection::Selection;
use crate::tui::theme;

/// Lines kept in sight above and below the cursor.
const MARGIN: isize = 2;
/// The sign and a space.
pub const GUTTER: u16 = 2;

#[derive(Clone)]
pub enum Content {
    Wide(Text),
    /// A column for each run.
    Split([Text; 2]),
}

#[derive(Clone)]
pub struct Line {
    pub sign: Text,
    pub content: Content,
    /// Whether it lights up when its row is selected. Headings and remarks do not.
    pub is_selectable: bool,
}

impl Line {
    pub fn new(sign: Text, content: Content) -> Self {
        Self {
            sign,
            content,
            is_selectable: true,
        }
    }

    pub fn wide(text: Text) -> Self {
        Self::new(Text::default(), Content::Wide(text))
    }

    /// What one run alone did.
    pub fn one_sided(side: usize, text: Text) -> Self {
        let mut texts = [Text::default(), Text::default()];
        texts[side] = text;
        let sign = Text::new(["<", ">"][side], theme::SIDES[side]);
        Self::new(sign, Content::Split(texts))
    }

    pub fn remark(mut self) -> Self {
        self.is_selectable = false;
        self
    }

    pub fn draw(&self, indent: u16, screen: &mut Buffer, area: Rect) {
        let (gutter, area) = paint::split_columns(area, GUTTER);
        self.sign.draw(screen, gutter);
        let indented = |area| paint::split_columns(area, indent).1;
        match &self.content {
            Content::Wide(text) => text.draw(screen, indented(area)),
            Content::Split(texts) => {
                let (left, rest) = paint::split_columns(area, area.width.saturating_sub(3) / 2);
                let (divider, right) = paint::split_columns(rest, 3);
                texts[0].draw(screen, indented(left));
                Text::new(" │", theme::RULE).draw(screen, divider);
                texts[1].draw(screen, indented(right));
            }
        }
    }
}

pub struct Row {
    pub indent: usize,
    pub lines: Vec<Line>,
}

/// The rows in sight, and where the selected one starts.
pub struct Window {
    rows: VecDeque<Row>,
    selected: usize,
    cursor_line: isize,
}

impl Window {
    /// `row` is asked for the row at an offset from the cursor only after those in between.
    pub fn fill(
        cursor_line: Option<isize>,
        height: u16,
        mut row: impl FnMut(isize) -> Option<Row>,
    ) -> Option<Self> {
        let height = height as isize;
        let mut window = Self {
            rows: VecDeque::from([row(0)?]),
            selected: 0,
            cursor_line: 0,
        };
        let own = window.rows[0].lines.len() as isize;
        let margin = MARGIN.min((height - own) / 2).max(0);
        let wanted = cursor_line.unwrap_or(height * 9 / 20);
        let wanted = wanted.min(height - own - margin).max(margin);
        let mut below = own;
        window.extend_up(wanted, &mut row);
        while below < height - wanted.min(window.cursor_line) {
            let Some(next) = row((window.rows.len() - window.selected) as isize) else {
                break;
            };
            below += next.lines.len() as isize;
            window.rows.push_back(next);
        }
        let wanted = wanted.max(height - below);
        window.extend_up(wanted, &mut row);
        window.cursor_line = wanted.min(window.cursor_line);
        Some(window)
    }

    fn extend_up(&mut self, wanted: isize, row: &mut impl FnMut(isize) -> Option<Row>) {
        while self.cursor_line < wanted
            && let Some(previous) = row(-1 - self.selected as isize)
        {
            self.cursor_line += previous.lines.len() as isize;
            self.rows.push_front(previous);
            self.selected += 1;
        }
    }

    pub fn draw(&self, display: &mut Display, view: View, screen: &mut Buffer, area: Rect) {
        display.list_height = area.height;
        if display.frame.is_settled {
            display.cursor_lines[view as usize] = Some(self.cursor_line);
        }
        let above = self.rows.range(..self.selected).map(|row| row.lines.len());
        let skipped = above.sum::<usize>() - self.cursor_line as usize;
        let lines = (self.rows.iter().zip(-(self.selected as isize)..))
            .flat_map(|(row, offset)| row.lines.iter().map(move |line| (row, offset, line)));
        let mut line = -(skipped as isize);
        for (row, offset) in self.rows.iter().zip(-(self.selected as isize)..) {
            display.row_lines.push(((view, offset), line));
            line += row.lines.len() as isize;
        }
        let indentation = self.indentation(area.width);
        for ((row, offset, line), area) in lines.skip(skipped).zip(area.rows()) {
            line.draw(indentation(row), screen, area);
            if offset == 0 && line.is_selectable {
                theme::select(screen, area, !display.source.is_focused);
            }
            display.hits.push((area, Hit::Row(offset)));
        }
    }

    /// Indents rows from a base near the cursor's depth, so that deep ones still fit the screen.
    fn indentation(&self, width: u16) -> impl Fn(&Row) -> u16 {
        let step = if width >= 100 { 2 } else { 1 };
        let levels = usize::from(width / 6 / step);
        let shallowest = self.rows.iter().map(|row| row.indent).min().unwrap_or(0);
        let selected = self.rows[self.selected].indent;
        let base = shallowest.max(selected.saturating_sub(levels * 3 / 4));
        move |row| paint::clamp(row.indent.saturating_sub(base).min(levels)) * step
    }
}

/// Draws a list whose rows are all known.
pub fn draw_selected(
    display: &mut Display,
    view: View,
    selection: &Selection,
    screen: &mut Buffer,
    area: Rect,
    row: impl Fn(usize) -> Vec<Line>,
) {
    let row = |offset| {
        let position = selection.position().checked_add_signed(offset);
        let mut lines = row(selection.row(position.filter(|it| *it < selection.count())?));
        let first = lines.iter_mut().find(|line| line.is_selectable);
        if let Some(first) = first.filter(|_| offset == 0) {
            first.sign = Text::new(">", theme::KEY);
        }
        Some(Row { indent: 0, lines })
    };
    if let Some(window) = Window::fill(display.cursor_lines[view as usize], area.height, row) {
        window.draw(display, view, screen, area);
    }
}
