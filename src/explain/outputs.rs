//! The printed lines and written files that differ, and why each is set aside if it is.

use super::ignore::{Filter, PRINTED_LINES};
use crate::align::notes::Printed;
use crate::align::{Alignment, Written};
use crate::findings::words::counted;
use crate::findings::{Output, Place, QuotedLine, Reason};

pub(super) struct Outputs<'a> {
    alignment: &'a Alignment,
    /// By rank, and then in order.
    pub printed: Vec<Judged<'a, Printed>>,
    pub written: Vec<Judged<'a, Written>>,
}

pub(super) struct Judged<'a, T> {
    pub rank: u32,
    pub what: &'a T,
    pub excuse: Option<Reason>,
    pub is_timing: bool,
}

impl<'a> Outputs<'a> {
    pub fn new(alignment: &'a Alignment, filter: &Filter<'a>) -> Self {
        let has_clock_before = |rank: u32, calls: u64| {
            alignment.ranks.get(rank as usize).is_some_and(|aligned| {
                let first = aligned.notes.clocks.first().map(|it| it.calls);
                [first, aligned.messages.first_clock]
                    .into_iter()
                    .flatten()
                    .any(|it| it <= calls)
            })
        };
        let ranks = (0..).zip(&alignment.ranks);
        let printed = ranks
            .flat_map(|(rank, aligned)| aligned.notes.printed.iter().map(move |it| (rank, it)));
        let printed = printed.map(|(rank, what)| Judged {
            rank,
            what,
            excuse: (filter.hides(std::slice::from_ref(&what.place))
                | filter.hides_name(PRINTED_LINES))
            .then_some(Reason::Ignored)
            .or(what.excuse),
            is_timing: what.could_be_timing
                && what.first[0]
                    .as_ref()
                    .is_some_and(|it| has_clock_before(rank, it.calls)),
        });
        let written = alignment.changes.written.iter().map(|what| Judged {
            rank: what.rank.min(alignment.ranks.len() as u32 - 1),
            what,
            excuse: (what
                .names
                .iter()
                .any(|name| filter.hides_name(name))
                .then_some(Reason::Ignored))
            .or(what.excuse),
            is_timing: what.could_be_timing && has_clock_before(what.rank, u64::MAX),
        });
        Self {
            alignment,
            printed: printed.collect(),
            written: written.collect(),
        }
    }

    pub fn set_timings_aside(&mut self) {
        let printed = self
            .printed
            .iter_mut()
            .map(|it| (it.is_timing, &mut it.excuse));
        let written = self
            .written
            .iter_mut()
            .map(|it| (it.is_timing, &mut it.excuse));
        for (is_timing, excuse) in printed.chain(written) {
            if is_timing && matches!(excuse, None | Some(Reason::Unsure)) {
                *excuse = Some(Reason::Timing);
            }
        }
    }

    /// The rank of each, and why it is set aside.
    pub fn excuses(&self) -> impl Iterator<Item = (u32, Option<Reason>)> {
        let printed = self.printed.iter().map(|it| (it.rank, it.excuse));
        printed.chain(self.written.iter().map(|it| (it.rank, it.excuse)))
    }

    /// What is set aside, with its place and how many lines or files it is.
    pub fn noise(&self) -> impl Iterator<Item = (Reason, Place, u64)> {
        let printed = self
            .printed
            .iter()
            .filter_map(|it| Some((it.excuse?, it.what.place.clone(), it.what.count)));
        let file = |it: &Written| Place {
            block: Some(it.names[1].clone()),
            ..Place::default()
        };
        printed.chain(
            self.written
                .iter()
                .filter_map(move |it| Some((it.excuse?, file(it.what), 1))),
        )
    }

    /// Possible timings come last.
    pub fn first_printed(&self) -> Option<&Judged<'a, Printed>> {
        let counted = self.printed.iter().filter(|it| it.excuse.is_none());
        counted.min_by_key(|it| (it.is_timing, it.rank))
    }

    pub fn first_written(&self) -> Option<&Judged<'a, Written>> {
        let counted = self.written.iter().filter(|it| it.excuse.is_none());
        counted.min_by_key(|it| it.is_timing)
    }

    /// Both runs' texts of a line that may or may not be noise.
    pub fn first_unsure(&self) -> Option<[String; 2]> {
        let unsure = Some(Reason::Unsure);
        let printed = self.printed.iter().find(|it| it.excuse == unsure);
        let written = self.written.iter().find(|it| it.excuse == unsure);
        let text = |run: usize| match printed {
            Some(it) => Some(QuotedLine::new(run, 0, &it.what.first[run].as_ref()?.text).text),
            None => Some(
                written?
                    .what
                    .lines
                    .iter()
                    .find(|it| it.run == run)?
                    .text
                    .clone(),
            ),
        };
        Some([text(0)?, text(1)?])
    }

    pub fn told(&self) -> Vec<Output> {
        // Between two layouts it does not count, but the user will want to see it.
        let is_shown = |it: &&Judged<Printed>| matches!(it.excuse, None | Some(Reason::Output));
        let shown = || self.printed.iter().filter(is_shown);
        let printed = shown()
            .min_by_key(|it| (it.is_timing, it.rank))
            .map(|first| {
                let count = shown().map(|it| it.what.count).sum();
                let lines = first.what.first.iter().enumerate();
                let verb = if count == 1 {
                    "differs,"
                } else {
                    "differ, first"
                };
                Output {
                    what: format!(
                        "{} {verb} on rank {} at {}",
                        counted(count, "printed line"),
                        first.rank,
                        first.what.place
                    ),
                    lines: lines
                        .filter_map(|(run, line)| {
                            Some(QuotedLine::new(run, 0, &line.as_ref()?.text))
                        })
                        .collect(),
                    rank: Some(first.rank),
                    places: vec![first.what.place.clone()],
                }
            });
        let written = self.first_written().map(|first| {
            let more = self.written.iter().filter(|it| it.excuse.is_none()).count() as u64 - 1;
            let more = (more > 0).then(|| format!(", as well as {}", counted(more, "other file")));
            Output {
                what: self.sentence(first.what) + &more.unwrap_or_default(),
                rank: None,
                places: Vec::from_iter(first.what.lines.first().into_iter().flat_map(|line| {
                    (first.what.paths.iter()).map(|path| Place::in_file(path, line.number))
                })),
                // A log mostly repeats what was printed.
                lines: if printed.is_some() {
                    Vec::new()
                } else {
                    first.what.lines.clone()
                },
            }
        });
        printed.into_iter().chain(written).collect()
    }

    pub fn sentence(&self, file: &Written) -> String {
        match file.only {
            Some(run) => format!(
                "only {} wrote {}",
                self.alignment.run_names()[run],
                file.names[run]
            ),
            None => format!("the file {} differs", file.names[1]),
        }
    }
}
