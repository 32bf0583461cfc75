//! The report for scripts. `docs/report.schema.json` describes it, and fields are only ever added.

use std::io::Write;

use anyhow::Result;
use provscope_trace::merge::Kind;
use provscope_trace::stream::Ending;
use serde::Serialize;

use super::Subject;
use crate::findings::position::Position;
use crate::findings::{
    Cause, ChangeKind, Checked, Compared, Fault, FaultKind, Findings, Gap, Iteration, Link, Origin,
    Place, RankFinding, Reason, State, Stop, Verdict, words,
};

const SCHEMA: u32 = 2;

#[derive(Serialize)]
struct Report<'a> {
    schema: u32,
    verdict: Verdict,
    compared: Compared,
    runs: Vec<&'a str>,
    origins: Vec<OriginEntry<'a>>,
    stopped: Vec<StopEntry<'a>>,
    findings: Vec<FaultEntry<'a>>,
    changes: Vec<ChangeEntry<'a>>,
    noise: Vec<NoiseEntry<'a>>,
    ignored: Ignored,
    changed: Vec<Where<'a>>,
    damage: Vec<String>,
    notes: Vec<String>,
    gaps: &'a [Gap],
    ranks: Vec<RankEntry<'a>>,
}

#[derive(Serialize)]
struct CheckReport<'a> {
    schema: u32,
    state: State,
    findings: Vec<FaultEntry<'a>>,
    hints: Vec<FaultEntry<'a>>,
    gaps: &'a [Gap],
    stacks: Vec<StackEntry<'a>>,
}

#[derive(Serialize)]
struct FaultEntry<'a> {
    kind: FaultKind,
    run: usize,
    rank: u32,
    ranks: String,
    #[serde(flatten)]
    place: Where<'a>,
    iterations: Vec<u64>,
    stack: Vec<Where<'a>>,
    what: String,
}

#[derive(Serialize)]
struct StackEntry<'a> {
    depth: usize,
    what: &'a str,
    ranks: String,
    #[serde(flatten)]
    place: Where<'a>,
}

#[derive(Default, Serialize)]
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
    /// Where the runs first differ, if that is not the place to look at.
    shows_at: Option<Where<'a>>,
    /// Those that could as well be the cause, the likeliest first.
    other_edits: Vec<Where<'a>>,
    possible_timing: bool,
    chain: Vec<LinkEntry<'a>>,
    competing: Vec<LinkEntry<'a>>,
}

#[derive(Serialize)]
struct LinkEntry<'a> {
    rank: u32,
    #[serde(flatten)]
    place: Where<'a>,
    iterations: Vec<u64>,
    position: Option<String>,
    step: Option<i64>,
    what: &'a str,
    stack: Vec<Where<'a>>,
    values: Vec<ValueEntry<'a>>,
}

#[derive(Serialize)]
struct ValueEntry<'a> {
    name: &'a str,
    a: &'a str,
    b: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    ulps: Option<u64>,
}

#[derive(Serialize)]
struct ChangeEntry<'a> {
    kind: ChangeKind,
    what: String,
    file: Option<&'a str>,
    line: Option<u32>,
}

#[derive(Serialize)]
struct NoiseEntry<'a> {
    reason: Reason,
    #[serde(flatten)]
    place: Where<'a>,
    count: u64,
}

#[derive(Serialize)]
struct Ignored {
    divergences: u64,
    messages: u64,
}

#[derive(Serialize)]
struct StopEntry<'a> {
    run: usize,
    ranks: String,
    call: Option<&'a str>,
    #[serde(flatten)]
    place: Where<'a>,
    waits_for: String,
}

#[derive(Serialize)]
struct RankEntry<'a> {
    rank: u32,
    blocks: Option<Vec<u64>>,
    calls: Option<Vec<u64>>,
    complete: Vec<bool>,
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
    position: Option<String>,
}

#[derive(Serialize)]
struct SiteEntry<'a> {
    kind: Kind,
    #[serde(flatten)]
    place: Where<'a>,
    count: u64,
}

pub(super) fn write(subject: Subject, out: &mut dyn Write) -> Result<()> {
    let written = match subject {
        Subject::Comparison(findings) => serde_json::to_writer_pretty(&mut *out, &report(findings)),
        Subject::Check(checked) => serde_json::to_writer_pretty(&mut *out, &check_report(checked)),
    };
    written.map_err(std::io::Error::from)?;
    Ok(writeln!(out)?)
}

fn check_report(checked: &Checked) -> CheckReport<'_> {
    let stacks = checked.stacks.iter().map(|row| StackEntry {
        depth: row.branches.len(),
        what: &row.label,
        ranks: row.ranks.to_string(),
        place: place(&row.place),
    });
    CheckReport {
        schema: SCHEMA,
        state: checked.state,
        findings: checked.faults.iter().map(fault_entry).collect(),
        hints: checked.hints.iter().map(fault_entry).collect(),
        gaps: &checked.gaps,
        stacks: stacks.collect(),
    }
}

fn fault_entry(fault: &Fault) -> FaultEntry<'_> {
    FaultEntry {
        kind: fault.kind,
        run: fault.at.anchor.side.run,
        rank: fault.at.rank(),
        ranks: fault.ranks.to_string(),
        place: place(fault.at.place()),
        iterations: iterations(&fault.at.loops),
        stack: fault.at.stack.iter().map(place).collect(),
        what: [std::slice::from_ref(&fault.at.what), &fault.details]
            .concat()
            .join("\n"),
    }
}

fn report(findings: &Findings) -> Report<'_> {
    let rank = |(rank, finding)| rank_entry(findings, rank, finding);
    let changes = findings.story.changes.iter().map(|change| ChangeEntry {
        kind: change.kind,
        what: [
            vec![change.what.clone()],
            Vec::from_iter(
                words::story::quoted(&change.lines)
                    .iter()
                    .map(ToString::to_string),
            ),
        ]
        .concat()
        .join("\n"),
        file: change.place.file.as_deref(),
        line: change.place.line,
    });
    let noise = findings.noise.iter().map(|noise| NoiseEntry {
        reason: noise.reason,
        place: place(&noise.place),
        count: noise.count.divergences + noise.count.messages + noise.count.outputs,
    });
    let ignored = findings.ignored();
    Report {
        schema: SCHEMA,
        verdict: findings.verdict,
        compared: findings.compared,
        runs: findings.runs.iter().map(|run| run.path.as_str()).collect(),
        origins: Vec::from_iter(findings.origins.iter().map(|it| origin_entry(findings, it))),
        stopped: findings.stops.iter().map(stop_entry).collect(),
        findings: findings.faults.iter().map(fault_entry).collect(),
        changes: changes.collect(),
        noise: noise.collect(),
        ignored: Ignored {
            divergences: ignored.divergences,
            messages: ignored.messages,
        },
        changed: findings.changed.iter().map(|at| place(&at[0])).collect(),
        damage: words::damage(findings),
        notes: words::notes(findings),
        gaps: &findings.gaps,
        ranks: (0..).zip(&findings.ranks).map(rank).collect(),
    }
}

fn place(place: &Place) -> Where<'_> {
    Where {
        function: place.function_name(),
        block: place.block.as_deref(),
        file: place.file.as_deref(),
        line: place.line,
    }
}

fn iterations(loops: &[Iteration]) -> Vec<u64> {
    loops.iter().map(|it| it.number).collect()
}

fn origin_entry<'a>(findings: &'a Findings, origin: &'a Origin) -> OriginEntry<'a> {
    let link = |link: &'a Link| LinkEntry {
        rank: link.rank(),
        place: place(link.place()),
        iterations: iterations(&link.loops),
        position: Position::of(link).map(|it| it.to_string()),
        step: link.step,
        what: &link.what,
        stack: link.stack.iter().map(place).collect(),
        values: Vec::from_iter(link.values.iter().map(|it| ValueEntry {
            name: &it.name,
            a: &it.a,
            b: &it.b,
            ulps: it.ulps,
        })),
    };
    OriginEntry {
        cause: origin.cause,
        at: LinkEntry {
            place: place(origin.place()),
            ..link(&origin.at)
        },
        shows_at: origin.culprit.as_ref().map(|_| place(origin.at.place())),
        other_edits: Vec::from_iter(
            origin
                .other_edits
                .iter()
                .map(|at| place(&findings.story.changes[*at].place)),
        ),
        possible_timing: origin.is_timing,
        chain: origin.chain.iter().map(link).collect(),
        competing: origin.competing.iter().map(link).collect(),
    }
}

fn stop_entry(stop: &Stop) -> StopEntry<'_> {
    let last_call = stop.last_call.as_ref();
    StopEntry {
        run: stop.run,
        ranks: stop.ranks.to_string(),
        call: last_call.map(|(function, _)| function.as_str()),
        place: last_call.map(|(_, at)| place(at)).unwrap_or_default(),
        waits_for: stop.waits_for.to_string(),
    }
}

fn rank_entry<'a>(findings: &'a Findings, rank: u32, finding: &'a RankFinding) -> RankEntry<'a> {
    let records = || (findings.runs.iter()).filter_map(|run| run.ranks.get(rank as usize));
    let sites = finding.sites.iter().map(|own| SiteEntry {
        kind: findings.sites[own.site].kind,
        place: place(&findings.sites[own.site].places[0]),
        count: own.count,
    });
    RankEntry {
        rank,
        blocks: records().map(|record| record.blocks).collect(),
        calls: records().map(|record| record.calls).collect(),
        complete: records().map(|it| it.ending == Ending::Closed).collect(),
        divergences: finding.count.divergences,
        differing_messages: finding.count.messages,
        first: finding.first.as_ref().map(|first| First {
            kind: findings.sites[first.site].kind,
            place: place(&findings.sites[first.site].places[0]),
            iterations: iterations(&first.loops),
            position: Position::on_line(&findings.sites[first.site].places[..1], &first.loops)
                .map(|it| it.to_string()),
        }),
        sites: sites.collect(),
    }
}
