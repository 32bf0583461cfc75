use std::collections::BTreeMap;

use crate::harness::{Lab, Mpi, line_of, repo};
use crate::{OVERTAKE, export, overtaking_messages, recorded};

/// The rows that `pj_dump` prints of one kind, without that first field.
struct Dump(String);

impl Dump {
    fn of(lab: &Lab) -> Self {
        let dump = lab
            .run(&["pj_dump", "-u", "-l", "9", "run.paje"])
            .succeeds();
        let kinds = ["Container, ", "State, ", "Link, ", "Variable, "];
        let is_row = |line: &str| kinds.iter().any(|kind| line.starts_with(kind));
        assert!(dump.stdout.lines().all(is_row), "{dump}");
        Self(dump.stdout)
    }

    fn rows(&self, kind: &str) -> Vec<Vec<&str>> {
        let rows = self
            .0
            .lines()
            .map(|line| line.split(", ").collect::<Vec<_>>());
        rows.filter(|row| row[0] == kind)
            .map(|row| row[1..].to_vec())
            .collect()
    }
}

#[test]
fn states_and_links_are_the_runs_calls_and_messages() {
    let Some(lab) = crate::counted("task-clock") else {
        return;
    };
    export(&lab, "run", "paje", "run.paje")
        .succeeds()
        .says("repeated empty polls");
    let dump = Dump::of(&lab);
    let states = dump.rows("State");

    let mut counts = BTreeMap::<_, u32>::new();
    for state in states.iter().filter(|state| state[0] == "rank-1") {
        assert_eq!(state[7], "overtake.c");
        *counts.entry(&state[6]["MPI_".len()..]).or_default() += 1;
    }
    #[rustfmt::skip]
    assert_eq!(Vec::from_iter(counts), [
        ("Barrier", 2), ("Cancel", 1), ("Comm_dup", 1), ("Finalize", 1), ("Init", 1), ("Iprobe", 2000),
        ("Irecv", 2), ("Mprobe", 1), ("Mrecv", 1), ("Recv", 4), ("Wait", 2),
    ]);

    let line_at = |container: &str, column: usize, time: &str| {
        let state = states
            .iter()
            .find(|state| state[0] == container && state[column] == time);
        state.unwrap()[8].parse::<u32>().unwrap()
    };
    let links = dump.rows("Link");
    let ends = |link: &Vec<&str>| {
        (
            link[9].parse().unwrap(),
            line_at(link[6], 2, link[2]),
            line_at(link[7], 3, link[3]),
        )
    };
    let mut messages: Vec<_> = links.iter().map(ends).collect();
    messages.sort_unstable();
    assert_eq!(messages, overtaking_messages());

    let variables = dump.rows("Variable");
    let is_counted =
        |row: &&Vec<&str>| row[1] == "task-clock" && row[5].parse::<f64>().unwrap() > 0.0;
    for rank in ["rank-0", "rank-1"] {
        assert!(
            variables
                .iter()
                .filter(is_counted)
                .any(|row| row[0] == rank),
            "{variables:?}"
        );
    }
}

#[test]
fn a_killed_run_keeps_its_whole_messages_and_its_last_calls() {
    let lab = recorded("crash.c", 3);
    let exported = export(&lab, "run", "paje", "run.paje").succeeds();
    exported
        .says("crashed or got killed")
        .says("other end is not in the run: 1 (MPI_Send)");
    let dump = Dump::of(&lab);
    assert_eq!(dump.rows("Link").len(), 1);
    let states = dump.rows("State");
    let last_of_rank_1 = states.iter().rfind(|state| state[0] == "rank-1").unwrap();
    assert_eq!(last_of_rank_1[6], "MPI_Barrier");
}

#[test]
fn a_thread_has_its_own_container() {
    let lab = recorded("threads.c", 2);
    export(&lab, "run", "paje", "run.paje").succeeds();
    let dump = Dump::of(&lab);
    let mut links: Vec<_> = dump
        .rows("Link")
        .iter()
        .map(|link| [link[6], link[7]])
        .collect();
    links.sort_unstable();
    let [first, second] = ["rank-0-thread-1", "rank-1-thread-1"];
    assert_eq!(links, [[first, second], [second, first]]);
}

#[test]
fn an_odd_file_name_stays_a_name_in_every_format() {
    let lab = Lab::new(Mpi::OpenMpi);
    let source = lab.write("a \"b\" #é,:\\.c", std::fs::read(repo(OVERTAKE)).unwrap());
    lab.compile(source, "app", &[]);
    lab.record("run", 2, &["./app"]).succeeds();
    let first_send = line_of(OVERTAKE, "first send");

    export(&lab, "run", "paje", "run.paje").succeeds();
    assert!(
        Dump::of(&lab)
            .0
            .contains(&format!("a 'b' #é,:\\.c, {first_send}\n"))
    );

    export(&lab, "run", "simgrid", "out put").succeeds();
    assert!(
        crate::read(&lab, "out put/rank-0.txt")
            .contains(&format!("0 location a__b___é___.c {first_send}\n"))
    );
    assert!(crate::simgrid::replay(&lab, "out put", 2) > 0.29);

    export(&lab, "run", "perfetto", "run.json").succeeds();
    let slices = crate::perfetto::Trace::read(&lab);
    let file = slices.of_phase("X").next().unwrap()["args"]["file"]
        .as_str()
        .unwrap();
    assert!(file.ends_with("a \"b\" #é,:\\.c"), "{file}");
}
