//! The outcomes that MPI would have allowed besides a run's own, and whether it allows those.
//!
//! A wildcard can take any message that was not sent after it had to be matched. That is when it
//! completed, or when a later receive or probe got a message that it would have taken first.

use itertools::Itertools;
use provscope_trace::calls::{CommId, Envelope, Function, OpId, Operation, Outcome, Peer};
use provscope_trace::matching::{End, overlap};
use provscope_trace::orders::{Choice, Wanted};
use rustc_hash::{FxHashMap, FxHashSet};

use super::history::{History, Key, Made};

/// One other outcome for one call.
#[derive(Clone, Debug)]
pub struct Move {
    pub choice: Choice,
    /// The later call that had this outcome gets the first one's in exchange.
    pub exchange: Option<Choice>,
    pub function: Function,
    pub(super) site: Option<u64>,
}

/// A receive or probe, and the message that it got.
struct Asked<'a> {
    made: &'a Made,
    op: OpId,
    posted: Envelope,
    got: Option<Key>,
    is_probe: bool,
}

/// The messages to one rank from another on one communicator, in the order of sending.
type Queues = FxHashMap<(u32, CommId), FxHashMap<u32, std::collections::VecDeque<Key>>>;

impl Move {
    pub fn choices(&self) -> impl Iterator<Item = Choice> + use<> {
        [Some(self.choice), self.exchange].into_iter().flatten()
    }
}

impl History {
    pub fn moves(&self) -> Vec<Move> {
        let mut queues = Queues::default();
        for (key, _) in self.sends.iter().sorted_by_key(|it| it.1.op) {
            let to = queues.entry((key.0.to, key.0.comm)).or_default();
            to.entry(key.0.from).or_default().push_back(*key);
        }
        let mut moves = Vec::new();
        for (rank, calls) in (0..).zip(&self.ranks) {
            self.add_sources(rank, &mut queues, &mut moves);
            let mut probed = FxHashSet::default();
            for made in calls {
                let found = made
                    .started
                    .iter()
                    .filter_map(|it| it.message)
                    .filter(|it| it.end != End::Send);
                let is_known = found
                    .filter(|it| !probed.insert((it.channel, it.number)))
                    .count()
                    > 0;
                self.add_completions(rank, made, is_known, &mut moves);
            }
        }
        moves
    }

    /// Whether a free run could match its wildcards as this one did. A forced one need not have.
    pub fn is_legal(&self) -> bool {
        (0..self.ranks.len() as u32).all(|rank| {
            let asked = self.asked(rank);
            let wildcards = asked
                .iter()
                .positions(|it| it.posted.peer == Peer::Any && !it.is_probe);
            { wildcards }.all(|at| match asked[at].got {
                Some(send) => !self
                    .deadlines(rank, &asked[at..])
                    .any(|it| self.is_after(send, it)),
                // One that was cancelled may have been so in time.
                None => {
                    self.completed[rank as usize].contains_key(&asked[at].op)
                        || self.deadlines(rank, &asked[at..]).next().is_none()
                }
            })
        })
    }

    /// Whether some outcome could not happen, and was given up.
    pub fn has_release(&self) -> bool {
        self.ranks.iter().flatten().any(|it| it.call.released)
    }

    fn asked(&self, rank: u32) -> Vec<Asked<'_>> {
        let mut asked = Vec::new();
        for made in &self.ranks[rank as usize] {
            for ((op, operation), started) in made.call.operations(made.index).zip(&made.started) {
                if let Operation::Receive(posted) | Operation::Probe(posted) = operation {
                    let has_got = matches!(
                        started.outcome,
                        Some(Outcome::Received(..) | Outcome::Found(..))
                    );
                    asked.push(Asked {
                        made,
                        op,
                        posted: *posted,
                        got: started
                            .message
                            .filter(|_| has_got)
                            .map(|it| (it.channel, it.number)),
                        is_probe: matches!(operation, Operation::Probe(_)),
                    });
                }
            }
        }
        asked
    }

    /// The calls by whose return the first of `asked` was matched.
    fn deadlines(&self, rank: u32, asked: &[Asked]) -> impl Iterator<Item = (u32, u64)> {
        let end = move |it: &Asked| self.completed[rank as usize].get(&it.op).copied();
        let (first, own_end) = (
            &asked[0],
            end(&asked[0]).or(asked[0].is_probe.then_some(asked[0].op.call)),
        );
        let meanwhile = asked[1..]
            .iter()
            .take_while(move |it| own_end.is_none_or(|end| it.op.call <= end));
        // A receive that had to wait for the first makes later ones wait for it in turn.
        let mut ahead = vec![first.posted];
        let overtakers = meanwhile.filter_map(move |it| {
            let got = it
                .got
                .filter(|got| ahead.iter().any(|posted| overlap(*posted, got.0.source())))?;
            ahead.extend((!it.is_probe && !ahead.contains(&it.posted)).then_some(it.posted));
            Some((it, got))
        });
        let shown = overtakers
            .flat_map(move |(it, got)| [end(it).map(|call| (rank, call)), self.acknowledged(got)]);
        own_end
            .map(|call| (rank, call))
            .into_iter()
            .chain(shown.flatten())
    }

    fn add_sources(&self, rank: u32, queues: &mut Queues, moves: &mut Vec<Move>) {
        let asked = self.asked(rank);
        // The first wildcard that saw each message: a probe, or else its receive.
        let wildcards = asked.iter().rev().filter(|it| it.posted.peer == Peer::Any);
        let finders = FxHashMap::from_iter(wildcards.filter_map(|it| Some((it.got?, it))));
        for (at, own) in asked.iter().enumerate() {
            let is_empty_probe = own.made.call.is_empty_poll();
            if !is_empty_probe && (own.posted.peer != Peer::Any || own.got.is_none()) {
                continue;
            }
            let Some(senders) = queues.get_mut(&(rank, own.posted.comm)) else {
                continue;
            };
            let deadlines = self.deadlines(rank, &asked[at..]).collect_vec();
            let is_taken = |key: &Key| self.receives.get(key).is_some_and(|it| it.op < own.op);
            for (&from, queue) in senders.iter_mut().sorted_by_key(|it| *it.0) {
                while queue.pop_front_if(|it| is_taken(it)).is_some() {}
                let mut left = queue.iter().filter(|it| !is_taken(it));
                let Some(&rival) = left.find(|it| overlap(own.posted, it.0.source())) else {
                    continue;
                };
                if own.got.is_some_and(|it| it.0.from == from)
                    || deadlines.iter().any(|it| self.is_after(rival, *it))
                {
                    continue;
                }
                let choice = |op, from| Choice {
                    rank,
                    op,
                    wanted: Wanted::Source(from),
                };
                let exchange = (own.got.zip(finders.get(&rival)))
                    .filter(|(got, later)| {
                        later.op > own.op && overlap(later.posted, got.0.source())
                    })
                    .map(|(got, later)| choice(later.op, got.0.from));
                moves.push(own.made.with(choice(own.op, from), exchange));
            }
        }
    }

    /// `is_known` says that an earlier probe has seen the call's message.
    fn add_completions(&self, rank: u32, made: &Made, is_known: bool, moves: &mut Vec<Move>) {
        let Made { index, call, .. } = made;
        let choice = |call, wanted| Choice {
            rank,
            op: OpId { call, slot: 0 },
            wanted,
        };
        let first = call.completed.first().map(|it| it.op);
        let is_old = |op: OpId| {
            self.completed[rank as usize]
                .get(&op)
                .is_some_and(|it| it < index)
        };
        // What the program has been shown once cannot be missing afterwards.
        if call.function.is_poll()
            && first.is_some()
            && !is_known
            && !call.completed.iter().any(|it| is_old(it.op))
        {
            moves.push(made.with(choice(*index, Wanted::Nothing), None));
        }
        let can_complete = |op: &&OpId| {
            let received = self.message(rank, **op).filter(|it| it.end == End::Receive);
            self.completed[rank as usize].contains_key(op)
                && received.is_none_or(|it| !self.is_after((it.channel, it.number), (rank, *index)))
        };
        let others = match call.function.picks() {
            true => call
                .given
                .iter()
                .filter(can_complete)
                .filter(|it| Some(**it) != first)
                .collect(),
            false if call.is_empty_poll() && call.given.iter().all(|it| can_complete(&it)) => {
                Vec::from_iter(call.given.first())
            }
            false => Vec::new(),
        };
        for &other in others {
            let later = self.completed[rank as usize]
                .get(&other)
                .filter(|it| *it > index);
            let later = later.filter(|it| {
                self.call(rank, **it)
                    .is_some_and(|it| it.call.function.picks())
            });
            let exchange = later
                .zip(first)
                .map(|(later, first)| choice(*later, Wanted::Request(first)));
            moves.push(made.with(choice(*index, Wanted::Request(other)), exchange));
        }
    }
}

impl Made {
    fn with(&self, choice: Choice, exchange: Option<Choice>) -> Move {
        Move {
            choice,
            exchange,
            function: self.call.function,
            site: self.site,
        }
    }
}
