//! Lines of a diff, with their changed characters in sight.

use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::findings::words::quote::Quote;
use crate::tui::paint::Text;
use crate::tui::theme;

/// Columns that are kept in sight from the first change on.
const AFTER: usize = 16;

/// How far to scroll sideways, so that a change at this column of lines so wide is seen.
pub fn shift_for(column: usize, widest: usize, room: usize) -> usize {
    match (column + AFTER).min(widest) > room {
        true => column.saturating_sub(room / 3).min(widest + 1 - room),
        false => 0,
    }
}

/// The columns to leave out: `chosen` many if the user has scrolled. A printed line keeps its first
/// word, which is mostly the step.
pub fn hidden(quotes: &[Quote], width: u16, chosen: Option<usize>) -> Range<usize> {
    const MOST_KEPT: usize = 20;
    let lead = quotes.first().map_or(0, |it| it.lead.width());
    let word = quotes.first().filter(|_| lead <= 2).and_then(|it| {
        let start = it.text.find(|c| c != ' ')?;
        Some(it.text[..start + it.text[start..].find(' ')?].width() + 1)
    });
    let kept = word.filter(|it| *it <= MOST_KEPT).unwrap_or(0);
    let column = |it: &Quote| {
        Some(
            it.text[..it.changed.first()?.start]
                .width()
                .saturating_sub(kept),
        )
    };
    let widest = quotes.iter().map(|it| it.text.width()).max().unwrap_or(0);
    let room = usize::from(width).saturating_sub(lead + kept);
    let own = || {
        shift_for(
            quotes.iter().find_map(column).unwrap_or(0),
            widest.saturating_sub(kept),
            room,
        )
    };
    kept..kept + chosen.unwrap_or_else(own)
}

pub fn lines(quotes: &[Quote], width: u16, chosen: Option<usize>) -> Vec<Text> {
    without(quotes, hidden(quotes, width, chosen))
}

pub fn without(quotes: &[Quote], columns: Range<usize>) -> Vec<Text> {
    let line = |it: &Quote| {
        Text::new(&it.lead, theme::SIDES[it.run]).join(Text::of_quote(it).without(columns.clone()))
    };
    quotes.iter().map(line).collect()
}
