//! Reads a `.txt` file into a call log, and notes where in the trace each call was made.

mod line;
mod requests;

use std::io;
use std::path::Path;

use provscope_trace::calls::{
    Call, CallLog, CallWriter, CommId, Communicator, Definition, Function, Group,
};

use super::lines::{self, Lines};
use line::{Action, Line};
use requests::Requests;

/// A call whose place in the trace is known.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placed {
    pub lines_before: u64,
    /// In the log.
    pub index: u64,
    pub function: Function,
}

impl Placed {
    /// Splits off the calls that were made before more than `lines` lines were written.
    #[inline]
    pub fn take<'a>(calls: &mut &'a [Self], lines: u64) -> &'a [Self] {
        let is_before = |call: &&Self| call.lines_before <= lines;
        let (here, later) = calls.split_at(calls.iter().take_while(is_before).count());
        *calls = later;
        here
    }
}

pub(super) struct Log {
    pub calls: CallLog,
    pub placed: Vec<Placed>,
    /// Why the last line was dropped, if it was.
    pub dropped: Option<String>,
}

impl Log {
    /// Damage is no error here: the log then stops at it, and says so in its ending.
    pub fn read(path: &Path, rank: u32, world: &Group) -> io::Result<Self> {
        let mut builder = Builder {
            writer: CallWriter::in_memory(),
            requests: Requests::default(),
            placed: Vec::new(),
            pending: None,
        };
        let world = Communicator {
            id: CommId::WORLD,
            members: world.clone(),
            remote: Default::default(),
            sources: Vec::new(),
            destinations: Vec::new(),
        };
        builder.writer.define(&Definition::Communicator(world))?;
        let outcome = Lines::open(path).and_then(|lines| builder.read(lines, rank));
        builder.flush()?;
        let name = path.display().to_string();
        Ok(Self {
            calls: builder.writer.into_log(name, lines::ending(&outcome))?,
            placed: builder.placed,
            dropped: outcome.unwrap_or_default(),
        })
    }
}

struct Builder {
    writer: CallWriter<Vec<u8>>,
    requests: Requests,
    placed: Vec<Placed>,
    /// The latest call, while further lines may belong to it.
    pending: Option<Call>,
}

impl Builder {
    /// Gives what is wrong with a last line that was cut, or fails with other damage.
    fn read(&mut self, mut lines: Lines, rank: u32) -> Result<Option<String>, String> {
        while lines.advance()? {
            let line = line::parse(lines.text()).and_then(|line| match line.lines_before {
                _ if line.rank != rank => Err(format!("is from rank {}, not {rank}", line.rank)),
                Some(at) if at < self.reached() && !lines.has_newline() => {
                    Err("is cut short".into())
                }
                _ => Ok(line),
            });
            match line {
                Ok(line) => self.add(line).map_err(|cause| lines.locate(cause))?,
                Err(cause) if lines.has_newline() || !lines.may_be_cut() => {
                    return Err(lines.reject(cause));
                }
                Err(cause) => return Ok(Some(lines.reject(cause))),
            }
        }
        Ok(None)
    }

    /// How many lines of the trace come before the latest call.
    fn reached(&self) -> u64 {
        self.placed.last().map_or(0, |call| call.lines_before)
    }

    fn add(&mut self, line: Line) -> io::Result<()> {
        let continues = |pending: &Call| {
            pending.function == line.function && line.lines_before == Some(self.reached())
        };
        if !self.pending.as_ref().is_some_and(continues) {
            self.flush()?;
            let reached = self.reached();
            self.placed.extend(line.lines_before.map(|lines| Placed {
                lines_before: lines.max(reached),
                index: self.writer.next_index(),
                function: line.function,
            }));
        }
        let is_partial = matches!(line.action, Action::Served(_));
        let call = self.pending.get_or_insert_with(|| Call::new(line.function));
        self.requests
            .apply(line.action, call, self.writer.next_index());
        match is_partial {
            true => Ok(()),
            false => self.flush(),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        (self.pending.take()).map_or(Ok(()), |call| self.writer.push(&call).map(drop))
    }
}
