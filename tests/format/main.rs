//! The run format's promise: what a release recorded, every later one reads alike.
//!
//! The pairs in `format-1` were recorded once and are never recorded again. A report may gain
//! fields, but those in `report.json` keep their values.

mod mutation;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// The path of the first value in `frozen` that `report` lacks or has otherwise.
fn first_change(frozen: &Value, report: &Value) -> Option<String> {
    let within = |name: &dyn std::fmt::Display, frozen, report| {
        Some(format!("/{name}{}", first_change(frozen, report)?))
    };
    match (frozen, report) {
        (Value::Object(fields), _) => fields
            .iter()
            .find_map(|(name, value)| within(name, value, &report[name])),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => (0..)
            .zip(items)
            .find_map(|(index, item)| within(&index, item, &others[index])),
        _ => (frozen != report).then(|| format!(" was {frozen} and is {report}")),
    }
}

#[test]
fn runs_of_format_1_give_the_reports_that_they_always_gave() {
    for kind in ["plain", "threaded", "killed", "calls-only"] {
        let pair = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/format/format-1")
            .join(kind);
        let mut diff = Command::new(env!("CARGO_BIN_EXE_provscope"));
        diff.args(["diff", "a", "b", "--format", "json"])
            .current_dir(&pair);
        let output = diff
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .output()
            .unwrap();
        let frozen = std::fs::read(pair.join("report.json")).unwrap();
        let [frozen, report] =
            [frozen, output.stdout].map(|json| serde_json::from_slice(&json).unwrap());
        assert_eq!(first_change(&frozen, &report), None, "{kind}");
    }
}

#[test]
fn edited_runs_are_read_or_refused_without_a_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let cases = (0..400).map(|_| {
        let edits: Vec<u8> = (0..1 + mutation::EDIT_LEN * rng.usize(1..4))
            .map(|_| rng.u8(..))
            .collect();
        mutation::compare_edited(Path::new(env!("CARGO_MANIFEST_DIR")), &edits).is_ok()
    });
    let compared = cases.filter(|&compared| compared).count();
    assert!(
        (100..400).contains(&compared),
        "{compared} of 400 were compared"
    );
}
