//! The report for scripts. `docs/report.schema.json` describes it, and fields are only ever added.

use std::io::Write;

use anyhow::Result;
use provscope_trace::position::{self, Level};
use provscope_trace::stream::Ending;
use serde::Serialize;

use super::words;
use crate::align::describe::readable;
use crate::align::findings::Ignored;
use crate::align::origins::{Cause, Link, Origin, Stop};
use crate::align::{Compared, Findings, Kind, Place, RankAlignment, Verdict};

const SCHEMA: u32 = 1;

#[derive(Serialize)]
struct Report<'a> {
    schema: u32,
    verdict: Verdict,
    compared: Compared,
    runs: [String; 2],
    origins: Vec<OriginEntry<'a>>,
    stopped: Vec<StopEntry<'a>>,
    ignored: Ignored,
    changed: Vec<Where<'a>>,
    damage: &'a [String],
    notes: &'a [String],
    ranks: Vec<RankEntry<'a>>,
}

#[derive(Serialize)]
struct Where<'a> {
    function: Option<String>,
    block: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
}

#[derive(Serialize)]
struct OriginEntry<'a> {
    cause: Cause,
    #[serde(flatten)]
    at: LinkEntry<'a>,
    chain: Vec<LinkEntry<'a>>,
    competing: Vec<LinkEntry<'a>>,
}

#[derive(Serialize)]
struct LinkEntry<'a> {
    rank: u32,
    #[serde(flatten)]
    place: Where<'a>,
    iterations: Vec<u64>,
    what: String,
}

#[derive(Serialize)]
struct StopEntry<'a> {
    run: usize,
    ranks: String,
    call: Option<&'static str>,
    #[serde(flatten)]
    place: Where<'a>,
    waits_for: String,
}

#[derive(Serialize)]
struct RankEntry<'a> {
    rank: u32,
    blocks: Option<[u64; 2]>,
    calls: Option<[u64; 2]>,
    complete: [bool; 2],
    divergences: u64,
    differing_messages: u64,
    first: Option<First<'a>>,
    sites: Vec<SiteEntry<'a>>,
}

#[derive(Serialize)]
struct First<'a> {
    kind: Kind,
    #[serde(flatten)]
    place: Where<'a>,
    iterations: Vec<u64>,
}

#[derive(Serialize)]
struct SiteEntry<'a> {
    kind: Kind,
    #[serde(flatten)]
    place: Where<'a>,
    count: u64,
}

pub(super) fn write(findings: &Findings, out: &mut dyn Write) -> Result<()> {
    let alignment = &findings.alignment;
    let origin = |origin| origin_entry(findings, origin);
    let rank = |(rank, aligned)| rank_entry(findings, rank, aligned);
    let report = Report {
        schema: SCHEMA,
        verdict: findings.verdict,
        compared: alignment.compared,
        runs: (alignment.runs.each_ref()).map(|run| run.path.display().to_string()),
        origins: findings.origins.iter().map(origin).collect(),
        stopped: findings.stops.iter().map(stop_entry).collect(),
        ignored: findings.ignored,
        changed: findings.changed.iter().map(|at| place(&at[0])).collect(),
        damage: &findings.damage,
        notes: &findings.notes,
        ranks: (0..).zip(&alignment.ranks).map(rank).collect(),
    };
    serde_json::to_writer_pretty(&mut *out, &report).map_err(std::io::Error::from)?;
    Ok(writeln!(out)?)
}

fn place(place: &Place) -> Where<'_> {
    Where {
        function: place.function.as_deref().map(readable),
        block: place.block.as_deref(),
        file: place.file.as_deref(),
        line: place.line,
    }
}

fn iterations(levels: &[Level]) -> Vec<u64> {
    position::iterations(levels).collect()
}

fn origin_entry<'a>(findings: &Findings, origin: &'a Origin) -> OriginEntry<'a> {
    let link = |link: &'a Link| LinkEntry {
        rank: link.rank,
        place: place(link.shown_place()),
        iterations: iterations(&link.position),
        what: words::event(&findings.alignment, link),
    };
    OriginEntry {
        cause: origin.cause,
        at: link(&origin.at),
        chain: origin.chain.iter().map(link).collect(),
        competing: origin.rivals.iter().map(link).collect(),
    }
}

fn stop_entry(stop: &Stop) -> StopEntry<'_> {
    static NOWHERE: std::sync::LazyLock<Place> = std::sync::LazyLock::new(Place::default);
    StopEntry {
        run: stop.side,
        ranks: stop.ranks.to_string(),
        call: (stop.last_call.as_ref()).map(|(function, _)| function.name()),
        place: place(stop.last_call.as_ref().map_or(&NOWHERE, |(_, at)| at)),
        waits_for: stop.waits_for.to_string(),
    }
}

fn rank_entry<'a>(findings: &'a Findings, rank: u32, aligned: &'a RankAlignment) -> RankEntry<'a> {
    let sites = aligned.sites.iter().map(|site| SiteEntry {
        kind: site.kind,
        place: place(&site.place[0]),
        count: site.count,
    });
    RankEntry {
        rank,
        blocks: aligned.blocks,
        calls: aligned.calls,
        complete: (aligned.endings.each_ref()).map(|ending| *ending == Ending::Closed),
        divergences: aligned.divergences,
        differing_messages: aligned.messages.count,
        first: findings.first(rank).map(|site| First {
            kind: site.kind,
            place: place(&site.place[0]),
            iterations: iterations(&site.first.position),
        }),
        sites: sites.collect(),
    }
}
