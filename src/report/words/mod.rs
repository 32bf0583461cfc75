//! The findings in words, shared by the screen and every report. Names in them are the run's own:
//! whoever shows them must make them safe for the medium.

mod messages;

use provscope_trace::calls::Operator;
use provscope_trace::position::{self, Level};

use crate::align::describe::readable;
use crate::align::findings::Ignored;
use crate::align::origins::{Cause, Event, Link, Origin, Role, Stop};
use crate::align::{Alignment, Compared, Findings, Kind, Place, Verdict};
use messages::difference;

pub use crate::align::findings::notes::run_names;
pub use messages::call;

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

/// What an origin's cause means, and what to do about it.
pub fn advice(origin: &Origin) -> &'static str {
    match origin.cause {
        Cause::Input if origin.after.is_some() => {
            "The rank has sent equal data since an earlier difference, which may still be the cause."
        }
        Cause::Input => {
            "No message seems to explain this: look at files, arguments, clocks and \
             uninitialised memory."
        }
        Cause::MessageOrder => {
            "MPI leaves this order open. `provscope replay` forces it, and shows what else differs."
        }
        Cause::ReductionOrder if has_custom_operator(&origin.at) => {
            "Every contribution was the same: they were combined in another order, or the \
             program's own operator changed."
        }
        Cause::ReductionOrder => {
            "Every contribution and the operator were the same, so MPI combined them in another order."
        }
        Cause::ThreadSchedule => {
            "Threads did their work in another order. `provscope replay` forces it, and shows \
             what else differs."
        }
        Cause::Stopped => "The rank crashed, was killed or hung here.",
    }
}

fn has_custom_operator(link: &Link) -> bool {
    matches!(&link.event, Event::Differed(found)
        if found.leader().1.operator == Some(Operator::Custom))
}

pub fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Identical => "identical",
        Verdict::MessagesDiffer => "messages differ",
        Verdict::Incomplete => "incomplete",
        Verdict::Diverged => "diverged",
    }
}

/// `diverged: 513 of 4,096 ranks`.
pub fn verdict(findings: &Findings) -> String {
    let all = counted(findings.ranks.len() as u64, "rank");
    let some = format!(
        "{} of {all}",
        number(findings.count(findings.verdict) as u64)
    );
    let compared = match findings.alignment.compared {
        Compared::Blocks => "control flow",
        Compared::Calls => "MPI calls",
    };
    let detail = match findings.verdict {
        Verdict::Identical => format!("the same {compared} on {all}"),
        Verdict::MessagesDiffer => format!("on {some}, with the same {compared}"),
        Verdict::Incomplete => format!("no divergence found, but {some} cannot be fully compared"),
        Verdict::Diverged => some,
    };
    let but = match findings.ignored == Ignored::default() {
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
pub fn iterations(position: &[Level]) -> Option<String> {
    const KEPT: usize = 4;
    let mut numbers: Vec<_> = position::iterations(position).map(number).collect();
    if numbers.len() > 2 * KEPT {
        numbers.splice(KEPT..numbers.len() - KEPT, ["...".to_owned()]);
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
        Some(format!("rank {}", link.rank)),
        Some(match &link.caller {
            Some(caller) => format!("{} from {}", link.shown_place(), place(caller)),
            None => place(link.shown_place()),
        }),
        iterations(&link.position),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// What happened at a link, such as `MPI_Recv matched rank 3 in a, rank 9 in b`.
pub fn event(alignment: &Alignment, link: &Link) -> String {
    let names = run_names(alignment);
    let run = &names[link.anchor.side()];
    match &link.event {
        Event::Diverged(Kind::Branch) => "the runs take different branches".to_owned(),
        Event::Diverged(Kind::Loop) => "one run leaves the loop and the other stays".to_owned(),
        Event::Diverged(Kind::Call) => "the runs make different calls".to_owned(),
        Event::Diverged(Kind::End) => "one run ends here".to_owned(),
        Event::Diverged(Kind::Poll) => "the runs poll for different times".to_owned(),
        Event::Differed(found) => difference(found, &names),
        Event::Raced(function) => format!("{function} won in {run}"),
        Event::Stopped(Some(function)) => format!("{run} stops in {function}"),
        Event::Stopped(None) => format!("{run} stops here, outside MPI"),
    }
}

/// The two lines that give an origin: where, and what.
pub fn origin(alignment: &Alignment, origin: &Origin) -> [String; 2] {
    [location(&origin.at), event(alignment, &origin.at)]
}

/// A rank's first divergence, or else its verdict: `cg.c:140 loop, iteration 31`.
pub fn first_divergence(findings: &Findings, rank: u32) -> String {
    let Some(site) = findings.first(rank) else {
        return verdict_name(findings.ranks[rank as usize].verdict).to_owned();
    };
    let when = iterations(&site.first.position).map_or(String::new(), |when| format!(", {when}"));
    format!("{} {}{when}", site.place[0], kind(site.kind))
}

/// Why a rank differs: `message order`, `follows rank 17`, or nothing.
pub fn role(findings: &Findings, rank: u32) -> String {
    match findings.ranks[rank as usize].role {
        Role::Origin(index) => cause(findings.origins[index].cause).to_owned(),
        Role::Follows(index) => format!("follows rank {}", findings.origins[index].at.rank),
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
