//! Every site at which a rank diverges, and then those whose numbers differ.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{self, GUTTER, Line};
use super::strip::strip;
use super::table::Table;
use crate::findings::words;
use crate::tui::app::App;
use crate::tui::paint::{self, Text};
use crate::tui::rows::{chart, example_of, growth_at, site_cells, verdict};
use crate::tui::theme;

const TITLES: [&str; 5] = ["SITE", "FUNCTION", "KIND", "  COUNT", "RANKS"];

/// With less room, only the selected row has a chart, on a line of its own.
const FEWEST_BARS: usize = 6;

pub fn heading(app: &App, screen: &mut Buffer, area: &mut Rect) {
    let (sites, selection) = (&app.findings.sites, &app.lists[app.view as usize]);
    let divergences = words::counted(sites.iter().map(|site| site.count).sum(), "divergence");
    let paths = (!sites.is_empty()).then(|| {
        format!(
            "{divergences} at {}",
            words::counted(sites.len() as u64, "site")
        )
    });
    let growths = app.findings.story.growths.len() as u64;
    let numbers =
        (growths > 0).then(|| format!("numbers differ at {}", words::counted(growths, "site")));
    let title = Vec::from_iter(paths.into_iter().chain(numbers)).join("; ");
    let place = (selection.count() > 0)
        .then(|| format!("site {}/{}", selection.position() + 1, selection.count()));
    let place = Text::new(place.unwrap_or_default(), theme::FAINT);
    paint::rule(
        screen,
        paint::take_lines(area, 1),
        Text::new(title, theme::STRONG),
        place,
    );
}

pub fn draw(app: &mut App, screen: &mut Buffer, mut area: Rect) {
    let (findings, selection, current) = (&app.findings, &app.lists[app.view as usize], app.rank);
    if selection.count() == 0 {
        return Line::wide(verdict(findings)).draw(0, screen, paint::take_lines(&mut area, 1));
    }
    let room = area.width.saturating_sub(GUTTER);
    let near = (selection.position().saturating_sub(area.height.into())..selection.count())
        .map(|at| selection.row(at));
    let table = Table::new(TITLES, near.map(|row| site_cells(findings, row)), room);
    Line::wide(table.titles()).draw(0, screen, paint::take_lines(&mut area, 1));
    let row = |row: usize| {
        let cells = table.row(site_cells(findings, row));
        let Some(growth) = growth_at(findings, row) else {
            let site = &findings.sites[row];
            return vec![Line::wide(cells.join(strip(
                findings,
                example_of(site, current),
                table.strip,
                Some(site),
                None,
            )))];
        };
        // The two sizes take the rest of the strip.
        let bars = usize::from(table.strip).saturating_sub(12).max(1);
        let parts = growth
            .chart
            .chunks(growth.chart.len().div_ceil(bars).max(1));
        let parts = Vec::from_iter(parts.map(|it| it.iter().copied().fold(0.0, f32::max)));
        let mut lines = vec![if bars < FEWEST_BARS {
            cells
        } else {
            cells.join(chart(growth.first, &parts))
        }];
        if bars < FEWEST_BARS && row == selection.at {
            lines.push(Text::new("  ", theme::PLAIN).join(chart(growth.first, &growth.chart)));
        }
        lines.into_iter().map(Line::wide).collect()
    };
    list::draw_selected(&mut app.display, app.view, selection, screen, area, row);
}
