//! Draws the screen of one run.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::OneRun;
use crate::findings::words::check;
use crate::tui::keys::View;
use crate::tui::paint::{self, Text};
use crate::tui::selection::Selection;
use crate::tui::theme;
use crate::tui::view::list::{self, GUTTER, Line};
use crate::tui::view::source::SourcePane;
use crate::tui::view::{hint, overlay};

/// With fewer lines than this, the list gets them all.
const TALL_ENOUGH: u16 = 16;

pub fn draw(app: &mut OneRun, area: Rect) -> Buffer {
    let (mut screen, mut body) = (Buffer::empty(area), area);
    app.display.begin_frame();
    footer(app).draw(&mut screen, paint::take_last_lines(&mut body, 1));
    let (title, verdict) = (check::title(&app.checked), check::verdict(&app.checked));
    let line = paint::take_lines(&mut body, 1);
    paint::rule(
        &mut screen,
        line,
        Text::new(title, theme::STRONG),
        Text::new(verdict, theme::PLAIN),
    );
    match &mut app.display.help {
        Some(top) => overlay::help(&mut screen, body, top),
        None => rows(app, &mut screen, body),
    }
    app.theme.adapt(&mut screen);
    screen
}

fn rows(app: &mut OneRun, screen: &mut Buffer, mut area: Rect) {
    let is_zoomed = app.display.source.fills_screen();
    if is_zoomed || (app.display.source.is_shown && area.height >= TALL_ENOUGH) {
        let height = if is_zoomed {
            area.height
        } else {
            area.height / 3
        };
        let pane = SourcePane {
            runs: std::slice::from_ref(&app.run),
            changes: &[],
            links: &[],
        };
        pane.prepare(
            &mut app.display,
            app.rows[app.selected].stack.clone(),
            height,
        );
        pane.draw(
            &mut app.display,
            &|_, _, _| Default::default(),
            screen,
            paint::take_last_lines(&mut area, height),
        );
    }
    let width = area.width.saturating_sub(GUTTER + 2);
    let lines = |at: usize| {
        let row = &app.rows[at];
        let title = row
            .title
            .into_iter()
            .flat_map(|it| [Text::default(), Text::new(it, theme::FAINT)]);
        let details = row
            .details
            .iter()
            .flat_map(|it| it.wrapped(width))
            .map(|it| Text::new("  ", theme::PLAIN).join(it));
        let remark = |text| Line::wide(text).remark();
        title
            .map(remark)
            .chain([Line::wide(row.text.clone())])
            .chain(details.map(remark))
            .collect()
    };
    list::draw_selected(
        &mut app.display,
        View::Overview,
        &Selection::new(app.rows.len(), app.selected),
        screen,
        area,
        lines,
    );
}

fn footer(app: &OneRun) -> Text {
    let row = &app.rows[app.selected];
    match (&app.prompt, &app.complaint) {
        (Some(answer), _) => Text::new(" Open a rank (2), or two (2 0): ", theme::KEY)
            .and(answer, theme::PLAIN)
            .and(" ", theme::CURRENT_TAB),
        (_, Some(complaint)) => Text::new(format!(" {complaint}"), theme::DIFFERS),
        _ if app.display.help.is_some() => hint("j k", "scroll").join(hint("Esc", "close")),
        _ => {
            let pair = row
                .beside
                .map(|other| hint("Enter", &format!("rank {} beside {other}", row.rank)));
            let others = [
                hint("s", &format!("step through rank {}", row.rank)),
                hint(":", "other ranks"),
                hint("?", "help"),
                hint("q", "quit"),
            ];
            pair.into_iter()
                .chain(others)
                .fold(Text::default(), Text::join)
        }
    }
}
