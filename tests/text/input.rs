//! Runs as people hand them over, and damaged ones.

use std::fs;

use provscope::align::Kind;
use provscope_trace::stream::Ending;
use serde_json::json;

use crate::samples::{SAMPLES, expected, sample, summary};
use crate::{Pair, SIDES, align};

const TRACE: &str = "run_replay/.record0.tr";

#[test]
fn line_ends_marks_and_blank_lines_change_nothing() {
    let changes: [fn(&str) -> String; 5] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| format!("\n{}\n \n", text.replace('\n', "\n\n")),
        |text| text.trim_end().to_owned(),
        |text| format!("\u{feff}{}", text.replace('\n', " \r\n").trim_end()),
    ];
    for name in SAMPLES {
        let clean = Pair::copy_of(name).report();
        for (nth, change) in changes.into_iter().enumerate() {
            let pair = Pair::copy_of(name);
            pair.files().iter().for_each(|file| pair.edit(file, change));
            assert_eq!(pair.report(), clean, "{name}, change {nth}");
        }
    }
}

#[test]
fn visible_files_odd_paths_and_stray_files_change_nothing() {
    let pair = Pair::copy_of("message-race");
    for file in pair.files() {
        let name = file.file_name().unwrap().to_str().unwrap();
        fs::rename(&file, file.with_file_name(name.trim_start_matches('.'))).unwrap();
    }
    for stray in [
        "._record7.tr",
        ".record7.tr~",
        ".record07.tr",
        "record.tr",
        "7",
        "manifest.json",
    ] {
        pair.0.write(&format!("run_orig/{stray}"), "stray");
    }
    let folder = pair.0.path("my läufe");
    fs::create_dir(&folder).unwrap();
    for side in SIDES {
        fs::rename(pair.0.path(side), folder.join(side)).unwrap();
    }
    assert_eq!(
        summary(&align(&folder).unwrap()),
        expected(&sample("message-race"))
    );
}

#[test]
fn a_copy_without_the_hidden_files_is_explained() {
    let pair = Pair::copy_of("input-change");
    let hidden = pair
        .files()
        .into_iter()
        .filter(|file| file.to_str().unwrap().contains("/.record"));
    hidden.for_each(|file| pair.remove(file));
    pair.diff(&[])
        .exits(2)
        .says("run_orig has files of a ProvScopeMPI run")
        .says("hidden");
}

#[test]
fn a_missing_or_damaged_rank_does_not_hide_the_others() {
    let pair = Pair::copy_of("input-change");
    pair.remove("run_orig/.record2.tr");
    pair.edit("run_replay/.record1.tr", |text| {
        text.replace("neither:3", "nether:3")
    });
    let report = pair.report();
    assert_eq!(report["ranks"][0]["first"]["block"], "clamp:entry:0");
    assert_eq!(report["ranks"][1]["complete"], json!([true, false]));
    assert_eq!(report["ranks"][2]["complete"], json!([false, true]));
    for words in [
        "run_orig/.record2.tr is missing",
        "run_replay/.record1.tr, line 2: `main:nether:3:1` is not",
    ] {
        assert!(report["damage"].to_string().contains(words), "{report}");
    }
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    let cases = [
        ("", "line 5: `collect:neither:1:4` should have the count 3"),
        (
            "collect:neither:2",
            "line 4: `collect:neither:2` has no count",
        ),
        ("collect:entry:2:3", "is a second entry block"),
        (
            "collect:neither:99999999999:3",
            "is not function:kind:id:count",
        ),
    ];
    for (line, words) in cases {
        let pair = Pair::of_traces(["main:1"; 2]);
        let start = "main:neither:1:0\ncollect:entry:0:1\ncollect:neither:1:2";
        pair.0.write(
            TRACE,
            format!("{start}\n{line}\ncollect:neither:1:4\ncollect:neither:2:5\n"),
        );
        let rank = pair.align().ranks.remove(0);
        assert!(
            matches!(&rank.endings[1], Ending::Broken(problem) if problem.contains(words)),
            "{:?}",
            rank.endings
        );
        assert_eq!(rank.blocks, Some([1, 3]));
    }
}

#[test]
fn a_trace_cut_anywhere_in_a_line_ends_before_that_line() {
    let pair = Pair::copy_of("every-call");
    let whole = fs::read_to_string(pair.0.path("run_orig/.record0.tr")).unwrap();
    pair.remove("run_orig/.record0.txt");
    let line = "receiver:neither:10:37";
    let start = whole.find(line).unwrap();
    for len in 1..=line.len() {
        pair.0.write(TRACE, &whole[..start + len]);
        let rank = pair.align().ranks.remove(0);
        let (lines, ending) = if len == line.len() {
            (38, Ending::Closed)
        } else {
            (37, Ending::Killed)
        };
        assert_eq!(
            (rank.blocks, rank.aligned, &rank.endings[1]),
            (Some([74, lines]), lines, &ending)
        );
        assert_eq!(
            rank.sites.iter().map(|site| site.kind).collect::<Vec<_>>(),
            [Kind::End]
        );
    }
}

#[test]
fn a_file_without_line_feeds_is_not_taken_for_a_killed_run() {
    for file in [TRACE, "run_replay/.record0.txt"] {
        let pair = Pair::copy_of("message-race");
        pair.edit(file, |text| text.replace('\n', "\r"));
        let damage = pair.report()["damage"].to_string();
        assert!(damage.contains(&format!("{file}, line 1")), "{damage}");
        assert!(damage.contains("has CR line ends"), "{damage}");
    }
}

#[test]
fn a_file_in_utf_16_is_named_as_not_utf_8() {
    let pair = Pair::copy_of("message-race");
    let text = "\u{feff}main:neither:1:0\n".encode_utf16();
    (pair.0).write(TRACE, text.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let damage = pair.report()["damage"].to_string();
    assert!(damage.contains("is not UTF-8"), "{damage}");
}

#[test]
fn a_log_that_goes_on_shows_that_a_trace_was_cut_between_lines() {
    let pair = Pair::copy_of("every-call");
    for side in SIDES {
        pair.edit(format!("{side}/.record0.tr"), |text| {
            text.split_inclusive('\n').take(9).collect()
        });
    }
    assert_eq!(pair.report()["verdict"], "incomplete");
}

#[test]
fn runs_that_cannot_be_compared_are_refused() {
    Pair::of_traces(["", ""])
        .diff(&[])
        .exits(2)
        .says("is empty");
    Pair::of_traces(["f:1", "g:1"])
        .diff(&[])
        .exits(2)
        .says("unrelated programs");

    let pair = Pair::copy_of("shapes");
    let other = |name| sample(name).join(SIDES[0]).display().to_string();
    pair.0
        .provscope(&["diff", SIDES[0], &other("every-call")])
        .exits(2)
        .says("unrelated programs");

    pair.0.write("run_orig/.record2.tr", "main:neither:1\n");
    pair.diff(&[]).exits(2).says("has 3 ranks");
}
