//! The lines of a `.txt` file. A call that the format lacks is written as the most similar one.

use anyhow::Result;
use provscope_trace::calls::{
    Call, Class, Completion, Envelope, Function, OpId, Operation, Outcome, Peer, Tag,
};

/// Open MPI's values of `MPI_ANY_SOURCE` and `MPI_PROC_NULL`.
const ANY: i64 = -1;
const NO_SOURCE: i64 = -2;

pub struct Line {
    pub function: Function,
    /// All that follows the function's name and the rank.
    pub fields: String,
}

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
        let line = |function, fields| vec![Line { function, fields }];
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
            (Waitany, Some(done)) => line(
                Waitany,
                format!(
                    "SUCCESS|{}|{}|{}",
                    request(Some(done.op)),
                    source(done),
                    at + 1
                ),
            ),
            (Waitany, None) => line(Waitany, format!("FAIL|{}", at + 1)),
            (Cancel, _) => line(Cancel, format!("{given}|{at}")),
            (RequestFree, _) => line(RequestFree, given),
            _ => Vec::new(),
        })
    }

    fn receives(&self) -> Result<Vec<Line>> {
        let received = self
            .call
            .completed
            .iter()
            .filter(|done| matches!(done.outcome, Outcome::Received(..)));
        let line = |done: &Completion| {
            let fields = format!("{}|{}|{}", source(done), self.at, (self.sender)(done.op)?);
            Ok(Line {
                function: Function::Recv,
                fields,
            })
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
            Some(Line {
                function,
                fields: format!("{}|{}|{at}", peer(envelope), request(Some(op))),
            })
        };
        self.call.operations(self.index).filter_map(line).collect()
    }

    fn probe(&self, function: Function) -> Vec<Line> {
        let Some(Operation::Probe(posted) | Operation::Receive(posted)) = self.call.started.first()
        else {
            return Vec::new();
        };
        let tag = if let Tag::Value(tag) = posted.tag {
            tag.into()
        } else {
            ANY
        };
        let found = self.call.completed.first();
        let outcome = match (function, found) {
            (Function::Probe, _) => "",
            (_, Some(_)) => "|SUCCESS",
            (_, None) => "|FAIL",
        };
        let matched = found.filter(|_| posted.peer == Peer::Any);
        let matched = matched.map_or(String::new(), |done| format!("|{}", source(done)));
        vec![Line {
            function,
            fields: format!("{}|{tag}{outcome}{matched}|{}", peer(posted), self.at),
        }]
    }

    fn one(&self, done: &Completion) -> Result<String> {
        let (request, sender) = (request(Some(done.op)), (self.sender)(done.op)?);
        Ok(format!(
            "{request}|SUCCESS|{}|{}|{sender}",
            source(done),
            self.at
        ))
    }

    fn all(&self, outcome: &str) -> Result<String> {
        let mut fields = format!("{}{outcome}", self.call.completed.len());
        for done in &self.call.completed {
            fields += &format!(
                "|{}|{}|{}",
                request(Some(done.op)),
                source(done),
                (self.sender)(done.op)?
            );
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
