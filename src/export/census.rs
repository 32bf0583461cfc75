//! What an export must know about all ranks before it writes the first.

use std::collections::BTreeSet;

use anyhow::Result;
use provscope_trace::calls::{CallLog, CommId, Communicator, Entry, Operation, Span};
use provscope_trace::stream::Ending;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::messages::{self, Channel, Message, Numbered};
use super::summary::Summary;
use crate::findings::RankSet;
use crate::os::progress::Progress;
use crate::parse::{Rank, Run};

/// A run with its census.
pub struct Source<'a> {
    pub run: &'a Run,
    pub progress: &'a Progress,
    pub census: Census,
}

impl<'a> Source<'a> {
    /// Also says what is missing from the run.
    pub fn new(run: &'a Run, progress: &'a Progress, summary: &mut Summary) -> Result<Self> {
        progress.begin("matching messages", run.rank_count.into());
        let mut census = (0..run.rank_count)
            .into_par_iter()
            .map(|rank| Census::of_rank(&run.rank_without_blocks(rank), rank, progress))
            .try_reduce(Census::default, |own, other| Ok(own.merge(other)))?;
        census.number_messages();
        run.notes.iter().for_each(|note| summary.say(note));
        census.report(&run.name(), summary);
        Ok(Self {
            run,
            progress,
            census,
        })
    }

    /// Gives `write` each rank in turn, opened without its blocks.
    pub fn each_rank(&self, mut write: impl FnMut(u32, &Rank) -> Result<()>) -> Result<()> {
        self.progress.begin("exporting", self.run.rank_count.into());
        (0..self.run.rank_count).try_for_each(|number| {
            write(number, &self.run.rank_without_blocks(number))?;
            Ok(self.progress.advance(1)?)
        })
    }

    /// Gives `visit` the calls of a rank, as far as they go.
    pub fn each_entry(
        &self,
        number: u32,
        rank: &Rank,
        mut visit: impl FnMut(&Numbered) -> Result<()>,
    ) -> Result<()> {
        let walk = |log| messages::number(log, number, self.progress, &mut visit).map(drop);
        rank.calls.iter().try_for_each(walk)
    }
}

#[derive(Clone, Copy, Default)]
struct Traffic {
    sent: u64,
    received: u64,
    first_id: u64,
}

/// A communicator's collectives.
#[derive(Clone, Copy)]
struct Attendance {
    members: usize,
    /// The first that one of those members did not complete.
    first_missed: u64,
}

#[derive(Default)]
pub struct Census {
    /// From the start of the first call to the end of the last.
    span: Option<Span>,
    channels: FxHashMap<Channel, Traffic>,
    /// Receives that were not seen to complete.
    open_receives: FxHashSet<(Channel, u64)>,
    /// More than any [`Self::id`].
    pub id_limit: u64,
    collectives: FxHashMap<CommId, Attendance>,
    killed: Vec<u32>,
    damage: Vec<(u32, String)>,
    uncontrolled: BTreeSet<String>,
}

impl Census {
    /// A number for a message, the same at its two ends. `None` unless the run has both.
    pub fn id(&self, message: &Message) -> Option<u64> {
        let traffic = self.channels.get(&message.channel)?;
        let is_whole = message.number < traffic.sent.min(traffic.received)
            && !self
                .open_receives
                .contains(&(message.channel, message.number));
        is_whole.then_some(traffic.first_id + message.number)
    }

    pub fn channels(&self) -> impl Iterator<Item = &Channel> {
        self.channels.keys()
    }

    /// The communicators that have collectives.
    pub fn communicators(&self) -> impl Iterator<Item = CommId> {
        self.collectives.keys().copied()
    }

    /// Whether every member completed this collective, and all before it.
    pub fn all_completed(&self, comm: &Communicator, sequence: u64) -> bool {
        self.collectives.get(&comm.id).is_some_and(|seen| {
            seen.members >= comm.members.len() + comm.remote.len() && sequence < seen.first_missed
        })
    }

    /// Nanoseconds since the run's first call began.
    pub fn since_start(&self, time: u64) -> u64 {
        time.saturating_sub(self.span.unwrap_or_default().start)
    }

    pub fn duration(&self) -> u64 {
        self.since_start(self.span.unwrap_or_default().end)
    }

    fn of_rank(rank: &Rank, number: u32, progress: &Progress) -> Result<Self> {
        let mut census = Self::default();
        let mut count = |log: &CallLog| {
            messages::number(log, number, progress, |numbered| {
                census.add(numbered);
                Ok(())
            })
        };
        let damage = rank.calls.as_ref().map(&mut count).transpose()?.flatten();
        match damage.map_or_else(|| rank.ending(), Ending::Broken) {
            Ending::Closed => {}
            Ending::Killed => census.killed.push(number),
            Ending::Broken(problem) => census.damage.push((number, problem)),
        }
        if let Some(info) = &rank.info {
            census
                .uncontrolled
                .extend(info.uncontrolled.keys().cloned());
        }
        progress.advance(1)?;
        Ok(census)
    }

    fn add(&mut self, numbered: &Numbered) {
        let call = match &numbered.entry {
            Entry::Call(_, call) => call,
            Entry::Repeat(repeat) => return self.cover(repeat.time),
        };
        self.cover(call.time);
        for (operation, fate) in call.started.iter().zip(&numbered.fates) {
            if let Some(message) = fate.message {
                let traffic = self.channels.entry(message.channel).or_default();
                traffic.sent += u64::from(message.is_sent);
                traffic.received += u64::from(!message.is_sent);
                if message.bytes.is_none() {
                    self.open_receives.insert((message.channel, message.number));
                }
            } else if let Operation::Collective(share) = operation {
                let first = Attendance {
                    members: 1,
                    first_missed: 0,
                };
                let seen = self.collectives.entry(share.comm).or_insert(first);
                // One that fails does so on every member, or leaves the others hanging.
                let is_over = fate.outcome.is_some();
                seen.first_missed += u64::from(is_over && seen.first_missed == share.sequence);
            }
        }
    }

    fn cover(&mut self, time: Option<Span>) {
        let join = |own: Span, other: Span| Span {
            start: own.start.min(other.start),
            end: own.end.max(other.end),
        };
        self.span = self.span.into_iter().chain(time).reduce(join);
    }

    fn merge(mut self, other: Self) -> Self {
        self.cover(other.span);
        for (channel, more) in other.channels {
            let traffic = self.channels.entry(channel).or_default();
            traffic.sent += more.sent;
            traffic.received += more.received;
        }
        for (comm, more) in other.collectives {
            let seen = self
                .collectives
                .entry(comm)
                .or_insert(Attendance { members: 0, ..more });
            seen.members += more.members;
            seen.first_missed = seen.first_missed.min(more.first_missed);
        }
        self.open_receives.extend(other.open_receives);
        self.killed.extend(other.killed);
        self.damage.extend(other.damage);
        self.uncontrolled.extend(other.uncontrolled);
        self
    }

    fn number_messages(&mut self) {
        let mut channels: Vec<_> = self.channels.iter_mut().collect();
        channels.sort_unstable_by_key(|(channel, _)| **channel);
        for (_, traffic) in channels {
            traffic.first_id = self.id_limit;
            self.id_limit += traffic.sent.min(traffic.received);
        }
    }

    fn report(&self, run: &str, summary: &mut Summary) {
        if !self.killed.is_empty() {
            let ranks = self.killed.iter().copied().collect::<RankSet>().named();
            summary.say(format!(
                "{run}: {ranks} crashed or got killed; the export goes that far"
            ));
        }
        if let Some((_, first)) = self.damage.first() {
            let ranks = self
                .damage
                .iter()
                .map(|(rank, _)| *rank)
                .collect::<RankSet>()
                .named();
            summary.say(format!(
                "{run}: the export of {ranks} stops at damage: {first}"
            ));
        }
        if !self.uncontrolled.is_empty() {
            let uses: Vec<_> = self.uncontrolled.iter().map(String::as_str).collect();
            summary.say(format!(
                "{run} used what its record does not describe: {}",
                uses.join(", ")
            ));
        }
    }
}
