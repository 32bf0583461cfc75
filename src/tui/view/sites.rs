//! Every site at which a rank diverges.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{self, GUTTER, Line};
use super::strip::strip;
use super::table::Table;
use crate::findings::words;
use crate::tui::app::App;
use crate::tui::keys::View;
use crate::tui::paint::{self, Text};
use crate::tui::rows::{example_of, site_cells};
use crate::tui::theme;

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
    let table = Table::new(TITLES, findings.sites.iter().map(site_cells), room);
    Line::wide(table.titles()).draw(0, screen, paint::take_lines(&mut area, 1));
    let selection = (app.selected_site, findings.sites.len());
    let row = |row: usize| {
        let site = &findings.sites[row];
        let strip = strip(
            findings,
            example_of(site, current),
            table.strip,
            Some(site),
            None,
        );
        vec![Line::wide(table.row(site_cells(site)).join(strip))]
    };
    list::draw_indexed(
        &mut app.display,
        View::Sites,
        selection,
        (screen, area),
        row,
    );
}
