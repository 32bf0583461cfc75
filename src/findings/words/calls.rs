//! MPI calls in words.

use provscope_trace::calls::{Call, Envelope, Operation, Outcome, Payload, Peer, Tag};

use super::counted;

/// A call in one line: `MPI_Recv from any -> rank 3 tag 7, 8 bytes`.
pub fn call(call: &Call) -> String {
    let is_answered = !call.completed.is_empty();
    let asks_anyone = |from: &Envelope| from.peer == Peer::Any;
    let (mut is_wildcard, mut started) = (false, Vec::new());
    for asked in &call.started {
        match asked {
            // The outcome names the peer.
            Operation::Receive(from) | Operation::Probe(from)
                if is_answered && !asks_anyone(from) =>
            {
                continue;
            }
            Operation::Receive(from) | Operation::Probe(from) => is_wildcard |= asks_anyone(from),
            _ => {}
        }
        started.extend(operation(asked));
    }
    let lead = if is_wildcard { "" } else { "from " };
    let outcomes = call.completed.iter().filter_map(|done| match done.outcome {
        Outcome::Received(from, payload) | Outcome::Found(from, payload) => {
            Some(format!("{lead}{}{}", envelope(from), sized(payload)))
        }
        Outcome::Cancelled => Some("cancelled".to_owned()),
        Outcome::Failed => Some("failed".to_owned()),
        Outcome::Done | Outcome::Result(_) => None,
    });
    let ending = match call.clock {
        _ if !call.finished => Some("never returned".to_owned()),
        _ if call.error != 0 => Some(format!("error {}", call.error)),
        _ if call.is_empty_poll() => Some("nothing".to_owned()),
        clock => clock.map(|time| format!("{time:.6}")),
    };
    let mut outcomes: Vec<_> = outcomes.collect();
    if !is_wildcard && !call.started.is_empty() {
        started.append(&mut outcomes);
    }
    outcomes.extend(ending);
    let mut line = call.function.to_string();
    for (lead, parts) in [(" ", started), (" -> ", outcomes)] {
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
            let operator = share.operator.map(|operator| operator.to_string());
            let parts = [operator, root, has_data.then(|| size(share.contribution))];
            let parts: Vec<_> = parts.into_iter().flatten().collect();
            (!parts.is_empty()).then(|| parts.join(", "))
        }
        Operation::Foreign => None,
    }
}

fn envelope(envelope: Envelope) -> String {
    format!("{}{}", peer(envelope.peer), tag(envelope.tag))
}

pub fn peer(peer: Peer) -> String {
    match peer {
        Peer::Rank(rank) => format!("rank {rank}"),
        Peer::Any => "any".to_owned(),
        Peer::Null => "no rank".to_owned(),
        Peer::Unknown => "an unknown rank".to_owned(),
    }
}

pub fn tag(tag: Tag) -> String {
    match tag {
        Tag::Value(tag) => format!(" tag {tag}"),
        Tag::Any | Tag::Unknown => String::new(),
    }
}

pub fn size(payload: Payload) -> String {
    (payload.bytes).map_or("an unknown size".to_owned(), |bytes| counted(bytes, "byte"))
}

fn sized(payload: Payload) -> String {
    (payload.bytes).map_or(String::new(), |_| format!(", {}", size(payload)))
}
