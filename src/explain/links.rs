//! Tells a difference, with its place in the source, its stack and its position.

use std::hash::Hash;
use std::sync::Mutex;

use provscope_trace::calls::{Class, OpId};
use provscope_trace::position::Level;
use rustc_hash::FxHashMap;

use super::blame::Forest;
use super::points::{Id, Points, What};
use super::sentences;
use crate::align::Located;
use crate::align::messages::{self, Direction, Message};
use crate::align::notes::Printed;
use crate::findings::loops::LoopNames;
use crate::findings::place::{self, Caller};
use crate::findings::{Anchor, Event, Link, Place, Side};
use crate::os::progress::Progress;

/// Answers that took a walk through a rank's record, and do not depend on what is ignored.
#[derive(Default)]
pub(super) struct Cache {
    positions: Mutex<FxHashMap<Anchor, Located>>,
    /// For a receive, the rank and call that sent its message.
    senders: Mutex<FxHashMap<(Side, OpId), Option<Call>>>,
    pub loops: LoopNames,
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
    pub points: &'a Points<'a>,
    pub forest: &'a Forest,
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

    pub fn link(&self, id: Id) -> Link {
        self.brief_link(id, true)
    }

    /// Without a stack, which would take the rank's log, unless it is wanted `in_full`.
    pub fn brief_link(&self, id: Id, in_full: bool) -> Link {
        let point = &self.points[id];
        let stopped = self.points.stopped(point);
        let (anchor, what) = (
            point.anchor(),
            sentences::event(point, stopped, &self.names),
        );
        let places = match point.what {
            What::Stop(_, stop) => stop.last_call.clone().map(|(_, at)| [at.clone(), at]),
            _ => point.place.cloned(),
        };
        let mut link = self.located(anchor, what, places);
        link.id = Some(id);
        if let Some((_, stack)) = stopped.and_then(|it| it.own_end.as_deref())
            && let Some(own) = place::users(stack).filter(|it| it.line.is_some())
        {
            (link.places, link.stack) = (vec![own.clone(); 2], stack.clone());
        }
        let call = match point.what {
            What::Divergence(site) => {
                self.place_at(&mut link, &site.first.position, Some(&site.place[0]));
                link.call = site
                    .first
                    .position
                    .is_empty()
                    .then_some(site.first.calls[0]);
                site.first.call
            }
            What::Series(series) => {
                link.values = series
                    .values
                    .as_deref()
                    .map(messages::values::named)
                    .unwrap_or_default();
                link.caller.clone_from(&series.wrapped_at);
                let (side, message) = series.first.leader();
                Some((side, message.call))
            }
            What::Stop(side, stop) => stop.last_call.as_ref().map(|(it, _)| (side, it.call)),
        };
        if let Some((run, index)) = call.filter(|_| in_full && link.stack.is_empty()) {
            let call = self.call(
                Side {
                    run,
                    rank: point.rank,
                },
                index,
            );
            link.stack = call.map(|(_, stack)| stack).unwrap_or_default();
        }
        link
    }

    /// A printed line is anchored at the MPI call after it.
    pub fn of_printed(&self, rank: u32, printed: &Printed) -> Link {
        let (run, line) = printed.leader();
        let calls = self.points.alignment.ranks[rank as usize].calls;
        let is_last = calls.is_none_or(|calls| line.calls >= calls[run]);
        let anchor = if is_last {
            Event::End
        } else {
            Event::Call(line.calls)
        }
        .on(run, rank);
        Link {
            stack: self.stack(anchor.side, (None, line.stack)),
            ..Link::new(
                anchor,
                "a printed line differs".to_owned(),
                vec![printed.place.clone(); 2],
            )
        }
    }

    /// The send whose message a receive got, and the class of its function.
    pub fn send_of(&self, receiver: Side, message: &Message) -> Option<(Link, Class)> {
        (message.direction == Direction::Receive).then_some(())?;
        let run = &self.points.alignment.runs[receiver.run];
        let find = || messages::other_end_of(run, receiver.rank, message.op, &Progress::default());
        let (rank, index) = cached(&self.cache.senders, (receiver, message.op), find)?;
        let (function, stack) = self.call(Side { rank, ..receiver }, index)?;
        let what = format!("{function} won in {}", self.names[receiver.run]);
        let places = place::users(&stack).map(|it| [it.clone(), it.clone()]);
        Some((
            self.located(Event::Call(index).on(receiver.run, rank), what, places),
            function.class(),
        ))
    }

    fn call(
        &self,
        side: Side,
        index: u64,
    ) -> Option<(provscope_trace::calls::Function, Vec<Place>)> {
        let run = &self.points.alignment.runs[side.run];
        let log = run.rank_without_blocks(side.rank).calls?;
        let call = log.cursor().get(index).ok()??.clone();
        Some((
            call.function,
            place::stack_of(run, &log, (call.site, call.stack)),
        ))
    }

    fn stack(&self, side: Side, caller: Caller) -> Vec<Place> {
        let run = &self.points.alignment.runs[side.run];
        let log = run.rank_without_blocks(side.rank).calls;
        log.map(|log| place::stack_of(run, &log, caller))
            .unwrap_or_default()
    }

    /// `places` serve unless the blocks say more.
    pub fn located(&self, anchor: Anchor, what: String, places: Option<[Place; 2]>) -> Link {
        let located = self.locate(anchor);
        let places = located.places(&self.points.alignment.program).or(places);
        let mut link = Link::new(anchor, what, places.unwrap_or_default().into());
        self.place_at(&mut link, &located.0[anchor.side.run], None);
        link
    }

    /// Gives a link the stack and the loops of a position, whose event is at `site` if that is given.
    fn place_at(&self, link: &mut Link, position: &[Level], site: Option<&Place>) {
        let alignment = self.points.alignment;
        link.loops = self.cache.loops.around(
            &alignment.program,
            &alignment.runs[link.anchor.side.run],
            position,
        );
        link.stack = place::stack_at(&alignment.program, position);
        if let Some((site, innermost)) = site.zip(link.stack.first_mut()) {
            *innermost = site.clone();
            if let Some(own) = place::users(&link.stack).filter(|own| *own != site) {
                link.places = vec![own.clone(); 2];
            }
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
