//! Whatever is wrong with a run, the answer is a clear error or a result that names the damage.

use std::fs;
use std::path::{Path, PathBuf};

use provscope::align::Alignment;
use provscope::os::progress::Progress;
use provscope::parse;
use provscope_trace::stream::Ending;

use crate::harness::{Lab, Mpi, runs};
use provscope_trace::format::section;

/// Two copies, `a` and `b`, of one run of the sample.
fn twins() -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile("exs/sample/sample.c", "app", &["-O2"]);
    let input = crate::harness::repo("exs/sample/old.in");
    lab.record("a", 3, &["./app", input.to_str().unwrap()])
        .succeeds();
    lab.run(&["cp", "-r", "a", "b"]).succeeds();
    lab
}

fn files_in(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path())
}

/// For each rank of `b`, what was found damaged.
fn damage(lab: &Lab) -> anyhow::Result<Vec<Option<String>>> {
    let progress = Progress::default();
    let runs = parse::open_pair([&lab.path("a"), &lab.path("b")], None, &progress)?;
    let ranks = Alignment::new(runs, &progress)?.ranks;
    let problem = |rank: provscope::align::RankAlignment| {
        assert_eq!(rank.divergences, 0, "damage is no divergence");
        match &rank.endings[1] {
            Ending::Broken(problem) => Some(problem.clone()),
            _ => None,
        }
    };
    Ok(ranks.into_iter().map(problem).collect())
}

#[test]
fn every_flipped_or_cut_byte_of_a_record_is_named_and_spares_the_other_ranks() {
    let lab = twins();
    assert_eq!(damage(&lab).unwrap(), [None, None, None]);
    let records = [lab.path("b/ranks/1.rank")].into_iter();
    for file in records
        .chain(files_in(&lab.path("b/maps")))
        .collect::<Vec<_>>()
    {
        let whole = fs::read(&file).unwrap();
        let name = file.file_name().unwrap().to_str().unwrap();
        let is_shared = name.ends_with(".map");
        for at in (0..whole.len()).step_by(1 + whole.len() / 300) {
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << (at % 8);
            for bytes in [&flipped, &whole[..at]] {
                fs::write(&file, bytes).unwrap();
                let found = damage(&lab).unwrap();
                assert!(
                    found[1]
                        .as_ref()
                        .is_some_and(|problem| problem.contains(name)),
                    "{name} at {at}: {found:?}"
                );
                assert!(is_shared || (found[0].is_none() && found[2].is_none()));
            }
        }
        fs::remove_file(&file).unwrap();
        assert!(damage(&lab).unwrap()[1].is_some(), "without {name}");
        fs::write(&file, whole).unwrap();
    }
}

#[test]
fn a_damaged_or_missing_rank_is_incomplete() {
    let lab = twins();
    lab.provscope(&["diff", "a", "b"]).succeeds();
    runs::damage_stream(&lab.path("b"), 0, section::INFO);
    fs::remove_file(lab.path("b/ranks/2.rank")).unwrap();
    let report = lab.diff("a", "b");
    assert_eq!(report["verdict"], "incomplete");
    let complete = [0, 1, 2].map(|rank| report["ranks"][rank]["complete"][1] == true);
    assert_eq!(complete, [false, true, false]);
    let text = lab.provscope(&["diff", "a", "b"]).exits(2).stdout;
    assert!(
        text.contains("b/ranks/0.rank (summary)") && text.contains("b/ranks/2.rank"),
        "{text}"
    );
}

#[test]
fn links_out_of_a_run_are_not_followed() {
    let (new, old) = (twins(), Lab::new(Mpi::OpenMpi));
    let frozen = crate::harness::repo("tests/format/format-1/plain/a");
    for copy in ["a", "b"] {
        old.run(&["cp", "-r", frozen.to_str().unwrap(), copy])
            .succeeds();
    }
    for (lab, rank, link) in [
        (&new, 1, "ranks/1.rank"),
        (&old, 0, "ranks/0"),
        (&old, 1, "ranks/1/thread-0.blocks"),
        (&old, 2, "ranks/2/calls"),
    ] {
        lab.run(&["rm", "-r", &format!("b/{link}")]).succeeds();
        std::os::unix::fs::symlink(lab.path("a").join(link), lab.path("b").join(link)).unwrap();
        let problem = damage(lab).unwrap()[rank].clone().unwrap();
        assert!(problem.contains("is a link"), "{problem}");
    }
}

#[test]
fn what_cannot_be_compared_is_refused_with_the_reason() {
    let lab = twins();
    let refused = |other: &str, words: &str| {
        drop(
            lab.provscope(&["diff", "a", other])
                .exits(2)
                .says(other)
                .says(words),
        )
    };
    refused("nowhere", "No such file");
    lab.write("foreign/notes.txt", "");
    refused("foreign", "is not a run");
    lab.write("text/.record0.tr", "main:entry:0:0\n");
    refused("text", "record both with one tool");

    lab.compile("exs/odd-even-sort/odd-even-sort.c", "sort", &[]);
    let input = crate::harness::repo("exs/odd-even-sort/old.in");
    lab.record("unrelated", 3, &["./sort", input.to_str().unwrap()]);
    refused("unrelated", "unrelated programs");

    runs::edit_info(&lab.path("b"), 0, |info| info.size = 4_000_000_000);
    refused("b", "the limit is 1048576");
    lab.run(&["truncate", "-s", "20G", "b/manifest.json"])
        .succeeds();
    refused("b", "the limit of 256 MiB");
    lab.write("b/manifest.json", r#"{"provscope_format": 99}"#);
    refused("b", "install a newer provscope");
}
