//! The findings in words, shared by the viewer and every report. Names in them come from the run,
//! so whoever shows them must escape them.

pub mod calls;
pub mod check;
pub mod quote;
pub mod story;

use itertools::Itertools;
use provscope_trace::merge::Kind;

use super::{
    Cause, Compared, Count, Event, Findings, Iteration, Link, Origin, Place, RankSet, Role, Site,
    Stop, Verdict,
};

pub use calls::call;

/// `4,812`.
pub fn number(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// `1 rank`, `4,096 ranks`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", number(count))
}

pub fn kind(kind: Kind) -> &'static str {
    match kind {
        Kind::Branch => "branch",
        Kind::Loop => "loop",
        Kind::Call => "call",
        Kind::End => "end",
        Kind::Poll => "poll",
    }
}

pub fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Input => "input",
        Cause::MessageOrder => "message order",
        Cause::ReductionOrder => "reduction order",
        Cause::ThreadSchedule => "thread schedule",
        Cause::Stopped => "stopped",
        Cause::Edit => "edit",
        Cause::Build => "build",
        Cause::Library => "library",
        Cause::Clock => "clock",
        Cause::SendBuffer => "send buffer",
        Cause::OneSided => "one-sided",
        Cause::Threads => "threads",
    }
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Identical => "identical",
        Verdict::Equivalent => "equivalent",
        Verdict::ValuesDiffer => "values differ",
        Verdict::MessagesDiffer => "messages differ",
        Verdict::Incomplete => "incomplete",
        Verdict::Diverged => "diverged",
    }
}

/// `diverged: 513 of 4,096 ranks`.
pub fn verdict(findings: &Findings) -> String {
    let all = counted(findings.ranks.len() as u64, "rank");
    let some = format!("{} of {all}", number(findings.count(findings.verdict)));
    let compared = match findings.compared {
        Compared::Blocks => "control flow",
        Compared::Calls => "MPI calls",
        Compared::Results => "results",
    };
    let by_results = findings.compared == Compared::Results;
    let detail = match findings.verdict {
        Verdict::Identical if by_results => "the same results".to_owned(),
        Verdict::Equivalent if by_results => "the results agree".to_owned(),
        Verdict::ValuesDiffer if by_results => "the results do not agree".to_owned(),
        Verdict::Identical => format!("the same {compared} on {all}"),
        Verdict::MessagesDiffer => format!("on {some}, with the same {compared}"),
        Verdict::Equivalent => format!("only noise differs, on {some}"),
        Verdict::ValuesDiffer => format!("on {some}, with the same {compared} and messages"),
        Verdict::Incomplete if findings.count(Verdict::Incomplete) == 0 => {
            format!("no difference found on {all}, but a gap could hide one")
        }
        Verdict::Incomplete => format!("no divergence found, but {some} cannot be fully compared"),
        Verdict::Diverged => some,
    };
    let but = match findings.ignored() == Count::default() {
        true => "",
        false => ", apart from what is ignored",
    };
    format!("{}: {detail}{but}", verdict_name(findings.verdict))
}

/// `old against new`.
pub fn title(findings: &Findings) -> String {
    findings.runs.iter().map(|run| &run.name).join(" against ")
}

/// `step 17, cell 400`, or `iteration 3 of line 30`. Nothing outside loops.
pub fn loops(loops: &[Iteration]) -> Option<String> {
    const SHOWN: usize = 2;
    let name = |it: &Iteration| match (&it.variable, it.line) {
        (Some(variable), _) => format!("{variable} {}", number(it.number)),
        (None, Some(line)) => format!("iteration {} of line {line}", number(it.number)),
        (None, None) => format!("iteration {}", number(it.number)),
    };
    let mut names = loops.iter().map(name).collect_vec();
    if names.len() > 2 * SHOWN {
        names.splice(SHOWN..names.len() - SHOWN, ["...".to_owned()]);
    }
    (!names.is_empty()).then(|| names.join(", "))
}

/// `cg.c:140`, or without a line the function.
fn short_place(place: &Place) -> String {
    match (place.line, place.function_name()) {
        (None, Some(function)) => function,
        _ => place.to_string(),
    }
}

/// `halo.c:84 in exchange`.
pub fn place(place: &Place) -> String {
    let name = place.function_name();
    match name.filter(|name| !place.to_string().starts_with(&format!("{name}:"))) {
        Some(name) => format!("{place} in {name}"),
        None => place.to_string(),
    }
}

/// `rank 17, halo.c:84 in exchange, step 4,812`.
pub fn location(link: &Link) -> String {
    format!("rank {}, {}", link.rank(), place_and_loops(link))
}

fn place_and_loops(link: &Link) -> String {
    let at = match &link.caller {
        Some(caller) => format!("{} from {}", link.place(), place(caller)),
        None if link.anchor.event == Event::End && *link.place() == Place::default() => {
            "at its end".to_owned()
        }
        None => place(link.place()),
    };
    let when = link
        .step
        .map(|step| format!("step {step}"))
        .or_else(|| loops(&link.loops));
    std::iter::once(at).chain(when).join(", ")
}

/// A rank's first divergence, or else its verdict: `cg.c:140 loop, sweep 31`.
pub fn first_divergence(findings: &Findings, rank: u32) -> String {
    let rank = &findings.ranks[rank as usize];
    let Some(first) = &rank.first else {
        return verdict_name(rank.verdict).to_owned();
    };
    let site = &findings.sites[first.site];
    let when = loops(&first.loops).map_or(String::new(), |when| format!(", {when}"));
    format!("{} {}{when}", site.places[0], kind(site.kind))
}

/// Why a rank differs: `message order`, `follows rank 17`, or nothing.
pub fn role(findings: &Findings, rank: u32) -> String {
    match findings.ranks[rank as usize].role {
        Role::Origin(index) => cause(findings.origins[index].cause).to_owned(),
        Role::Follows(index) => format!("follows rank {}", findings.origins[index].at.rank()),
        Role::None => String::new(),
    }
}

/// `waits in MPI_Recv at halo.c:84 for rank 3`.
pub fn stop(stop: &Stop) -> String {
    if let Some((how, at)) = &stop.own_end {
        return format!("at {at}, {how}");
    }
    match &stop.last_call {
        None => "stopped before any MPI call".to_owned(),
        Some((function, at)) if !stop.waiting => format!("stopped after {function} at {at}"),
        Some((function, at)) if stop.waits_for.is_empty() => {
            format!("stopped in {function} at {at}")
        }
        Some((function, at)) => {
            format!("waits in {function} at {at} for {}", stop.waits_for.named())
        }
    }
}

/// Names the ranks that share an origin or a fault, if there are several.
pub fn alike(ranks: &RankSet) -> Option<String> {
    (ranks.len() > 1).then(|| format!("The same happens on {}.", ranks.named()))
}

pub fn skipped(origin: &Origin) -> String {
    counted(origin.skipped as u64, "more step")
}

/// How much was ignored, and at which patterns.
pub fn ignored(findings: &Findings) -> Option<String> {
    let count = Some(findings.ignored()).filter(|count| *count != Count::default())?;
    Some(format!(
        "{}, {} and {} at {}",
        counted(count.divergences, "divergence"),
        counted(count.messages, "differing message"),
        counted(count.outputs, "output"),
        findings.ignore.join(", ")
    ))
}

/// The gaps that come of a missing or damaged record.
pub fn damage(findings: &Findings) -> Vec<String> {
    let gaps = findings.gaps.iter().filter(|gap| gap.kind.is_damage());
    gaps.map(|gap| gap.what.clone()).collect()
}

/// All else that limits the answer.
pub fn notes(findings: &Findings) -> Vec<String> {
    let mut notes = findings.notes.clone();
    let gaps = findings.gaps.iter().filter(|gap| !gap.kind.is_damage());
    notes.extend(gaps.map(|gap| match gap.kind.can_hide() {
        true => format!("{} (gap: {})", gap.what, gap.kind.name()),
        false => gap.what.clone(),
    }));
    let unused = findings.unused_patterns.iter();
    notes.extend(unused.map(|pattern| format!("nothing differs at the ignored site {pattern}")));
    notes
}

/// `cg.c:140`, or `cg.c:140:17` among others on that line.
pub fn site(site: &Site) -> String {
    let column = site.column.map(|column| format!(":{column}"));
    format!("{}{}", site.places[0], column.unwrap_or_default())
}
