//! One rank: the heading that Trace and Messages share, and the outline.

use provscope_trace::position::{Level, LevelKind, Position};
use provscope_trace::program::Program;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;

use super::labels::Labeller;
use super::list::{self, Content, Line, Window};
use super::strip::strip;
use crate::align::Numbers;
use crate::findings::{Findings, words};
use crate::navigate::describe;
use crate::tui::app::App;
use crate::tui::display::Hit;
use crate::tui::keys::View;
use crate::tui::outline::{Outline, Shape};
use crate::tui::paint::{self, Text};
use crate::tui::theme::{self, LETTERS};

pub fn run_names(findings: &Findings) -> [Text; 2] {
    [0, 1].map(|side| {
        Text::new(LETTERS[side], theme::SIDES[side].patch(theme::STRONG))
            .and(format!(" {}", findings.runs[side].name), theme::SIDES[side])
    })
}

pub fn heading(app: &mut App, screen: &mut Buffer, area: &mut Rect) {
    let in_outline = app.shows_outline();
    let Some(open) = &app.open else { return };
    let name = match app.ranks() {
        Some((first, second)) if first != second => format!(" A rank {first}, B rank {second}  "),
        one => format!(" rank {}  ", one.map_or(app.rank, |it| it.0)),
    };
    let rank = Text::new(name, theme::STRONG).join(damage(&app.findings, app.rank));
    let line = paint::take_lines(area, 1);
    let mut cursor = None;
    if let Some(outline) = open.outline.as_ref().filter(|_| in_outline) {
        let significant = &outline.landmarks().significant;
        let current = open.divergence();
        let tally = tally(significant, current, "divergence", theme::DIVERGES);
        let line = tally.draw_right(screen, line);
        let room = usize::from(line.width).saturating_sub(rank.width());
        let chain = chain(&app.alignment.program, outline, room);
        rank.join(chain).draw(screen, line);
        let here = outline.here();
        let own = (here.positions.iter().filter_map(Position::last))
            .filter(|it| it.kind == LevelKind::Block);
        cursor = Some(here.blocks.iter().sum::<u64>() + own.count() as u64);
    } else if let Some(call_list) = &open.call_list {
        let (differences, current) = (&call_list.differences, Some(call_list.cursor));
        let tally = match call_list.folds {
            true => Text::default(),
            false => tally(differences, current, "difference", theme::DIFFERS),
        };
        let line = tally.draw_right(screen, line);
        let title = super::calls::title(app.view, call_list);
        rank.join(title).draw(screen, line);
        if open.outline.is_none() {
            cursor = Some(call_list.calls_before().iter().sum());
        }
    } else {
        rank.draw(screen, line);
    }
    let line = paint::take_lines(area, (area.height > 4).into());
    let Some(cursor) = cursor else {
        return paint::fill(screen, line, "─", theme::RULE);
    };
    let length = u128::from(app.findings.ranks[app.rank as usize].length);
    let start_of = |column: u128| Hit::Strip((column * length / u128::from(line.width)) as u64);
    (app.display.hits).extend(line.columns().zip((0..).map(start_of)));
    strip(&app.findings, app.rank, line.width, None, Some(cursor)).draw(screen, line);
}

/// Names the damaged runs. Otherwise their lost events would look like a divergence.
fn damage(findings: &Findings, rank: u32) -> Text {
    let endings = (findings.runs.iter()).map(|run| &run.ranks[rank as usize].ending);
    (endings.zip(LETTERS))
        .filter(|(ending, _)| ending.is_broken())
        .fold(Text::default(), |text, (_, run)| {
            text.and(format!("{run} is damaged  "), theme::DIFFERS)
        })
}

/// `main › solve › loop[4812]`, or as much of its end as fits.
fn chain(program: &Program, outline: &Outline, room: usize) -> Text {
    let levels = outline.levels(&[Shape::Call, Shape::Iteration]);
    let link = |level: Level| Text::new(describe::level(program, &level), theme::PLAIN);
    let mut outer = levels.outwards().map(link).peekable();
    let mut chain = outer.next().unwrap_or_default();
    while let Some(link) = outer.next() {
        let longer = link.and(" › ", theme::FAINT).join(chain.clone());
        if longer.width() + if outer.peek().is_some() { 4 } else { 0 } > room {
            return Text::new("… › ", theme::FAINT).join(chain);
        }
        chain = longer;
    }
    chain
}

/// `divergence 2/5` if the cursor is on one of the numbers, and else `5 divergences`.
fn tally(numbers: &Numbers, cursor: Option<u64>, noun: &str, style: Style) -> Text {
    let all = numbers.count_all();
    let Some(cursor) = cursor.filter(|it| numbers.contains(*it)) else {
        return Text::new(words::counted(all, noun) + " ", theme::FAINT);
    };
    let [own, all] = [numbers.below(cursor) + 1, all].map(words::number);
    Text::new(format!("{noun} {own}/{all} "), style)
}

pub fn column_titles(findings: &Findings, screen: &mut Buffer, area: &mut Rect) {
    let titles = Line::new(Text::default(), Content::Split(run_names(findings)));
    titles.draw(0, screen, paint::take_lines(area, (area.height > 2).into()));
}

pub fn draw(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    column_titles(&app.findings, screen, &mut area);
    let Some(open) = &mut app.open else { return };
    let Some(outline) = &mut open.outline else {
        return;
    };
    let display = &mut app.display;
    let mut labeller = Labeller {
        alignment: &app.alignment,
        sources: &mut display.sources,
        call_list: open.call_list.as_mut(),
        values: &mut open.values,
        printout: &open.printout,
        edited: &app.edited,
        width: area.width,
    };
    let indent = outline.current().indent;
    let cursor_line = display.cursor_lines[View::Trace as usize];
    let window = Window::fill(cursor_line, area.height, |offset| {
        if outline.row(offset).is_none() {
            if !display.frame.has_time() {
                let lines = vec![Line::wide(Text::default())];
                return Some(list::Row { indent, lines });
            }
            display.frame.has_worked |= outline.build(offset).is_some();
        }
        let row = outline.row(offset)?;
        let (indent, lines) = (row.indent, labeller.lines(row));
        Some(list::Row { indent, lines })
    });
    if let Some(window) = window {
        window.draw(display, View::Trace, screen, area);
    }
}
