//! Styled text and simple layout. All text reaches the screen through here, so all is escaped.

use std::borrow::Cow;
use std::ops::Range;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::theme;
use crate::findings::words::quote::Quote;
use crate::os::printable::printable;

/// One line of styled pieces.
#[derive(Clone, Debug, Default)]
pub struct Text(Vec<(String, Style)>);

impl Text {
    pub fn new(text: impl AsRef<str>, style: Style) -> Self {
        Self::default().and(text, style)
    }

    /// Without its lead.
    pub fn of_quote(quote: &Quote) -> Self {
        let styles = [theme::SIDES[quote.run], theme::CHANGED[quote.run]];
        let add =
            |text: Self, (piece, is_changed)| text.and(piece, styles[usize::from(is_changed)]);
        quote.pieces().fold(Self::default(), add)
    }

    pub fn and(mut self, text: impl AsRef<str>, style: Style) -> Self {
        self.0.push((printable(text.as_ref()).into_owned(), style));
        self
    }

    pub fn join(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| text.width()).sum()
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    /// Padded with spaces to at least this width.
    pub fn padded(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.and(" ".repeat(missing), theme::PLAIN)
    }

    /// Removes up to this many leading spaces.
    pub fn without_first(mut self, mut spaces: usize) -> Self {
        for (text, _) in &mut self.0 {
            let own = (text.len() - text.trim_start_matches(' ').len()).min(spaces);
            text.drain(..own);
            spaces = if text.is_empty() { spaces - own } else { 0 };
        }
        self
    }

    /// An ellipsis stands for those columns, and covers the next one.
    pub fn without(self, columns: Range<usize>) -> Self {
        if columns.is_empty() || self.width() <= columns.start {
            return self;
        }
        let part = |wanted: Range<usize>| {
            let mut column = 0;
            let mut is_wanted = |c: &char| {
                column += c.width().unwrap_or(0);
                wanted.contains(&column.saturating_sub(1))
            };
            Self(Vec::from_iter(self.0.iter().map(|(text, style)| {
                (text.chars().filter(&mut is_wanted).collect(), *style)
            })))
        };
        part(0..columns.start)
            .and("…", theme::FAINT)
            .join(part(columns.end + 1..usize::MAX))
    }

    pub fn restyled(mut self, style: Style) -> Self {
        self.0.iter_mut().for_each(|piece| piece.1 = style);
        self
    }

    /// Wrapped, with the later lines indented.
    pub fn hanging(&self, width: u16) -> Vec<Self> {
        if self.width() <= width.into() {
            return vec![self.clone()];
        }
        let indents = [""].into_iter().chain(std::iter::repeat("  "));
        let lines = indents.zip(self.wrapped(width.saturating_sub(2)));
        lines
            .map(|(indent, line)| Self::new(indent, theme::PLAIN).join(line))
            .collect()
    }

    /// At most this wide. If more than spaces is left out, it ends in an ellipsis.
    pub fn cut(&self, width: usize) -> Self {
        let is_cut = self.plain().trim_end().width() > width;
        let mut room = Some(width.saturating_sub(is_cut.into()));
        let mut fits = |c: &char| {
            room = room.and_then(|room| room.checked_sub(c.width().unwrap_or(0)));
            room.is_some()
        };
        let pieces = (self.0.iter())
            .map(|(text, style)| (text.chars().take_while(&mut fits).collect(), *style));
        Self(pieces.collect()).and(if is_cut { "…" } else { "" }, theme::FAINT)
    }

    /// Broken at spaces into lines of at most this width, but for words that are longer.
    pub fn wrapped(&self, width: u16) -> Vec<Self> {
        let (mut lines, mut line) = (Vec::new(), Self::default());
        for (text, style) in &self.0 {
            for word in text.split_inclusive(' ') {
                if line.width() > 0 && line.width() + word.trim_end().width() > width.into() {
                    lines.push(std::mem::take(&mut line));
                }
                line.0.push((word.to_owned(), *style));
            }
        }
        lines.push(line);
        lines
    }

    /// Draws on the first line of `area`. What does not fit ends in an ellipsis.
    pub fn draw(&self, screen: &mut Buffer, area: Rect) {
        let area = area.intersection(screen.area);
        if area.is_empty() {
            return;
        }
        let mut x = area.x;
        for (text, style) in self.cut(area.width.into()).0 {
            let style = Style::reset().patch(style);
            x = (screen.set_stringn(x, area.y, text, (area.right() - x).into(), style)).0;
        }
    }

    /// Draws at the right of `area`, and gives what is left of it.
    pub fn draw_right(&self, screen: &mut Buffer, area: Rect) -> Rect {
        let width = area.width.min(clamp(self.width()));
        let (left, right) = split_columns(area, area.width - width);
        self.draw(screen, right);
        split_columns(left, left.width.saturating_sub(u16::from(width > 0))).0
    }
}

pub fn clamp(size: usize) -> u16 {
    size.try_into().unwrap_or(u16::MAX)
}

/// The first `width` columns and the rest.
pub fn split_columns(area: Rect, width: u16) -> (Rect, Rect) {
    let width = width.min(area.width);
    let rest = Rect::new(area.x + width, area.y, area.width - width, area.height);
    (Rect { width, ..area }, rest)
}

/// Takes up to `height` lines off the top of `area`.
pub fn take_lines(area: &mut Rect, height: u16) -> Rect {
    let height = height.min(area.height);
    let top = Rect { height, ..*area };
    (area.y, area.height) = (area.y + height, area.height - height);
    top
}

/// Takes up to `height` lines off the bottom of `area`.
pub fn take_last_lines(area: &mut Rect, height: u16) -> Rect {
    let rest = take_lines(area, area.height.saturating_sub(height));
    std::mem::replace(area, rest)
}

pub fn fill(screen: &mut Buffer, area: Rect, symbol: &str, style: Style) {
    for cell in area.intersection(screen.area).positions() {
        screen[cell].reset();
        screen[cell].set_symbol(symbol).set_style(style);
    }
}

/// A horizontal line with a title at its left and a remark at its right.
pub fn rule(screen: &mut Buffer, area: Rect, title: Text, remark: Text) {
    fill(screen, area, "─", theme::RULE);
    let space = || Text::new(" ", theme::PLAIN);
    let spaced = |text: Text| match text.width() {
        0 => text,
        _ => space().join(text).join(space()),
    };
    let title = Text::new("─", theme::RULE).join(spaced(title));
    let remark = spaced(remark).and("─", theme::RULE);
    if title.width() + remark.width() <= area.width.into() {
        remark.draw_right(screen, area);
    }
    title.draw(screen, area);
}

/// The end of `text`, in at most this many columns.
pub fn tail(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let fits = |(_, c): &(usize, char)| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    let start = text.char_indices().rev().take_while(fits).last();
    format!("…{}", start.map_or("", |(start, _)| &text[start..])).into()
}
