//! Plants one-line faults in real programs, and counts how often the headline names the line.
//! `make accuracy` builds what it needs and runs it.

mod faults;
#[path = "../harness/mod.rs"]
mod harness;
mod subject;

use std::fs;

use faults::{Fault, Kind};
use subject::Subject;

const FAULTS_EACH: usize = 25;
const MAX_DRAWS: usize = 100_000;

/// How the report on one fault that changed the result came out.
struct Outcome {
    names_the_line: bool,
    passes: bool,
}

/// `None` if the fault does not compile, or leaves the result as it was.
fn try_fault(subject: &Subject, good: &str, fault: &Fault) -> Option<Outcome> {
    let original = fs::read(&fault.path).unwrap();
    // `compare` runs the good build after the edit, so this lab's cache must have the file as it was.
    assert!(!subject.has_values || subject.build(Some(&fault.path)));
    fs::write(&fault.path, &fault.text).unwrap();
    let is_built = subject.build(Some(&fault.path));
    let ran = is_built.then(|| subject.launch(&["replay", "a", "--timeout=4", "-o", "b"]));
    let counts = ran.is_some_and(|ran| ran.code != Some(0) || subject.results(&ran) != good);
    let compared = (counts && subject.has_values).then(|| subject.compare());
    fs::write(&fault.path, original).unwrap();
    counts.then_some(())?;

    let [a, b] = compared.map_or(["a", "b"], |_| ["out/a", "out/b"]);
    let report = subject.lab.diff(a, b);
    let origin = &report["origins"][0];
    let names_the_line = origin["cause"] == "edit"
        && origin["file"].as_str() == Some(&fault.path)
        && origin["line"] == fault.line;
    let name = fault.path.rsplit('/').next().unwrap();
    println!(
        "{:?} at {name}:{}: {names_the_line}",
        fault.kind, fault.line
    );
    let text = subject.lab.provscope(&["diff", a, b]);
    if !names_the_line {
        (text.stdout.lines().take(12)).for_each(|line| println!("    {line}"));
    }
    Some(Outcome {
        names_the_line,
        passes: text.code == Some(0),
    })
}

fn try_faults(subject: &Subject, random: &mut fastrand::Rng) -> Vec<Outcome> {
    assert!(subject.build(None));
    let good = subject.results(&subject.launch(&["record", "-o", "a"]).succeeds());
    assert!(!good.is_empty());
    let executed = faults::executed_lines(
        &subject.lab.path("a"),
        &subject.library_sources,
        subject.dialect.ending,
    );
    fs::copy(subject.lab.path("app"), subject.lab.path("good")).unwrap();
    subject.edit_driver();
    let (mut targets, mut kinds) = (executed.clone(), &Kind::ALL[..]);
    if subject.has_values {
        for (path, lines) in targets
            .iter_mut()
            .filter(|it| it.1.values().any(|ran| *ran))
        {
            let floating = subject.floating_lines(path);
            lines.retain(|line, _| floating.contains(line));
        }
        kinds = &[Kind::Constant, Kind::Operator, Kind::Dropped];
    }
    let kinds = kinds.iter().copied().cycle().take(FAULTS_EACH);
    let mut tried = std::collections::BTreeSet::new();
    let until_one_counts = |wanted| {
        // A program may run out of lines with room for one kind.
        let kinds = std::iter::repeat_n(wanted, MAX_DRAWS).chain(std::iter::repeat(Kind::Dropped));
        let faults = kinds.filter_map(|kind| {
            faults::plant(kind, [&targets, &executed], subject.has_values, random)
        });
        let mut faults = faults.filter(|it| tried.insert((it.path.clone(), it.line)));
        faults
            .find_map(|fault| try_fault(subject, &good, &fault))
            .unwrap()
    };
    kinds.map(until_one_counts).collect()
}

fn check(subjects: &[fn() -> Subject]) {
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    let random = &mut fastrand::Rng::with_seed(seed);
    let outcomes = Vec::from_iter(
        subjects
            .iter()
            .flat_map(|subject| try_faults(&subject(), random)),
    );
    let named = outcomes.iter().filter(|it| it.names_the_line).count();
    let passed = outcomes.iter().filter(|it| it.passes).count();
    println!("of {}, {named} named and {passed} exit 0", outcomes.len());
    assert!(named * 10 >= outcomes.len() * 9);
    assert_eq!(passed, 0);
}

#[test]
fn the_headline_names_nine_faults_in_ten_in_c() {
    check(&[Subject::hypre, Subject::cvode]);
}

#[test]
fn the_headline_names_nine_faults_in_ten_in_fortran() {
    check(&[Subject::mumps]);
}

#[test]
fn values_tell_a_fault_from_the_harmless_edits_that_run_after_it() {
    check(&[Subject::hypre_with_values]);
}
