//! What an export must know about all ranks before it writes the first.

use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use provscope_trace::calls::{CommId, Communicator, Entry, Operation, Span, Tag};
use provscope_trace::matching::{self, Channel, End, Matched, Matcher, Message, Traffic};
use provscope_trace::stream::Ending;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::summary::Summary;
use crate::findings::RankSet;
use crate::os::progress::Progress;
use crate::parse::{Rank, Run};

/// Gives `visit` a rank's calls up to any damage. Returns their traffic, and how the record ends.
pub fn each_entry(
    rank: &Rank,
    number: u32,
    progress: &Progress,
    mut visit: impl FnMut(&Matched) -> Result<()>,
) -> Result<(Traffic, Ending)> {
    let Some(log) = &rank.calls else {
        return Ok((Traffic::default(), rank.ending()));
    };
    let is_cancelled = || progress.check().is_err();
    let mut matcher = Matcher::new(log, number, &is_cancelled);
    let ending = loop {
        match matcher.advance() {
            Ok(Some(matched)) => visit(&matched)?,
            Ok(None) => break rank.ending(),
            Err(damage) => break Ending::Broken(damage),
        }
    };
    progress.check()?;
    Ok((matcher.into_traffic(), ending))
}

/// What one pass over a rank's log finds, beside its traffic.
#[derive(Default)]
struct RankTotals {
    span: Option<Span>,
    open_receives: Vec<(Channel, u64)>,
    /// On each communicator, how many collectives it completed before it left one open.
    completed: FxHashMap<CommId, u64>,
    uncontrolled: Vec<String>,
}

impl RankTotals {
    fn add(&mut self, matched: &Matched) {
        let call = match matched.entry {
            Entry::Call(_, call) => call,
            Entry::Repeat(repeat) => return cover(&mut self.span, repeat.time),
        };
        cover(&mut self.span, call.time);
        for (operation, started) in call.started.iter().zip(&matched.started) {
            if let Operation::Collective(share) = operation {
                // One that fails does so on every member, or leaves the others hanging.
                let count = self.completed.entry(share.comm).or_default();
                *count += u64::from(started.outcome.is_some() && *count == share.sequence);
            } else if let Some(message) = started.message
                && (message.end, message.bytes) == (End::Receive, None)
            {
                self.open_receives.push((message.channel, message.number));
            }
        }
    }
}

fn cover(span: &mut Option<Span>, time: Option<Span>) {
    let join = |own: Span, other: Span| Span {
        start: own.start.min(other.start),
        end: own.end.max(other.end),
    };
    *span = span.iter().copied().chain(time).reduce(join);
}

#[derive(Default)]
pub struct Totals {
    /// From the start of the first call to the end of the last.
    span: Option<Span>,
    /// The ids of each channel's messages that have both ends.
    pub channels: FxHashMap<Channel, Range<u64>>,
    /// Receives that were not seen to complete.
    open_receives: FxHashSet<(Channel, u64)>,
    /// More than any [`Self::id`].
    pub id_limit: u64,
    /// For each communicator, how many members entered a collective, and how many all completed.
    pub collectives: FxHashMap<CommId, (usize, u64)>,
}

impl Totals {
    pub fn of(run: &Run, progress: &Progress, summary: &Summary) -> Result<Self> {
        progress.begin("matching messages", run.rank_count.into());
        let of_rank = |number| {
            let (rank, mut own) = (run.rank_without_blocks(number), RankTotals::default());
            let (traffic, ending) = each_entry(&rank, number, progress, |matched| {
                own.add(matched);
                Ok(())
            })?;
            let uses = rank.info.iter().flat_map(|info| info.uncontrolled.keys());
            own.uncontrolled.extend(uses.cloned());
            progress.advance(1)?;
            anyhow::Ok((own, (traffic, ending)))
        };
        let ranks = (0..run.rank_count).into_par_iter().map(of_rank);
        let (ranks, (traffic, endings)): (Vec<_>, (Vec<_>, Vec<_>)) =
            ranks.collect::<Result<_>>()?;
        report_gaps(&run.name(), &ranks, &endings, summary);
        let mut totals = Self::default();
        for rank in ranks {
            cover(&mut totals.span, rank.span);
            totals.open_receives.extend(rank.open_receives);
            for (comm, count) in rank.completed {
                let (members, least) = totals.collectives.entry(comm).or_insert((0, count));
                (*members, *least) = (*members + 1, count.min(*least));
            }
        }
        totals.assign_ids(&Vec::from_iter(&traffic));
        Ok(totals)
    }

    /// A number for a message, the same at its two ends. `None` unless the run has both.
    pub fn id(&self, message: &Message) -> Option<u64> {
        let ids = self.channels.get(&message.channel)?;
        let is_open = (self.open_receives).contains(&(message.channel, message.number));
        Some(ids.start + message.number).filter(|id| ids.contains(id) && !is_open)
    }

    /// Whether every member completed this collective, and all before it.
    pub fn all_completed(&self, comm: &Communicator, sequence: u64) -> bool {
        let size = comm.members.len() + comm.remote.len();
        let seen = self.collectives.get(&comm.id);
        seen.is_some_and(|&(members, completed)| members >= size && sequence < completed)
    }

    /// Nanoseconds since the run's first call began.
    pub fn since_start(&self, time: u64) -> u64 {
        time.saturating_sub(self.span.unwrap_or_default().start)
    }

    pub fn duration(&self) -> u64 {
        self.since_start(self.span.unwrap_or_default().end)
    }

    fn assign_ids(&mut self, traffic: &[&Traffic]) {
        let mut balances: Vec<_> = matching::balances(traffic).collect();
        // A text run has no tags, and leaves out some sends, so its numbers prove nothing.
        balances.retain(|balance| balance.channel.tag != Tag::Unknown);
        balances.sort_unstable_by_key(|balance| balance.channel);
        for balance in balances {
            let first = self.id_limit;
            self.id_limit += balance.sent.min(balance.received);
            self.channels.insert(balance.channel, first..self.id_limit);
        }
    }
}

fn report_gaps(run: &str, ranks: &[RankTotals], endings: &[Ending], summary: &Summary) {
    let ranks_that = |holds: fn(&Ending) -> bool| {
        RankSet::from_iter(endings.iter().positions(holds).map(|rank| rank as u32)).named()
    };
    if endings.contains(&Ending::Killed) {
        let ranks = ranks_that(|ending| *ending == Ending::Killed);
        summary.say(format!(
            "{run}: {ranks} crashed or got killed; the export goes that far"
        ));
    }
    if let Some(Ending::Broken(first)) = endings.iter().find(|ending| ending.is_broken()) {
        let ranks = ranks_that(Ending::is_broken);
        summary.say(format!(
            "{run}: the export of {ranks} stops at damage: {first}"
        ));
    }
    let uses = ranks.iter().flat_map(|rank| &rank.uncontrolled);
    let uses = uses.sorted().dedup().join(", ");
    if !uses.is_empty() {
        summary.say(format!(
            "{run} used what its record does not describe: {uses}"
        ));
    }
}

#[cfg(test)]
mod tests {
    use provscope_trace::calls::{Call, CallWriter, Function};

    use super::*;
    use crate::os::progress::Cancelled;

    #[test]
    fn the_first_scan_heeds_a_cancellation() {
        let mut log = CallWriter::in_memory();
        log.push(&Call::new(Function::Init)).unwrap();
        let rank = Rank {
            calls: Some(log.into_log(String::new(), Ending::Closed).unwrap()),
            ..Rank::default()
        };
        let progress = Progress::default();
        progress.cancel();
        let outcome = each_entry(&rank, 0, &progress, |_| Ok(()));
        assert!(outcome.err().unwrap().is::<Cancelled>());
    }
}
