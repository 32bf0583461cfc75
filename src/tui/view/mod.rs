//! Draws the state. This file has the frame around the four views.

mod calls;
mod labels;
pub(super) mod list;
pub(super) mod overlay;
mod overview;
mod sites;
pub(super) mod source;
mod strip;
mod table;
mod trace;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::{App, Question};
use super::display::Hit;
use super::frame::Frame;
use super::keys::{self, View};
use super::paint::{self, Text};
use super::theme;
use crate::findings::{Findings, Verdict, words};

pub use overlay::progress;

/// From this width on, the source is beside the list and not below it.
const WIDE: u16 = 140;
/// With fewer lines than this for both, the list gets them all.
const TALL_ENOUGH: u16 = 12;

/// Draws what is known within a few milliseconds. Until [`App::is_settled`], draw again.
pub fn draw(app: &mut App, area: Rect) -> Buffer {
    let mut screen = Buffer::empty(area);
    compose(app, &mut screen);
    app.theme.adapt(&mut screen);
    screen
}

fn compose(app: &mut App, screen: &mut Buffer) {
    app.display.hits.clear();
    app.display.row_lines.clear();
    app.display.frame = Frame::new(app.display.key_pressed.take());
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
    }
    let (list, mut side) = divide(app, screen, body);
    match app.view {
        View::Overview => overview::draw(app, screen, list),
        View::Sites => sites::draw(app, screen, list),
        View::Trace if app.shows_outline() => trace::draw(app, screen, list),
        View::Trace | View::Messages => calls::draw(app, screen, list),
    }
    if side.width < body.width || app.view == View::Messages {
        calls::details(app, screen, &mut side);
    }
    source::draw(app, screen, side);
}

/// The areas of the list and of the panes that explain its selected row.
fn divide(app: &App, screen: &mut Buffer, mut body: Rect) -> (Rect, Rect) {
    let has_details = app.view == View::Messages;
    if !(app.display.source.is_shown || has_details) || body.height < TALL_ENOUGH {
        return (body, Rect::ZERO);
    }
    if body.width >= WIDE && app.display.source.is_shown {
        let (list, side) = paint::split_columns(body, body.width / 5 * 3);
        let (border, side) = paint::split_columns(side, 1);
        paint::fill(screen, border, "│", theme::RULE);
        return (list, side);
    }
    let height = match app.display.source.is_shown {
        true if has_details => body.height / 2,
        true => body.height / 5 * 2,
        false => calls::DETAIL_LINES,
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
    let ignored = app.findings.ignored();
    if !app.findings.ignore.is_empty() {
        let count = words::number(ignored.divergences + ignored.messages);
        area = Text::new(format!("{count} ignored "), theme::DIFFERS).draw_right(screen, area);
    }
    let tally = tally(&app.findings).and(" ", theme::PLAIN);
    if tally.width() <= area.width.into() && app.ranks().is_none() {
        tally.draw_right(screen, area);
    }
}

fn tally(findings: &Findings) -> Text {
    let count = findings.count(findings.verdict);
    let outcome = match (findings.verdict, words::number(count)) {
        (Verdict::Incomplete, number) if count > 0 => format!("{number} incomplete"),
        (Verdict::Diverged, _) if count == 1 => "1 diverges".to_owned(),
        (Verdict::Diverged, count) => format!("{count} diverge"),
        (verdict, _) => words::verdict_name(verdict).to_owned(),
    };
    let ranks = words::counted(findings.ranks.len() as u64, "rank");
    Text::new(format!("{ranks}, "), theme::PLAIN).and(outcome, theme::verdict(findings.verdict))
}

fn footer(app: &App, screen: &mut Buffer, area: Rect) {
    let text = match (&app.prompt, &app.notice) {
        (Some(prompt), _) => {
            let question = match prompt.question {
                Question::Search => " Search: ",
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
        _ if app.display.source.is_focused => hint("j k", "scroll").join(hint("Tab", "back")),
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
