//! Findings as the cells and lines of several views.

use unicode_width::UnicodeWidthStr;

use super::paint::Text;
use super::theme;
use crate::findings::words::quote::{Quote, changed};
use crate::findings::words::{check, story};
use crate::findings::{
    Findings, Growth, Place, RankSet, Reason, Role, Site, StackRow, Value, words,
};

/// A longer stack loses its start, so that its ranks and its line stay in sight.
const MAX_STACK_WIDTH: usize = 48;

/// Both numbers, with the digits that differ marked.
pub fn value(value: &Value) -> Text {
    let [name, a, bar, b, apart] = story::value(value);
    let [first, second] = changed([&[&a], &[&b]]).map(|marks| marks.concat());
    let number = |run, text, changed| {
        Text::of_quote(&Quote {
            run,
            lead: String::new(),
            text,
            changed,
        })
    };
    let numbers = number(0, a, first)
        .and(bar, theme::FAINT)
        .join(number(1, b, second));
    Text::new(name, theme::FAINT)
        .join(numbers)
        .and(apart, theme::DIFFERS)
}

pub fn chart(first: f64, chart: &[f32]) -> Text {
    let [first, bars, last] = story::chart(first, chart);
    Text::new(first, theme::PLAIN)
        .and(format!(" {bars} "), theme::DIFFERS)
        .and(last, theme::PLAIN)
}

pub fn stack_tree(rows: &[StackRow]) -> Vec<Text> {
    let label = |row: &StackRow| {
        let room = MAX_STACK_WIDTH
            .saturating_sub(3 * row.branches.len())
            .max(MAX_STACK_WIDTH / 2);
        let label = super::paint::tail(&row.label, room).into_owned();
        check::stack_label(
            &StackRow {
                label,
                ..row.clone()
            },
            ["├─ ", "└─ ", "│  "],
        )
    };
    let cells = Vec::from_iter(rows.iter().map(|row| [label(row), row.ranks.brief()]));
    let [left, middle] = [0, 1].map(|at| cells.iter().map(|it| it[at].width()).max().unwrap_or(0));
    let line = |([label, ranks], row): (&[String; 2], _)| {
        let text = Text::new(label, theme::PLAIN)
            .padded(left)
            .and(format!("  {ranks:middle$}  "), theme::STRONG);
        text.and(check::stack_place(row), theme::FAINT)
    };
    cells.iter().zip(rows).map(line).collect()
}

pub fn class_cells(findings: &Findings, class: &RankSet) -> [Text; 4] {
    let rank = class.first().unwrap_or(0);
    let finding = &findings.ranks[rank as usize];
    let first = match finding.first {
        Some(_) => theme::PLAIN,
        None => theme::verdict(finding.verdict),
    };
    let role = theme::difference(matches!(finding.role, Role::Origin(_)));
    [
        Text::new(class.brief(), theme::STRONG),
        Text::new(format!("{:>5}", class.len()), theme::PLAIN),
        Text::new(words::first_divergence(findings, rank), first),
        Text::new(words::role(findings, rank), role),
    ]
}

pub fn verdict(findings: &Findings) -> Text {
    Text::new(words::verdict(findings), theme::verdict(findings.verdict))
}

/// The rows of Sites are the findings' sites, and then the places whose numbers differ.
pub fn growth_at(findings: &Findings, row: usize) -> Option<&Growth> {
    findings
        .story
        .growths
        .get(row.checked_sub(findings.sites.len())?)
}

pub fn site_cells(findings: &Findings, row: usize) -> [Text; 5] {
    let site = findings.sites.get(row);
    let (place, kind, count, ranks) = match growth_at(findings, row) {
        Some(it) => (
            &it.place,
            if it.is_result { "got" } else { "sent" },
            it.count,
            &it.ranks,
        ),
        None => {
            let it = &findings.sites[row];
            let kind = if it.noise == Some(Reason::Ignored) {
                "ignored"
            } else {
                words::kind(it.kind)
            };
            (&it.places[0], kind, it.count, &it.ranks)
        }
    };
    let is_noise = site.is_some_and(|it| it.noise.is_some());
    let cell = |text: &str, style| Text::new(text, if is_noise { theme::FAINT } else { style });
    let name = site
        .filter(|it| it.column.is_some())
        .map_or_else(|| short_name(place), words::site);
    let count = if count < 1_000_000 {
        words::number(count)
    } else {
        brief(count)
    };
    [
        cell(&name, theme::STRONG),
        cell(&place.function_name().unwrap_or_default(), theme::PLAIN),
        cell(kind, theme::DIFFERS),
        cell(&format!("{count:>7}"), theme::PLAIN),
        cell(&ranks.brief(), theme::PLAIN),
    ]
}

/// The rank on which to show a site: the `current` one if it diverges there.
pub fn example_of(site: &Site, current: u32) -> u32 {
    let first = site.ranks.first().filter(|_| !site.ranks.contains(current));
    first.unwrap_or(current)
}

/// `cg.c:140`, or a block's name without its function, which is in sight anyway.
pub fn short_name(place: &Place) -> String {
    let (name, function) = (place.to_string(), place.function.as_deref());
    let rest = function.and_then(|function| name.strip_prefix(function)?.strip_prefix(':'));
    rest.unwrap_or(&name).to_owned()
}

/// `812`, `40k`, `1.2G`.
pub fn brief(count: u64) -> String {
    let thousands = count.max(1).ilog10() / 3;
    let scaled = count as f64 / 1000f64.powi(thousands as i32);
    match ["", "k", "M", "G", "T", "P", "E"][thousands as usize] {
        "" => count.to_string(),
        unit if scaled < 9.95 => format!("{scaled:.1}{unit}"),
        unit => format!("{scaled:.0}{unit}"),
    }
}
