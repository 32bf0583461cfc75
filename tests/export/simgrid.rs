use crate::harness::{Lab, Mpi, line_of, repo};
use crate::{OVERTAKE, export, read, recorded};

/// The simulated time, in seconds.
pub fn replay(lab: &Lab, directory: &str, ranks: u32) -> f64 {
    let command = format!(
        "cd \"$0\" && smpirun -np {ranks} -platform platform.xml -replay list.txt \
         --cfg=smpi/host-speed:1Gf --cfg=smpi/comp-adjustment-file:adjustment.csv"
    );
    let ran = lab.run(&["sh", "-c", &command, directory]).succeeds();
    assert!(!ran.stderr.contains("Deadlock"), "{ran}");
    let (_, time) = ran
        .stderr
        .rsplit_once("Simulation time ")
        .unwrap_or_else(|| panic!("{ran}"));
    time.lines().next().unwrap().parse().unwrap()
}

/// A rank's lines, without the rank, the locations and the computation.
fn actions(lab: &Lab, rank: u32) -> Vec<String> {
    let text = read(lab, &format!("out/rank-{rank}.txt"));
    let actions = text
        .lines()
        .map(|line| line.split_once(' ').unwrap().1.to_owned());
    actions
        .filter(|action| !action.starts_with("location") && !action.starts_with("compute"))
        .collect()
}

#[test]
fn every_example_replays() {
    let lab = Lab::new(Mpi::OpenMpi).env("OMP_NUM_THREADS", "2");
    let examples = std::fs::read_dir(repo("exs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let examples: Vec<_> = examples.filter(|path| path.is_dir()).collect();
    assert!(examples.len() >= 8);
    for example in examples {
        let name = example.file_name().unwrap().to_str().unwrap();
        let ranks = match name {
            "odd-even-sort" => 4,
            "buffers" | "hybrid" => 2,
            _ => 3,
        };
        let sources = ["c", "f90"].map(|ending| example.join(format!("{name}.{ending}")));
        lab.compile(
            sources.iter().find(|it| it.exists()).unwrap(),
            name,
            &["-O1", "-fopenmp", "-lm"],
        );
        let input = example.join("old.in");
        lab.record(
            "run",
            ranks,
            &[&format!("./{name}"), input.to_str().unwrap()],
        )
        .succeeds();
        export(&lab, "run", "simgrid", "out").succeeds();
        assert!(replay(&lab, "out", ranks) > 0.0, "{name}");
    }
}

#[test]
fn receives_are_as_matched_and_a_factor_of_two_halves_its_region() {
    let lab = recorded("overtake.c", 2);
    export(&lab, "run", "simgrid", "out")
        .succeeds()
        .says("empty polls left out");
    // The second communicator's tag 7 is the first tag that nothing else has.
    #[rustfmt::skip]
    assert_eq!(actions(&lab, 1), [
        "init", "barrier", "irecv 0 7 1 6", "recv 0 7 2 6", "recv 0 7 4 6", "recv 0 1 3 6", "irecv 0 8 5 6",
        "recv 0 8 6 6", "wait 0 1 8", "wait 0 1 7", "barrier", "barrier", "finalize",
    ]);
    assert_eq!(read(&lab, "out/list.txt"), "rank-0.txt\nrank-1.txt\n");

    let [before, after] =
        ["before the pause", "after the pause"].map(|marker| line_of(OVERTAKE, marker));
    let pause = |rank| {
        let trace = read(&lab, &format!("out/rank-{rank}.txt"));
        let (_, rest) = trace
            .split_once(&format!("overtake.c {after}\n{rank} compute "))
            .unwrap();
        rest.lines().next().unwrap().parse::<f64>().unwrap() / 1e9
    };
    let longest = pause(0).max(pause(1));
    assert!(longest >= 0.3);
    let plain = replay(&lab, "out", 2);
    let (template, key) = (
        read(&lab, "out/adjustment.csv"),
        format!("\"overtake.c:{before}:overtake.c:{after}\""),
    );
    lab.write(
        "out/adjustment.csv",
        template.replace(&format!("{key},1\n"), &format!("{key},2\n")),
    );
    let saved = plain - replay(&lab, "out", 2);
    assert!(
        (saved - longest / 2.0).abs() < 0.001,
        "{saved} s of {longest} s"
    );
}

#[test]
fn every_collective_and_send_mode_replays_on_every_communicator() {
    let lab = recorded("everything.c", 5);
    let exported = export(&lab, "run", "simgrid", "out").succeeds();
    assert!(!exported.stderr.contains("not every member"), "{exported}");
    exported
        .says("written as messages")
        .says("of a rank to itself")
        .says("mode is lost");
    let of_rank_2 = actions(&lab, 2);
    let on_the_world = [
        "bcast 80000 2 6",
        "gatherv 80008 80000 80004 80008 80012 80016 2 6 6",
        "alltoall 80000 80000 6 6",
    ];
    for action in on_the_world {
        assert!(of_rank_2.iter().any(|line| line == action), "{action}");
    }
    assert!(replay(&lab, "out", 5) > 0.0);
}

#[test]
fn a_killed_run_replays_as_far_as_all_ranks_got() {
    let lab = recorded("crash.c", 3);
    export(&lab, "run", "simgrid", "out")
        .succeeds()
        .says("other end is not in the run");
    assert_eq!(
        actions(&lab, 1),
        ["init", "recv 0 0 4 6", "barrier", "finalize"]
    );
    assert!(replay(&lab, "out", 3) > 0.0);
}
