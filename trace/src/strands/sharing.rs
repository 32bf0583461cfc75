//! Gathers what the members of a team did in one work-sharing construct.

use super::index::What;
use super::marker::Share;
use super::source::{Place, Source};
use crate::stream::Ending;
use crate::token;

/// The decision to run the body of a `single`, and the decision not to.
const CHOSEN: u8 = 1;
const PASSED_BY: u8 = 2;
/// The most that a counted loop writes: a count and a wide decision.
const MAX_COUNTED_LEN: u64 = 12;

/// A team that is being stitched.
pub(super) struct Team {
    /// Each member's thread number, and the mark from which to look for its next construct.
    pub members: Vec<(u16, Place)>,
    /// Whether all members are there.
    pub whole: bool,
    /// For each construct so far: the tokens of a member that does none of its work.
    pub idle: Vec<Vec<u8>>,
}

/// One member's run of a loop over a chunk, or the body of a `single`.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub start: Place,
    /// The mark after its last run.
    pub end: usize,
    pub thread: u16,
    pub first: u64,
    last: u64,
}

pub(super) enum Work {
    /// To be copied in order. All but the last lose their final token, which left the loop.
    Parts(Vec<Part>),
    /// A counted loop: its parts, how often its header runs in all, and what follows the count.
    Counted(Vec<Part>, u64, Vec<u8>),
    /// Nobody had anything to do.
    Nothing(Vec<u8>),
    /// The run stopped in it. These parts are all that came before the first gap.
    Unfinished(Vec<Part>),
}

impl Team {
    /// Takes every member's next construct, which member 0 has met as one of this kind.
    pub fn gather(&mut self, kind: Share, source: &mut Source) -> Result<Work, Ending> {
        let (mut parts, mut finished) = (Vec::new(), self.whole);
        for (thread, from) in &mut self.members {
            match next_share(source, from) {
                Some((share, found)) if found == kind => {
                    finished &= source.index(share.stream).is_closed(share.mark);
                    list_parts(source, share, *thread, &mut parts);
                }
                Some(_) => return Err(source.problem(UNLIKE)),
                None => finished = false,
            }
        }
        let (work, idle) = match kind {
            Share::Single => (single(parts, finished, source)?, vec![PASSED_BY]),
            Share::Loop => join_loop(parts, finished, source)?,
        };
        self.idle.push(idle);
        Ok(work)
    }
}

pub(super) const UNLIKE: &str = "the threads of a team did not share out the same work";

/// Moves `from` past the next construct of its strand.
fn next_share(source: &Source, from: &mut Place) -> Option<(Place, Share)> {
    let index = source.index(from.stream);
    loop {
        let here = *from;
        let what = index.marks[here.mark].what;
        from.mark = match what {
            What::End | What::Stop => return None,
            What::Begin(_) | What::Share(_) if index.is_closed(here.mark) => {
                index.skip(here.mark) + 1
            }
            _ => index.skip(here.mark),
        };
        if let What::Share(kind) = what {
            return Some((here, kind));
        }
    }
}

fn list_parts(source: &Source, share: Place, thread: u16, parts: &mut Vec<Part>) {
    let index = source.index(share.stream);
    let (end, earlier) = (index.marks[share.mark].end, parts.len());
    let mut mark = share.mark;
    while mark < end {
        let what = index.marks[mark].what;
        let bounds = match what {
            What::Piece { first, last } => Some((first, last)),
            What::Share(Share::Single) => Some((0, 0)),
            _ => None,
        };
        if let Some((first, last)) = bounds {
            if let Some(previous) = parts[earlier..].last_mut() {
                previous.end = mark;
            }
            parts.push(Part {
                start: Place { mark, ..share },
                end,
                thread,
                first,
                last,
            });
        }
        mark = match what {
            What::Begin(_) => index.skip(mark),
            _ => mark + 1,
        };
    }
}

fn single(parts: Vec<Part>, finished: bool, source: &mut Source) -> Result<Work, Ending> {
    let mut chosen = Vec::new();
    for part in parts {
        if head(&part, source)?.first() == Some(&CHOSEN) {
            chosen.push(part);
        }
    }
    match chosen.len() {
        0 if !finished => Ok(Work::Unfinished(chosen)),
        1 => Ok(Work::Parts(chosen)),
        _ => Err(source.problem(UNLIKE)),
    }
}

/// Also gives the tokens of a run of the loop with no iterations.
fn join_loop(
    parts: Vec<Part>,
    finished: bool,
    source: &mut Source,
) -> Result<(Work, Vec<u8>), Ending> {
    let Some(sample) = parts.iter().find(|part| is_over(part, source)).copied() else {
        return Ok((Work::Unfinished(without_gaps(parts, 0, source)), Vec::new()));
    };
    let exit = Exit::of(&sample, source)?;
    let idle = exit.idle();
    let mut busy = Vec::new();
    for part in parts {
        if !is_over(&part, source) || !exit.is_idle(&part, source)? {
            busy.push(part);
        }
    }
    let count = busy.len();
    // Under `distribute`, a team's loop does not start at 0.
    let lowest = busy.iter().map(|part| part.first).min();
    let busy = without_gaps(busy, lowest.filter(|_| finished).unwrap_or(0), source);
    let work = match exit {
        _ if !finished => Work::Unfinished(match exit {
            Exit::Decided(_) => busy,
            Exit::Counted(_) => Vec::new(),
        }),
        _ if busy.len() < count => return Err(source.problem("the chunks of a loop do not fit")),
        _ if busy.is_empty() => Work::Nothing(idle.clone()),
        Exit::Decided(_) => Work::Parts(busy),
        Exit::Counted(after) => {
            let mut headers = 1_u64;
            for part in &busy {
                headers = headers.saturating_add(headers_of(part, source)?.saturating_sub(1));
            }
            Work::Counted(busy, headers, after)
        }
    };
    Ok((work, idle))
}

/// How a run of the loop ends.
enum Exit {
    /// With this decision.
    Decided(u8),
    /// The whole run is a count, and then these bytes.
    Counted(Vec<u8>),
}

impl Exit {
    fn of(part: &Part, source: &mut Source) -> Result<Self, Ending> {
        let head = head(part, source)?;
        if token::count_at(&head).is_some() {
            return Ok(Self::Counted(head[token::len(head[0])..].to_vec()));
        }
        let (from, to) = span(part, source);
        let mut decision = 0;
        let last_byte = (to.saturating_sub(1).max(from), to);
        source.read(part.start.stream, last_byte, |bytes| decision = bytes[0])?;
        Ok(Self::Decided(decision))
    }

    fn idle(&self) -> Vec<u8> {
        match self {
            Self::Decided(decision) => vec![*decision],
            Self::Counted(after) => {
                let mut idle = Vec::new();
                token::push_count(&mut idle, 1);
                idle.extend(after);
                idle
            }
        }
    }

    fn is_idle(&self, part: &Part, source: &mut Source) -> Result<bool, Ending> {
        let (from, to) = span(part, source);
        Ok(match self {
            Self::Decided(_) => to - from == 1,
            Self::Counted(_) => headers_of(part, source)? == 1,
        })
    }
}

/// Sorts the parts, and keeps those that follow each other from `first` up to one that is not over.
fn without_gaps(mut parts: Vec<Part>, first: u64, source: &Source) -> Vec<Part> {
    parts.sort_unstable_by_key(|part| part.first);
    let mut next = Some(first);
    let follows = |part: &&Part| {
        let expected = next;
        next = part.last.checked_add(1).filter(|_| is_over(part, source));
        expected == Some(part.first)
    };
    parts.truncate(parts.iter().take_while(follows).count());
    parts
}

fn is_over(part: &Part, source: &Source) -> bool {
    source.index(part.start.stream).marks[part.end].what != What::Stop
}

fn span(part: &Part, source: &Source) -> (u64, u64) {
    let marks = &source.index(part.start.stream).marks;
    (marks[part.start.mark].run_start(), marks[part.end].at)
}

/// The first few bytes.
fn head(part: &Part, source: &mut Source) -> Result<Vec<u8>, Ending> {
    let (from, to) = span(part, source);
    let mut head = Vec::new();
    let range = (from, to.min(from + MAX_COUNTED_LEN));
    source.read(part.start.stream, range, |bytes| head.extend(bytes))?;
    Ok(head)
}

fn headers_of(part: &Part, source: &mut Source) -> Result<u64, Ending> {
    token::count_at(&head(part, source)?).ok_or_else(|| source.problem(UNLIKE))
}
