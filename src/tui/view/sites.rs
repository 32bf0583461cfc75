//! Every site at which a rank diverges.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{self, GUTTER, Line};
use super::strip::strip;
use super::table::Table;
use crate::findings::words;
use crate::tui::app::App;
use crate::tui::paint::{self, Text};
use crate::tui::rows::{example_of, site_cells, verdict};
use crate::tui::theme;

const TITLES: [&str; 5] = ["SITE", "FUNCTION", "KIND", "  COUNT", "RANKS"];

pub fn heading(app: &App, screen: &mut Buffer, area: &mut Rect) {
    let sites = &app.findings.sites;
    let divergences = words::counted(sites.iter().map(|site| site.count).sum(), "divergence");
    let count = words::counted(sites.len() as u64, "site");
    let title = Text::new(format!("{divergences} at {count}"), theme::STRONG);
    let place = match sites.is_empty() {
        true => String::new(),
        false => format!("site {}/{}", app.selected_site + 1, sites.len()),
    };
    let place = Text::new(place, theme::FAINT);
    paint::rule(screen, paint::take_lines(area, 1), title, place);
}

pub fn draw(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    let (findings, current) = (&app.findings, app.rank);
    if findings.sites.is_empty() {
        return Line::wide(verdict(findings)).draw(0, screen, paint::take_lines(&mut area, 1));
    }
    let room = area.width.saturating_sub(GUTTER);
    let table = Table::new(TITLES, findings.sites.iter().map(site_cells), room);
    Line::wide(table.titles()).draw(0, screen, paint::take_lines(&mut area, 1));
    let selection = (app.selected_site, findings.sites.len());
    let row = |row: usize| {
        let site = &findings.sites[row];
        let rank = example_of(site, current);
        let strip = strip(findings, rank, table.strip, Some(site), None);
        vec![Line::wide(table.row(site_cells(site)).join(strip))]
    };
    list::draw_indexed(&mut app.display, app.view, selection, screen, area, row);
}
