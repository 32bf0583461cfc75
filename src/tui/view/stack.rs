//! The frames of the selected row: a column beside the source, or a line under it.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::hint;
use crate::findings::Place;
use crate::tui::paint::{self, Text};
use crate::tui::stack::{Stack, leader};
use crate::tui::theme;

/// From this width on, the source can spare a column.
const WIDE: u16 = 116;
const TALL_ENOUGH: u16 = 6;

/// Takes its room off `area`.
pub fn draw(stack: &Stack, depth: usize, screen: &mut Buffer, area: &mut Rect) {
    let places = stack
        .frames
        .iter()
        .filter_map(leader)
        .map(|it| it.1)
        .collect_vec();
    if places.len() < 2 || area.height < TALL_ENOUGH {
        return;
    }
    let style = |at: usize, place: &Place| match () {
        _ if at == depth => theme::STRONG,
        _ if place.is_users() => theme::PLAIN,
        _ => theme::FAINT,
    };
    let name = |place: &Place| place.function_name().unwrap_or_else(|| place.to_string());
    let keys = hint("u", "caller").join(hint("U", "back"));
    if area.width < WIDE {
        let line = keys.draw_right(screen, paint::take_last_lines(area, 1));
        let from = depth.saturating_sub(1);
        let names = places.iter().enumerate().skip(from).take(line.width.into());
        let text = Text::new(if from > 0 { " … <" } else { "" }, theme::FAINT);
        let link = |text: Text, (at, place): (usize, &&Place)| {
            let own = if at == depth {
                theme::CURRENT_TAB
            } else {
                style(at, place)
            };
            text.and(if at > from { " < " } else { " " }, theme::FAINT)
                .and(name(place), own)
        };
        return names.fold(text, link).draw(screen, line);
    }
    let column;
    (*area, column) = paint::split_columns(*area, area.width - (area.width * 3 / 10).min(56));
    let (border, mut column) = paint::split_columns(column, 1);
    paint::fill(screen, border, "│", theme::RULE);
    paint::rule(
        screen,
        paint::take_lines(&mut column, 1),
        Text::new("stack", theme::STRONG),
        keys,
    );
    let height = usize::from(column.height);
    let from = depth
        .saturating_sub(height / 2)
        .min(places.len().saturating_sub(height));
    for ((at, place), line) in places.iter().enumerate().skip(from).zip(column.rows()) {
        let at_line = place.line.map(|_| format!("{place} ")).unwrap_or_default();
        let line = Text::new(
            paint::tail(&at_line, usize::from(line.width / 2)),
            theme::FAINT,
        )
        .draw_right(screen, line);
        let name = name(place);
        let name = paint::tail(&name, usize::from(line.width.saturating_sub(1)));
        Text::new(if at == depth { ">" } else { " " }, theme::KEY)
            .and(name, style(at, place))
            .draw(screen, line);
    }
}
