//! The viewer tells the same story as the reports.

use std::path::PathBuf;

use crate::harness::{Lab, Mpi};
use crate::script;
use crate::viewer::{COLOUR, Viewer, heat, text_pair};

const NO_CAUSE: &str = "no message that this rank has received so far explains this";

/// The likely origin and its chain as the text report prints them, each as `where: what`.
fn printed_chain(lab: &Lab, runs: &[PathBuf; 2]) -> Vec<String> {
    let [first, second] = runs.each_ref().map(|run| run.to_str().unwrap());
    let report = lab.provscope(&["diff", first, second]).stdout;
    let lines = report.lines().map(str::trim);
    let leads = |line: &&str| line.starts_with("Likely origin") || line.starts_with("It first");
    let lines = lines.skip_while(|line| !leads(line));
    let lines = Vec::from_iter(lines.take_while(|line| !line.starts_with("Another origin")));
    let origin = lines[0].split_once(": ").unwrap().1;
    let mut chain = vec![format!(
        "{origin}: {}",
        lines[1].split_once(": ").unwrap().1
    )];
    let step = |pair: &[&str]| Some(format!("{}: {}", pair[0].strip_prefix("-> ")?, pair[1]));
    chain.extend(lines.windows(2).filter_map(step));
    chain
}

fn open(runs: [PathBuf; 2]) -> Viewer {
    Viewer::with(runs, COLOUR, (240, 60))
}

/// Presses `c` until it leads nowhere. Gives what the footer said, the origin first.
fn walk_back(viewer: &mut Viewer) -> Vec<String> {
    let footer = || {
        let screen = viewer.keys("c").text();
        let footer = screen.lines().last().unwrap()[1..].trim().to_owned();
        (footer != NO_CAUSE).then_some(footer)
    };
    let mut steps = Vec::from_iter(std::iter::from_fn(footer).take(100));
    steps.reverse();
    steps
}

#[test]
fn c_walks_exactly_the_chain_that_the_report_prints() {
    let lab = Lab::new(Mpi::OpenMpi);
    for runs in [
        heat("warm", "hot"),
        heat("plain_warm", "plain_hot"),
        text_pair("message-race"),
    ] {
        let mut chain = printed_chain(&lab, &runs);
        let symptom = chain.pop().unwrap();
        assert!(!chain.is_empty());
        // From the symptom's row in the Overview, and from its event in the Trace.
        for keys in ["", "\n"] {
            let mut viewer = open(runs.clone());
            viewer
                .keys(&format!("/→ {symptom}\n"))
                .selects(&symptom)
                .keys(keys);
            assert_eq!(walk_back(&mut viewer), chain);
        }
    }
}

#[test]
fn c_finds_the_chain_from_a_divergence_that_was_reached_another_way() {
    let runs = heat("warm", "hot");
    let mut chain = printed_chain(&Lab::new(Mpi::OpenMpi), &runs);
    chain.pop();
    assert_eq!(walk_back(open(runs).keys(":0\ngd")), chain);
}

#[test]
fn c_also_takes_the_steps_that_a_long_chain_leaves_out() {
    let lab = Lab::new(Mpi::OpenMpi);
    script::write_run(&lab, "a", &script::chain(10, [1, 2, 3]));
    script::write_run(&lab, "b", &script::chain(10, [1, 9, 3]));
    let runs = ["a", "b"].map(|run| lab.path(run));
    let chain = printed_chain(&lab, &runs);
    let cut = chain
        .iter()
        .position(|step| step.starts_with("..."))
        .unwrap();
    let left_out = chain[cut].strip_prefix("...: ").unwrap();
    let count: usize = left_out.split(' ').next().unwrap().parse().unwrap();

    let (symptom, mut viewer) = (chain.last().unwrap(), open(runs));
    viewer.shows(left_out).keys(&format!("/→ {symptom}\n"));
    let walked = walk_back(&mut viewer);
    assert_eq!(walked[..cut], chain[..cut]);
    assert_eq!(walked[cut + count..], chain[cut + 1..chain.len() - 1]);
}

#[test]
fn the_overview_groups_origins_and_counts_what_is_ignored_as_the_report_does() {
    let lab = Lab::new(Mpi::OpenMpi);
    for (run, value) in [("a", 1), ("b", 2)] {
        let send = |rank| vec![script::send(0, script::envelope(rank, 0), value)];
        script::write_run(&lab, run, &[0, 1, 2].map(send));
    }
    let alike = "The same happens on ranks 0-2.";
    assert!(lab.provscope(&["diff", "a", "b"]).stdout.contains(alike));
    let mut viewer = open(["a", "b"].map(|run| lab.path(run)));
    viewer.shows("ORIGIN 1 of 1").shows(alike);

    let ignored = "0 divergences, 3 differing messages and 0 outputs at app+0x0";
    let report = lab.provscope(&["diff", "a", "b", "--ignore", "app+0x0"]);
    assert!(report.stdout.contains(ignored));
    viewer.keys("i").shows(ignored);
}
