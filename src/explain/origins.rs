//! Tells each origin: its cause, and its chain to a symptom.

use provscope_trace::calls::Class;
use rayon::prelude::*;

use super::causes::{Causes, Diagnosis};
use super::links::Links;
use super::order::{Order, Tree};
use super::outputs::Outputs;
use super::{sentences, story};
use crate::align::notes::Notes;
use crate::findings::excerpt;
use crate::findings::{Cause, Event, Groups, Link, Origin, OriginGroup, RankSet, Side};

/// Only so many origins get a chain and a diagnosis, and a longer chain loses its middle.
const MAX_CHAINS: usize = 16;
const MAX_LINKS: usize = 12;

pub(super) struct Origins<'a> {
    pub links: &'a Links<'a>,
    pub causes: Causes<'a>,
}

impl Origins<'_> {
    /// With `has_leader`, an earlier origin is known, so the output needs none.
    pub fn tell(
        &self,
        order: &Order,
        outputs: &Outputs,
        has_leader: bool,
    ) -> (Vec<Origin>, Vec<OriginGroup>) {
        let points = self.links.points;
        let mut alike = Groups::<_, Vec<usize>>::default();
        for (index, tree) in order.trees.iter().enumerate() {
            let key = (
                tree.cause,
                tree.is_timing,
                points[tree.root].place.ok_or(tree.root),
            );
            alike.entry(key).or_default().push(index);
        }
        let told = |(nth, indices): (usize, &Vec<usize>)| {
            let (first, diagnosis) = self.origin(&order.trees[indices[0]], nth < MAX_CHAINS);
            let others = indices[1..].par_iter().map(|index| {
                let (other, _) = self.origin(&order.trees[*index], false);
                (*index, with_diagnosis(other, &diagnosis))
            });
            let mut all: Vec<_> = others.collect();
            all.push((indices[0], with_diagnosis(first, &diagnosis)));
            (all, (indices[0], diagnosis.evidence))
        };
        let (all, evidence): (Vec<_>, Groups<_, _>) = alike.values().enumerate().map(told).unzip();
        let mut origins = Vec::from_iter(all.into_iter().flatten());
        origins.sort_by_key(|(index, _)| *index);
        let mut origins = Vec::from_iter(origins.into_iter().map(|(_, origin)| origin));

        let mut groups = Groups::default();
        for (index, (origin, tree)) in origins.iter().zip(&order.trees).enumerate() {
            let group = groups.entry((origin.cause, &origin.at.places));
            let operator = points[tree.root]
                .series()
                .and_then(|it| it.first.leader().1.operator);
            let group = group.or_insert_with(|| OriginGroup {
                origin: index,
                ranks: RankSet::default(),
                advice: sentences::advice(
                    origin,
                    evidence.get(&index).cloned().flatten(),
                    operator,
                ),
                last_printed: None,
            });
            group.ranks.insert(origin.at.rank());
        }
        let mut groups = Vec::from_iter(groups.into_values());
        if !has_leader
            && origins.iter().all(|origin| origin.is_timing)
            && let Some((origin, group)) = self.of_output(outputs, origins.is_empty())
        {
            groups.iter_mut().for_each(|group| group.origin += 1);
            origins.insert(0, origin);
            groups.insert(0, group);
        } else if let Some((group, tree)) = groups.first_mut().zip(order.trees.first()) {
            group.last_printed =
                self.last_printed(points[tree.root].rank, points[tree.root].calls_before());
        }
        for group in groups.iter().take(OriginGroup::IN_FULL) {
            let Origin { at, chain, .. } = &mut origins[group.origin];
            for link in chain.last_mut().into_iter().chain([at]) {
                link.excerpts = excerpt::around(&points.alignment.runs, link);
            }
        }
        (origins, groups)
    }

    fn origin(&self, tree: &Tree, in_full: bool) -> (Origin, Diagnosis) {
        let Links { points, forest, .. } = self.links;
        let previous = |id: &usize| forest.previous(points, *id);
        let mut chain = Vec::from_iter(std::iter::successors(
            in_full.then_some(tree.symptom),
            previous,
        ));
        chain.pop();
        chain.reverse();
        let skipped = chain.len().saturating_sub(MAX_LINKS);
        if skipped > 0 {
            chain.drain(MAX_LINKS / 2..MAX_LINKS / 2 + skipped);
        }
        let root = &points[tree.root];
        let received = (root.series())
            .filter(|_| in_full && matches!(tree.cause, Cause::MessageOrder | Cause::SendBuffer));
        let received = received.into_iter().flat_map(|series| series.first.sides());
        let send = |(run, message)| {
            self.links.send_of(
                Side {
                    run,
                    rank: root.rank,
                },
                message,
            )
        };
        let sends = Vec::from_iter(received.filter_map(send));
        let mut origin = Origin {
            chain: chain
                .into_par_iter()
                .map(|id| self.links.link(id))
                .collect(),
            skipped,
            reaches: tree.reaches.clone(),
            is_timing: tree.is_timing,
            ..Origin::new(tree.cause, self.links.brief_link(tree.root, in_full))
        };
        let diagnosis = match tree.cause {
            _ if tree.is_timing => Diagnosis::of(Cause::Clock),
            Cause::Input | Cause::Stopped if in_full => {
                self.causes
                    .diagnose(&origin.at, root.calls_before(), tree.cause)
            }
            Cause::SendBuffer => self.lost_on_the_way(&mut origin, sends),
            cause => {
                origin.competing = sends.into_iter().map(|(link, _)| link).collect();
                Diagnosis::of(cause)
            }
        };
        (origin, diagnosis)
    }

    /// A receive got other data, although every send had the same.
    fn lost_on_the_way(&self, origin: &mut Origin, sends: Vec<(Link, Class)>) -> Diagnosis {
        let run = &self.links.points.alignment.runs[0];
        let has_threads =
            |rank| (run.rank_without_blocks(rank).calls).is_some_and(|log| log.threads().len() > 1);
        let send = sends.into_iter().next_back();
        match send {
            _ if has_threads(origin.at.rank()) => Diagnosis::of(Cause::Threads),
            Some((send, _)) if has_threads(send.rank()) => Diagnosis::of(Cause::Threads),
            Some((send, Class::Post)) => Diagnosis {
                evidence: Some(format!(
                    "It was sent by rank {} at {}.",
                    send.rank(),
                    send.place()
                )),
                culprit: Some(send.places),
                ..Diagnosis::of(Cause::SendBuffer)
            },
            _ => Diagnosis::of(Cause::Input),
        }
    }

    /// Where no branch or message differs, the origin is a printed line, a file or an exit status.
    fn of_output(&self, outputs: &Outputs, may_be_timing: bool) -> Option<(Origin, OriginGroup)> {
        let alignment = self.links.points.alignment;
        let printed = outputs.first_printed().map(|it| {
            let calls = it.what.first[0]
                .as_ref()
                .map_or(u64::MAX, |line| line.calls);
            (it.is_timing, self.links.of_printed(it.rank, it.what), calls)
        });
        let at_end = |rank, what| self.links.located(Event::End.on(1, rank), what, None);
        let written = outputs.first_written().map(|it| {
            (
                it.is_timing,
                at_end(it.rank, outputs.sentence(it.what)),
                u64::MAX,
            )
        });
        let status = story::exit_statuses(alignment).map(|(rank, _)| {
            (
                false,
                at_end(rank, "the exit status differs".into()),
                u64::MAX,
            )
        });
        let first = [printed, written, status]
            .into_iter()
            .flatten()
            .min_by_key(|it| it.0);
        let (is_timing, at, calls) = first.filter(|it| may_be_timing || !it.0)?;
        let diagnosis = match is_timing {
            true => Diagnosis::of(Cause::Clock),
            false => self.causes.diagnose(&at, calls, Cause::Input),
        };
        let origin = with_diagnosis(
            Origin {
                is_timing,
                ..Origin::new(Cause::Input, at)
            },
            &diagnosis,
        );
        let group = OriginGroup {
            origin: 0,
            ranks: origin.reaches.clone(),
            advice: sentences::advice(&origin, diagnosis.evidence, None),
            last_printed: None,
        };
        Some((origin, group))
    }

    /// The last line that a rank of the first run printed before it had made more `calls`.
    fn last_printed(&self, rank: u32, calls: u64) -> Option<String> {
        let notes =
            Notes::of(&self.links.points.alignment.runs[0].rank_without_blocks(rank)).ok()??;
        // A line between the same two calls may have come before a branch or after it.
        notes.last_line(calls)
    }
}

pub(super) fn with_diagnosis(origin: Origin, diagnosis: &Diagnosis) -> Origin {
    Origin {
        cause: diagnosis.cause,
        change: diagnosis.change,
        culprit: diagnosis.culprit.clone(),
        is_guess: diagnosis.is_guess,
        other_edits: diagnosis.other_edits.clone(),
        ..origin
    }
}
