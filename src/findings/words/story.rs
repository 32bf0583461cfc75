//! The story of a comparison in words: its headline, and one row for each thing that it tells.

use itertools::Itertools;

use super::quote::{self, Quote};
use super::{counted, location, number, place, stop};
use crate::findings::{
    Cause, Change, ChangeKind, Event, Fault, Findings, Groups, Growth, Link, Origin, Output,
    Parting, QuotedLine, Reason, Stop, Value,
};

/// Longer lists are cut. The JSON report has everything.
const MAX_ITEMS: usize = 3;
/// A larger distance is no rounding, and says more as a fraction.
const MAX_ULPS: u64 = 1000;
const MAX_QUOTED: usize = 3;
/// So many are quoted under the headline, which leaves room for the rest of the first screen.
const MAX_OTHER_EDITS: usize = 2;

pub struct Row<'a> {
    pub label: &'static str,
    pub lines: Vec<String>,
    /// They follow the lines.
    pub quotes: Vec<Quote>,
    pub about: About<'a>,
}

/// Where a row leads.
#[derive(Clone, Copy)]
pub enum About<'a> {
    /// The change with this index, and those after it.
    Changes(usize),
    /// Its values are not among the lines.
    Link(&'a Link),
    Growth(&'a Growth),
    Output(&'a Output),
    Ending,
    Noise,
    Gaps,
    Nothing,
}

impl Row<'_> {
    /// The lines for a report, but for the quotes.
    pub fn sentences(&self) -> Vec<String> {
        let mut lines = self.lines.clone();
        if let (About::Link(link), Some(last)) = (self.about, lines.last_mut()) {
            last.extend(values(link).map(|it| format!(": {it}")));
        }
        lines
    }
}

/// The change that the leading origin comes of, if one is known.
fn leading_change(findings: &Findings) -> Option<(&Origin, &Change)> {
    let origin = findings.origins.first()?;
    Some((origin, &findings.story.changes[origin.change?]))
}

/// `An edit changed the run: grid.c:41 in relax`. `None` if the cause is where the runs first differ.
pub fn cause_headline(findings: &Findings) -> Option<String> {
    let Some((origin, change)) = leading_change(findings) else {
        let origin = (findings.origins.first()).filter(|it| it.culprit.is_some())?;
        return Some(format!("Likely origin: {}", place(origin.place())));
    };
    let what = &change.what;
    Some(match change.kind {
        ChangeKind::Source if origin.culprit.is_none() => {
            format!("An edit may have changed the run: {what}")
        }
        // Even an edit that this rank never ran can reach it, through a file or a window.
        ChangeKind::Source if origin.is_guess || findings.story.changes.len() > 1 => {
            format!(
                "An edit may have changed the run: {}",
                place(origin.place())
            )
        }
        ChangeKind::Source => format!("An edit changed the run: {}", place(origin.place())),
        ChangeKind::InputFile => format!("The input changed: {what}"),
        ChangeKind::Arguments => format!("The arguments changed: {what}"),
        ChangeKind::Compiler => format!("The compiler changed: {what}"),
        ChangeKind::Flags => format!("The compiler's flags changed: {what}"),
        ChangeKind::Ranks => format!("The number of ranks changed: {what}"),
        ChangeKind::Library => format!("A library changed: {what}"),
        ChangeKind::Threads | ChangeKind::Environment => format!("A variable changed: {what}"),
    })
}

/// The edits that follow the headline's own: each one's heading, and its index among the changes.
pub fn other_edits(findings: &Findings) -> impl Iterator<Item = (String, usize)> {
    let heading = |at: usize| format!("Or this edit: {}", findings.story.changes[at].what);
    let quoted = findings.other_edits().iter().take(MAX_OTHER_EDITS);
    quoted.map(move |&at| (heading(at), at))
}

pub fn origin_heading(findings: &Findings) -> Option<String> {
    let origin = findings.origins.first()?;
    let lead = if origin.change.is_some() || origin.culprit.is_some() {
        "It first shows"
    } else {
        "Likely origin"
    };
    Some(format!("{lead}: {}", location(&origin.at)))
}

pub fn headline(findings: &Findings) -> Option<String> {
    cause_headline(findings).or_else(|| origin_heading(findings))
}

pub fn quoted(lines: &[QuotedLine]) -> Vec<Quote> {
    quote::quoted(lines, MAX_QUOTED)
}

/// `24.6094 | 24.6192, 4e-4 apart`.
pub fn values(link: &Link) -> Option<String> {
    let first = link.values.iter().find(|it| it.a != it.b)?;
    // What a branch compared a number with is as much to the point.
    let is_branch = matches!(link.anchor.event, Event::Divergence(_));
    let shown = if is_branch {
        &link.values[..]
    } else {
        std::slice::from_ref(first)
    };
    Some(Vec::from_iter(shown.iter().take(MAX_ITEMS).map(|it| value(it).concat())).join("; "))
}

/// The name, one number, a bar, the other number, and their distance.
pub fn value(
    Value {
        name,
        a,
        b,
        relative,
        ulps,
    }: &Value,
) -> [String; 5] {
    let name = (name != "value").then(|| format!("{name}: "));
    let apart = relative.filter(|it| it.is_finite()).map(|it| match *ulps {
        Some(ulps @ ..MAX_ULPS) => format!(", {} apart", super::counted(ulps, "ulp")),
        _ => format!(", {it:.0e} apart"),
    });
    [
        name.unwrap_or_default(),
        a.clone(),
        " | ".into(),
        b.clone(),
        apart.unwrap_or_default(),
    ]
}

/// `called from solve at cg.c:140, from main at main.c:12`.
pub fn callers(link: &Link) -> Option<String> {
    let own = link.stack.iter().position(|frame| frame == link.place())?;
    let callers = link.stack[own + 1..]
        .iter()
        .filter(|it| it.line.is_some() || it.function.is_some());
    let mut callers = callers
        .take(MAX_ITEMS + 1)
        .map(super::short_place)
        .peekable();
    callers.peek()?;
    Some(format!("called from {}", callers.join(" < ")))
}

pub fn rows(findings: &Findings) -> Vec<Row<'_>> {
    let story = &findings.story;
    let row = |label, lines, about| Row {
        label,
        lines,
        quotes: Vec::new(),
        about,
    };
    let leading = findings.leading_change();
    let label = if leading.is_some() {
        "also changed"
    } else {
        "changed"
    };
    let suspects = findings.other_edits();
    let others =
        (0..story.changes.len()).filter(|at| Some(*at) != leading && !suspects.contains(at));
    let of_changes = |label, all: &[usize]| {
        let lines = changes(all.iter().map(|at| &story.changes[*at]));
        Some(row(label, lines, About::Changes(*all.first()?)))
    };
    let unquoted = suspects.get(MAX_OTHER_EDITS..).unwrap_or_default();
    let mut rows = Vec::from_iter(of_changes("or else", unquoted));
    rows.extend(of_changes(label, &others.collect_vec()));
    for Parting { is_path, ranks, at } in &story.partings {
        let has_parted = findings
            .origins
            .first()
            .is_some_and(|it| matches!(it.at.anchor.event, Event::Divergence(_)));
        let label = match is_path {
            true if has_parted => "part again",
            true => "paths part",
            false => "numbers part",
        };
        let place = format!("{}, {}", ranks.named(), super::place_and_loops(at));
        rows.push(row(label, vec![place, at.what.clone()], About::Link(at)));
    }
    let is_race = (findings.origins.first()).is_some_and(|it| it.cause == Cause::MessageOrder);
    if let Some(it) = &story.growth {
        rows.push(row("difference", vec![growth(it)], About::Growth(it)));
    } else if is_race && story.results_agree {
        rows.push(row(
            "difference",
            vec!["all later results agree".into()],
            About::Nothing,
        ));
    }
    rows.extend(story.outputs.iter().map(|output| {
        Row {
            quotes: Vec::from_iter(
                quoted(&output.lines)
                    .into_iter()
                    .filter(|it| !it.text.trim().is_empty()),
            ),
            ..row("output", vec![output.what.clone()], About::Output(output))
        }
    }));
    rows.push(row("ended", endings(findings), About::Ending));
    for fault in faults(findings) {
        let run = &findings.runs[fault.at.anchor.side.run].name;
        let heading = format!("in {run}: {}", super::check::heading(fault));
        rows.push(row(
            "wrong",
            vec![heading, fault.at.what.clone()],
            About::Link(&fault.at),
        ));
    }
    rows.push(row(
        "set aside",
        Vec::from_iter(set_aside(findings)),
        About::Noise,
    ));
    let gaps = findings
        .open_gaps()
        .map(|gap| gap.kind.name())
        .unique()
        .join(", ");
    rows.extend((!gaps.is_empty()).then(|| row("gaps", vec![gaps], About::Gaps)));
    rows.retain(|row| !row.lines.is_empty());
    rows
}

pub fn change_kind(kind: ChangeKind) -> &'static str {
    match kind {
        ChangeKind::Source => "source",
        ChangeKind::InputFile => "input",
        ChangeKind::Arguments => "arguments",
        ChangeKind::Compiler => "compiler",
        ChangeKind::Flags => "flags",
        ChangeKind::Library => "library",
        ChangeKind::Ranks => "ranks",
        ChangeKind::Threads | ChangeKind::Environment => "variable",
    }
}

fn changes<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<String> {
    let mut kinds = Groups::<_, Vec<_>>::default();
    changes.for_each(|change| kinds.entry(change.kind).or_default().push(&change.what));
    let line = |(kind, all): (ChangeKind, Vec<&String>)| {
        let name = change_kind(kind);
        let more = all.len().saturating_sub(MAX_ITEMS) as u64;
        let more = (more > 0).then(|| format!(" and {} more", number(more)));
        format!(
            "{name} {}{}",
            all.iter().take(MAX_ITEMS).join(", "),
            more.unwrap_or_default()
        )
    };
    kinds.into_iter().map(line).collect()
}

/// A relative difference.
pub fn size(relative: f64) -> String {
    match relative {
        ..1e-16 => "under 1e-16".to_owned(),
        f64::INFINITY => "NaN or Inf".to_owned(),
        _ => format!("{relative:.0e}"),
    }
}

/// The height of each part of a chart, above 0 and up to 1 on a scale of logarithms. `None` where
/// nothing differs.
pub fn heights(chart: &[f32]) -> impl Iterator<Item = Option<f32>> {
    let finite = chart
        .iter()
        .filter(|it| it.is_normal())
        .map(|it| it.log10());
    let (low, high) = finite.minmax().into_option().unwrap_or_default();
    // Less than a factor of ten is not blown up to look like growth.
    let range = (high - low).max(1.0);
    let height = move |it: &f32| (0.125 + 0.875 * (it.log10() - low) / range).min(1.0);
    chart.iter().map(move |it| (*it > 0.0).then(|| height(it)))
}

/// `4e-4 ▁▁▂▃▅▆█ 3e-1`: the first size, the parts of the run that differ, and the last size.
pub fn chart(first: f64, chart: &[f32]) -> [String; 3] {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let bars = heights(chart)
        .flatten()
        .map(|it| BARS[((it * 8.0).round() as usize).clamp(1, 8) - 1]);
    let last = chart
        .iter()
        .rfind(|it| **it > 0.0)
        .map_or(first, |it| f64::from(*it));
    [size(first), bars.collect(), size(last)]
}

fn growth(growth: &Growth) -> String {
    let Growth {
        function,
        place,
        count,
        ..
    } = growth;
    let sizes = match [growth.first, growth.largest].map(size) {
        [first, largest] if first == largest => first,
        [first, largest] => format!("{first} at first, {largest} at most,"),
    };
    format!(
        "{sizes} in {} of {function} at {place}",
        counted(*count, "call")
    )
}

fn endings(findings: &Findings) -> Vec<String> {
    let mut lines = Vec::from_iter(findings.story.endings.iter().map(|it| it.join(" | ")));
    let stops = findings
        .stops
        .iter()
        .filter(|it| it.waits_for.is_empty())
        .take(2);
    let mut stops = stops.collect_vec();
    stops.extend(findings.stops.first().filter(|_| stops.is_empty()));
    let line = |it: &Stop| {
        format!(
            "{} of {}: {}",
            it.ranks.named(),
            findings.runs[it.run].name,
            stop(it)
        )
    };
    lines.extend(stops.into_iter().map(line));
    lines
}

/// What a run shows by itself, unless the endings or the headline have said it.
fn faults(findings: &Findings) -> impl Iterator<Item = &Fault> {
    let is_told = |it: &&Fault| {
        let is_ending = |stop: &Stop| {
            stop.own_end
                .as_ref()
                .is_some_and(|(how, _)| *how == it.at.what)
        };
        findings.stops.iter().any(is_ending)
            || findings
                .origins
                .first()
                .is_some_and(|first| first.at.what == it.at.what)
    };
    findings
        .faults
        .iter()
        .take(2)
        .filter(move |it| !is_told(it))
}

pub fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::Poll => "polling",
        Reason::Ignored => "ignored",
        Reason::Tolerance => "within the tolerance",
        Reason::Baseline => "differs in the baseline too",
        Reason::Unsure => "may be noise",
        Reason::Race => "a harmless race",
        Reason::Timing => "timings",
        Reason::Output => "other output",
    }
}

fn set_aside(findings: &Findings) -> Option<String> {
    let mut reasons = Groups::<_, Vec<_>>::default();
    (findings.noise.iter())
        .for_each(|noise| reasons.entry(noise.reason).or_default().push(&noise.place));
    let part = |(why, places): (Reason, Vec<&_>)| match places[..] {
        [place] => format!("{} ({place})", reason(why)),
        _ => format!(
            "{} ({})",
            reason(why),
            counted(places.len() as u64, "place")
        ),
    };
    (!reasons.is_empty()).then(|| reasons.into_iter().map(part).join("; "))
}
