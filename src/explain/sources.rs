//! The points on other ranks from which a differing message may have come.

use std::cell::RefCell;
use std::rc::Rc;

use itertools::Itertools;
use provscope_trace::calls::{CommId, Flow, Peer, Tag};
use rustc_hash::FxHashMap;

use super::points::{Id, Points};
use crate::align::messages::{Direction, How, Message, Series};

/// A run, a communicator and the number of a collective on it.
type CollectiveKey = (usize, CommId, u64);

pub(super) struct Sources<'a> {
    points: &'a Points<'a>,
    contributions: FxHashMap<CommId, Vec<(Id, &'a Series)>>,
    /// A cache, since every member of a collective asks the same question.
    answers: RefCell<FxHashMap<CollectiveKey, Rc<[Id]>>>,
}

impl<'a> Sources<'a> {
    pub fn new(points: &'a Points<'a>) -> Self {
        let mut contributions = FxHashMap::<_, Vec<_>>::default();
        for id in points.ids() {
            if let Some(series) = points[id].series()
                && let (_, message) = series.first.leader()
                && message.direction == Direction::Collective
                && series.first.how != How::Result
            {
                let on_comm = contributions.entry(message.envelope.comm).or_default();
                on_comm.push((id, series));
            }
        }
        Self {
            points,
            contributions,
            answers: RefCell::default(),
        }
    }

    /// The sends that may have carried what `rank` received, the likeliest first.
    pub fn senders(&self, rank: u32, received: &Series) -> Vec<Id> {
        let mut found = Vec::new();
        for (side, got) in received.first.sides() {
            // Logs without tags also leave out some sends, so their numbers mean nothing.
            let (Peer::Rank(sender), Tag::Value(_)) = (got.envelope.peer, got.envelope.tag) else {
                continue;
            };
            for (id, series) in self.points.all_series(sender).rev() {
                let sent = series.first.messages[side].as_ref();
                let Some(sent) = sent.filter(|sent| sent.direction == Direction::Send) else {
                    continue;
                };
                let to_here = (sent.envelope.comm, sent.envelope.peer)
                    == (got.envelope.comm, Peer::Rank(rank));
                let is_same = sent.envelope.tag == got.envelope.tag && sent.payload == got.payload;
                // Tags let messages overtake, so their numbers at the two ends may not agree.
                let likelihood = match () {
                    _ if !matches!(series.first.how, How::Sent | How::Alone) => continue,
                    _ if to_here && is_same && sent.sequence == got.sequence => 0,
                    _ if to_here && series.covers(side, got.sequence) => 1,
                    _ if received.first.how != How::Received => continue,
                    _ if to_here && is_same => 2,
                    _ if to_here && sent.sequence <= got.sequence => 3,
                    _ if series.is_mixed => 4,
                    _ => continue,
                };
                found.push((likelihood, id));
            }
        }
        let best = found.into_iter().min_set_by_key(|found| found.0);
        best.into_iter().map(|(_, id)| id).collect()
    }

    /// The differing contributions that went into the result that `rank` got, the newest first.
    pub fn contributors(&self, rank: u32, result: &Series) -> impl Iterator<Item = Id> {
        let is_prefix = result.first.leader().1.function.flow() == Some(Flow::Prefix);
        let own = result.contributors.position(rank);
        let feeds = move |id: &Id| {
            let member = result.contributors.position(self.points[*id].rank);
            result.contributors.is_empty() || (member.is_some() && (!is_prefix || member <= own))
        };
        let all = result.first.sides().flat_map(|(side, message)| {
            let ids = self.contributions_to(side, message);
            (0..ids.len()).map(move |at| ids[at])
        });
        all.filter(feeds)
    }

    fn contributions_to(&self, side: usize, collective: &Message) -> Rc<[Id]> {
        let (comm, sequence) = (collective.envelope.comm, collective.sequence);
        let find = || {
            let on_comm = self.contributions.get(&comm).into_iter().flatten();
            on_comm
                .filter(|(_, series)| series.covers(side, sequence))
                .filter_map(|(id, series)| Some((*id, series.first.messages[side]?)))
                .filter(|(_, first)| first.function == collective.function)
                .sorted_by_key(|(_, first)| std::cmp::Reverse(first.sequence))
                .map(|(id, _)| id)
                .collect()
        };
        let mut answers = self.answers.borrow_mut();
        (answers.entry((side, comm, sequence)).or_insert_with(find)).clone()
    }
}
