//! Turns the communication of one rank's calls into actions.

use std::collections::BTreeMap;
use std::io;

use provscope_trace::calls::{
    Call, CallLog, Class, Collective, Function, Group, OpId, Operation, Outcome,
};

use super::actions::{Actions, MAX_COUNT, Transfer};
use super::collectives::Share;
use super::{Tags, lowering};
use crate::export::census::Source;
use crate::export::messages::{Fate, Message};
use crate::export::summary::Summary;

/// From this size on, the replayer's sends wait for their receives.
const EAGER_LIMIT: u64 = 65536;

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
    pub fn begin(
        source: &'a Source,
        log: Option<&'a CallLog>,
        tags: &'a Tags,
        mut actions: Actions<'a>,
    ) -> io::Result<Self> {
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

    pub fn add(
        &mut self,
        index: u64,
        call: &Call,
        fates: &[Fate],
        summary: &mut Summary,
    ) -> io::Result<()> {
        count_approximations(call, summary);
        let mut blocking = Vec::new();
        for ((op, operation), fate) in call.operations(index).zip(fates) {
            if let Operation::Collective(collective) = operation {
                self.collective(op, call.function, collective, fate, summary)?;
            }
            let transfer = fate
                .message
                .and_then(|message| self.transfer(&message, call.function, summary));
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
        let over = call
            .completed
            .iter()
            .filter(|done| !matches!(done.outcome, Outcome::Found(..)));
        let mut transfers = over
            .filter_map(|done| self.pending.remove(&done.op))
            .flatten();
        transfers.try_for_each(|transfer| self.actions.wait(&transfer))
    }

    pub fn end(mut self) -> io::Result<()> {
        for transfer in self.pending.values().flatten().chain(&self.buffered) {
            self.actions.wait(transfer)?;
        }
        self.actions.line("finalize")
    }

    fn post(&mut self, op: OpId, transfers: Vec<Transfer>) -> io::Result<()> {
        transfers
            .iter()
            .try_for_each(|transfer| self.actions.post(transfer))?;
        self.pending.insert(op, transfers);
        Ok(())
    }

    fn transfer(
        &self,
        message: &Message,
        function: Function,
        summary: &mut Summary,
    ) -> Option<Transfer> {
        let Message {
            channel, is_sent, ..
        } = *message;
        let why_not = match self.source.census.id(message) {
            None => "sends and receives left out, whose other end is not in the run",
            // A `wait` could not tell the send from the receive.
            Some(_) if channel.from == channel.to => {
                "sends and receives left out, of a rank to itself"
            }
            Some(_) => {
                return Some(Transfer {
                    is_send: is_sent,
                    peer: if is_sent { channel.to } else { channel.from },
                    tag: self.tags.of(channel.comm, Some(channel.tag)),
                    bytes: message.bytes?,
                });
            }
        };
        summary.count(why_not, function, 1);
        None
    }

    fn collective(
        &mut self,
        op: OpId,
        function: Function,
        collective: &Collective,
        fate: &Fate,
        summary: &mut Summary,
    ) -> io::Result<()> {
        let comm = self.log.and_then(|log| log.communicator(collective.comm));
        let comm = comm.filter(|comm| self.source.census.all_completed(comm, collective.sequence));
        let (Some(comm), Some(Outcome::Result(result))) = (comm, fate.outcome) else {
            summary.count(
                "collective calls left out, which not every member completed",
                function,
                1,
            );
            return Ok(());
        };
        let share = Share {
            function,
            comm,
            collective,
            result: result.bytes.unwrap_or(0),
        };
        if comm.members.len() + comm.remote.len() <= 1 {
            return Ok(());
        }
        if share.contribution().max(share.result) > MAX_COUNT {
            summary.count(
                "collective calls whose blocks may be cut to 2 GiB",
                function,
                1,
            );
        }
        if let Some(action) = share.action(&self.world) {
            return self.actions.line(action);
        }
        summary.count("collective calls written as messages", function, 1);
        let mut rounds =
            lowering::rounds(&share, self.actions.rank, self.tags.of(comm.id, None)).into_iter();
        rounds.try_for_each(|round| match function.class() {
            Class::PostCollective(_) => self.post(op, round),
            _ => self.actions.exchange(&round),
        })
    }
}

fn count_approximations(call: &Call, summary: &mut Summary) {
    use Function::*;
    let what = match call.function {
        _ if call.is_empty_poll() => EMPTY_POLLS,
        Ssend | Issend | Rsend | Irsend | Bsend | Ibsend => "sends whose mode is lost",
        Probe | Iprobe | Cancel => "calls left out, which have no action",
        function if function.is_collective() && call.started.is_empty() => {
            "calls left out, which have no action"
        }
        _ if call.started.contains(&Operation::Foreign) => {
            "waits left out, for I/O or one-sided calls"
        }
        _ => return,
    };
    summary.count(what, call.function, 1);
}

pub const EMPTY_POLLS: &str =
    "empty polls left out, with the time between them kept as computation";
