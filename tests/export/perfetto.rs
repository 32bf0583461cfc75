//! No distribution has Perfetto's trace processor, so events are bound as the format's document says.

use serde_json::{Value, json};

use crate::harness::{Lab, Mpi, Ran, line_of};
use crate::{export, overtaking_messages, read, recorded};

pub struct Trace(Vec<Value>);

impl Trace {
    pub fn read(lab: &Lab) -> Self {
        let trace: Value = serde_json::from_str(&read(lab, "run.json")).unwrap();
        Self(trace["traceEvents"].as_array().unwrap().clone())
    }

    pub fn of_phase<'a>(&'a self, phase: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |event| event["ph"] == phase)
    }

    fn names(&self, of: &str) -> Vec<&str> {
        let named = self.of_phase("M").filter(|event| event["name"] == of);
        named
            .map(|event| event["args"]["name"].as_str().unwrap())
            .collect()
    }

    /// The slice around an event.
    fn slice(&self, event: &Value) -> &Value {
        let time = |event: &Value, field| (event[field].as_f64().unwrap() * 1000.0).round() as u64;
        let holds = |slice: &&Value| {
            let during = time(slice, "ts")..time(slice, "ts") + time(slice, "dur");
            (&slice["pid"], &slice["tid"]) == (&event["pid"], &event["tid"])
                && during.contains(&time(event, "ts"))
        };
        self.of_phase("X").find(holds).unwrap()
    }

    /// The slices at the two ends of each flow.
    fn arrows(&self) -> Vec<[&Value; 2]> {
        assert_eq!(self.of_phase("s").count(), self.of_phase("f").count());
        let arrow = |start: &Value| {
            let ends: Vec<_> = self
                .of_phase("f")
                .filter(|end| end["id"] == start["id"])
                .collect();
            assert!(ends.len() == 1 && ends[0]["bp"] == "e");
            [self.slice(start), self.slice(ends[0])]
        };
        self.of_phase("s").map(arrow).collect()
    }
}

#[test]
fn ranks_are_tracks_messages_are_arrows_and_counters_are_kept() {
    let Some(lab) = crate::counted("page-faults") else {
        return;
    };
    export(&lab, "run", "perfetto", "run.json")
        .succeeds()
        .says("folded");
    let trace = Trace::read(&lab);
    assert_eq!(trace.names("process_name"), ["rank 0", "rank 1"]);

    let lines =
        |arrow: [&Value; 2]| arrow.map(|slice| slice["args"]["line"].as_u64().unwrap() as u32);
    let arrows: Vec<_> = trace.arrows().into_iter().map(lines).collect();
    let messages = overtaking_messages()
        .into_iter()
        .map(|(_, sent, received)| [sent, received]);
    assert_eq!(arrows, messages.collect::<Vec<_>>());

    let polls = trace
        .of_phase("X")
        .filter(|slice| slice["name"] == "MPI_Iprobe");
    let repeats: Vec<_> = polls
        .map(|slice| slice["args"]["repeats"].as_u64().unwrap_or(1))
        .collect();
    assert!(
        repeats.len() < 10 && repeats.iter().sum::<u64>() == 2000,
        "{repeats:?}"
    );
    assert!(
        trace
            .of_phase("C")
            .any(|counter| counter["name"] == "page-faults" && counter["args"]["gained"].is_u64())
    );
}

#[test]
fn a_thread_has_its_own_track() {
    let lab = recorded("threads.c", 2);
    export(&lab, "run", "perfetto", "run.json").succeeds();
    let trace = Trace::read(&lab);
    assert_eq!(
        trace.names("thread_name"),
        ["thread 0", "thread 1"].repeat(2)
    );
    let arrows = trace.arrows();
    assert_eq!(arrows.len(), 2);
    assert!(
        arrows
            .iter()
            .all(|[from, to]| from["tid"] != from["pid"] && from["tid"] != to["tid"])
    );
}

/// Exports run `a` against run `b`.
fn against(lab: &Lab, format: &str) -> Ran {
    let pair = ["export", "a", "--against", "b"];
    lab.provscope(&[pair, ["--format", format, "-o", "run.json"]].concat())
}

#[test]
fn a_pair_has_both_runs_with_each_divergence_after_the_call_before_it() {
    const TALLY: &str = "tests/text/runs/programs/tally.c";
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile(TALLY, "app", &[]);
    lab.record("a", 2, &["./app", "40", "0"]).succeeds();
    lab.record("b", 2, &["./app", "400", "0"]).succeeds();
    against(&lab, "paje")
        .exits(2)
        .says("only with --format perfetto");
    against(&lab, "perfetto").succeeds();
    let trace = Trace::read(&lab);
    assert_eq!(
        trace.names("process_name"),
        ["rank 0 of a", "rank 1 of a", "rank 0 of b", "rank 1 of b"]
    );
    assert_eq!(trace.arrows().len(), 2);

    let marks: Vec<_> = trace.of_phase("i").collect();
    assert_eq!(marks.len(), 2);
    for mark in marks {
        let line = line_of(TALLY, "value > 100");
        assert_eq!(
            mark["name"],
            format!("divergence: branch at tally.c:{line}")
        );
        assert_eq!(mark["args"]["iterations"], json!([1]));
        let is_receive =
            |slice: &&Value| slice["name"] == "MPI_Recv" && slice["pid"] == mark["pid"];
        let receive = trace.of_phase("X").find(is_receive).unwrap();
        let [time, start, length] =
            [&mark["ts"], &receive["ts"], &receive["dur"]].map(|time| time.as_f64().unwrap());
        assert!((time - start - length).abs() < 0.001);
    }
}

#[test]
fn a_site_that_diverges_twice_is_marked_twice() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile("tests/text/runs/programs/shapes.c", "app", &[]);
    lab.record("a", 2, &["./app", "0"]).succeeds();
    lab.record("b", 2, &["./app", "1"]).succeeds();
    against(&lab, "perfetto").succeeds();
    let trace = Trace::read(&lab);
    let numbers: Vec<_> = trace
        .of_phase("i")
        .map(|mark| mark["args"]["divergence"].as_u64().unwrap())
        .collect();
    let count = lab.diff("a", "b")["ranks"][1]["divergences"]
        .as_u64()
        .unwrap();
    assert_eq!(numbers, (1..=count).chain(1..=count).collect::<Vec<_>>());
    let moved = trace
        .of_phase("i")
        .take(2)
        .map(|mark| &mark["args"]["iterations"]);
    assert_eq!(moved.collect::<Vec<_>>(), [&json!([3]), &json!([5])]);
}
