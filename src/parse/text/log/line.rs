//! The grammar of a `.txt` file: one MPI call a line, in fields split by `|`.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_till1};
use nom::character::complete::{char, i32, i64, u32, u64};
use nom::combinator::{all_consuming, cond, eof, fail, opt, peek, value, verify};
use nom::error::Error;
use nom::multi::{count, many0};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};
use provscope_trace::calls::Function;

/// A request that a wait or test completed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finished<'a> {
    pub request: &'a str,
    /// Arbitrary for a send.
    pub source: i32,
    /// Whether the sender's position is given, which it is only for a receive.
    pub has_sender: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action<'a> {
    Receive {
        source: i32,
    },
    /// A send or receive is posted, or a persistent one is made.
    Request {
        peer: i32,
        request: &'a str,
    },
    Start(Vec<&'a str>),
    /// The list is empty for an empty poll.
    Complete(Vec<Finished<'a>>),
    /// A request whose message an earlier probe found. It has its own line within the call.
    Served(Finished<'a>),
    /// An empty `MPI_Test`, a cancel or a free.
    Touch(&'a str),
    Probe {
        posted: i32,
        tag: i32,
        found: Option<i32>,
    },
}

#[derive(Debug, PartialEq)]
pub struct Line<'a> {
    pub function: Function,
    pub rank: u32,
    pub action: Action<'a>,
    /// How many lines of the trace come before the call. Some forms do not say.
    pub lines_before: Option<u64>,
}

type Parsed<'a, T> = IResult<&'a str, T>;

/// On failure, what is wrong with the line.
pub fn parse(text: &str) -> Result<Line<'_>, String> {
    let (name, _) = text.split_once('|').unwrap_or((text, ""));
    let function = Function::from_name(name).ok_or("does not start with a logged MPI function")?;
    let line =
        all_consuming((field(u32), |input| fields(function, input))).parse(&text[name.len()..]);
    let (_, (rank, (action, lines_before))) =
        line.map_err(|_| format!("does not have the fields of {function}"))?;
    // These two log the index of the line after the call.
    let late = matches!(function, Function::Irsend | Function::Waitany);
    let lines_before = lines_before.map(|lines| lines.saturating_sub(late.into()));
    Ok(Line {
        function,
        rank,
        action,
        lines_before,
    })
}

fn fields(function: Function, input: &str) -> Parsed<'_, (Action<'_>, Option<u64>)> {
    use Function::*;
    let made = || (field(i32), request).map(|(peer, request)| Action::Request { peer, request });
    let nothing = || value(Action::Complete(Vec::new()), word("FAIL"));
    let served = || success.map(Action::Served);
    let unplaced = |action| (action, None);
    match function {
        Recv => {
            let receive = field(i32).map(|source| Action::Receive { source });
            terminated((receive, at), sender).parse(input)
        }
        Irecv | Isend | Irsend => (made(), at).parse(input),
        Wait | Test => alt((
            one_request,
            (terminated(request, word("FAIL")).map(Action::Touch), at),
        ))
        .parse(input),
        Waitall | Testsome => {
            alt(((served(), at), (|input| completions(input, false), at))).parse(input)
        }
        Testall => alt((
            (served(), at),
            (preceded(field(u32), nothing()), at),
            (|input| completions(input, true), at),
        ))
        .parse(input),
        Waitany => {
            let one = preceded(word("SUCCESS"), (request, field(i32)));
            let one = one
                .map(|(request, source)| Action::Complete(vec![finished(request, source, false)]));
            (alt((one, nothing())), at).parse(input)
        }
        Probe | Iprobe => probe(input, function == Iprobe),
        Cancel => (request.map(Action::Touch), at).parse(input),
        RequestFree => request.map(Action::Touch).map(unplaced).parse(input),
        SendInit | RecvInit => made().map(unplaced).parse(input),
        Startall => {
            let (input, n) = field(u32).parse(input)?;
            let all = verify(many0(request), |all: &Vec<_>| all.len() == n as usize);
            all.map(Action::Start).map(unplaced).parse(input)
        }
        _ => fail().parse(input),
    }
}

/// `|` and a whole field.
fn field<'a, T>(
    content: impl Parser<&'a str, Output = T, Error = Error<&'a str>>,
) -> impl Parser<&'a str, Output = T, Error = Error<&'a str>> {
    preceded(char('|'), terminated(content, peek(alt((tag("|"), eof)))))
}

fn word<'a>(word: &'static str) -> impl Parser<&'a str, Output = &'a str, Error = Error<&'a str>> {
    field(tag(word))
}

fn request(input: &str) -> Parsed<'_, &str> {
    field(take_till1(|c| c == '|')).parse(input)
}

/// Whether the field with the sender's position has one.
fn sender(input: &str) -> Parsed<'_, bool> {
    (field(take_till(|c| c == '|')).map(|position: &str| !position.is_empty())).parse(input)
}

/// The index of the last line before the call. With none, it is -1, which may be printed unsigned.
fn at(input: &str) -> Parsed<'_, Option<u64>> {
    let index = alt((u64, i64.map(|negative| negative.max(-1) as u64)));
    field(index.map(|index| Some(index.wrapping_add(1)))).parse(input)
}

fn finished(request: &str, source: i32, has_sender: bool) -> Finished<'_> {
    Finished {
        request,
        source,
        has_sender,
    }
}

fn success(input: &str) -> Parsed<'_, Finished<'_>> {
    let fields = (request, word("SUCCESS"), field(i32));
    (fields.map(|(request, _, source)| finished(request, source, false))).parse(input)
}

fn one_request(input: &str) -> Parsed<'_, (Action<'_>, Option<u64>)> {
    let (input, (one, at, has_sender)) = (success, at, sender).parse(input)?;
    let action = Action::Complete(vec![Finished { has_sender, ..one }]);
    Ok((input, (action, at)))
}

fn completions(input: &str, says_success: bool) -> Parsed<'_, Action<'_>> {
    // `MPI_Testsome` counts `MPI_UNDEFINED`, which is negative, if it has no active request.
    let (input, n) = field(i32).parse(input)?;
    let one = (request, field(i32), sender)
        .map(|(request, source, sender)| finished(request, source, sender));
    let success = cond(says_success, word("SUCCESS"));
    preceded(success, count(one, n.max(0) as usize).map(Action::Complete)).parse(input)
}

fn probe(input: &str, is_poll: bool) -> Parsed<'_, (Action<'_>, Option<u64>)> {
    let outcome = alt((value(true, word("SUCCESS")), value(false, word("FAIL"))));
    let source = opt(terminated(field(i32), peek(char('|'))));
    let outcome = cond(is_poll, outcome);
    let (input, (posted, tag, outcome, source, at)) =
        (field(i32), field(i32), outcome, source, at).parse(input)?;
    let found = outcome.unwrap_or(true).then_some(source.unwrap_or(posted));
    Ok((input, (Action::Probe { posted, tag, found }, at)))
}
