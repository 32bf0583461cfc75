//! The run format's promise: what a release recorded, every later one reads alike.
//!
//! The pairs in `format-1` and `format-2` are never recorded again. `scripts/freeze-runs` makes those
//! of a new format. A report may gain fields, but those that are kept beside a pair keep their values.

#[path = "../harness/mod.rs"]
mod harness;

#[path = "../align/synthetic.rs"]
mod synthetic;

mod damage;
mod limits;
mod mutation;
mod released;

use std::path::Path;
use std::process::Command;

use clap::ValueEnum;
use serde_json::Value;

use harness::repo;
use mutation::{Parser, Specimens};

/// The path of the first value in `frozen` that `report` lacks or has otherwise.
fn first_change(frozen: &Value, report: &Value) -> Option<String> {
    let within = |name: &dyn std::fmt::Display, frozen, report| {
        Some(format!("/{name}{}", first_change(frozen, report)?))
    };
    match (frozen, report) {
        (Value::Object(fields), _) => fields
            .iter()
            // Sentences are for people, and may change.
            .filter(|(name, _)| *name != "what")
            .find_map(|(name, value)| within(name, value, &report[name])),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => (0..)
            .zip(items)
            .find_map(|(index, item)| within(&index, item, &others[index])),
        _ => (frozen != report).then(|| format!(" was {frozen} and is {report}")),
    }
}

fn frozen_and_new(pair: &Path, file: &str, arguments: &[&str]) -> [Value; 2] {
    let mut command = Command::new(env!("CARGO_BIN_EXE_provscope"));
    command
        .args(arguments)
        .args(["--format", "json"])
        .current_dir(pair);
    [
        std::fs::read(pair.join(file)).unwrap(),
        command.output().unwrap().stdout,
    ]
    .map(|json| serde_json::from_slice(&json).unwrap())
}

#[test]
fn runs_of_format_2_give_the_reports_that_they_always_gave() {
    let pairs = Vec::from_iter(repo("tests/format/format-2").read_dir().unwrap());
    assert_eq!(pairs.len(), 10);
    for pair in pairs.into_iter().map(|it| it.unwrap().path()) {
        for (file, arguments) in [
            ("report.json", &["diff", "a", "b"][..]),
            ("check.json", &["check", "b"]),
        ] {
            let [frozen, report] = frozen_and_new(&pair, file, arguments);
            assert_eq!(first_change(&frozen, &report), None, "{pair:?} {file}");
        }
    }
}

#[test]
fn runs_of_format_1_give_the_reports_that_they_always_gave() {
    for kind in ["plain", "threaded", "killed", "calls-only"] {
        let pair = repo("tests/format/format-1").join(kind);
        let [mut frozen, report] = frozen_and_new(&pair, "report.json", &["diff", "a", "b"]);
        frozen["schema"] = 2.into();
        // Release 0.1 ranked its origins otherwise, and listed some that follow from another.
        let origins = frozen.as_object_mut().unwrap().remove("origins").unwrap();
        let leads = |origin| first_change(origin, &report["origins"][0]).is_none();
        assert!(origins.as_array().unwrap().iter().any(leads), "{kind}");
        assert_eq!(first_change(&frozen, &report), None, "{kind}");
    }
}

/// Changes a few bytes, and keeps the head.
fn edit(input: &mut Vec<u8>, rng: &mut fastrand::Rng) {
    let at = rng.usize(mutation::HEAD_LEN..=input.len());
    let run = at..input.len().min(at + rng.usize(1..12));
    match rng.u8(..8) {
        0 => input.truncate(at),
        1 => input.insert(at, rng.u8(..)),
        2 => drop(input.drain(run)),
        3 => drop(input.splice(at..at, input[run].to_vec())),
        4 => input[run].fill(0xFF),
        _ => (input[run].iter_mut().take(1)).for_each(|byte| *byte ^= 1 << rng.u8(..8)),
    }
}

#[test]
fn edited_runs_are_read_or_refused_and_damage_is_never_identical() {
    const CASES: usize = 60;
    let mut rng = fastrand::Rng::with_seed(1);
    let parsers = Parser::value_variants().iter();
    for &parser in parsers.filter(|&&parser| parser != Parser::Cache) {
        let specimens = Specimens::new(&repo(""), parser).unwrap();
        // An edit would find nothing if the file were refused without it.
        let is_read = |file| specimens.attempt(&specimens.seed([file, 0xFC]));
        assert!((0..4).all(is_read), "{parser:?}");
        let is_compared = |_: &usize| {
            let mut input = specimens.seed([rng.u8(..), rng.u8(..)]);
            (0..rng.usize(1..3)).for_each(|_| edit(&mut input, &mut rng));
            specimens.attempt(&input)
        };
        assert_ne!((0..CASES).filter(is_compared).count(), 0, "{parser:?}");
    }
}
