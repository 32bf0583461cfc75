//! What happened at a point, and what to do about it, in words.

use provscope_trace::calls::Operator;

use super::points::{Point, What};
use crate::align::Kind;
use crate::align::messages::{Difference, Direction, How, Message};
use crate::findings::words::calls::{peer, size, tag};
use crate::findings::words::number;
use crate::findings::{Cause, Origin, StoppedRank};

/// What an origin's cause means, and what to do about it.
pub(super) fn advice(
    origin: &Origin,
    evidence: Option<String>,
    operator: Option<Operator>,
) -> String {
    let meaning = meaning(origin, operator);
    evidence.map_or(meaning.to_owned(), |evidence| {
        format!("{evidence} {meaning}").trim_end().to_owned()
    })
}

fn meaning(origin: &Origin, operator: Option<Operator>) -> &'static str {
    match origin.cause {
        _ if origin.is_timing => {
            "This may be only a timing. A replay decides, since it forces the clocks."
        }
        Cause::Edit if !origin.other_edits.is_empty() => {
            "More than one edit could have caused this. Undo them in turn to see which."
        }
        Cause::Edit if origin.is_guess => {
            "The runs do not show whether this edit caused it. Undo it to be sure."
        }
        Cause::Edit | Cause::Build | Cause::Library | Cause::Stopped => "",
        Cause::Input if origin.change.is_some() => "",
        Cause::Input => {
            "No change or message explains this: look at uninitialised memory, addresses and \
             standard input."
        }
        Cause::Clock => "A replay forces it, and shows whether that is the cause.",
        Cause::SendBuffer => "The send began with equal data, so its buffer was changed in flight.",
        Cause::OneSided => {
            "A load from a window gets old or new data until the window is synchronised."
        }
        Cause::Threads => {
            "The sends were equal, so threads that share a tag took each other's messages."
        }
        Cause::MessageOrder => {
            "MPI leaves this order open. `provscope replay` forces it, and shows what else differs."
        }
        Cause::ReductionOrder if operator == Some(Operator::Custom) => {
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
    }
}

/// Such as `MPI_Recv matched rank 3 in a, rank 9 in b`.
pub(super) fn event(point: &Point, stopped: Option<&StoppedRank>, names: &[String; 2]) -> String {
    match point.what {
        What::Divergence(site) => match site.kind {
            Kind::Branch => "the runs take different branches",
            Kind::Loop => "one run leaves the loop and the other stays",
            Kind::Call => "the runs make different calls",
            Kind::End => "one run ends here",
            Kind::Poll => "the runs poll for different times",
        }
        .to_owned(),
        What::Series(series) => difference(&series.first, names),
        What::Stop(run, stop) => match (stopped, &stop.last_call) {
            (
                Some(StoppedRank {
                    own_end: Some(end), ..
                }),
                _,
            ) => format!("in {}, it {}", names[run], end.0),
            (Some(StoppedRank { in_call: true, .. }), Some((call, _))) => {
                format!("{} stops in {}", names[run], call.function)
            }
            _ => format!("{} stops here, outside MPI", names[run]),
        },
    }
}

fn difference(difference: &Difference, names: &[String; 2]) -> String {
    let (side, message) = difference.leader();
    let other = difference.messages[1].as_ref().unwrap_or(message);
    let (function, whom) = (message.function, peer(message.envelope.peer));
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
        How::Sent | How::Contributed | How::Asked
            if message.envelope.comm != other.envelope.comm =>
        {
            format!("{function} was given another communicator")
        }
        How::Sent if message.envelope != other.envelope => {
            format!("{function} went to {}", each(&partner))
        }
        How::Sent => format!("{function} sent different data to {whom}{sizes}"),
        How::Contributed if message.operator != other.operator => {
            format!("{function} used {}", each(&operator))
        }
        How::Contributed if message.envelope != other.envelope => {
            format!("{function} had as its root {}", each(&partner))
        }
        How::Contributed => format!("{function} was given different data{sizes}"),
        How::Asked if message.envelope != other.envelope => {
            format!("{function} asked for {}", each(&partner))
        }
        How::Asked if function.is_access() => {
            format!("{function} had other arguments or other data")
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

fn operator(message: &Message) -> String {
    (message.operator).map_or("no operator".to_owned(), |operator| operator.to_string())
}
