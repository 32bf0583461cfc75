//! The story of a comparison in words: its headline, and one row for each thing that it tells.

use itertools::Itertools;

use super::{counted, location, number, place, stop};
use crate::findings::{
    Cause, Change, ChangeKind, Fault, Findings, Groups, Growth, Link, Origin, QuotedLine, Reason,
    Stop, Value,
};

/// Longer lists are cut. The JSON report has everything.
const MAX_ITEMS: usize = 3;
const MAX_QUOTED: usize = 3;

/// A label, and its lines.
pub type Row = (&'static str, Vec<String>);

/// The change that the leading origin comes of, if one is known.
pub fn leading_change(findings: &Findings) -> Option<(&Origin, &Change)> {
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
        ChangeKind::Source if origin.is_guess => {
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
        ChangeKind::Library => format!("A library changed: {what}"),
        ChangeKind::Threads | ChangeKind::Environment => format!("A variable changed: {what}"),
    })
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

/// As in a diff: `-` marks the first run's lines, and `+` the second's.
pub fn quoted(lines: &[QuotedLine]) -> Vec<String> {
    let indent = |line: &QuotedLine| line.text.len() - line.text.trim_start_matches(' ').len();
    let indent = lines.iter().map(indent).min().unwrap_or(0);
    let side = |lines: &[QuotedLine]| {
        let mark = if lines[0].run == 0 { '-' } else { '+' };
        let shown = lines.iter().take(MAX_QUOTED).map(|line| match line.number {
            0 => format!("{mark} {}", &line.text[indent..]),
            number => format!("{mark}{number:>5} | {}", &line.text[indent..]),
        });
        let more = lines.len().saturating_sub(MAX_QUOTED) as u64;
        shown
            .chain((more > 0).then(|| format!("{mark} and {}", counted(more, "more line"))))
            .collect_vec()
    };
    lines
        .chunk_by(|a, b| a.run == b.run)
        .flat_map(side)
        .collect()
}

/// `24.6094 | 24.6192, 4e-4 apart`.
pub fn values(link: &Link) -> Option<String> {
    let Value {
        name,
        a,
        b,
        relative,
    } = link.values.first()?;
    let name = if name == "value" {
        String::new()
    } else {
        format!("{name}: ")
    };
    let apart = relative
        .filter(|it| it.is_finite())
        .map(|it| format!(", {it:.0e} apart"));
    Some(format!("{name}{a} | {b}{}", apart.unwrap_or_default()))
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

pub fn rows(findings: &Findings) -> Vec<Row> {
    let story = &findings.story;
    let leading = findings.origins.first().and_then(|origin| origin.change);
    let label = if leading.is_some() {
        "also changed"
    } else {
        "changed"
    };
    let others = (story.changes.iter().enumerate()).filter(|(at, _)| Some(*at) != leading);
    let mut rows = vec![(label, changes(others.map(|(_, change)| change)))];
    for parting in &story.partings {
        let what = [Some(parting.at.what.clone()), values(&parting.at)]
            .into_iter()
            .flatten()
            .join(": ");
        let lines = vec![
            format!(
                "{}, {}",
                parting.ranks.named(),
                super::place_and_loops(&parting.at)
            ),
            what,
        ];
        rows.push((
            if parting.is_path {
                "paths part"
            } else {
                "numbers part"
            },
            lines,
        ));
    }
    let is_race = findings
        .origins
        .first()
        .is_some_and(|it| it.cause == Cause::MessageOrder);
    let agreement = (is_race && story.results_agree).then(|| "all later results agree".to_owned());
    rows.push((
        "difference",
        story
            .growth
            .as_ref()
            .map(growth)
            .or(agreement)
            .into_iter()
            .collect(),
    ));
    for output in &story.outputs {
        rows.push((
            "output",
            [vec![output.what.clone()], quoted(&output.lines)].concat(),
        ));
    }
    rows.push(("ended", endings(findings)));
    rows.push(("wrong", faults(findings)));
    rows.push(("set aside", set_aside(findings).into_iter().collect()));
    let gaps = findings
        .open_gaps()
        .map(|gap| gap.kind.name())
        .unique()
        .join(", ");
    rows.push((
        "gaps",
        Some(gaps).filter(|it| !it.is_empty()).into_iter().collect(),
    ));
    rows.retain(|(_, lines)| !lines.is_empty());
    rows
}

fn changes<'a>(changes: impl Iterator<Item = &'a Change>) -> Vec<String> {
    let mut kinds = Groups::<_, Vec<_>>::default();
    changes.for_each(|change| kinds.entry(change.kind).or_default().push(&change.what));
    let line = |(kind, all): (ChangeKind, Vec<&String>)| {
        let name = match kind {
            ChangeKind::Source => "source",
            ChangeKind::InputFile => "input",
            ChangeKind::Arguments => "arguments",
            ChangeKind::Compiler => "compiler",
            ChangeKind::Flags => "flags",
            ChangeKind::Library => "library",
            ChangeKind::Threads | ChangeKind::Environment => "variable",
        };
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

fn growth(growth: &Growth) -> String {
    let size = |it: f64| match it {
        0.0 => "under 1e-16".to_owned(),
        f64::INFINITY => "NaN or Inf".to_owned(),
        _ => format!("{it:.0e}"),
    };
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
fn faults(findings: &Findings) -> Vec<String> {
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
    let faults = findings.faults.iter().take(2).filter(|it| !is_told(it));
    let lines = |it: &Fault| {
        [
            format!(
                "in {}: {}",
                findings.runs[it.at.anchor.side.run].name,
                super::check::heading(it)
            ),
            it.at.what.clone(),
        ]
    };
    faults.flat_map(lines).collect()
}

pub fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::Poll => "polling",
        Reason::Ignored => "ignored",
        Reason::Tolerance => "within the tolerance",
        Reason::Baseline => "differs in the baseline too",
        Reason::Race => "a harmless race",
        Reason::Timing => "timings",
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
