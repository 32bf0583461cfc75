//! What differs going in, each with its diff.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{self, GUTTER, Line};
use super::quotes;
use crate::findings::Findings;
use crate::findings::words::quote::quoted;
use crate::findings::words::{self, story};
use crate::navigate::lines::First;
use crate::tui::app::App;
use crate::tui::paint::{self, Text};
use crate::tui::theme;

/// The source pane has the rest.
const MAX_QUOTED: usize = 4;
const KIND_WIDTH: usize = 11;

pub fn heading(app: &App, screen: &mut Buffer, area: &mut Rect) {
    let count = words::counted(app.findings.story.changes.len() as u64, "change");
    let [first, second] = super::trace::run_names(&app.findings);
    let legend = Text::new("- ", theme::SIDES[0])
        .join(first)
        .and("  + ", theme::SIDES[1])
        .join(second);
    paint::rule(
        screen,
        paint::take_lines(area, 1),
        Text::new(count, theme::STRONG),
        legend,
    );
}

/// About how many lines the whole list takes.
pub fn height(findings: &Findings) -> u16 {
    let changes = findings.story.changes.iter().take(u16::MAX.into());
    paint::clamp(
        1 + changes
            .map(|it| 1 + it.lines.len().min(2 * MAX_QUOTED + 2))
            .sum::<usize>(),
    )
}

pub fn draw(app: &mut App, screen: &mut Buffer, area: Rect) {
    let (findings, selection) = (&app.findings, &app.lists[app.view as usize]);
    if findings.story.changes.is_empty() {
        let text = "  No change is seen in the sources, the build, the arguments or the inputs.";
        return Text::new(text, theme::PLAIN).draw(screen, area);
    }
    let leading = findings.leading_change();
    let (width, shift) = (area.width.saturating_sub(GUTTER + 2), app.display.shift);
    let ran = |at: usize| {
        let (rank, runs) = app.first_runs.as_ref()?;
        Some(match runs.firsts.get(at)? {
            First::At(..) => Text::new(format!("  rank {rank} ran it"), theme::DIFFERS),
            First::NotYet if !runs.is_complete() => Text::new("  looking…", theme::FAINT),
            First::NotYet => Text::new(format!("  rank {rank} did not run it"), theme::FAINT),
            First::NoCode => Text::new("  has no traced code of its own", theme::FAINT),
        })
    };
    let row = |at: usize| {
        let change = &findings.story.changes[at];
        let kind = Text::new(story::change_kind(change.kind), theme::FAINT).padded(KIND_WIDTH);
        let cause = if leading == Some(at) {
            "  likely cause"
        } else if findings.other_edits().contains(&at) {
            "  possible cause"
        } else {
            ""
        };
        let title = kind
            .and(&change.what, theme::STRONG)
            .and(cause, theme::DIVERGES);
        let title = title.join(ran(at).unwrap_or_default()).hanging(width);
        let quotes = quotes::lines(&quoted(&change.lines, MAX_QUOTED), width, shift);
        let quote = |text| Line::wide(Text::new("  ", theme::PLAIN).join(text)).remark();
        title
            .into_iter()
            .map(Line::wide)
            .chain(quotes.into_iter().map(quote))
            .collect()
    };
    list::draw_selected(&mut app.display, app.view, selection, screen, area, row);
}

/// Finds out which edits ran, as far as this frame's time allows.
pub fn look_further(app: &mut App) {
    if let Some((_, runs)) = app.first_runs.as_mut().filter(|it| !it.1.is_complete()) {
        app.display.frame.work(|| runs.go_on());
        app.display.frame.is_settled = false;
    }
}
