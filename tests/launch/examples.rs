//! Each example replays exactly, and with its other input gives the answer in `exs/README.md`.

use serde_json::{Value, json};

use crate::harness::{Lab, Mpi, line_of, repo};

pub struct Example {
    source: String,
    /// What the run with `old.in` and the replay with `new.in` printed.
    printed: [String; 2],
    report: Value,
}

impl Example {
    fn run(name: &str, ranks: u32) -> Self {
        Self::run_in(&Lab::new(Mpi::OpenMpi), name, ranks)
    }

    pub fn run_in(lab: &Lab, name: &str, ranks: u32) -> Self {
        let mut sources = ["c", "f90"]
            .into_iter()
            .map(|it| format!("exs/{name}/{name}.{it}"));
        let source = sources.find(|it| repo(it).exists()).unwrap();
        lab.compile(&source, "app", &["-O2", "-Wall", "-Werror", "-lm"]);
        for input in ["old.in", "new.in"] {
            std::fs::copy(repo("exs").join(name).join(input), lab.path(input)).unwrap();
        }
        let old = lab.record("old", ranks, &["./app", "old.in"]).succeeds();
        let same = lab
            .replay("old", "same", ranks, &["./app", "old.in"])
            .succeeds();
        assert_eq!(same.says("exact replay").stdout, old.stdout);
        assert_eq!(lab.diff("old", "same")["verdict"], "identical");
        let new = lab
            .replay("old", "new", ranks, &["./app", "new.in"])
            .succeeds();
        Self {
            source,
            printed: [old.stdout, new.stdout],
            report: lab.diff("old", "new"),
        }
    }

    #[track_caller]
    fn has_the_one_origin(&self, rank: u32, code: &str) {
        let brief = |origin: &Value| json!([origin["rank"], origin["cause"], origin["line"]]);
        let origins: Vec<_> = self.report["origins"]
            .as_array()
            .unwrap()
            .iter()
            .map(brief)
            .collect();
        let expected = json!([rank, "input", line_of(&self.source, code)]);
        assert_eq!(origins, [expected], "{:#}", self.report);
    }

    #[track_caller]
    fn first_parts(&self, rank: usize, code: &str, iterations: &[u64]) {
        let first = &self.report["ranks"][rank]["first"];
        assert_eq!(first["line"], line_of(&self.source, code), "{first:#}");
        assert_eq!(first["iterations"], json!(iterations), "{first:#}");
    }

    #[track_caller]
    fn never_parts(&self, rank: usize) {
        assert_eq!(self.report["ranks"][rank]["divergences"], 0);
    }
}

pub fn check_sample(sample: &Example) {
    sample.has_the_one_origin(2, "if (reading > LIMIT)");
    sample.first_parts(2, "if (reading > LIMIT)", &[4]);
    sample.never_parts(1);
    let monitor = &sample.report["ranks"][0];
    assert_eq!(monitor["divergences"], 1);
    assert_eq!(
        monitor["first"]["line"],
        line_of(&sample.source, "if (value >= LIMIT)")
    );
}

#[test]
fn sample() {
    check_sample(&Example::run("sample", 3));
}

#[test]
fn the_recorded_sample_gives_the_same_answer() {
    let [orig, replay] = ["orig", "replay"].map(|run| repo(format!("exs/sample/run_{run}")));
    let report = Lab::new(Mpi::OpenMpi).diff(orig.to_str().unwrap(), replay.to_str().unwrap());
    check_sample(&Example {
        source: "exs/sample/sample.c".to_owned(),
        printed: Default::default(),
        report,
    });
}

#[test]
fn odd_even_sort() {
    let sort = Example::run("odd-even-sort", 4);
    assert_eq!(sort.printed[1], "0 1 2 3 4 5 6 7 8 9 10 11 12 14 15 16\n");
    sort.has_the_one_origin(0, "MPI_Scatter");
    sort.first_parts(2, "if (keys[j - 1] <= key)", &[2, 1]);
}

#[test]
fn global_alignment() {
    let example = Example::run("global-alignment", 3);
    example.has_the_one_origin(1, "> BUDGET");
    example.first_parts(1, "> BUDGET", &[3]);
    example.never_parts(0);
    example.never_parts(2);
}

#[test]
fn buffers() {
    let buffers = Example::run("buffers", 2);
    assert_eq!(
        buffers.printed[1],
        "column ends with 63, windows add up to 524289\n"
    );
    assert_eq!(buffers.report["verdict"], "messages-differ");
    buffers.has_the_one_origin(0, "MPI_Isend(array + SHIFT");
}

#[test]
fn particle() {
    let particle = Example::run("particle", 3);
    particle.has_the_one_origin(1, "if (particle.place >= 1)");
    particle.first_parts(1, "if (particle.place >= 1)", &[5, 1]);
}

#[test]
fn laplace() {
    let laplace = Example::run("laplace", 3);
    assert_eq!(laplace.printed[0], "converged after 36 sweeps\n");
    laplace.has_the_one_origin(0, "MPI_Bcast");
    for rank in 0..3 {
        laplace.first_parts(rank, "if (change < tolerance)", &[36]);
        assert_eq!(laplace.report["ranks"][rank]["first"]["kind"], "loop");
    }
}

#[test]
fn game_theory() {
    let game = Example::run("game-theory", 3);
    game.has_the_one_origin(2, "if (round == cheating_round)");
    game.first_parts(2, "if (round == cheating_round)", &[5]);
    game.first_parts(1, "if (other == DEFECT)", &[6]);
}

#[test]
fn monte_carlo() {
    let transport = Example::run("monte-carlo", 3);
    transport.has_the_one_origin(1, "if (weight >= cutoff)");
    transport.first_parts(1, "if (weight >= cutoff)", &[3, 3]);
    transport.never_parts(0);
    transport.never_parts(2);
}

#[test]
fn rainfall() {
    let rainfall = Example::run("rainfall", 3);
    rainfall.has_the_one_origin(1, "> saturation");
    rainfall.first_parts(1, "> saturation", &[4, 4]);
}
