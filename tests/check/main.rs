//! One run is enough to say why it hung, crashed or went wrong.

mod endings;
mod hangs;
#[path = "../harness/mod.rs"]
mod harness;
mod live;
mod misuse;
mod viewer;

use serde_json::Value;

use harness::{Lab, Mpi, assert_has, line_of};

/// A program of `programs/`, built as `app` in a lab of its own. Its run is `a`.
struct Case {
    lab: Lab,
    source: String,
    ranks: u32,
}

impl Case {
    fn plain(mpi: Mpi, name: &str, ranks: u32) -> Self {
        let (lab, source) = (Lab::new(mpi), format!("tests/check/programs/{name}"));
        lab.compile_plain(&source, "app", &["-g", "-O1"]);
        Self { lab, source, ranks }
    }

    fn traced(name: &str, ranks: u32) -> Self {
        let (lab, source) = (
            Lab::new(Mpi::OpenMpi),
            format!("tests/check/programs/{name}"),
        );
        lab.compile(&source, "app", &["-O2"]);
        Self { lab, source, ranks }
    }

    /// Records a job that ends by itself, and checks it.
    fn run(&self, argument: &str) -> Value {
        self.lab.record("a", self.ranks, &["./app", argument]);
        self.check()
    }

    fn record_until(&self, limit: &str, argument: &str) {
        let record = ["record", "--force", "--timeout", limit, "-o", "a"];
        self.lab.launch(&record, self.ranks, &["./app", argument]);
    }

    /// Runs a job that hangs. A busy machine may take longer to get there.
    fn hang(&self, argument: &str) -> Value {
        let attempt = |limit| {
            self.record_until(limit, argument);
            Some(self.check()).filter(|report| report["findings"][0].is_object())
        };
        let report = ["2.5", "8", "30"].into_iter().find_map(attempt);
        report.unwrap_or_else(|| panic!("nothing found for {argument}:\n{}", self.text()))
    }

    fn check(&self) -> Value {
        let ran = self.lab.provscope(&["check", "a", "--format", "json"]);
        let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{ran}"));
        let status = if report["findings"][0].is_object() {
            1
        } else {
            2 * i32::from(report["gaps"][0].is_object())
        };
        ran.exits(status);
        report
    }

    fn text(&self) -> String {
        self.lab.provscope(&["check", "a"]).stdout
    }

    /// `marker` is a part of the line.
    #[track_caller]
    fn assert_is(&self, finding: &Value, (kind, rank, marker): (&str, u32, &str), words: &str) {
        let found = (
            finding["kind"].as_str(),
            finding["rank"].as_u64(),
            finding["line"].as_u64(),
        );
        let expected = (
            Some(kind),
            Some(rank.into()),
            Some(line_of(&self.source, marker).into()),
        );
        assert_eq!(found, expected, "{}", self.text());
        assert_has(finding["what"].as_str().unwrap(), words);
    }

    #[track_caller]
    fn assert_leads(&self, report: &Value, expected: (&str, u32, &str), words: &str) {
        self.assert_is(&report["findings"][0], expected, words);
    }

    #[track_caller]
    fn assert_sound(&self, report: &Value) {
        assert!(
            report["findings"][0].is_null() && report["gaps"][0].is_null(),
            "{}",
            self.text()
        );
    }
}
