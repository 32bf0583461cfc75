//! The answer: the likely origin, the classes of ranks, and what follows from each origin.

use std::mem::discriminant;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{self, GUTTER, Line};
use super::strip::Strip;
use super::table::Table;
use crate::align::findings::Class;
use crate::align::origins::{Link, Role};
use crate::align::{Compared, Findings};
use crate::report::words;
use crate::tui::app::{App, Entry};
use crate::tui::keys::View;
use crate::tui::paint::{self, Text};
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
    let origin = findings.origins.first();
    let mut texts = match origin {
        Some(origin) => {
            let [location, event] = words::origin(&findings.alignment, origin);
            vec![
                Text::new("Likely origin: ", theme::DIVERGES).and(location, theme::STRONG),
                Text::new(event, theme::PLAIN),
            ]
        }
        None => vec![Text::new(
            words::verdict(findings),
            theme::verdict(findings.verdict),
        )],
    };
    if !findings.damage.is_empty() {
        let warning = "Part of a run is missing or damaged, and was not compared: see below.";
        texts.push(Text::new(warning, theme::DIFFERS));
    }
    if findings.alignment.compared == Compared::Calls {
        texts.push(Text::new(super::calls::COARSER, theme::DIFFERS));
    }
    texts.extend(origin.map(|origin| Text::new(words::advice(origin), theme::FAINT)));
    texts
}

pub fn draw(app: &mut App, screen: &mut Buffer, area: Rect) {
    let width = area.width.saturating_sub(GUTTER);
    let classes = app.findings.classes.iter();
    let table = Table::new(TITLES, classes.map(|it| cells(&app.findings, it)), width);
    let near = app.selected_entry.saturating_sub(area.height.into())
        ..(app.selected_entry + usize::from(area.height) + 1).min(app.entries.len());
    let rows: Vec<_> = near
        .clone()
        .map(|row| lines(app, row, &table, width))
        .collect();
    let selection = (app.selected_entry - near.start, rows.len());
    list::draw_indexed(
        &mut app.display,
        View::Overview,
        selection,
        (screen, area),
        |row| rows[row].clone(),
    );
}

pub fn text(app: &App, row: usize) -> String {
    sentence(&app.findings, app.entries[row]).plain()
}

fn lines(app: &App, row: usize, table: &Table<4>, width: u16) -> Vec<Line> {
    let (findings, entry) = (&app.findings, app.entries[row]);
    let previous = row.checked_sub(1).map(|row| app.entries[row]);
    let mut lines = Vec::new();
    if let Some(title) = title(findings, entry, previous, table) {
        lines.extend(previous.map(|_| Line::wide(Text::default()).remark()));
        lines.push(Line::wide(title).remark());
    }
    if let Entry::Class(class) = entry {
        let class = &findings.classes[class];
        let strip = Strip::new(findings, class.example, table.strip, |_| true);
        lines.push(Line::wide(
            table.row(cells(findings, class)).join(strip.text()),
        ));
    } else {
        let wrapped = sentence(findings, entry).wrapped(width.saturating_sub(2));
        let hanging =
            |(index, line)| Text::new(if index > 0 { "  " } else { "" }, theme::PLAIN).join(line);
        lines.extend(wrapped.into_iter().enumerate().map(hanging).map(Line::wide));
    }
    lines
}

/// What goes above an entry, if it is the first of its section.
fn title(
    findings: &Findings,
    entry: Entry,
    previous: Option<Entry>,
    table: &Table<4>,
) -> Option<Text> {
    let title = match entry {
        Entry::Origin(index) => {
            let origin = &findings.origins[index];
            let (cause, reaches) = (words::cause(origin.cause), origin.reaches.named());
            &format!(
                "ORIGIN {} of {}: {cause}, reaches {reaches}",
                index + 1,
                findings.origins.len()
            )
        }
        _ if previous.as_ref().map(discriminant) == Some(discriminant(&entry)) => return None,
        Entry::Rival(..) | Entry::Consequence(..) => return None,
        Entry::Class(_) => return Some(table.titles()),
        Entry::Damage(_) => "NOT COMPARED",
        Entry::Stop(_) => "WHERE RANKS STOPPED",
        Entry::Changed(_) => "CHANGED FUNCTIONS, compared by their calls",
        Entry::Note(_) => "NOTES",
    };
    Some(Text::new(title, theme::FAINT))
}

fn sentence(findings: &Findings, entry: Entry) -> Text {
    let link = |lead: &str, link: &Link| {
        Text::new(lead, theme::FAINT)
            .and(words::location(link), theme::STRONG)
            .and(
                format!(": {}", words::event(&findings.alignment, link)),
                theme::PLAIN,
            )
    };
    match entry {
        Entry::Class(index) => {
            let cells = cells(findings, &findings.classes[index]).into_iter();
            cells.fold(Text::default(), |text, cell| {
                text.join(cell).and(" ", theme::PLAIN)
            })
        }
        Entry::Origin(origin) => link("", &findings.origins[origin].at),
        Entry::Rival(origin, rival) => link("race: ", &findings.origins[origin].rivals[rival]),
        Entry::Consequence(origin, step) => link("→ ", &findings.origins[origin].chain[step]),
        Entry::Stop(index) => {
            let stop = &findings.stops[index];
            let run = &words::run_names(&findings.alignment)[stop.side];
            Text::new(format!("{run} "), theme::SIDES[stop.side])
                .and(stop.ranks.named(), theme::STRONG)
                .and(format!(": {}", words::stop(stop)), theme::PLAIN)
        }
        Entry::Damage(index) => Text::new(&findings.damage[index], theme::DIFFERS),
        Entry::Changed(index) => Text::new(words::place(&findings.changed[index][1]), theme::PLAIN),
        Entry::Note(index) => Text::new(&findings.notes[index], theme::PLAIN),
    }
}

fn cells(findings: &Findings, class: &Class) -> [Text; 4] {
    let finding = &findings.ranks[class.example as usize];
    let first = match finding.first {
        Some(_) => theme::PLAIN,
        None => theme::verdict(finding.verdict),
    };
    let role = match finding.role {
        Role::Origin(_) => theme::DIFFERS,
        Role::Follows(_) | Role::None => theme::PLAIN,
    };
    [
        Text::new(class.ranks.brief(), theme::STRONG),
        Text::new(format!("{:>5}", class.ranks.len()), theme::PLAIN),
        Text::new(words::first_divergence(findings, class.example), first),
        Text::new(words::role(findings, class.example), role),
    ]
}
