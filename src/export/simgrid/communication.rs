//! Turns the communication of one rank's calls into actions.

use std::collections::BTreeMap;
use std::io::{self, Write};

use provscope_trace::calls::{
    Call, CallLog, Class, Collective, Function, Group, OpId, Operation, Outcome,
};
use provscope_trace::matching::{End, Message, Started};

use super::actions::{Actions, MAX_COUNT, Transfer};
use super::collectives::Share;
use super::lowering;
use super::tags::Tags;
use crate::export::source::{Source, SourceRank};

/// From this size on, the replayer's sends wait for their receives.
const EAGER_LIMIT: u64 = 65536;

pub const EMPTY_POLLS: &str =
    "empty polls left out, with the time between them kept as computation";
const UNMATCHED: &str = "sends and receives left out, whose other end is not in the run";
const TO_ITSELF: &str = "sends and receives left out, of a rank to itself";
const UNFINISHED: &str = "collective calls left out, which not every member completed";
const CUT: &str = "collective calls whose blocks may be cut to 2 GiB";
const NO_ACTION: &str = "calls left out, which have no action";

pub struct Communication<'a> {
    source: &'a Source<'a>,
    log: Option<&'a CallLog>,
    tags: &'a Tags,
    world: Group,
    pub actions: Actions<'a>,
    pending: BTreeMap<OpId, Vec<Transfer>>,
    /// Large buffered sends, which nothing waits for before the end.
    buffered: Vec<Transfer>,
}

impl<'a> Communication<'a> {
    pub fn begin(rank: &'a SourceRank, tags: &'a Tags, out: &'a mut dyn Write) -> io::Result<Self> {
        let (source, log, rank) = (rank.source, rank.record.calls.as_ref(), rank.number);
        let mut actions = Actions { rank, out };
        actions.line("init")?;
        Ok(Self {
            source,
            log,
            tags,
            world: (0..source.run.rank_count).collect(),
            actions,
            pending: BTreeMap::new(),
            buffered: Vec::new(),
        })
    }

    pub fn add(&mut self, index: u64, call: &Call, started: &[Started]) -> io::Result<()> {
        if let Some(what) = approximation(call) {
            self.source.summary.count(what, call.function);
        }
        let mut blocking = Vec::new();
        for ((op, operation), started) in call.operations(index).zip(started) {
            if let Operation::Collective(collective) = operation {
                self.collective(op, call.function, collective, started.outcome)?;
            }
            let message = started.message.filter(|message| message.end != End::Probe);
            let transfer = message.and_then(|message| self.transfer(&message, call.function));
            let Some(transfer) = transfer else { continue };
            match call.function {
                Function::Bsend | Function::Ibsend if transfer.bytes >= EAGER_LIMIT => {
                    self.actions.post(&transfer)?;
                    self.buffered.push(transfer);
                }
                function if function.class() == Class::Transfer => blocking.push(transfer),
                _ => self.post(op, vec![transfer])?,
            }
        }
        self.actions.exchange(&blocking)?;
        let completed = call.completed.iter();
        let over = completed.filter(|done| !matches!(done.outcome, Outcome::Found(..)));
        let pending = over.filter_map(|done| self.pending.remove(&done.op));
        let mut transfers = pending.flatten();
        transfers.try_for_each(|transfer| self.actions.wait(&transfer))
    }

    pub fn end(mut self) -> io::Result<()> {
        for transfer in self.pending.values().flatten().chain(&self.buffered) {
            self.actions.wait(transfer)?;
        }
        self.actions.line("finalize")
    }

    fn post(&mut self, op: OpId, transfers: Vec<Transfer>) -> io::Result<()> {
        transfers.iter().try_for_each(|it| self.actions.post(it))?;
        self.pending.insert(op, transfers);
        Ok(())
    }

    fn transfer(&self, message: &Message, function: Function) -> Option<Transfer> {
        let (channel, is_send) = (message.channel, message.end == End::Send);
        if self.source.totals.id(message).is_none() {
            self.source.summary.count(UNMATCHED, function);
            return None;
        }
        // A `wait` could not tell the send from the receive.
        if channel.from == channel.to {
            self.source.summary.count(TO_ITSELF, function);
            return None;
        }
        Some(Transfer {
            is_send,
            peer: if is_send { channel.to } else { channel.from },
            tag: self.tags.of(channel.comm, Some(channel.tag)),
            bytes: message.bytes?,
        })
    }

    fn collective(
        &mut self,
        op: OpId,
        function: Function,
        collective: &Collective,
        outcome: Option<Outcome>,
    ) -> io::Result<()> {
        let (totals, summary) = (&self.source.totals, self.source.summary);
        let comm = self.log.and_then(|log| log.communicator(collective.comm));
        let comm = comm.filter(|comm| totals.all_completed(comm, collective.sequence));
        let (Some(comm), Some(Outcome::Result(result))) = (comm, outcome) else {
            summary.count(UNFINISHED, function);
            return Ok(());
        };
        let is_posted = matches!(function.class(), Class::PostCollective(_) | Class::Post);
        // The call that makes a persistent collective moves no data.
        if function.name().ends_with("_init") {
            return Ok(());
        }
        let share = Share {
            function: collective.made_by.unwrap_or(function),
            comm,
            collective,
            result: result.bytes.unwrap_or(0),
        };
        if comm.members.len() + comm.remote.len() <= 1 {
            return Ok(());
        }
        if share.contribution().max(share.result) > MAX_COUNT {
            summary.count(CUT, function);
        }
        if let Some(action) = share.action(&self.world) {
            return self.actions.line(action);
        }
        summary.count("collective calls written as messages", function);
        let mut rounds =
            lowering::rounds(&share, self.actions.rank, self.tags.of(comm.id, None)).into_iter();
        rounds.try_for_each(|round| match is_posted {
            true => self.post(op, round),
            false => self.actions.exchange(&round),
        })
    }
}

/// What the replay will get wrong about a call.
fn approximation(call: &Call) -> Option<&'static str> {
    use Function::*;
    Some(match call.function {
        _ if call.is_empty_poll() => EMPTY_POLLS,
        Ssend | Issend | Rsend | Irsend | Bsend | Ibsend => "sends whose mode is lost",
        Probe | Iprobe | Cancel => NO_ACTION,
        function if function.is_collective() && call.started.is_empty() => NO_ACTION,
        _ if call.started.contains(&Operation::Foreign) => {
            "waits left out, for I/O or one-sided calls"
        }
        _ => return None,
    })
}
