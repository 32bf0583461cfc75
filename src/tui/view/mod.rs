//! Draws the state. This file has the frame around the views.

mod calls;
mod changes;
mod coverage;
mod details;
mod labels;
pub(super) mod list;
mod output;
pub(super) mod overlay;
mod overview;
mod quotes;
mod sites;
pub(super) mod source;
mod stack;
mod strip;
mod table;
mod trace;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::{App, Question};
use super::display::Hit;
use super::keys::{self, View};
use super::paint::{self, Text};
use super::stack::Stack;
use super::theme;
use crate::findings::words;
use source::SourcePane;

pub use overlay::progress;

/// From this width on, the source is beside the list and not below it.
const WIDE: u16 = 190;
/// With fewer lines than this for both, the list gets them all.
const TALL_ENOUGH: u16 = 12;
/// From so many lines on, the pane stays also for a row that has no source.
const ROOMY: u16 = 30;
/// A title, and enough lines to be worth showing.
const SMALLEST_PANE: u16 = 4;

/// Draws what is known within a few milliseconds. Until [`App::is_settled`], draw again.
pub fn draw(app: &mut App, area: Rect) -> Buffer {
    let mut screen = Buffer::empty(area);
    compose(app, &mut screen);
    app.theme.adapt(&mut screen);
    screen
}

fn compose(app: &mut App, screen: &mut Buffer) {
    app.display.begin_frame();
    let mut body = screen.area;
    footer(app, screen, paint::take_last_lines(&mut body, 1));
    tabs(app, screen, paint::take_lines(&mut body, 1));
    if let Some(top) = &mut app.display.help {
        return overlay::help(screen, body, top);
    }
    match app.view {
        View::Overview => overview::heading(app, screen, &mut body),
        View::Sites => sites::heading(app, screen, &mut body),
        View::Trace | View::Messages => trace::heading(app, screen, &mut body),
        View::Changes => changes::heading(app, screen, &mut body),
        View::Output => output::heading(app, screen, &mut body),
    }
    let stack = app.selected_stack();
    if app.display.source.fills_screen() {
        app.display.list_height = body.height;
        return source(app, stack, screen, body);
    }
    let has_lines = stack
        .frames
        .iter()
        .flatten()
        .flatten()
        .any(|it| it.line.is_some());
    let (list, mut side) = divide(app, has_lines, screen, body);
    match app.view {
        View::Overview => overview::draw(app, screen, list),
        View::Sites => sites::draw(app, screen, list),
        View::Trace if app.shows_outline() => trace::draw(app, screen, list),
        View::Trace | View::Messages => calls::draw(app, screen, list),
        View::Changes => changes::draw(app, screen, list),
        View::Output => output::draw(app, screen, list),
    }
    if side.width < body.width || app.view == View::Messages {
        details::draw(app, screen, &mut side);
    }
    source(app, stack, screen, side);
    if app.view == View::Changes {
        changes::look_further(app);
    }
}

fn source(app: &mut App, stack: Stack, screen: &mut Buffer, area: Rect) {
    app.display.source.is_crowded_out = app.display.source.is_shown && area.height < 2;
    if !app.display.source.is_shown || area.height < 2 {
        app.display.source.is_focused = false;
        return;
    }
    let alignment = app.alignment.clone();
    // Highlighting comes first, since finding the executed lines may take seconds.
    let runs = &alignment.runs;
    SourcePane {
        runs,
        changes: &app.findings.story.changes,
        links: &[],
    }
    .prepare(&mut app.display, stack, area.height);
    coverage::cover(app);
    let ran = |pane: &_, side, place: &_| coverage::lines(&alignment.program, pane, side, place);
    let (origins, story) = (&app.findings.origins, &app.findings.story);
    let links = origins
        .iter()
        .take(1)
        .map(|it| &it.at)
        .chain(story.partings.iter().map(|it| &it.at));
    // In the other views, the cursor may be in another iteration.
    let links = Vec::from_iter(links.filter(|_| app.view == View::Overview));
    SourcePane {
        runs,
        changes: &story.changes,
        links: &links,
    }
    .draw(&mut app.display, &ran, screen, area);
}

/// The areas of the list and of the panes that explain its selected row.
fn divide(app: &App, has_lines: bool, screen: &mut Buffer, mut body: Rect) -> (Rect, Rect) {
    let (has_details, pane) = (app.view == View::Messages, &app.display.source);
    if !(pane.is_shown || has_details) || body.height < TALL_ENOUGH {
        return (body, Rect::ZERO);
    }
    // Printed lines and quotes need the width themselves.
    if body.width >= WIDE && pane.is_shown && !matches!(app.view, View::Output | View::Changes) {
        let (list, side) = paint::split_columns(body, body.width / 2);
        let (border, side) = paint::split_columns(side, 1);
        paint::fill(screen, border, "│", theme::RULE);
        return (list, side);
    }
    let usual = body.height * 2 / 5;
    let is_in_story = app.lists[View::Overview as usize].at < app.entries.story && !pane.is_focused;
    let height = match app.view {
        View::Overview | View::Output if !has_lines && !pane.is_focused && body.height < ROOMY => 0,
        View::Messages if pane.is_shown => body.height * 3 / 5,
        View::Messages => details::LINES,
        View::Overview if is_in_story => {
            let left = body
                .height
                .saturating_sub(overview::story_height(&app.entries, body.width));
            if left < SMALLEST_PANE {
                0
            } else {
                left.min(usual)
            }
        }
        View::Changes => body
            .height
            .saturating_sub(changes::height(&app.findings))
            .max(body.height / 2),
        View::Output => body.height / 4,
        _ => usual,
    };
    let side = paint::take_last_lines(&mut body, height);
    (body, side)
}

fn tabs(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    for (view, number) in View::ALL.into_iter().zip(1..) {
        let tab = match view == app.view {
            true => Text::new(format!(" {number} {view:?} "), theme::CURRENT_TAB),
            false => {
                Text::new(format!(" {number}"), theme::KEY).and(format!(" {view:?} "), theme::PLAIN)
            }
        };
        let own;
        (own, area) = paint::split_columns(area, paint::clamp(tab.width()));
        tab.draw(screen, own);
        app.display.hits.push((own, Hit::Tab(view)));
    }
    let (is_filtered, ignored) = (app.is_filtered(), app.findings.ignored());
    let status = match app.display.filled {
        Some(part) => format!("comparing {:.0}% ", part * 100.0),
        None if is_filtered => "filtered ".to_owned(),
        None if app.findings.ignore.is_empty() => String::new(),
        None => format!(
            "{} ignored ",
            words::number(ignored.divergences + ignored.messages + ignored.outputs)
        ),
    };
    Text::new(status, theme::DIFFERS).draw_right(screen, area);
}

fn footer(app: &App, screen: &mut Buffer, area: Rect) {
    let text = match (&app.prompt, &app.notice) {
        (Some(prompt), _) => {
            let question = match prompt.question {
                Question::Search => " Search: ",
                Question::Filter => " Keep the rows with: ",
                Question::GoTo => " Go to rank (17), iteration (i 4812) or line (cg.c:140): ",
                Question::Export => " Export to (.txt .json .md .html): ",
                Question::Replace => " Press y to replace ",
            };
            let room = usize::from(area.width).saturating_sub(question.len() + 1);
            Text::new(question, theme::KEY)
                .and(paint::tail(&prompt.answer, room), theme::PLAIN)
                .and(" ", theme::CURRENT_TAB)
        }
        (_, Some(Ok(news))) => Text::new(format!(" {news}"), theme::SAME),
        (_, Some(Err(complaint))) => Text::new(format!(" {complaint}"), theme::DIFFERS),
        _ if app.display.help.is_some() => hint("j k", "scroll").join(hint("Esc", "close")),
        _ if app.display.source.is_focused => {
            let back = if app.display.source.is_zoomed {
                "z"
            } else {
                "Tab"
            };
            hint("j k", "scroll")
                .join(hint("H L", "sideways"))
                .join(hint(back, "back"))
        }
        _ if app.ranks().is_some() => {
            let keys = [
                ("1", "back"),
                ("d", "next divergence"),
                ("s", "step"),
                ("l", "unfold"),
                ("4", "messages"),
                ("?", "help"),
            ];
            keys.into_iter()
                .map(|(key, word)| hint(key, word))
                .fold(Text::default(), Text::join)
        }
        _ => return hints(app.view, screen, area),
    };
    text.draw(screen, area);
}

/// Draws as many hints as fit, and always the last two, which are help and quit.
fn hints(view: View, screen: &mut Buffer, area: Rect) {
    let mut hints: Vec<_> = (keys::hints(view).map(|(key, word)| hint(&key, word))).collect();
    let last = hints.split_off(hints.len() - 2).into_iter();
    let mut area = (last.fold(Text::default(), Text::join)).draw_right(screen, area);
    for hint in hints {
        if hint.width() <= usize::from(area.width) + 1 {
            hint.draw(screen, area);
            area = paint::split_columns(area, paint::clamp(hint.width())).1;
        }
    }
}

pub(super) fn hint(key: &str, word: &str) -> Text {
    Text::new(format!(" {key} "), theme::KEY).and(format!("{word} "), theme::FAINT)
}
