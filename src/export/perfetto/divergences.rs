//! Where the divergences of a pair go on a timeline. Blocks have no times, so each one is put at
//! the end of the last MPI call before it.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use provscope_trace::calls::{Cursor, Entry};
use provscope_trace::position::{self, LevelKind};
use serde_json::{Value, json};

use crate::align::{Alignment, Kind, Occurrence};
use crate::export::summary::Summary;
use crate::findings::Place;
use crate::findings::words;
use crate::navigate::Navigator;
use crate::os::progress::Progress;

/// Of a rank. Past them, and among polling noise, only the first of each site is marked.
const MAX_MARKS: usize = 1000;

pub struct Mark {
    pub name: String,
    pub details: Value,
    /// Each run's count of MPI calls before it.
    calls: [u64; 2],
}

impl Mark {
    fn new(kind: Kind, place: &Place, at: &Occurrence) -> Self {
        let kind = words::kind(kind);
        let details = json!({
            "divergence": at.ordinal + 1,
            "kind": kind,
            "function": place.function_name(),
            "file": place.file,
            "line": place.line,
            "iterations": position::iterations(&at.position).collect::<Vec<_>>(),
        });
        Self {
            name: format!("divergence: {kind} at {place}"),
            details,
            calls: at.calls,
        }
    }

    /// `None` before the first call.
    pub fn time(&self, side: usize, calls: &mut Cursor) -> Option<u64> {
        let last = self.calls[side].min(calls.log().len()).checked_sub(1)?;
        let time = match calls.entry(last).ok()?? {
            Entry::Call(_, call) => call.time,
            Entry::Repeat(repeat) => repeat.time,
        };
        Some(time?.end)
    }
}

/// The marks of each rank.
pub fn find(
    alignment: &Arc<Alignment>,
    progress: &Progress,
    summary: &Summary,
) -> Result<Vec<Vec<Mark>>> {
    progress.begin("finding divergences", alignment.ranks.len() as u64);
    let of_rank = |rank| progress.advance(1).map(|()| of_rank(alignment, rank));
    let ranks = 0..alignment.ranks.len() as u32;
    let marks: Vec<_> = ranks.map(of_rank).try_collect()?;
    let all: u64 = alignment.ranks.iter().map(|rank| rank.divergences).sum();
    let marked = marks.iter().map(Vec::len).sum::<usize>() as u64;
    if marked < all {
        let (marked, all) = (words::number(marked), words::number(all));
        summary.say(format!(
            "{marked} of {all} divergences are marked, among them each site's first"
        ));
    }
    Ok(marks)
}

fn of_rank(alignment: &Arc<Alignment>, number: u32) -> Vec<Mark> {
    let rank = &alignment.ranks[number as usize];
    let mut marks = BTreeMap::new();
    for site in &rank.sites {
        let mark = Mark::new(site.kind, &site.place[0], &site.first);
        marks.insert(site.first.ordinal, mark);
    }
    let ordinals = rank.polls.complement(rank.divergences);
    let later: Vec<_> = (ordinals.ranges().flatten())
        .take(MAX_MARKS)
        .filter(|ordinal| !marks.contains_key(ordinal))
        .collect();
    if !later.is_empty()
        && let Some(mut navigator) = Navigator::new(alignment, number)
    {
        marks.extend(later.into_iter().filter_map(|ordinal| {
            let step = navigator.divergence(ordinal)?;
            let (parting, position) = (step.parting.as_ref()?, step.position().to_vec());
            let place = Place::of_node(&alignment.program, parting.site[0]);
            let is_call = position.last()?.kind == LevelKind::Mpi;
            let calls = step.calls.map(|before| before + u64::from(is_call));
            let at = Occurrence {
                ordinal,
                calls,
                call: None,
                position,
            };
            Some((ordinal, Mark::new(parting.kind, &place, &at)))
        }));
    }
    marks.into_values().collect()
}
