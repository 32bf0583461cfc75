//! Every site at which a rank diverges.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{self, GUTTER, Line};
use super::strip::Strip;
use super::table::Table;
use crate::align::describe::readable;
use crate::align::findings::Site;
use crate::align::{Findings, Kind};
use crate::report::words;
use crate::tui::app::App;
use crate::tui::keys::View;
use crate::tui::paint::{self, Text};
use crate::tui::{rank, theme};

const TITLES: [&str; 5] = ["SITE", "FUNCTION", "KIND", "  COUNT", "RANKS"];

pub fn heading(app: &App, screen: &mut Buffer, area: &mut Rect) {
    let sites = &app.findings.sites;
    let divergences = words::counted(sites.iter().map(|site| site.count).sum(), "divergence");
    let title = format!(
        "{divergences} at {}",
        words::counted(sites.len() as u64, "site")
    );
    let place = match sites.is_empty() {
        true => String::new(),
        false => format!("site {}/{}", app.selected_site + 1, sites.len()),
    };
    let (title, place) = (
        Text::new(title, theme::STRONG),
        Text::new(place, theme::FAINT),
    );
    paint::rule(screen, paint::take_lines(area, 1), title, place);
}

pub fn draw(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    let (findings, current) = (&app.findings, app.rank);
    if findings.sites.is_empty() {
        let verdict = Text::new(words::verdict(findings), theme::verdict(findings.verdict));
        return Line::wide(verdict).draw(0, screen, paint::take_lines(&mut area, 1));
    }
    let room = area.width.saturating_sub(GUTTER);
    let table = Table::new(TITLES, findings.sites.iter().map(cells), room);
    Line::wide(table.titles()).draw(0, screen, paint::take_lines(&mut area, 1));
    let selection = (app.selected_site, findings.sites.len());
    list::draw_indexed(
        &mut app.display,
        View::Sites,
        selection,
        (screen, area),
        |row| {
            let site = &findings.sites[row];
            let rank = rank::example_of(site, current);
            let strip = Strip::new(findings, rank, table.strip, |tally| {
                rank::is_tally_of(site, tally)
            });
            vec![Line::wide(table.row(cells(site)).join(strip.text()))]
        },
    );
}

pub fn text(findings: &Findings, row: usize) -> String {
    cells(&findings.sites[row])
        .map(|cell| cell.plain())
        .join(" ")
}

fn cells(site: &Site) -> [Text; 5] {
    let is_noise = site.ignored || site.kind == Kind::Poll;
    let cell = |text: &str, style| Text::new(text, if is_noise { theme::FAINT } else { style });
    let function = site.place[0].function.as_deref().map(readable);
    let kind = if site.ignored {
        "ignored"
    } else {
        words::kind(site.kind)
    };
    let count = match site.count {
        ..1_000_000 => words::number(site.count),
        _ => super::rows::brief(site.count),
    };
    [
        cell(&super::rows::short_name(&site.place[0]), theme::STRONG),
        cell(&function.unwrap_or_default(), theme::PLAIN),
        cell(kind, theme::DIFFERS),
        cell(&format!("{count:>7}"), theme::PLAIN),
        cell(&site.ranks.brief(), theme::PLAIN),
    ]
}
