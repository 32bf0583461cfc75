//! The schedule log: which thread did which piece of OpenMP work, and in what order.
//!
//! Work is named by its pedigree, hashed: a name is made from the name of the work around it and
//! a count within that, so it is the same whichever thread ran it. Each thread has a log of its
//! own. A record is a length byte, stored last, and then an [`Event`] in postcard's encoding.

mod compare;
mod writer;

use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::layout;
use crate::rank::RankInfo;
use crate::stream::{Ending, Pieces, Stream};

pub use compare::first_difference;
pub use writer::ScheduleWriter;

const SUFFIX: &str = ".schedule";

/// The order of the variants is part of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// The main thread's serial code began a parallel region or a thread.
    Root {
        /// Counts from 0.
        number: u64,
        /// The offset of its `SPAWN` token, if the program has block traces.
        spawn: Option<u64>,
        /// How many MPI calls came before.
        calls: u64,
    },
    /// What follows in this log descends from the root with this number.
    Within(u64),
    Team {
        name: u64,
        size: u32,
    },
    /// A member's next share of a dynamically scheduled loop, or the body of a `single`.
    Chunk {
        construct: u64,
        chunk: Chunk,
    },
    /// A lock, critical section or reduction was entered, next after another entry to the same.
    Turn {
        name: u64,
        after: Option<u64>,
    },
    /// A lock was tried in vain.
    Missed {
        name: u64,
    },
    /// A task began, on the thread that was at this scheduling point.
    Ran {
        task: u64,
        point: u64,
    },
    /// An MPI call has this index in the call log. A later event for the same name corrects it.
    Call {
        name: u64,
        index: u64,
    },
    /// A parallel region took this long, more than twice any other in this log.
    Slow {
        milliseconds: u64,
    },
    /// Tasks were used in a way that only libomp can schedule.
    Unsteerable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chunk {
    /// The OpenMP thread number.
    pub member: u32,
    /// Logical iterations, from 0, both included.
    pub first: u64,
    pub last: u64,
    /// What the runtime told `lastprivate`.
    pub ends_loop: bool,
}

/// In a rank's directory: the log with this number. A thread that ends passes its log on.
pub fn log_name(number: u32) -> String {
    format!("thread-{number}{SUFFIX}")
}

/// Visits the events of each of a rank's logs, log by log. A log that is missing or damaged is an
/// error that names it.
pub fn read(rank: &Path, mut visit: impl FnMut(Event)) -> io::Result<()> {
    let mut counted = (0..RankInfo::read(rank)?.schedules).map(|it| rank.join(log_name(it)));
    if let Some(lost) = counted.find(|log| !log.exists()) {
        return Err(io::Error::other(format!("{} is missing", lost.display())));
    }
    // A killed process may have begun a log that it had not yet counted.
    for entry in fs::read_dir(rank)? {
        let path = entry?.path();
        if path.to_string_lossy().ends_with(SUFFIX) {
            let log =
                Stream::open(&path, whole_prefix).map_err(|error| layout::named(&path, error))?;
            read_log(&log, &mut visit).map_err(io::Error::other)?;
        }
    }
    Ok(())
}

fn read_log(log: &Stream, visit: &mut impl FnMut(Event)) -> Result<(), String> {
    let mut offset = 0;
    while let Some(piece) = log.piece(offset)? {
        let mut rest = &piece.bytes[..];
        while !rest.is_empty() {
            let decode = |(body, after)| Some((postcard::from_bytes(body).ok()?, after));
            let (event, after) = (split_record(rest).and_then(decode))
                .ok_or_else(|| format!("{}: a record is damaged", log.name()))?;
            visit(event);
            rest = after;
        }
        offset += piece.bytes.len() as u64;
    }
    match log.ending() {
        Some(Ending::Broken(problem)) => Err(problem.clone()),
        _ => Ok(()),
    }
}

fn split_record(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (&len, rest) = bytes.split_first().filter(|(len, _)| **len > 0)?;
    rest.split_at_checked(len.into())
}

fn whole_prefix(buffer: &[u8]) -> usize {
    let mut rest = buffer;
    while let Some((_, after)) = split_record(rest) {
        rest = after;
    }
    buffer.len() - rest.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns() -> impl Iterator<Item = Event> {
        (0..20_000_u64).map(|turn| Event::Turn {
            name: turn.wrapping_mul(0x9E37_79B9_7F4A_7C15),
            after: turn.checked_sub(1),
        })
    }

    fn rank_counting(schedules: u32) -> tempfile::TempDir {
        let rank = tempfile::tempdir().unwrap();
        let info = RankInfo {
            schedules,
            ..RankInfo::default()
        };
        info.write(rank.path()).unwrap();
        rank
    }

    fn events_in(rank: &Path) -> io::Result<Vec<Event>> {
        let mut events = Vec::new();
        read(rank, |event| events.push(event)).map(|()| events)
    }

    #[test]
    fn a_log_holds_every_event_whether_or_not_it_was_closed() {
        let rank = rank_counting(0);
        let mut log = ScheduleWriter::create(rank.path(), 3).unwrap();
        turns().for_each(|event| log.push(&event).unwrap());
        assert!(events_in(rank.path()).unwrap().into_iter().eq(turns()));
        log.close().unwrap();
        assert!(events_in(rank.path()).unwrap().into_iter().eq(turns()));
    }

    #[test]
    fn a_log_that_was_counted_and_is_gone_is_an_error_that_names_it() {
        let rank = rank_counting(2);
        let log = ScheduleWriter::create(rank.path(), 0).unwrap();
        log.close().unwrap();
        let error = events_in(rank.path()).unwrap_err().to_string();
        assert!(error.ends_with("thread-1.schedule is missing"), "{error}");
    }

    #[test]
    fn a_log_that_was_cut_short_is_an_error_that_names_it() {
        let rank = rank_counting(0);
        let mut log = ScheduleWriter::create(rank.path(), 3).unwrap();
        turns().for_each(|event| log.push(&event).unwrap());
        log.close().unwrap();
        let path = rank.path().join("thread-3.schedule");
        fs::write(&path, &fs::read(&path).unwrap()[..1000]).unwrap();
        let error = events_in(rank.path()).unwrap_err().to_string();
        assert!(error.contains("thread-3.schedule"), "{error}");
    }
}
