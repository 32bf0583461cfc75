//! The original rank's call log.

use std::path::Path;

use provscope_trace::calls::{
    Call, CallLog, Class, Cursor, Entry, Function, Module, Occurrences, OpId, Operation, Outcome,
    Peer, SiteId,
};
use provscope_trace::layout;
use provscope_trace::manifest::Manifest;
use provscope_trace::rank::RankInfo;
use provscope_trace::stream::Ending;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::blocks;
use crate::record::sites::{Sites, each_loaded, file_name};

/// What became of a receive.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Matched(Peer),
    /// It was cancelled, or the log ends before it completes.
    Unmatched,
}

/// A call site, which may call several functions.
pub type Place = (Option<SiteId>, Function);

pub struct Original {
    pub info: RankInfo,
    calls: Cursor,
    survey: Survey,
    /// `None` if both runs have block traces.
    places: Option<Places>,
}

impl Original {
    /// The error says what is wrong, and the remedy.
    pub fn open(run: &Path, rank: u32, size: u32) -> Result<Self, String> {
        Manifest::read(run).map_err(|error| error.to_string())?;
        let again = |problem: &dyn std::fmt::Display| format!("{problem}; copy or record it again");
        let directory = layout::rank(run, rank);
        let info = RankInfo::read(&directory).map_err(|error| again(&error))?;
        if info.size != size {
            let recorded = info.size;
            return Err(format!(
                "it has {recorded} ranks and this job has {size}; launch {recorded}"
            ));
        }
        let log = CallLog::open(&directory)
            .map_err(|error| again(&format_args!("{}: {error}", directory.display())))?;
        if let Ending::Broken(problem) = log.ending() {
            return Err(again(problem));
        }
        let survey = Survey::of(&log).map_err(|problem| again(&problem))?;
        let by_position = blocks::traced() && !info.modules.is_empty();
        if by_position {
            blocks::follow(run, rank).map_err(|problem| again(&problem))?;
        }
        Ok(Self {
            info,
            calls: log.cursor(),
            survey,
            places: (!by_position).then(Places::default),
        })
    }

    pub fn len(&self) -> u64 {
        self.calls.log().len()
    }

    /// Whether there is anything to force but the clock.
    pub fn has_choices(&self) -> bool {
        self.survey.has_choices
    }

    pub fn is_threaded(&self) -> bool {
        self.calls.log().threads().len() > 1
    }

    pub fn first_clock(&self) -> Option<f64> {
        self.survey.first_clock
    }

    #[inline]
    pub fn call(&mut self, index: u64) -> Option<&Call> {
        self.calls.get(index).ok()?
    }

    /// The index of the counterpart of the rank's call with `index`, which comes from `live`.
    pub fn find(
        &mut self,
        live: Place,
        index: u64,
        threaded: Option<Option<u64>>,
        sites: &Sites,
    ) -> Option<u64> {
        let found = match &mut self.places {
            None => threaded.unwrap_or_else(|| blocks::original_call(index)),
            Some(places) => {
                let counted = places.find(live, index, sites, &mut self.calls, &self.survey.places);
                threaded.flatten().or(counted)
            }
        }?;
        (self.call(found)?.function == live.1).then_some(found)
    }

    /// `None` for a receive that left nothing open, or in which the original died.
    #[inline]
    pub fn fate(&mut self, op: OpId) -> Option<Fate> {
        let call = self.call(op.call)?;
        if call.function.class() != Class::Post {
            return fate_in(call.completed.iter().find(|done| done.op == op)?.outcome);
        }
        let at = self.survey.fates.binary_search_by_key(&op, |(op, _)| *op);
        Some(self.survey.fates[at.ok()?].1)
    }
}

#[inline]
fn fate_in(outcome: Outcome) -> Option<Fate> {
    match outcome {
        Outcome::Received(from, _) | Outcome::Found(from, _) => Some(Fate::Matched(from.peer)),
        Outcome::Cancelled => Some(Fate::Unmatched),
        _ => None,
    }
}

/// What one pass over the log finds. That pass also finds any damage, before the program computes.
#[derive(Default)]
struct Survey {
    /// Of the non-blocking receives that had a wildcard or a cancel, in order.
    fates: Vec<(OpId, Fate)>,
    /// In the order of first use.
    places: Vec<Place>,
    has_choices: bool,
    first_clock: Option<f64>,
}

impl Survey {
    fn of(log: &CallLog) -> Result<Self, String> {
        let mut survey = Self::default();
        let mut seen = FxHashSet::default();
        // The receives that have not completed, and whether each has left anything open.
        let mut pending = FxHashMap::default();
        // What each site called last, which saves most lookups in `seen`.
        let mut latest = vec![None; log.sites().len()];
        log.scan(|entry| {
            let Entry::Call(index, call) = entry else {
                return;
            };
            let latest = call.site.and_then(|site| latest.get_mut(site.0 as usize));
            if latest.and_then(|latest| latest.replace(call.function)) != Some(call.function)
                && seen.insert((call.site, call.function))
            {
                survey.places.push((call.site, call.function));
            }
            survey.first_clock = survey.first_clock.or(call.clock);
            survey.has_choices = survey.has_choices || choices(call) > 0;
            survey.follow_receives(*index, call, &mut pending);
        })?;
        let open = pending.into_iter().filter(|(_, open)| *open);
        survey
            .fates
            .extend(open.map(|(op, _)| (op, Fate::Unmatched)));
        survey.fates.sort_unstable_by_key(|(op, _)| *op);
        Ok(survey)
    }

    #[inline]
    fn follow_receives(&mut self, index: u64, call: &Call, pending: &mut FxHashMap<OpId, bool>) {
        match call.function {
            Function::Cancel => call.given.iter().for_each(|op| {
                pending.entry(*op).and_modify(|open| *open = true);
            }),
            function if function.class() == Class::Post => {
                for (op, operation) in call.operations(index) {
                    if let Operation::Receive(posted) = operation {
                        pending.insert(op, posted.peer == Peer::Any);
                    }
                }
            }
            _ => {}
        }
        if pending.is_empty() {
            return;
        }
        for done in &call.completed {
            if pending.remove(&done.op) == Some(true) {
                self.fates
                    .extend(fate_in(done.outcome).map(|fate| (done.op, fate)));
            }
        }
    }
}

/// How many things MPI leaves open in a call, the clock aside.
#[inline]
pub fn choices(call: &Call) -> u64 {
    use Function::{Cancel, Waitany, Waitsome};
    if call.function.is_poll() || matches!(call.function, Waitany | Waitsome | Cancel) {
        return 1;
    }
    let wildcards = call.started.iter().filter(|operation| {
        matches!(operation, Operation::Receive(from) | Operation::Probe(from) if from.peer == Peer::Any)
    });
    wildcards.count() as u64
}

/// Without block traces, a position is a place and how often it has called before.
#[derive(Default)]
struct Places {
    /// For each live place, the original's and the count.
    seen: FxHashMap<Place, (Option<Place>, u64)>,
    /// Not needed until a call comes out of order.
    occurrences: Option<Occurrences<Place>>,
}

impl Places {
    #[inline]
    fn find(
        &mut self,
        live: Place,
        index: u64,
        sites: &Sites,
        calls: &mut Cursor,
        recorded: &[Place],
    ) -> Option<u64> {
        let (place, count) = match self.seen.get_mut(&live) {
            Some(seen) => seen,
            None => {
                let counterpart = self.counterpart(live, sites, calls.log(), recorded);
                self.seen.entry(live).or_insert((counterpart, 0))
            }
        };
        *count += 1;
        let place_of = |call: &Call| (call.site, call.function);
        if self.occurrences.is_none()
            && place.is_some()
            && calls.get(index).ok()?.map(place_of) == *place
        {
            return Some(index);
        }
        let occurrences =
            (self.occurrences).get_or_insert_with(|| Occurrences::of(calls.log(), place_of));
        occurrences.index((*place)?, *count - 1)
    }

    /// In a module that was rebuilt, the n-th place to call a function stands for the old n-th.
    #[cold]
    fn counterpart(
        &self,
        (site, function): Place,
        sites: &Sites,
        log: &CallLog,
        recorded: &[Place],
    ) -> Option<Place> {
        let Some((module, offset)) = site.map(|site| sites.get(site)) else {
            return Some((None, function));
        };
        let mut candidates = (recorded.iter().filter(|place| place.1 == function))
            .filter_map(|place| Some((*place, log.site(place.0?)?)));
        if log.modules().iter().any(|old| is_same_build(old, module)) {
            let same =
                candidates.find(|(_, (old, at))| *at == offset && is_same_build(old, module));
            return Some(same?.0);
        }
        let mut loaded = Vec::new();
        each_loaded(&mut |each| loaded.push(each.module()));
        let replaced = |old: &Module| !loaded.iter().any(|new| is_same_build(old, new));
        let taken = |place: Place| self.seen.values().any(|(old, _)| *old == Some(place));
        let next = candidates.find(|(place, (old, _))| replaced(old) && !taken(*place));
        Some(next?.0)
    }
}

fn is_same_build(a: &Module, b: &Module) -> bool {
    a.build_id == b.build_id && (!a.build_id.is_empty() || file_name(a) == file_name(b))
}
