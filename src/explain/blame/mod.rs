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

use provscope_trace::calls::{CommId, Flow};
use provscope_trace::stream::Ending;
use rustc_hash::FxHashMap;

use super::points::{Id, Points, What};
use super::sources::Sources;
use crate::align::messages::{How, Series};
use crate::align::{Kind, RankAlignment};
use crate::findings::Cause;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Blame {
    Origin(Cause),
    Follows(Id),
    /// Its cause lies in what was not recorded.
    Unknown,
    /// Polling noise, or what comes of it. It carries no blame.
    Noise,
    /// An ignored site, or what comes of it. It carries no blame.
    Ignored,
}

/// The evidence that a difference is just a time that is passed around.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Timing {
    No,
    OnEveryRank,
    AfterClock,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub blame: Blame,
    pub root: Id,
    pub timing: Timing,
    /// Of an origin: the earlier difference on its rank that it was not blamed on.
    pub passed_over: Option<Id>,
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
    pub fn new(points: &Points, mut given: FxHashMap<Id, Blame>) -> Self {
        let sources = Sources::new(points);
        let forest = Builder::complete(points, &sources, &given);
        let after_broadcast = forest.after_broadcast(points);
        if after_broadcast.is_empty() {
            return forest;
        }
        given.extend(after_broadcast);
        Builder::complete(points, &sources, &given)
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

    /// If all who got a differing broadcast later differ at one site, as with a tolerance, then the
    /// broadcast explains that however long ago it was.
    fn after_broadcast(&self, points: &Points) -> Vec<(Id, Blame)> {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for (id, node) in self.0.iter().enumerate() {
            if node.blame == Blame::Origin(Cause::Input)
                && let Some(earlier) = node.passed_over
                && self[earlier].timing == Timing::No
            {
                let group = groups.entry((self[earlier].root, points[id].place));
                group.or_default().push((id, Blame::Follows(earlier)));
            }
        }
        groups.retain(|(root, _), group| {
            points[*root].series().is_some_and(|series| {
                series.first.leader().1.function.flow() == Some(Flow::FromRoot)
                    && group.len() + 1 >= series.contributors.len().max(3)
            })
        });
        groups.into_values().flatten().collect()
    }
}

impl Index<Id> for Forest {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.0[id]
    }
}

impl Blame {
    pub fn is_harmless(self) -> bool {
        matches!(self, Self::Noise | Self::Ignored)
    }
}

/// A blame, and what was passed over for it.
type Judged = Result<(Blame, Option<Id>), Pending>;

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
        Ok(self.known(id)?.filter(|node| !node.blame.is_harmless()))
    }

    fn node(&mut self, id: Id) -> Result<Node, Pending> {
        let (mut blame, passed_over) = self.judge(id)?;
        let small = self.points[id].series().filter(|it| it.could_be_timing());
        let (mut root, mut timing) = (id, Timing::No);
        match (blame, small) {
            (Blame::Follows(parent), _) => match self.known(parent)? {
                Some(parent) => {
                    (root, timing) = (parent.root, small.map_or(timing, |_| parent.timing))
                }
                None => blame = Blame::Unknown,
            },
            (Blame::Origin(Cause::Input), Some(series)) => timing = self.timing(series),
            _ => {}
        }
        Ok(Node {
            blame,
            root,
            timing,
            passed_over,
        })
    }

    fn timing(&self, origin: &Series) -> Timing {
        if origin.follows_clock {
            Timing::AfterClock
        } else if origin.first.how == How::Contributed && self.sources.is_timing_everywhere(origin)
        {
            Timing::OnEveryRank
        } else {
            Timing::No
        }
    }

    fn judge(&mut self, id: Id) -> Judged {
        let point = self.points[id];
        if let Some(blame) = self.given.get(&id) {
            return Ok((*blame, None));
        }
        let series = match point.what {
            _ if point.is_ignored => return Ok((Blame::Ignored, None)),
            What::Divergence(site) if site.kind == Kind::Poll => return Ok((Blame::Noise, None)),
            What::Divergence(site)
                if site.kind == Kind::End && self.aligned(id).endings.contains(&Ending::Killed) =>
            {
                return Ok((Blame::Origin(Cause::Stopped), None));
            }
            What::Divergence(_) | What::Stop(..) => return self.on_own_rank(id),
            What::Series(series) => series,
        };
        let blame = match series.first.how {
            How::Sent | How::Contributed | How::Asked => return self.on_own_rank(id),
            How::Matched | How::Polled => return self.race(id, series),
            How::Alone => self.alone(id)?,
            How::Received => self.first_of(self.sources.senders(point.rank, series))?,
            How::Result => match self.first_of(self.sources.contributors(point.rank, series))? {
                None => self.without_contribution(id, series),
                blame => blame,
            },
        };
        // If nothing explains it, it may still come of a race that shifted the messages after it.
        Ok(match blame {
            Some(blame) => (blame, None),
            None => match self.on_own_rank(id)? {
                (Blame::Origin(_), _) if series.first.how.is_incoming() => (Blame::Unknown, None),
                judged => judged,
            },
        })
    }

    /// Follows the first candidate that carries blame. If none does, it is as harmless as they.
    fn first_of(&self, candidates: impl IntoIterator<Item = Id>) -> Result<Option<Blame>, Pending> {
        let mut harmless = None;
        for candidate in candidates {
            match self.known(candidate)? {
                Some(node) if node.blame.is_harmless() => harmless = Some(node.blame),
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
        let latest =
            latest.filter(|blame| *blame != Blame::Ignored || self.aligned(id).blocks.is_some());
        Ok(latest.or((!is_whole(self.aligned(id))).then_some(Blame::Unknown)))
    }

    fn without_contribution(&mut self, id: Id, result: &Series) -> Option<Blame> {
        let (_, message) = result.first.leader();
        let key = (message.envelope.comm, message.sequence);
        if let Some(first) = self.reductions.get(&key).filter(|first| **first != id) {
            return Some(Blame::Follows(*first));
        }
        let was_seen = |rank: u32| {
            let aligned = self.points.alignment.ranks.get(rank as usize);
            aligned.is_some_and(|aligned| {
                is_whole(aligned)
                    && !aligned.messages.unhashed
                    && !aligned.messages.series.iter().any(|series| series.is_mixed)
            })
        };
        let mut differing = self.sources.contributors(self.points[id].rank, result);
        if differing.next().is_some()
            || !result.contributors.iter().all(was_seen)
            || !message.function.is_reduction()
        {
            return None;
        }
        self.reductions.insert(key, id);
        Some(Blame::Origin(Cause::ReductionOrder))
    }

    /// It is no race if the message that won in one run was not sent here in the other, nor if a
    /// replay could not force it because the rank had already left the original's path.
    fn race(&self, id: Id, series: &Series) -> Judged {
        let is_rerouted = |sender: &Id| {
            let envelopes = self.points[*sender].series().map(|it| it.first.messages);
            envelopes.is_some_and(|[a, b]| a.map(|a| a.envelope) != b.map(|b| b.envelope))
        };
        let senders = self.sources.senders(self.points[id].rank, series);
        match self.first_of(senders.into_iter().filter(is_rerouted))? {
            Some(follows @ Blame::Follows(_)) => Ok((follows, None)),
            _ => Ok(match self.on_own_rank(id)? {
                (Blame::Follows(earlier), _)
                    if self.is_race(earlier) || self.points.alignment.has_replay() =>
                {
                    (Blame::Follows(earlier), None)
                }
                (_, passed_over) => (Blame::Origin(Cause::MessageOrder), passed_over),
            }),
        }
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
