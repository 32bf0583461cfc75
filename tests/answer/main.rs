//! The first thing that a report says is the thing to fix.

mod baselines;
mod causes;
mod changes;
mod compare;
mod flipped_bit;
#[path = "../harness/mod.rs"]
mod harness;
mod noise;
mod results;
mod values;

use serde_json::Value;

use harness::{Lab, Mpi, assert_has, line_of};

/// A program of `programs/`, built as `app` in a lab of its own.
struct Case {
    lab: Lab,
    source: String,
    ranks: u32,
}

impl Case {
    fn traced(name: &str, ranks: u32, flags: &[&str]) -> Self {
        let case = Self::unbuilt(name, ranks);
        (case.lab).compile(&case.source, "app", &[&["-O2", "-lm"], flags].concat());
        case
    }

    fn unbuilt(name: &str, ranks: u32) -> Self {
        Self {
            lab: Lab::new(Mpi::OpenMpi),
            source: format!("tests/answer/programs/{name}"),
            ranks,
        }
    }

    /// Gives what the program printed.
    fn record(&self, run: &str, command: &str) -> String {
        let words = Vec::from_iter(command.split(' '));
        self.lab.record(run, self.ranks, &words).stdout
    }

    /// Records `a` and `b` until they print different things. The programs race by sleeping, which
    /// a busy machine can upset.
    fn differing(&self, first: &str, second: &str) -> Value {
        let differs = (0..5).any(|_| self.record("a", first) != self.record("b", second));
        assert!(differs, "both runs print the same");
        self.lab.diff("a", "b")
    }

    /// The exit status and report of `compare`, for two commands that run under mpirun.
    fn compare(&self, commands: [&str; 2], flags: &[&str]) -> (Option<i32>, Value) {
        self.compare_on(commands.map(|it| (self.ranks, it)), flags)
    }

    fn compare_on(&self, jobs: [(u32, &str); 2], flags: &[&str]) -> (Option<i32>, Value) {
        self.lab.library();
        let mpirun = self.lab.mpi.tool("mpirun");
        let [a, b] = jobs.map(|(ranks, command)| format!("{mpirun} -n {ranks} {command}"));
        let ran = (self.lab)
            .provscope(&[&["compare", &a, &b, "-o", "out", "--format=json"], flags].concat());
        let report = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
        (ran.code, report)
    }

    /// The text report of `a` against `b`, which must differ.
    fn text(&self) -> String {
        self.lab.provscope(&["diff", "a", "b"]).exits(1).stdout
    }

    fn line(&self, marker: &str) -> u32 {
        line_of(&self.source, marker)
    }

    #[track_caller]
    fn assert_leads(&self, report: &Value, cause: &str, marker: &str) {
        let origin = &report["origins"][0];
        assert_eq!(origin["cause"], cause, "{}", self.text());
        assert_eq!(origin["line"], self.line(marker), "{}", self.text());
    }
}

/// The text of one field in each object of an array.
fn each<'a>(objects: &'a Value, field: &str) -> Vec<&'a str> {
    let objects = objects.as_array().unwrap().iter();
    objects.map(|it| it[field].as_str().unwrap()).collect()
}
