//! One rank: the heading that Trace and Messages share, and the outline.

use provscope_trace::position::{Level, LevelKind, Position};
use provscope_trace::program::Program;
use provscope_trace::stream::Ending;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::Hit;
use super::list::{self, Content, Line, Window};
use super::rows::Labeller;
use super::strip::Strip;
use crate::align::{Findings, describe};
use crate::report::words;
use crate::tui::app::App;
use crate::tui::keys::View;
use crate::tui::outline::{Outline, Shape};
use crate::tui::paint::{self, Text};
use crate::tui::rank::OpenRank;
use crate::tui::theme;

pub fn run_names(findings: &Findings) -> [Text; 2] {
    let names = words::run_names(&findings.alignment);
    [0, 1].map(|side| {
        Text::new(
            super::source::LETTERS[side],
            theme::SIDES[side].patch(theme::STRONG),
        )
        .and(format!(" {}", names[side]), theme::SIDES[side])
    })
}

pub fn heading(app: &mut App, screen: &mut Buffer, area: &mut Rect) {
    let in_outline = app.shows_outline();
    let Some(open) = &app.open else { return };
    let has_blocks = app.findings.alignment.ranks[app.rank as usize]
        .blocks
        .is_some();
    let rank = Text::new(format!(" rank {}  ", app.rank), theme::STRONG)
        .join(damage(&app.findings, app.rank));
    let line = paint::take_lines(area, 1);
    let mut cursor = None;
    if let Some(outline) = open.outline.as_ref().filter(|_| in_outline) {
        let line = tally(open, outline).draw_right(screen, line);
        let room = usize::from(line.width).saturating_sub(rank.width());
        let chain = chain(&app.findings.alignment.program, outline, room);
        rank.join(chain).draw(screen, line);
        let here = outline.here();
        let own = (here.positions.iter().filter_map(Position::last))
            .filter(|it| it.kind == LevelKind::Block);
        cursor = Some(here.blocks.iter().sum::<u64>() + own.count() as u64);
    } else if let Some(ledger) = &open.ledger {
        let line = super::calls::tally(ledger).draw_right(screen, line);
        rank.join(super::calls::title(app.view, ledger))
            .draw(screen, line);
        cursor = (!has_blocks).then(|| ledger.calls_before().iter().sum());
    } else {
        rank.draw(screen, line);
    }
    let line = paint::take_lines(area, (area.height > 4).into());
    let Some(cursor) = cursor else {
        return paint::fill(screen, line, "─", theme::RULE);
    };
    let strip = Strip::new(&app.findings, app.rank, line.width, |_| true);
    let columns = line.columns().zip(0..);
    (app.display.hits).extend(columns.map(|(cell, x)| (cell, Hit::Strip(strip.length_at(x)))));
    strip.with_cursor(cursor).text().draw(screen, line);
}

/// Without this, what a run's record has lost would look like something that it did not do.
fn damage(findings: &Findings, rank: u32) -> Text {
    let endings = findings.alignment.ranks[rank as usize].endings.iter();
    (endings.zip(super::source::LETTERS))
        .filter(|(ending, _)| matches!(ending, Ending::Broken(_)))
        .fold(Text::default(), |text, (_, run)| {
            text.and(format!("{run} is damaged  "), theme::DIFFERS)
        })
}

/// `main › solve › loop[4812]`, or as much of its end as fits.
fn chain(program: &Program, outline: &Outline, room: usize) -> Text {
    let row = outline.current();
    let is_link = matches!(row.summary.shape(), Shape::Call | Shape::Iteration);
    let levels = outline
        .here()
        .position()
        .prefix(row.depth() + usize::from(is_link));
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

fn tally(open: &OpenRank, outline: &Outline) -> Text {
    let significant = &outline.landmarks().significant;
    let all = significant.count_all();
    match open.divergence().filter(|it| significant.contains(*it)) {
        Some(ordinal) => {
            let (own, all) = (
                words::number(significant.below(ordinal) + 1),
                words::number(all),
            );
            Text::new(format!("divergence {own}/{all} "), theme::DIVERGES)
        }
        None => Text::new(words::counted(all, "divergence") + " ", theme::FAINT),
    }
}

pub fn column_titles(findings: &Findings, screen: &mut Buffer, area: &mut Rect) {
    let titles = Line::new(Text::default(), Content::Split(run_names(findings)));
    titles.draw(0, screen, paint::take_lines(area, (area.height > 2).into()));
}

pub fn draw(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    column_titles(&app.findings, screen, &mut area);
    let Some(OpenRank {
        outline: Some(outline),
        ledger,
        ..
    }) = &mut app.open
    else {
        return;
    };
    let display = &mut app.display;
    let mut labeller = Labeller {
        alignment: &app.findings.alignment,
        sources: &mut display.sources,
        ledger: ledger.as_mut(),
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
        Some(list::Row {
            indent: row.indent,
            lines: labeller.lines(row),
        })
    });
    if let Some(window) = window {
        window.draw(display, View::Trace, screen, area);
    }
}
