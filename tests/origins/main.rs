//! Each cause is planted in a real MPI program, away from its symptom, and must be named alone.

mod calls_only;
#[path = "../harness/mod.rs"]
mod harness;
mod input;
mod order;
mod stopped;

use serde_json::{Value, json};

use harness::{Lab, Mpi, line_of};

/// A sample program, built as `app` in a lab of its own.
struct Sample {
    lab: Lab,
    source: String,
    ranks: u32,
}

impl Sample {
    fn traced(name: &str, ranks: u32) -> Self {
        let sample = Self::unbuilt(name, ranks);
        sample.lab.compile(&sample.source, "app", &["-O2", "-lm"]);
        sample
    }

    fn unbuilt(name: &str, ranks: u32) -> Self {
        Self {
            lab: Lab::new(Mpi::OpenMpi),
            source: format!("tests/origins/{name}.c"),
            ranks,
        }
    }

    /// Gives what the program printed.
    fn record(&self, run: &str, command: &str) -> String {
        let words: Vec<_> = command.split(' ').collect();
        self.lab.record(run, self.ranks, &words).succeeds().stdout
    }

    /// Records runs `a` and `b` with these arguments, and compares them.
    fn compare(&self, first: &str, second: &str) -> Value {
        self.record("a", &format!("./app {first}"));
        self.record("b", &format!("./app {second}"));
        self.lab.diff("a", "b")
    }

    fn line(&self, marker: &str) -> u32 {
        line_of(&self.source, &format!("/* {marker} */"))
    }

    /// An origin as [`origins`] gives it.
    fn origin(&self, cause: &str, rank: u32, marker: &str, iterations: &[u64]) -> Value {
        json!([cause, rank, self.line(marker), iterations])
    }
}

fn origins(report: &Value) -> Vec<Value> {
    each(&report["origins"], &["cause", "rank", "line", "iterations"])
}

/// Some fields of each object in an array.
fn each(objects: &Value, fields: &[&str]) -> Vec<Value> {
    let pick = |object: &Value| fields.iter().map(|field| object[field].clone()).collect();
    objects.as_array().unwrap().iter().map(pick).collect()
}
