//! The story of the comparison, and below it the ranks and what follows from each origin.

use std::iter::repeat;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::list::{self, GUTTER, Line};
use super::quotes;
use super::strip::strip;
use super::table::Table;
use crate::findings::{Findings, Verdict, words};
use crate::tui::app::App;
use crate::tui::entries::{Entries, Entry, Way};
use crate::tui::keys::View;
use crate::tui::paint::{self, Text};
use crate::tui::rows::class_cells;
use crate::tui::theme;

const TITLES: [&str; 4] = ["RANKS", "COUNT", "FIRST DIVERGENCE", "CAUSE"];
const LABEL_WIDTH: u16 = 14;

pub fn heading(app: &App, screen: &mut Buffer, area: &mut Rect) {
    let [first, second] = super::trace::run_names(&app.findings);
    let runs = first.and("  ", theme::PLAIN).join(second);
    let tally = Some(tally(&app.findings)).filter(|_| !app.is_partial());
    paint::rule(
        screen,
        paint::take_lines(area, 1),
        runs,
        tally.unwrap_or_default(),
    );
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

/// How many lines the story takes in full.
pub fn story_height(entries: &Entries, width: u16) -> u16 {
    let story = entries.all[..entries.story].iter();
    paint::clamp(
        story
            .map(|it| lines(it, width.saturating_sub(GUTTER), None).len())
            .sum(),
    )
}

fn lines(entry: &Entry, width: u16, shift: Option<usize>) -> Vec<Text> {
    let indent = if entry.label.is_empty() {
        0
    } else {
        LABEL_WIDTH
    };
    let room = width.saturating_sub(indent);
    let hanging = |text: &Text| match entry.is_brief {
        true => vec![text.clone()],
        false => text.hanging(room),
    };
    let margin = if indent == 0 { "  " } else { "" };
    let quotes = quotes::lines(
        &entry.quotes,
        room.saturating_sub(margin.len() as u16),
        shift,
    );
    let quotes = quotes
        .into_iter()
        .map(|it| Text::new(margin, theme::PLAIN).join(it));
    let texts = entry.lines.iter().flat_map(hanging).chain(quotes);
    let labels = [entry.label].into_iter().chain(repeat(""));
    let line = |(label, text)| {
        Text::new(label, theme::FAINT)
            .padded(indent.into())
            .join(text)
    };
    labels.zip(texts).map(line).collect()
}

/// For each entry of the story, how many of its lines are shown so that all fit. The last ones are
/// the first to shrink.
fn shares(entries: &Entries, width: u16, height: u16) -> Vec<usize> {
    let story = entries.all[..entries.story].iter();
    let mut shares = Vec::from_iter(story.map(|it| lines(it, width, None).len()));
    let mut excess = shares.iter().sum::<usize>().saturating_sub(height.into());
    for share in shares.iter_mut().rev() {
        if excess > 0 {
            excess = excess.saturating_sub(std::mem::replace(share, 1).saturating_sub(1));
        }
    }
    shares
}

pub fn draw(app: &mut App, screen: &mut Buffer, area: Rect) {
    let (findings, entries, selection) = (
        &app.findings,
        &app.entries,
        &app.lists[View::Overview as usize],
    );
    let (width, shift) = (area.width.saturating_sub(GUTTER), app.display.shift);
    let classes = findings.classes.iter();
    let table = Table::new(TITLES, classes.map(|it| class_cells(findings, it)), width);
    let shares = shares(entries, width, area.height);
    let row = |row: usize| {
        let (entry, mut texts) = (&entries.all[row], Vec::new());
        if let Some(title) = &entry.title {
            texts.push(Text::default());
            texts.extend((!title.is_empty()).then(|| Text::new(title, theme::FAINT)));
        }
        let class = Some(entry.way).filter(|_| row >= entries.story);
        texts.extend((class == Some(Way::Class(0))).then(|| table.titles()));
        let remarks = texts.into_iter().map(|it| Line::wide(it).remark());
        let mut own = match class {
            Some(Way::Class(at)) => {
                let class = &findings.classes[at];
                let strip = strip(
                    findings,
                    class.first().unwrap_or(0),
                    table.strip,
                    None,
                    None,
                );
                vec![table.row(class_cells(findings, class)).join(strip)]
            }
            _ => lines(entry, width, shift),
        };
        own.truncate(
            shares
                .get(row)
                .filter(|_| row != selection.at)
                .map_or(usize::MAX, |it| *it),
        );
        remarks.chain(own.into_iter().map(Line::wide)).collect()
    };
    list::draw_selected(&mut app.display, app.view, selection, screen, area, row);
}
