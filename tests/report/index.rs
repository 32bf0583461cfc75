//! `provscope index`, and the cache that it fills: what is read again, and what is not.

use std::fs;
use std::path::PathBuf;

use crate::harness::runs;
use provscope_trace::calls::Function;
use provscope_trace::format::{encode_file, layout, section};
use provscope_trace::map::Exit;
use provscope_trace::rank::End;
use provscope_trace::token;
use serde_json::Value;

use crate::harness::{Lab, Mpi, PROVSCOPE, PROVSCOPE_TUI, repo};
use crate::synthetic::{self, block, function};
use crate::{lab, opened, script};

const RANKS: u32 = 7;
const NONE: [usize; 0] = [];
const ALL: [usize; 6] = [1, 2, 3, 4, 5, 6];

/// A rank that goes round a loop, of which nothing but the alignment needs to read the blocks.
fn write_rank(lab: &Lab, run: &str, rank: u32, rounds: usize) {
    let blocks = vec![
        block(1, &[], Exit::Jump(1)),
        block(2, &[], Exit::Decide(vec![1, 2])),
        block(3, &[], Exit::Return),
    ];
    let module = synthetic::module(vec![function("main", blocks, &[(1, 2, false)])]);
    let mut tokens = Vec::new();
    let main = synthetic::function_id(&module, 0);
    token::push(&mut tokens, token::ENTRY, main);
    tokens.extend([vec![1; rounds - 1], vec![2]].concat());
    let run = lab.path(run);
    synthetic::write_rank(&run, &module, [rank, RANKS], &tokens, 100, []);
}

/// Rank n diverges in iteration n + 1.
fn looping(lab: Lab) -> Lab {
    for rank in 0..RANKS {
        write_rank(&lab, "a", rank, 20);
        write_rank(&lab, "b", rank, rank as usize + 1);
    }
    lab
}

/// Rank 0 is left out. Every command opens its file, which gives the size of the world.
fn ranks_read(lab: &Lab, work: impl FnOnce()) -> Vec<usize> {
    let file = |rank| layout::rank(&lab.path("a"), rank);
    let mut read = opened::during(&Vec::from_iter((0..RANKS).map(file)), work);
    read.retain(|&rank| rank != 0);
    read
}

/// Checks the report against one made with no cache, and gives the ranks that were read for it.
fn redone_by_diff(lab: &Lab) -> Vec<usize> {
    let mut report = Value::Null;
    let read = ranks_read(lab, || report = lab.diff("a", "b"));
    assert_eq!(report, uncached(lab, ["a", "b"]));
    read
}

fn uncached(lab: &Lab, [first, second]: [&str; 2]) -> Value {
    let (nowhere, diff) = (["env", "XDG_CACHE_HOME=/dev/null"], [PROVSCOPE, "diff"]);
    let ran = lab.run(&[&nowhere[..], &diff, &[first, second, "--format", "json"]].concat());
    serde_json::from_str(&ran.stdout).unwrap()
}

fn index(lab: &Lab) -> String {
    lab.provscope(&["index", "a", "b"]).succeeds().stdout
}

fn index_in_three(lab: &Lab) -> Vec<String> {
    let ran = lab.mpirun(3, &[PROVSCOPE, "index", "a", "b"]).succeeds();
    let mut lines = Vec::from_iter(ran.stdout.lines().map(str::to_owned));
    lines.sort_by_key(|line| line.split_once('(').map(|(_, share)| share.to_owned()));
    lines
}

fn share(lab: &Lab, number: u32) -> PathBuf {
    let mut pairs = fs::read_dir(lab.path("cache/provscope/index")).unwrap();
    let pair = pairs.next().unwrap().unwrap().path();
    pair.join(format!("share-{number}"))
}

#[test]
fn after_either_launcher_has_shared_out_the_ranks_none_is_read_again() {
    for mpi in Mpi::BOTH {
        let lab = looping(crate::lab_with(mpi));
        assert_eq!(
            index_in_three(&lab),
            [
                "indexed 3 ranks (share 1 of 3)",
                "indexed 2 ranks (share 2 of 3)",
                "indexed 2 ranks (share 3 of 3)"
            ]
        );
        assert_eq!(redone_by_diff(&lab), NONE);
        let view = || _ = lab.run(&[PROVSCOPE_TUI, "./a/", "a/../b"]).exits(1);
        assert_eq!(ranks_read(&lab, view), NONE);
    }
}

#[test]
fn only_a_share_that_is_missing_or_damaged_is_redone() {
    let lab = looping(lab());
    index_in_three(&lab);
    fs::remove_file(share(&lab, 1)).unwrap();
    let again = || assert!(index_in_three(&lab)[0].ends_with("; 3 in the cache already"));
    assert_eq!(ranks_read(&lab, again), [1, 4]);

    fs::remove_file(share(&lab, 0)).unwrap();
    let mut bytes = fs::read(share(&lab, 2)).unwrap();
    // It still decodes, so only its checksum can tell.
    bytes[0] ^= 1;
    fs::write(share(&lab, 2), bytes).unwrap();
    assert_eq!(redone_by_diff(&lab), [2, 3, 5, 6]);
}

#[test]
fn a_share_is_found_in_what_one_process_has_kept() {
    let lab = looping(lab());
    index(&lab);
    write_rank(&lab, "b", 4, 15);
    assert_eq!(ranks_read(&lab, || _ = index_in_three(&lab)), [4]);
    assert_eq!(redone_by_diff(&lab), NONE);
}

#[test]
fn nothing_is_kept_that_was_compared_while_the_symbols_could_not_be_read() {
    let lab = looping(lab());
    fs::create_dir(layout::symbols(&lab.path("b"))).unwrap();
    assert!(index(&lab).ends_with("; 7 damaged, and not kept\n"));
    assert_eq!(redone_by_diff(&lab), ALL);
}

#[test]
fn a_cache_that_cannot_be_made_is_refused_before_any_rank_is_read() {
    let lab = looping(lab());
    lab.write("cache", "a file");
    let index = || {
        let ran = lab.provscope(&["index", "a", "b"]);
        ran.exits(2).says("XDG_CACHE_HOME");
    };
    assert_eq!(ranks_read(&lab, index), NONE);
}

#[test]
fn shares_of_messages_give_the_origin_that_one_process_does() {
    let lab = lab();
    script::write_run(&lab, "a", &script::chain(RANKS, [1, 2, 3]));
    script::write_run(&lab, "b", &script::chain(RANKS, [1, 9, 3]));
    index_in_three(&lab);
    assert!(index(&lab).ends_with("; 7 in the cache already\n"));
    let report = lab.diff("a", "b");
    assert_eq!(report["origins"][0]["rank"], 6);
    assert_eq!(report, uncached(&lab, ["a", "b"]));
}

#[test]
fn only_a_rank_whose_files_changed_is_redone() {
    let lab = looping(lab());
    index(&lab);
    lab.write("b/report.txt", "no part of the run");
    // In place, with the same size and modification time.
    let (run, file) = (lab.path("b"), lab.path("b/ranks/2.rank"));
    let before = file.metadata().unwrap();
    runs::edit_info(&run, 2, |info| info.end = End::Exited(3));
    assert_eq!(file.metadata().unwrap().len(), before.len());
    (fs::File::open(file).unwrap())
        .set_modified(before.modified().unwrap())
        .unwrap();
    write_rank(&lab, "b", 4, 15);
    runs::damage_stream(&run, 5, section::MODULES);
    runs::remove_stream(&run, 6, section::CALLS);
    assert_eq!(redone_by_diff(&lab), [2, 4, 5, 6]);

    assert!(index(&lab).ends_with("; 2 damaged, and not kept\n"));
    assert_eq!(redone_by_diff(&lab), [5, 6]);
}

#[test]
fn every_rank_is_redone_when_a_shared_file_changes() {
    let lab = looping(lab());
    let run = lab.path("b");
    fs::create_dir(layout::sources(&run)).unwrap();
    let manifest = fs::read(layout::manifest(&run)).unwrap();
    for (file, text) in [
        (layout::source(&run, "made-up.c"), encode_file(b"int main;")),
        (layout::symbols(&run), encode_file(b"{}")),
        (layout::manifest(&run), manifest),
    ] {
        index(&lab);
        fs::write(&file, text).unwrap();
        assert_eq!(redone_by_diff(&lab), ALL, "{file:?}");
    }
}

#[test]
fn a_call_that_a_live_rank_has_only_put_into_its_buffer_is_noticed() {
    let lab = lab();
    for run in ["a", "b"] {
        script::write_run(&lab, run, &[vec![script::call(Function::Init, 0)]]);
    }
    let mut live = script::begin_log(&mut synthetic::begin_rank(&lab.path("b"), [0, 1]));
    live.push(&script::call(Function::Init, 0)).unwrap();
    index(&lab);
    assert!(index(&lab).contains("1 in the cache already"));
    live.push(&script::call(Function::Finalize, 1)).unwrap();
    assert_eq!(lab.diff("a", "b")["ranks"][0]["calls"][1], 2);
}

#[test]
fn a_text_pair_is_indexed_once_and_found_however_it_is_named() {
    let lab = lab();
    for (run, copy) in [("run_orig", "a"), ("run_replay", "b")] {
        let run = repo("tests/text/runs/input-change").join(run);
        lab.run(&["cp", "-r", run.to_str().unwrap(), copy])
            .succeeds();
    }
    fs::remove_file(lab.path("b/.record1.txt")).unwrap();
    let traces = [lab.path("a/.record0.tr")];
    fs::create_dir_all(lab.path("cache/provscope")).unwrap();
    let obstacle = lab.write("cache/provscope/streams", "a file");
    let refused = lab.provscope(&["index", "a", "b"]);
    refused.exits(2).says("XDG_CACHE_HOME");
    fs::remove_file(obstacle).unwrap();
    let said = index_in_three(&lab);
    assert_eq!(said[1], "indexed 0 ranks (share 2 of 3)");
    lab.write("b/report.txt", "no part of the run");

    let (names, mut report) = (["./a/", "a/../b"], Value::Null);
    let diff = || report = lab.diff(names[0], names[1]);
    assert_eq!(opened::during(&traces, diff), NONE);
    assert_eq!(report, uncached(&lab, names));
    let notes = report["notes"].to_string();
    assert!(notes.contains("a/../b/.record1.txt is missing"), "{notes}");
    assert!(index(&lab).contains("3 in the cache already"));

    fs::remove_file(lab.path("b/.record2.txt")).unwrap();
    assert_eq!(opened::during(&traces, || _ = lab.diff("a", "b")), [0]);
}
