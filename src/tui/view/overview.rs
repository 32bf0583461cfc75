//! The answer: the likely origin, the classes of ranks, and what follows from each origin.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{self, GUTTER, Line};
use super::strip::strip;
use super::table::Table;
use crate::findings::words::story;
use crate::findings::{Compared, Findings, words};
use crate::tui::app::App;
use crate::tui::paint::{self, Text};
use crate::tui::rows::{class_cells, verdict};
use crate::tui::theme;

const TITLES: [&str; 4] = ["RANKS", "COUNT", "FIRST DIVERGENCE", "CAUSE"];

pub fn heading(app: &App, screen: &mut Buffer, area: &mut Rect) {
    let findings = &app.findings;
    let [first, second] = super::trace::run_names(findings);
    let runs = first.and("  ", theme::PLAIN).join(second);
    paint::rule(screen, paint::take_lines(area, 1), runs, Text::default());
    let texts = answer(findings);
    let wrapped = (texts.iter()).flat_map(|text| text.wrapped(area.width.saturating_sub(2)));
    let lines: Vec<_> = wrapped.take((area.height / 3).into()).collect();
    for line in lines {
        (Text::new(" ", theme::PLAIN).join(line)).draw(screen, paint::take_lines(area, 1));
    }
    paint::take_lines(area, (area.height >= 14).into());
}

fn answer(findings: &Findings) -> Vec<Text> {
    let mut texts =
        Vec::from_iter(story::cause_headline(findings).map(|it| Text::new(it, theme::DIVERGES)));
    let quoted = story::leading_change(findings).map(|(_, change)| story::quoted(&change.lines));
    texts.extend(
        quoted
            .into_iter()
            .flatten()
            .map(|line| Text::new(line, theme::STRONG)),
    );
    match findings.origins.first() {
        Some(origin) => {
            let lead = if texts.is_empty() {
                "Likely origin: "
            } else {
                "It first shows: "
            };
            texts.push(
                Text::new(lead, theme::DIVERGES).and(words::location(&origin.at), theme::STRONG),
            );
            let values = story::values(&origin.at).map(|values| format!(": {values}"));
            texts.push(
                Text::new(&origin.at.what, theme::PLAIN)
                    .and(values.unwrap_or_default(), theme::PLAIN),
            );
        }
        None => texts.push(verdict(findings)),
    }
    if findings.gaps.iter().any(|gap| gap.kind.is_damage()) {
        let warning = "Part of a run is missing or damaged, and was not compared: see below.";
        texts.push(Text::new(warning, theme::DIFFERS));
    }
    if findings.compared == Compared::Calls {
        texts.push(Text::new(super::calls::COARSER, theme::DIFFERS));
    }
    texts.extend((findings.origin_groups.first()).map(|it| Text::new(&it.advice, theme::FAINT)));
    texts
}

pub fn draw(app: &mut App, screen: &mut Buffer, area: Rect) {
    let (findings, entries) = (&app.findings, &app.entries);
    let width = area.width.saturating_sub(GUTTER);
    let classes = findings.classes.iter();
    let table = Table::new(TITLES, classes.map(|it| class_cells(findings, it)), width);
    let row = |row: usize| {
        let mut lines = Vec::new();
        if let Some(title) = &entries[row].title {
            let texts = [Text::default(), Text::new(title, theme::FAINT)];
            lines.extend(texts.map(|text| Line::wide(text).remark()));
        }
        if let Some(class) = findings.classes.get(row) {
            let rank = class.first().unwrap_or(0);
            let strip = strip(findings, rank, table.strip, None, None);
            lines.extend((row == 0).then(|| Line::wide(table.titles()).remark()));
            let cells = table.row(class_cells(findings, class));
            lines.push(Line::wide(cells.join(strip)));
        } else {
            let wrapped = entries[row].text.wrapped(width.saturating_sub(2));
            let indents = [""].into_iter().chain(std::iter::repeat("  "));
            let line = |(indent, line)| Line::wide(Text::new(indent, theme::PLAIN).join(line));
            lines.extend(indents.zip(wrapped).map(line));
        }
        lines
    };
    let selection = (app.selected_entry, entries.len());
    list::draw_indexed(&mut app.display, app.view, selection, screen, area, row);
}
