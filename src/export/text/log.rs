//! The lines of a `.txt` file. A call that the format lacks is written as the most similar one.

use anyhow::Result;
use provscope_trace::calls::{
    Call, Class, Completion, Envelope, Function, OpId, Operation, Outcome, Peer, Tag,
};

/// Open MPI's values of `MPI_ANY_SOURCE` and `MPI_PROC_NULL`.
const ANY: i64 = -1;
const NO_SOURCE: i64 = -2;

/// A function, and all that follows its name and the rank.
pub type Line = (Function, String);

pub struct Context<'a> {
    pub index: u64,
    pub call: &'a Call,
    /// The index of the latest line of the trace.
    pub at: i64,
    /// The position from which a receive's message was sent, or nothing if that is not known.
    pub sender: &'a dyn Fn(OpId) -> Result<String>,
}

impl Context<'_> {
    pub fn lines(&self) -> Result<Vec<Line>> {
        use Function::*;
        let Self { call, at, .. } = *self;
        let given = request(call.given.first().copied());
        let line = |function, fields| vec![(function, fields)];
        Ok(match (call.function, call.completed.first()) {
            _ if !call.finished => Vec::new(),
            (function, _) if function.class() == Class::Transfer => self.receives()?,
            (Imrecv, _) => line(Irecv, format!("{ANY}|{given}|{at}")),
            (function, _) if function.class() == Class::Post => self.posts(),
            (Probe | Mprobe, _) => self.probe(Probe),
            (Iprobe | Improbe, _) => self.probe(Iprobe),
            (Wait, Some(done)) => line(Wait, self.one(done)?),
            (Test | RequestGetStatus, Some(done)) => line(Test, self.one(done)?),
            (Test | RequestGetStatus, None) => line(Test, format!("{given}|FAIL|{at}")),
            (Waitall | Waitsome, _) => line(Waitall, self.all("")?),
            (Testall, Some(_)) => line(Testall, self.all("|SUCCESS")?),
            (Testall, None) => line(Testall, format!("{}|FAIL|{at}", call.given.len())),
            (Testsome | Testany, _) => line(Testsome, self.all("")?),
            (Waitany, Some(done)) => {
                let (request, source) = (request(Some(done.op)), source(done));
                line(Waitany, format!("SUCCESS|{request}|{source}|{}", at + 1))
            }
            (Waitany, None) => line(Waitany, format!("FAIL|{}", at + 1)),
            (Cancel, _) => line(Cancel, format!("{given}|{at}")),
            (RequestFree, _) => line(RequestFree, given),
            _ => Vec::new(),
        })
    }

    fn receives(&self) -> Result<Vec<Line>> {
        let is_received = |done: &&Completion| matches!(done.outcome, Outcome::Received(..));
        let received = self.call.completed.iter().filter(is_received);
        let line = |done: &Completion| {
            let fields = format!("{}|{}|{}", source(done), self.at, (self.sender)(done.op)?);
            Ok((Function::Recv, fields))
        };
        received.map(line).collect()
    }

    fn posts(&self) -> Vec<Line> {
        let line = |(op, operation): (_, &Operation)| {
            let (function, envelope, at) = match operation {
                Operation::Send(to, _) if self.call.function == Function::Irsend => {
                    (Function::Irsend, to, self.at + 1)
                }
                Operation::Send(to, _) => (Function::Isend, to, self.at),
                Operation::Receive(from) => (Function::Irecv, from, self.at),
                _ => return None,
            };
            let (peer, request) = (peer(envelope), request(Some(op)));
            Some((function, format!("{peer}|{request}|{at}")))
        };
        self.call.operations(self.index).filter_map(line).collect()
    }

    fn probe(&self, function: Function) -> Vec<Line> {
        let Some(Operation::Probe(posted) | Operation::Receive(posted)) = self.call.started.first()
        else {
            return Vec::new();
        };
        let tag = match posted.tag {
            Tag::Value(tag) => tag.into(),
            _ => ANY,
        };
        let found = self.call.completed.first();
        let outcome = match (function, found) {
            (Function::Probe, _) => "",
            (_, Some(_)) => "|SUCCESS",
            (_, None) => "|FAIL",
        };
        let matched = found.filter(|_| posted.peer == Peer::Any);
        let matched = matched.map_or(String::new(), |done| format!("|{}", source(done)));
        let fields = format!("{}|{tag}{outcome}{matched}|{}", peer(posted), self.at);
        vec![(function, fields)]
    }

    fn one(&self, done: &Completion) -> Result<String> {
        let (request, sender) = (request(Some(done.op)), (self.sender)(done.op)?);
        let (source, at) = (source(done), self.at);
        Ok(format!("{request}|SUCCESS|{source}|{at}|{sender}"))
    }

    fn all(&self, outcome: &str) -> Result<String> {
        let mut fields = format!("{}{outcome}", self.call.completed.len());
        for done in &self.call.completed {
            let (request, sender) = (request(Some(done.op)), (self.sender)(done.op)?);
            fields += &format!("|{request}|{}|{sender}", source(done));
        }
        Ok(format!("{fields}|{}", self.at))
    }
}

/// Stands for the request's address, which is not recorded.
fn request(op: Option<OpId>) -> String {
    let address = op.map_or(0, |op| (op.call + 1) << 24 | u64::from(op.slot));
    format!("{address:#x}")
}

fn peer(envelope: &Envelope) -> i64 {
    match envelope.peer {
        Peer::Rank(rank) => rank.into(),
        Peer::Any => ANY,
        Peer::Null | Peer::Unknown => NO_SOURCE,
    }
}

fn source(done: &Completion) -> i64 {
    match &done.outcome {
        Outcome::Received(from, _) | Outcome::Found(from, _) => peer(from),
        _ => NO_SOURCE,
    }
}
