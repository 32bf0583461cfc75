//! Blames each point on at most one earlier point. The roots of this forest are the origins.
//!
//! What a rank got is blamed on the send or contribution at the other end. What it did is blamed on
//! the latest thing that differed on that rank.
//!
//! ```text
//! rank 1   branch -> send
//! rank 2               `-> receive -> contribution
//! rank 0                                  `-> result -> loop
//! ```
//!
//! Walking back message by message would give the same roots, but take a step for each of millions
//! of iterations. Without data dependences, either gives a likely cause and no proof.

mod own_rank;

use std::ops::Index;

use provscope_trace::calls::CommId;
use provscope_trace::stream::Ending;
use rustc_hash::FxHashMap;

use super::points::{Id, Points, What};
use super::sources::Sources;
use crate::align::messages::{How, Series};
use crate::align::{Kind, RankAlignment};
use crate::findings::{Cause, Reason};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Blame {
    Origin(Cause),
    Follows(Id),
    /// Its cause lies in what was not recorded.
    Unknown,
    /// It is noise or ignored, or comes of something that is. It carries no blame.
    Aside(Reason),
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub blame: Blame,
    pub root: Id,
    /// How many steps it is from its root.
    pub depth: u32,
    /// Whether it may be just a time that is passed around.
    pub is_timing: bool,
}

pub(super) struct Forest(Vec<Node>);

/// A point that must be blamed first.
struct Pending(Id);

struct Builder<'a> {
    points: &'a Points<'a>,
    sources: &'a Sources<'a>,
    /// Blames that were settled beforehand.
    given: &'a FxHashMap<Id, Blame>,
    nodes: Vec<Option<Node>>,
    is_open: Vec<bool>,
    /// The first rank to get each reduction's other result, which stands for all.
    reductions: FxHashMap<(CommId, u64), Id>,
}

impl Forest {
    pub fn new(points: &Points, given: &FxHashMap<Id, Blame>) -> Self {
        Builder::complete(points, &Sources::new(points), given)
    }

    /// Sets aside all that is not yet.
    pub fn excuse_all(&mut self, reason: Reason) {
        for (id, node) in self.0.iter_mut().enumerate() {
            (node.blame, node.root) = (Blame::Aside(node.blame.excuse().unwrap_or(reason)), id);
        }
    }

    /// The step before a point in any chain through it. Of divergences in a row, a chain has only
    /// the last, and the origin.
    pub fn previous(&self, points: &Points, id: Id) -> Option<Id> {
        let parent = |id: &Id| match self[*id].blame {
            Blame::Follows(parent) => Some(parent),
            _ => None,
        };
        let is_left_out = |earlier: &Id| {
            points[id].kind().and(points[*earlier].kind()).is_some() && parent(earlier).is_some()
        };
        std::iter::successors(parent(&id), parent).find(|earlier| !is_left_out(earlier))
    }
}

impl Index<Id> for Forest {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.0[id]
    }
}

impl Blame {
    pub fn excuse(self) -> Option<Reason> {
        match self {
            Self::Aside(reason) => Some(reason),
            _ => None,
        }
    }
}

impl<'a> Builder<'a> {
    /// A chain may run through every rank, so the walk keeps its own stack.
    fn complete(
        points: &'a Points,
        sources: &'a Sources,
        given: &'a FxHashMap<Id, Blame>,
    ) -> Forest {
        let mut builder = Self {
            points,
            sources,
            given,
            nodes: vec![None; points.ids().len()],
            is_open: vec![false; points.ids().len()],
            reductions: FxHashMap::default(),
        };
        let mut stack: Vec<Id> = points.ids().rev().collect();
        while let Some(&id) = stack.last() {
            if builder.nodes[id].is_some() {
                stack.pop();
                continue;
            }
            builder.is_open[id] = true;
            match builder.node(id) {
                Ok(node) => builder.nodes[id] = Some(node),
                Err(Pending(first)) => stack.push(first),
            }
        }
        Forest(builder.nodes.into_iter().flatten().collect())
    }

    /// `None` for a point whose own blame waits for the one being judged, which would be a cycle.
    fn known(&self, id: Id) -> Result<Option<Node>, Pending> {
        match self.nodes[id] {
            None if !self.is_open[id] => Err(Pending(id)),
            node => Ok(node),
        }
    }

    fn carries_blame(&self, id: Id) -> Result<Option<Node>, Pending> {
        Ok(self.known(id)?.filter(|node| node.blame.excuse().is_none()))
    }

    fn node(&mut self, id: Id) -> Result<Node, Pending> {
        let mut node = Node {
            blame: self.judge(id)?,
            root: id,
            depth: 0,
            is_timing: false,
        };
        let series = self.points[id].series();
        match node.blame {
            Blame::Follows(parent) => match self.known(parent)? {
                Some(parent) => {
                    let passes_on = series.is_some_and(|it| it.first.how != How::Alone);
                    (node.root, node.depth) = (parent.root, parent.depth + 1);
                    node.is_timing = parent.is_timing && passes_on;
                }
                None => node.blame = Blame::Unknown,
            },
            Blame::Origin(Cause::Input) => {
                node.is_timing = series.is_some_and(Series::could_be_timing)
            }
            _ => {}
        }
        Ok(node)
    }

    fn judge(&mut self, id: Id) -> Result<Blame, Pending> {
        let point = self.points[id];
        let given = self.given.get(&id).copied();
        let series = match (point.what, given, point.excuse) {
            // A rank that had gone astray before it stopped is no origin of its own.
            (_, Some(stopped @ Blame::Origin(_)), _) => {
                return Ok(self
                    .last_on_rank(point.rank)?
                    .map_or(stopped, Blame::Follows));
            }
            (_, Some(given), _) => return Ok(given),
            (_, _, Some(reason)) => return Ok(Blame::Aside(reason)),
            (What::Divergence(site), ..)
                if site.kind == Kind::End && self.aligned(id).endings.contains(&Ending::Killed) =>
            {
                return Ok(Blame::Origin(Cause::Stopped));
            }
            (What::Divergence(_) | What::Stop(..), ..) => return self.on_own_rank(id),
            (What::Series(series), ..) => series,
        };
        let blame = match series.first.how {
            How::Sent | How::Contributed | How::Asked => return self.on_own_rank(id),
            How::Matched | How::Polled => return self.race(id, series),
            How::Alone => self.alone(id)?,
            How::Received => self.first_of(self.sources.senders(point.rank, series))?,
            How::Result => match self.first_of(self.sources.contributors(point.rank, series))? {
                None => self.without_contribution(id, series),
                // Numbers within the tolerance may add up to one that is not.
                Some(Blame::Aside(Reason::Tolerance)) if series.growth.is_some() => {
                    return self.on_own_rank(id);
                }
                blame => blame,
            },
        };
        // If nothing explains it, it may still come of a race that shifted the messages after it.
        Ok(match blame {
            Some(blame) => blame,
            None => match self.on_own_rank(id)? {
                Blame::Origin(_) if self.was_sent_equal(series) => Blame::Origin(Cause::SendBuffer),
                Blame::Origin(_) if series.first.how.is_incoming() => Blame::Unknown,
                blame => blame,
            },
        })
    }

    /// The latest difference of a rank that is no mere effect of its end.
    fn last_on_rank(&self, rank: u32) -> Result<Option<Id>, Pending> {
        let mut last = None;
        for id in self.points.of_rank(rank) {
            let is_effect = match self.points[id].what {
                What::Divergence(site) => site.kind == Kind::End,
                What::Series(series) => series.first.how == How::Alone,
                What::Stop(..) => true,
            };
            if !is_effect
                && self
                    .carries_blame(id)?
                    .is_some_and(|it| !it.is_timing && it.blame != Blame::Unknown)
            {
                last = last.max(Some((self.points[id].moment.tick, id)));
            }
        }
        Ok(last.map(|(_, id)| id))
    }

    /// Whether a receive's sender is known to have sent nothing else than in the other run.
    fn was_sent_equal(&self, series: &Series) -> bool {
        let sender = series.first.leader().1.envelope.peer.rank();
        series.first.how == How::Received && sender.is_some_and(|rank| self.was_seen(rank))
    }

    fn was_seen(&self, rank: u32) -> bool {
        let aligned = self.points.alignment.ranks.get(rank as usize);
        aligned.is_some_and(|aligned| {
            is_whole(aligned)
                && !aligned.messages.unhashed
                && !aligned.messages.series.iter().any(|series| series.is_mixed)
        })
    }

    /// Follows the first candidate that carries blame. If none does, it is as harmless as they.
    fn first_of(&self, candidates: impl IntoIterator<Item = Id>) -> Result<Option<Blame>, Pending> {
        let mut harmless = None;
        for candidate in candidates {
            match self.known(candidate)? {
                Some(node) if node.blame.excuse().is_some() => harmless = Some(node.blame),
                Some(_) => return Ok(Some(Blame::Follows(candidate))),
                None => {}
            }
        }
        Ok(harmless)
    }

    fn aligned(&self, id: Id) -> &RankAlignment {
        &self.points.alignment.ranks[self.points[id].rank as usize]
    }

    fn alone(&self, id: Id) -> Result<Option<Blame>, Pending> {
        let latest = self.first_of(self.points.divergences_before(id).take(1))?;
        // Without blocks, a divergence is only the first of the calls that one run makes alone.
        let latest = latest.filter(|blame| {
            *blame != Blame::Aside(Reason::Ignored) || self.aligned(id).blocks.is_some()
        });
        Ok(latest.or((!is_whole(self.aligned(id))).then_some(Blame::Unknown)))
    }

    fn without_contribution(&mut self, id: Id, result: &Series) -> Option<Blame> {
        let (_, message) = result.first.leader();
        let key = (message.envelope.comm, message.sequence);
        if let Some(first) = self.reductions.get(&key).filter(|first| **first != id) {
            return Some(Blame::Follows(*first));
        }
        let mut differing = self.sources.contributors(self.points[id].rank, result);
        if differing.next().is_some()
            || !result.contributors.iter().all(|rank| self.was_seen(rank))
            || !message.function.is_reduction()
        {
            return None;
        }
        self.reductions.insert(key, id);
        Some(Blame::Origin(Cause::ReductionOrder))
    }

    /// It is no race if the message that won in one run was not sent here in the other, nor if a
    /// replay could not force it because the rank had already left the original's path.
    fn race(&self, id: Id, series: &Series) -> Result<Blame, Pending> {
        let is_rerouted = |sender: &Id| {
            let envelopes = self.points[*sender].series().map(|it| it.first.messages);
            envelopes.is_some_and(|[a, b]| a.map(|a| a.envelope) != b.map(|b| b.envelope))
                && !self.was_cut_off(*sender)
        };
        let senders = self.sources.senders(self.points[id].rank, series);
        match self.first_of(senders.into_iter().filter(is_rerouted))? {
            Some(follows @ Blame::Follows(_)) => Ok(follows),
            _ => Ok(match self.on_own_rank(id)? {
                follows @ Blame::Follows(earlier)
                    if self.is_race(earlier) || self.points.alignment.has_replay() =>
                {
                    follows
                }
                _ => Blame::Origin(Cause::MessageOrder),
            }),
        }
    }

    /// Whether a message is missing only because the launcher ended its rank, for another's fault.
    fn was_cut_off(&self, id: Id) -> bool {
        let follows = |id: Id| matches!(self.given.get(&id), Some(Blame::Follows(_)));
        let end = self
            .points
            .divergences_before(id)
            .next()
            .filter(|end| follows(*end));
        end.is_some_and(|end| matches!(self.given[&end], Blame::Follows(stop) if follows(stop)))
    }

    /// Whether a point comes of a race, which upsets the order of all that follows.
    fn is_race(&self, id: Id) -> bool {
        let root = self.nodes[id].and_then(|node| self.nodes[node.root]);
        root.is_some_and(|root| root.blame == Blame::Origin(Cause::MessageOrder))
    }
}

/// Whether no part of a rank's messages is lost.
fn is_whole(aligned: &RankAlignment) -> bool {
    aligned.calls.is_some() && !aligned.endings.iter().any(Ending::is_broken)
}
