//! Finds the value, or at least the code, that makes a stretch differ.

use itertools::Itertools;
use provscope_trace::computed::{Channel, Kind, Logged, Site, When};
use provscope_trace::position::LevelKind;

use super::logs::Logs;
use crate::align::Alignment;
use crate::align::computed::{Stretch, first_differing};
use crate::check::locate::Locator;
use crate::check::moments::{Turn, shared_levels};
use crate::check::statements::Statement;
use crate::findings::{Link, Place, Value, excerpt};

/// Stretches that began before anything else differed on their rank.
pub struct Early {
    pub rank: u32,
    pub stretches: Vec<Stretch>,
    /// The last moment in each run that is before the paths part.
    pub limits: [When; 2],
}

pub struct Found {
    pub at: Link,
    /// Whether untraced code gave the value.
    pub is_fetched: bool,
    pub when: [When; 2],
}

pub struct Search<'a> {
    pub alignment: &'a Alignment,
    pub locators: &'a [Locator<'a>; 2],
}

impl Search<'_> {
    pub fn find(&self, early: &Early, logs: &mut Logs) -> Option<Found> {
        self.exact(early, logs).or_else(|| self.stretch(early))
    }

    /// The value itself.
    fn exact(&self, early: &Early, logs: &mut Logs) -> Option<Found> {
        let end = early
            .stretches
            .iter()
            .filter(|it| it.is_even())
            .map(|it| it.ends()[1])
            .min();
        let stretches = (early.stretches.iter())
            .filter(|it| end.is_none_or(|end| it.ends()[0] <= end))
            // Threads have the same work only under a replay.
            .filter(|it| it.channel() != Channel::Teams || self.alignment.has_replay())
            .collect_vec();
        let windows = stretches
            .iter()
            .map(|it| it.windows(early.rank, early.limits))
            .collect_vec();
        let calls = stretches.first()?.calls;
        let logs = logs.of(&windows);
        let is_logged = logs.is_some();
        let (logs, indices) = match logs {
            Some([a, b]) => {
                let found = windows.iter().flat_map(|it| {
                    first_differing([&a, &b], *it, |side, site| self.name(side, site))
                });
                let found = found.sorted_by_key(|it| it[1]).collect();
                ([a, b], found)
            }
            None => {
                let mut first = stretches.iter().filter(|it| Some(it.ends()[1]) == end);
                (
                    first.find_map(|it| it.lone())?.map(|it| vec![it]),
                    vec![[0, 0]],
                )
            }
        };
        let link = |indices: [usize; 2]| {
            let pair = [0, 1].map(|side| logs[side][indices[side]]);
            let told = |side: usize| {
                let (locator, value) = (&self.locators[side], pair[side]);
                let alike = |log: &[Logged]| log.iter().filter(|it| it.mark == value.mark).count();
                let turn = is_logged.then(|| Turn {
                    earlier: alike(&logs[side][..indices[side]]),
                    of: alike(&logs[side]),
                });
                let statement = locator.statement(
                    early.rank,
                    (value.mark, turn),
                    value.thread.is_some(),
                    calls[side],
                )?;
                statement.place.as_ref()?;
                Some((
                    locator.variable(statement.place.as_ref(), value.mark.site),
                    statement,
                ))
            };
            let ((name, first), (other_name, second)) = (told(0)?, told(1)?);
            let iterations =
                |it: &Statement| provscope_trace::position::iterations(&it.position).collect_vec();
            (name == other_name && iterations(&first) == iterations(&second)).then_some(())?;
            let kind = pair[1].mark.site.kind();
            let what = match kind {
                Kind::Fetched => "a call gives another value",
                Kind::Returned => "another value is returned",
                _ => "the first value differs",
            };
            let mut link = self.link(early.rank, [&first, &second], what.to_owned());
            link.values = vec![Value::computed(name, pair)];
            Some(Found {
                at: link,
                is_fetched: kind == Kind::Fetched,
                when: pair.map(|it| it.mark.when),
            })
        };
        indices.into_iter().find_map(link)
    }

    /// In an edited file a statement is known by its text or, if that was edited, by its variable.
    fn name(&self, side: usize, site: Site) -> (Option<Site>, bool, String) {
        let (locator, edits) = (&self.locators[side], &self.alignment.changes.edits);
        let edits_in = |place: &Place| {
            edits
                .iter()
                .filter(|it| place.path.as_ref() == Some(&it.paths[side]))
                .collect_vec()
        };
        let places = (!edits.is_empty()).then(|| locator.places_of(site));
        let Some(place) = places
            .into_iter()
            .flatten()
            .find(|it| !edits_in(it).is_empty())
        else {
            return (Some(site.without_details()), false, String::new());
        };
        let is_edited = (edits_in(&place).iter()).any(|it| {
            place
                .line
                .is_some_and(|line| it.statements[side].contains(&line))
        });
        let text = locator
            .line(&place)
            .filter(|_| !is_edited)
            .unwrap_or_default();
        let name = format!(
            "{:?} {} {}",
            place.function,
            locator.variable(Some(&place), site),
            text.trim()
        );
        (None, site.kind() == Kind::Fetched, name)
    }

    /// Without a log: the code in which a value has first differed.
    fn stretch(&self, early: &Early) -> Option<Found> {
        let whole =
            (early.stretches.iter()).filter(|it| it.is_even() && it.ends()[1] <= early.limits[1]);
        let stretch = whole.min_by_key(|it| it.ends()[1])?;
        let in_team = stretch.channel() == Channel::Teams;
        let around = |side: usize| {
            let locator = &self.locators[side];
            let [first, last] = (stretch.digests[side].ends)
                .map(|it| locator.statement(early.rank, (it, None), in_team, stretch.calls[side]));
            let (first, mut last) = (first?, last?);
            let start = locator.at_statement(early.rank, &first, String::new());
            let shared = shared_levels(&first.position, &last.position);
            let parts = [&first, &last].map(|it| it.position.get(shared).copied());
            let what = match parts {
                [None, None] if in_team => {
                    "a value first differs in this parallel region".to_owned()
                }
                [None, None] if first.place == last.place => {
                    "a value first differs in this statement".to_owned()
                }
                [Some(a), Some(b)] if a.node == b.node && a.kind == LevelKind::Loop => {
                    last.place = Some(Place::of_node(locator.program(), b.node));
                    last.position.truncate(shared + 1);
                    last.position[shared].kind = LevelKind::Block;
                    "a value first differs in this loop".to_owned()
                }
                _ => format!(
                    "a value has differed by here, and no sooner than {}",
                    start.place()
                ),
            };
            Some((last, what))
        };
        let ((first, _), (second, mut what)) = (around(0)?, around(1)?);
        if (early.stretches.iter()).any(|it| !it.is_even() && it.ends()[0] < stretch.ends()[0]) {
            what += ", of those that could be compared";
        }
        Some(Found {
            at: self.link(early.rank, [&first, &second], what),
            is_fetched: stretch.channel() == Channel::Libraries,
            when: stretch.digests.map(|it| it.ends[1].when),
        })
    }

    fn link(&self, rank: u32, statements: [&Statement; 2], what: String) -> Link {
        let [first, mut link] = [0, 1]
            .map(|side| self.locators[side].at_statement(rank, statements[side], what.clone()));
        link.places.insert(0, first.place().clone());
        link.anchor.side.run = 1;
        link.excerpts = excerpt::around(&self.alignment.runs, &link);
        link
    }
}
