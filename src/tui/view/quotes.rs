//! Lines of a diff, with their changed characters in sight.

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

/// Also gives how far they are scrolled, which is `shift` if the user has chosen one.
pub fn lines(quotes: &[Quote], width: u16, shift: Option<usize>) -> (Vec<Text>, usize) {
    let lead = quotes.first().map_or(0, |it| it.lead.width());
    let column = |it: &Quote| Some(it.text[..it.changed.first()?.start].width());
    let widest = quotes.iter().map(|it| it.text.width()).max().unwrap_or(0);
    let room = usize::from(width).saturating_sub(lead);
    let shift = shift
        .unwrap_or_else(|| shift_for(quotes.iter().find_map(column).unwrap_or(0), widest, room));
    let line = |it: &Quote| {
        Text::new(&it.lead, theme::SIDES[it.run]).join(Text::of_quote(it).shifted(shift))
    };
    (quotes.iter().map(line).collect(), shift)
}
