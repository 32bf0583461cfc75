//! The findings in words, shared by the viewer and every report. Names in them come from the run,
//! so whoever shows them must escape them.

pub mod calls;

use std::collections::BTreeSet;

use provscope_trace::merge::Kind;

use super::place::readable;
use super::{
    Cause, Compared, Count, Findings, Link, Origin, OriginGroup, Place, Reason, Role, Stop, Verdict,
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
    };
    let detail = match findings.verdict {
        Verdict::Identical => format!("the same {compared} on {all}"),
        Verdict::MessagesDiffer => format!("on {some}, with the same {compared}"),
        Verdict::Equivalent => format!("only the number of polls differs, on {some}"),
        Verdict::ValuesDiffer => format!("another exit status on {some}, with the same {compared}"),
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
    let changed = match findings.changed.len() as u64 {
        0 => String::new(),
        count => format!(
            "; only the calls of {} compared",
            counted(count, "changed function")
        ),
    };
    format!("{}: {detail}{but}{changed}", verdict_name(findings.verdict))
}

/// `iteration 4,812`, or for nested loops `iterations 3 > 17`. Nothing outside loops.
pub fn iterations(iterations: &[u64]) -> Option<String> {
    const SHOWN: usize = 4;
    let mut numbers: Vec<_> = iterations.iter().copied().map(number).collect();
    if numbers.len() > 2 * SHOWN {
        numbers.splice(SHOWN..numbers.len() - SHOWN, ["...".to_owned()]);
    }
    let noun = match numbers.len() {
        0 => return None,
        1 => "iteration",
        _ => "iterations",
    };
    Some(format!("{noun} {}", numbers.join(" > ")))
}

/// `halo.c:84 in exchange`.
pub fn place(place: &Place) -> String {
    let name = place.function.as_deref().map(readable);
    match name.filter(|name| !place.to_string().starts_with(&format!("{name}:"))) {
        Some(name) => format!("{place} in {name}"),
        None => place.to_string(),
    }
}

/// `rank 17, halo.c:84 in exchange, iteration 4,812`.
pub fn location(link: &Link) -> String {
    let parts = [
        Some(format!("rank {}", link.rank())),
        Some(match &link.caller {
            Some(caller) => format!("{} from {}", link.place(), place(caller)),
            None => place(link.place()),
        }),
        iterations(&link.iterations),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A rank's first divergence, or else its verdict: `cg.c:140 loop, iteration 31`.
pub fn first_divergence(findings: &Findings, rank: u32) -> String {
    let rank = &findings.ranks[rank as usize];
    let Some(first) = &rank.first else {
        return verdict_name(rank.verdict).to_owned();
    };
    let site = &findings.sites[first.site];
    let when = iterations(&first.iterations).map_or(String::new(), |when| format!(", {when}"));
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

/// Which other ranks have an origin like this one, if any do.
pub fn alike(group: &OriginGroup) -> Option<String> {
    (group.ranks.len() > 1).then(|| format!("The same happens on {}.", group.ranks.named()))
}

pub fn skipped(origin: &Origin) -> String {
    counted(origin.skipped as u64, "more step")
}

pub fn earlier(findings: &Findings, group: &OriginGroup) -> Option<String> {
    let origin = &findings.origins[group.earlier?];
    let (cause, at) = (cause(origin.cause), location(&origin.at));
    Some(format!("Earlier difference ({cause}): {at}"))
}

/// How much was ignored, and at which patterns.
pub fn ignored(findings: &Findings) -> Option<String> {
    let count = Some(findings.ignored()).filter(|count| *count != Count::default())?;
    Some(format!(
        "{} and {} at {}",
        counted(count.divergences, "divergence"),
        counted(count.messages, "differing message"),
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
    let timings = findings.noise.iter().filter_map(|noise| match &noise.reason {
        Reason::Timing(function) => Some(format!(
            "{function} at {} differs too, but it looks like a timing and nothing follows from it",
            noise.place
        )),
        Reason::Poll | Reason::Ignored => None,
    });
    notes.extend(BTreeSet::from_iter(timings));
    notes
}
