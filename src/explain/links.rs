//! Tells each origin and its chain, with places in the source and positions.

use std::hash::Hash;
use std::sync::Mutex;

use provscope_trace::calls::OpId;
use provscope_trace::position::{self, Level, LevelKind};
use provscope_trace::program::Program;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blame::Forest;
use super::points::{Id, Points, What};
use super::ranking::{Ranking, Tree};
use super::{excerpt, sentences};
use crate::align::Located;
use crate::align::messages::{self, Direction, Message};
use crate::findings::{
    Anchor, Cause, Event, Groups, Link, Origin, OriginGroup, Place, RankSet, Side,
};
use crate::navigate::describe;
use crate::os::progress::Progress;

/// Only so many origins get a chain, and a longer chain loses its middle.
const MAX_CHAINS: usize = 16;
const MAX_LINKS: usize = 12;

/// Answers that took a walk through a rank's record, and do not depend on what is ignored.
#[derive(Default)]
pub(super) struct Cache {
    positions: Mutex<FxHashMap<Anchor, Located>>,
    /// For a receive, the rank and call that sent its message.
    senders: Mutex<FxHashMap<(Side, OpId), Option<Call>>>,
}

/// A rank, and an index into its log.
type Call = (u32, u64);

/// The lock is not held during `find`, so that threads can walk side by side.
fn cached<K: Hash + Eq, V: Clone>(
    map: &Mutex<FxHashMap<K, V>>,
    key: K,
    find: impl FnOnce() -> V,
) -> V {
    let lock = || map.lock().expect("nothing panics under the lock");
    let known = lock().get(&key).cloned();
    known.unwrap_or_else(|| {
        let found = find();
        lock().entry(key).or_insert(found).clone()
    })
}

pub(super) struct Links<'a> {
    points: &'a Points<'a>,
    forest: &'a Forest,
    names: [String; 2],
    cache: &'a Cache,
}

impl<'a> Links<'a> {
    pub fn new(points: &'a Points, forest: &'a Forest, cache: &'a Cache) -> Self {
        let names = points.alignment.run_names();
        Self {
            points,
            forest,
            names,
            cache,
        }
    }

    pub fn origins(&self, ranking: &Ranking) -> (Vec<Origin>, Vec<OriginGroup>) {
        let (alignment, mut sites) = (self.points.alignment, FxHashSet::default());
        let is_first = |tree: &Tree| {
            sites.len() < MAX_CHAINS && sites.insert((tree.cause, self.points[tree.root].place))
        };
        let with_chain: Vec<bool> = ranking.trees.iter().map(is_first).collect();
        let mut origins: Vec<_> = (ranking.trees.par_iter().zip(with_chain))
            .map(|(tree, with_chain)| self.origin(tree, with_chain))
            .collect();
        let mut groups = Groups::default();
        for (index, origin) in origins.iter().enumerate() {
            let group = groups.entry((origin.cause, &origin.at.places));
            let group = group.or_insert_with(|| self.group(ranking, index));
            group.ranks.insert(origin.at.rank());
        }
        let groups = Vec::from_iter(groups.into_values());
        for group in groups.iter().take(OriginGroup::IN_FULL) {
            let Origin { at, chain, .. } = &mut origins[group.origin];
            for link in chain.last_mut().into_iter().chain([at]) {
                link.excerpts = excerpt::around(&alignment.runs, &link.places);
            }
        }
        (origins, groups)
    }

    fn origin(&self, tree: &Tree, with_chain: bool) -> Origin {
        let previous = |id: &Id| self.forest.previous(self.points, *id);
        let last = with_chain.then_some(tree.symptom);
        let mut chain = Vec::from_iter(std::iter::successors(last, previous));
        chain.pop();
        chain.reverse();
        let skipped = chain.len().saturating_sub(MAX_LINKS);
        if skipped > 0 {
            chain.drain(MAX_LINKS / 2..MAX_LINKS / 2 + skipped);
        }
        let root = &self.points[tree.root];
        let race = (root.series()).filter(|_| with_chain && tree.cause == Cause::MessageOrder);
        let received = race.into_iter().flat_map(|race| race.first.sides());
        let rank = root.rank;
        let send = |(run, message)| self.competing_send(Side { run, rank }, message);
        Origin {
            cause: tree.cause,
            at: self.link(tree.root),
            chain: chain.into_par_iter().map(|id| self.link(id)).collect(),
            skipped,
            competing: received.filter_map(send).collect(),
            reaches: tree.reaches.clone(),
        }
    }

    pub fn link(&self, id: Id) -> Link {
        let point = &self.points[id];
        let places = match point.what {
            What::Stop(_, stop) => stop.last_call.clone().map(|(_, at)| [at.clone(), at]),
            _ => point.place.cloned(),
        };
        let what = sentences::event(point, &self.names);
        let mut link = self.located(point.anchor(), what, places.unwrap_or_default());
        if let What::Divergence(site) = point.what {
            link.iterations = position::iterations(&site.first.position).collect();
        }
        link.id = Some(id);
        link
    }

    /// The send whose message a racing receive got.
    fn competing_send(&self, receiver: Side, message: &Message) -> Option<Link> {
        (message.direction == Direction::Receive).then_some(())?;
        let run = &self.points.alignment.runs[receiver.run];
        let find = || messages::other_end_of(run, receiver.rank, message.op, &Progress::default());
        let (rank, index) = cached(&self.cache.senders, (receiver, message.op), find)?;
        let log = run.rank_without_blocks(rank).calls?;
        let send = log.cursor().get(index).ok()??.clone();
        let what = format!("{} won in {}", send.function, self.names[receiver.run]);
        let place = Place::of_call(run, &log, &send);
        let anchor = Event::Call(index).on(receiver.run, rank);
        Some(self.located(anchor, what, [place.clone(), place]))
    }

    /// `places` serve unless the blocks say more.
    fn located(&self, anchor: Anchor, what: String, places: [Place; 2]) -> Link {
        let (program, located) = (&self.points.alignment.program, self.locate(anchor));
        let position = &located.0[anchor.side.run];
        Link {
            anchor,
            id: None,
            what,
            places: located.places(program).unwrap_or(places).into(),
            caller: wrapper_caller(program, position),
            iterations: position::iterations(position).collect(),
            excerpts: Vec::new(),
        }
    }

    /// A group that has no ranks yet.
    fn group(&self, ranking: &Ranking, origin: usize) -> OriginGroup {
        let tree = &ranking.trees[origin];
        let (root, earlier) = (&self.points[tree.root], ranking.passed_over(tree));
        let located = self.locate(root.anchor());
        let position = match root.what {
            What::Divergence(site) => &site.first.position,
            _ => &located.0[root.anchor().side.run],
        };
        let program = &self.points.alignment.program;
        OriginGroup {
            origin,
            ranks: RankSet::default(),
            context: (position.split_last()).map(|(_, around)| describe::chain(program, around)),
            advice: sentences::advice(tree.cause, root, earlier.is_some()).into(),
            earlier,
        }
    }

    /// Nothing for a divergence, whose site has its place and position already.
    fn locate(&self, anchor @ Anchor { side, event }: Anchor) -> Located {
        let alignment = self.points.alignment;
        let aligned = &alignment.ranks[side.rank as usize];
        let walk = || {
            let opened = alignment.runs.each_ref().map(|run| run.rank(side.rank));
            let seeker = alignment.seeker(aligned, &opened);
            let located = seeker.map(|mut it| Located::find(&mut it, side.run, event));
            located.unwrap_or_default()
        };
        match aligned.located.iter().find(|it| it.0 == (side.run, event)) {
            Some((_, located)) => located.clone(),
            None if aligned.blocks.is_none() || matches!(event, Event::Divergence(_)) => {
                Located::default()
            }
            None => cached(&self.cache.positions, anchor, walk),
        }
    }
}

/// Where the function around an MPI call was called, if it is named after that call.
fn wrapper_caller(program: &Program, position: &[Level]) -> Option<Place> {
    let [.., frame, event] = position else {
        return None;
    };
    let called = event.mpi_function()?.name().strip_prefix("MPI_")?;
    let is_wrapper = frame.kind == LevelKind::Frame
        && (program.function(frame.function).name.to_lowercase()).contains(&called.to_lowercase());
    Some(Place::of_node(program, frame.node)).filter(|place| is_wrapper && place.line.is_some())
}
