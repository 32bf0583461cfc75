//! The findings in words, shared by the screen and every report. Names in them are the run's own:
//! whoever shows them must make them safe for the medium.

use provscope_trace::calls::{Call, Envelope, Operation, Outcome, Payload, Peer, Tag};
use provscope_trace::position::{self, Level};

use crate::align::describe::readable;
use crate::align::findings::Ignored;
use crate::align::messages::{Difference, Direction, How, Message};
use crate::align::origins::{Cause, Event, Link, Origin, Role, Stop};
use crate::align::{Alignment, Compared, Findings, Kind, Place, Verdict};

/// `4,812`.
pub fn number(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// `1 rank`, `4,096 ranks`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", number(count))
}

/// Short names that tell the two runs apart.
pub fn run_names(alignment: &Alignment) -> [String; 2] {
    let runs = alignment.runs.each_ref();
    match runs[0].name() == runs[1].name() {
        true => runs.map(|run| run.path.display().to_string()),
        false => runs.map(|run| run.name()),
    }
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

/// What a cause means, and what to do about it.
pub fn advice(cause: Cause) -> &'static str {
    match cause {
        Cause::Input => {
            "No message seems to explain this: look at files, arguments, clocks and \
             uninitialised memory."
        }
        Cause::MessageOrder => {
            "MPI leaves this order open. `provscope replay` forces it, and shows what else differs."
        }
        Cause::ReductionOrder => {
            "Every contribution was the same, so MPI probably combined them in another order."
        }
        Cause::ThreadSchedule => {
            "Threads did their work in another order. `provscope replay` forces it, and shows \
             what else differs."
        }
        Cause::Stopped => "The rank crashed, was killed or hung here.",
    }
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
    format!("{}: {detail}{but}", verdict_name(findings.verdict))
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
        Some(place(link.shown_place())),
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

fn difference(difference: &Difference, names: &[String; 2]) -> String {
    let (side, message) = difference.leader();
    let other = difference.messages[1].as_ref().unwrap_or(message);
    let (function, whom) = (message.function(), peer(message.envelope.peer));
    let each = |word: &dyn Fn(&Message) -> String| {
        let [first, second] = names;
        format!("{} in {first}, {} in {second}", word(message), word(other))
    };
    let partner = |one: &Message| match (one.direction, one.envelope.peer) {
        (Direction::Neither, _) => "nothing".to_owned(),
        (_, whom) if message.envelope.peer != other.envelope.peer => peer(whom),
        (_, whom) if message.envelope.tag != other.envelope.tag => {
            format!("{}{}", peer(whom), tag(one.envelope.tag))
        }
        _ => format!("the request of call {}", number(one.op.call)),
    };
    let sizes = match message.payload.bytes == other.payload.bytes {
        true => String::new(),
        false => format!(" ({})", each(&|one| size(one.payload))),
    };
    match difference.how {
        How::Sent if message.envelope != other.envelope => {
            format!("{function} went to {}", each(&partner))
        }
        How::Sent => format!("{function} sent different data to {whom}{sizes}"),
        How::Contributed => format!("{function} was given different data{sizes}"),
        How::Asked if message.envelope != other.envelope => {
            format!("{function} asked for {}", each(&partner))
        }
        How::Asked => format!("{function} had other arguments or another outcome"),
        How::Received => format!("{function} got different data from {whom}{sizes}"),
        How::Result => format!("{function} gave a different result{sizes}"),
        How::Matched => format!("{function} matched {}", each(&partner)),
        How::Polled => format!("{function} found {}", each(&partner)),
        How::Alone => match message.direction {
            Direction::Send => format!("only {} calls {function} to {whom}", names[side]),
            Direction::Receive => format!("only {} calls {function} from {whom}", names[side]),
            _ => format!("only {} calls {function}", names[side]),
        },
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

/// A call in one line: `MPI_Recv from any rank -> from rank 3 tag 7, 8 bytes`.
pub fn call(call: &Call) -> String {
    let started = call.started.iter().filter_map(operation);
    let outcomes = call.completed.iter().filter_map(|done| match done.outcome {
        Outcome::Received(from, payload) | Outcome::Found(from, payload) => {
            Some(format!("from {}{}", envelope(from), sized(payload)))
        }
        Outcome::Cancelled => Some("cancelled".to_owned()),
        Outcome::Failed => Some("failed".to_owned()),
        Outcome::Done | Outcome::Result(_) => None,
    });
    let ending = match call.clock {
        _ if !call.finished => Some("never returned".to_owned()),
        _ if call.error != 0 => Some(format!("error {}", call.error)),
        _ if call.is_vain() => Some("nothing".to_owned()),
        clock => clock.map(|time| format!("{time:.6}")),
    };
    let mut line = call.function.to_string();
    for (lead, parts) in [
        (" ", started.collect::<Vec<_>>()),
        (" -> ", outcomes.chain(ending).collect()),
    ] {
        if !parts.is_empty() {
            line += &format!("{lead}{}", parts.join("; "));
        }
    }
    line
}

fn operation(operation: &Operation) -> Option<String> {
    match operation {
        Operation::Send(to, payload) => Some(format!("to {}{}", envelope(*to), sized(*payload))),
        Operation::Receive(from) | Operation::Probe(from) => {
            Some(format!("from {}", peer(from.peer)))
        }
        Operation::Collective(share) => {
            let root = share.root.rank().map(|root| format!("root {root}"));
            let has_data = share.contribution.bytes.is_some_and(|bytes| bytes > 0);
            let parts = [root, has_data.then(|| size(share.contribution))];
            let parts: Vec<_> = parts.into_iter().flatten().collect();
            (!parts.is_empty()).then(|| parts.join(", "))
        }
        Operation::Foreign => None,
    }
}

fn envelope(envelope: Envelope) -> String {
    format!("{}{}", peer(envelope.peer), tag(envelope.tag))
}

fn peer(peer: Peer) -> String {
    match peer {
        Peer::Rank(rank) => format!("rank {rank}"),
        Peer::Any => "any rank".to_owned(),
        Peer::Null => "no rank".to_owned(),
        Peer::Unknown => "an unknown rank".to_owned(),
    }
}

fn tag(tag: Tag) -> String {
    match tag {
        Tag::Value(tag) => format!(" tag {tag}"),
        Tag::Any | Tag::Unknown => String::new(),
    }
}

fn size(payload: Payload) -> String {
    (payload.bytes).map_or("an unknown size".to_owned(), |bytes| counted(bytes, "byte"))
}

fn sized(payload: Payload) -> String {
    (payload.bytes).map_or(String::new(), |_| format!(", {}", size(payload)))
}
