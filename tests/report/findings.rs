//! The findings as data: stored and read back, and made by hand for runs that `diff` cannot pair.

use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;
use provscope::align::{Alignment, Kind};
use provscope::explain::Explainer;
use provscope::findings::*;
use provscope::os::progress::Progress;
use provscope::report::{self, Format};
use provscope_trace::stream::Ending;
use serde_json::{Value, json};

use crate::harness::repo;
use crate::{formats, lab, script};

fn compare([first, second]: [PathBuf; 2], ignore: &[&str]) -> Findings {
    let progress = &Progress::default();
    let runs = provscope::parse::open_pair([&first, &second], None, progress).unwrap();
    let alignment = Arc::new(Alignment::new(runs, progress).unwrap());
    Explainer::new(&alignment).findings(&Vec::from_iter(ignore.iter().map(|it| it.to_string())))
}

fn checked_in(folder: &str, runs: [&str; 2]) -> [PathBuf; 2] {
    runs.map(|run| repo(folder).join(run))
}

fn render(findings: &Findings, format: Format) -> String {
    let mut out = Vec::new();
    report::write(findings, format, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn all_reports(findings: &Findings) -> Vec<String> {
    let formats = Format::value_variants().iter();
    formats.map(|format| render(findings, *format)).collect()
}

#[test]
fn stored_findings_give_the_same_reports_when_the_runs_are_gone() {
    let lab = formats::plain();
    script::write_run(&lab, "c", &script::chain(30, [1, 2, 3]));
    script::write_run(&lab, "d", &script::chain(30, [1, 9, 3]));
    let made = |runs: [&str; 2]| runs.map(|run| lab.path(run));
    let heat = |runs| checked_in("tests/tui/runs", runs);
    let race = checked_in("tests/text/runs/message-race", ["run_orig", "run_replay"]);
    let all = [
        compare(made(["a", "b"]), &[]),
        compare(made(["c", "d"]), &[]),
        compare(heat(["warm", "hot"]), &["heat.c:45", "nowhere"]),
        compare(heat(["edited", "warm"]), &[]),
        compare(heat(["plain_warm", "hot"]), &[]),
        compare(race, &[]),
    ];
    let reports = all.each_ref().map(all_reports);
    assert!(reports[0][0].contains("if (x > 9)") && reports[1][0].contains("more steps"));
    drop(lab);
    for (findings, reports) in all.iter().zip(reports) {
        let text = serde_json::to_string(findings).unwrap();
        let bytes = postcard::to_stdvec(findings).unwrap();
        let copies: [Findings; 2] = [
            serde_json::from_str(&text).unwrap(),
            postcard::from_bytes(&bytes).unwrap(),
        ];
        for copy in copies {
            assert_eq!(&copy, findings);
            assert_eq!(all_reports(&copy), reports);
        }
    }
}

#[test]
fn noise_has_its_reason_place_and_count() {
    let findings = compare(
        checked_in("tests/tui/runs", ["warm", "hot"]),
        &["heat.c:45"],
    );
    let noise = &findings.noise[0];
    assert_eq!(
        (&noise.reason, noise.place.line),
        (&Reason::Ignored, Some(45))
    );
    assert_eq!((noise.count.divergences, noise.count.messages), (1, 0));

    let polling = checked_in("tests/text/runs/every-call", ["run_orig", "run_replay"]);
    let findings = compare(polling, &[]);
    let polls = findings.noise.iter().filter(|it| it.reason == Reason::Poll);
    let all: u64 = findings.ranks.iter().map(|it| it.count.divergences).sum();
    assert!(all > 0);
    assert_eq!(polls.map(|it| it.count.divergences).sum::<u64>(), all);
}

#[test]
fn a_gap_has_its_kind_and_what_is_unknown_is_a_gap() {
    let lab = lab();
    let kinds = |uncontrolled: &str| {
        for run in ["a", "b"] {
            _ = std::fs::remove_dir_all(lab.path(run));
            script::write_run(&lab, run, &script::chain(2, [1, 2, 3]));
        }
        crate::harness::runs::edit_info(&lab.path("b"), 1, |info| {
            info.uncontrolled.insert(uncontrolled.into(), 1);
        });
        let gaps = compare([lab.path("a"), lab.path("b")], &[]).gaps;
        Vec::from_iter(gaps.iter().map(|gap| gap.kind))
    };
    let hidden = [GapKind::UnrecordedCalls, GapKind::NoBlockTrace];
    assert_eq!(kinds("MPI_Put"), hidden);
    assert_eq!(kinds("something of a later release"), hidden);
    assert_eq!(kinds("OpenMP task placement"), [GapKind::NoBlockTrace]);
}

/// Runs with these numbers of ranks. The last rank of the last run stops at `io.c:7`.
fn made_by_hand(rank_counts: &[u32]) -> Findings {
    let (run, last) = (
        rank_counts.len() - 1,
        rank_counts[rank_counts.len() - 1] - 1,
    );
    let place = Place {
        file: Some("io.c".into()),
        line: Some(7),
        ..Place::default()
    };
    let places = vec![place.clone(); rank_counts.len()];
    let record = RankRecord {
        blocks: None,
        calls: Some(5),
        ending: Ending::Killed,
    };
    let summary = |(index, count): (usize, &u32)| RunSummary {
        name: format!("run{index}"),
        path: format!("runs/run{index}"),
        ranks: vec![record.clone(); *count as usize],
    };
    let bystander = RankFinding {
        messages: 0,
        verdict: Verdict::Incomplete,
        role: Role::Follows(0),
        first: None,
        count: Count::default(),
        length: 5,
        sites: Vec::new(),
    };
    let mut spread = Spread::default();
    spread.add(4);
    let mut ranks = vec![bystander.clone(); last as usize];
    ranks.push(RankFinding {
        role: Role::Origin(0),
        sites: vec![RankSite {
            site: 0,
            count: 1,
            first_ordinal: 0,
            spread,
        }],
        ..bystander
    });
    let only_last = RankSet::from_iter([last]);
    let what = "it stops in MPI_Barrier".into();
    let at = Link {
        loops: vec![Iteration {
            number: 17,
            variable: Some("step".into()),
            line: Some(5),
        }],
        excerpts: vec![Excerpt {
            run,
            place: place.clone(),
            lines: vec![(7, "MPI_Barrier(comm);".into())],
        }],
        ..Link::new(Event::End.on(run, last), what, places.clone())
    };
    Findings {
        runs: rank_counts.iter().enumerate().map(summary).collect(),
        compared: Compared::Calls,
        verdict: Verdict::Incomplete,
        is_strict: false,
        story: Story::default(),
        origins: vec![Origin {
            reaches: (0..=last).collect(),
            ..Origin::new(Cause::Stopped, at)
        }],
        origin_groups: vec![OriginGroup {
            origin: 0,
            ranks: only_last.clone(),
            advice: "The others never call it.".into(),
            last_printed: None,
        }],
        stops: vec![Stop {
            run,
            ranks: only_last.clone(),
            last_call: Some(("MPI_Barrier".into(), place)),
            own_end: None,
            waiting: true,
            waits_for: (0..last).collect(),
        }],
        faults: Vec::new(),
        stacks: None,
        ranks,
        classes: vec![only_last.clone(), (0..last).collect()],
        sites: vec![Site {
            kind: Kind::End,
            column: None,
            places: places.clone(),
            count: 1,
            ranks: only_last,
            noise: None,
        }],
        changed: vec![places],
        ignore: Vec::new(),
        unused_patterns: Vec::new(),
        noise: Vec::new(),
        gaps: vec![Gap {
            kind: GapKind::Unfinished,
            what: "it did not finish".into(),
        }],
        notes: Vec::new(),
    }
}

/// Checks the reports for people, and gives the JSON one.
fn check_reports(findings: &Findings, title: &str, origin: &str) -> Value {
    for format in [Format::Text, Format::Markdown, Format::Html] {
        let report = render(findings, format);
        let heading = report.lines().find(|line| line.contains("run0")).unwrap();
        assert_eq!(
            heading
                .trim_start_matches("# ")
                .replace("<title>", "")
                .replace("</title>", ""),
            title
        );
        for words in [
            origin,
            "MPI_Barrier(comm);",
            "waits in MPI_Barrier at io.c:7",
            "it did not finish",
        ] {
            assert!(report.contains(words), "no `{words}` in\n{report}");
        }
    }
    serde_json::from_str(&render(findings, Format::Json)).unwrap()
}

#[test]
fn the_story_of_one_run_is_rendered() {
    let origin = "Likely origin: rank 2, io.c:7, step 17";
    let report = check_reports(&made_by_hand(&[3]), "run0", origin);
    assert_eq!(report["runs"], json!(["runs/run0"]));
    assert_eq!(report["ranks"][2]["calls"], json!([5]));
    assert_eq!(report["stopped"][0]["waits_for"], "0-1");
}

#[test]
fn the_story_of_runs_with_unequal_rank_counts_is_rendered() {
    let origin = "Likely origin: rank 4, io.c:7, step 17";
    let report = check_reports(&made_by_hand(&[2, 5]), "run0 against run1", origin);
    assert_eq!(report["ranks"][1]["calls"], json!([5, 5]));
    assert_eq!(report["ranks"][4]["calls"], json!([5]));
    assert_eq!(report["stopped"][0]["run"], 1);
}
