//! Records programs of one process, which need no launcher, and lists their divergences.

use std::sync::Arc;

use provscope::align::{Alignment, Kind};
use provscope::findings::Place;
use provscope::navigate::Navigator;
use provscope::os::progress::Progress;
use provscope::parse::open_pair;
use provscope_trace::position;
use provscope_trace::stream::Ending;

use crate::harness::{Compiler, Lab, Mpi, Ran, line_of};

#[derive(Clone, Debug, PartialEq)]
pub struct Divergence {
    pub line: u32,
    pub kind: Kind,
    pub iterations: Vec<u64>,
}

/// The divergence at the line of `source` that holds `marker`.
pub fn at(source: &str, marker: &str, kind: Kind, iterations: &[u64]) -> Divergence {
    Divergence {
        line: line_of(source, marker),
        kind,
        iterations: iterations.to_vec(),
    }
}

pub fn lab() -> Lab {
    Lab::new(Mpi::OpenMpi)
}

/// Records `./program` as the run `program.input`. It gets `input` as its argument and in `INPUT`.
pub fn record(lab: &Lab, program: &str, input: u32) -> Ran {
    lab.library();
    let (run, path) = (format!("{program}.{input}"), format!("./{program}"));
    let (variable, input) = (format!("INPUT={input}"), input.to_string());
    lab.provscope(&["record", "-o", &run, "--", "env", &variable, &path, &input])
}

/// What `./program` prints when it is not recorded.
pub fn output(lab: &Lab, program: &str, input: u32) -> String {
    let (path, variable) = (format!("./{program}"), format!("INPUT={input}"));
    let ran = lab.run(&["env", &variable, &path, &input.to_string()]);
    ran.succeeds().stdout
}

pub fn align(lab: &Lab, runs: [&str; 2]) -> Arc<Alignment> {
    let [first, second] = runs.map(|run| lab.path(run));
    let progress = Progress::default();
    let runs = open_pair([&first, &second], None, &progress).unwrap();
    Arc::new(Alignment::new(runs, &progress).unwrap())
}

/// Every divergence of two runs that were recorded to their ends.
#[track_caller]
pub fn divergences(lab: &Lab, runs: [&str; 2]) -> Vec<Divergence> {
    let alignment = align(lab, runs);
    let closed = [Ending::Closed, Ending::Closed];
    assert_eq!(alignment.ranks[0].endings, closed, "{runs:?}");
    assert_eq!(alignment.program.changed().len(), 0, "{runs:?}");
    let mut navigator = Navigator::new(&alignment, 0).expect("blocks are compared");
    let steps = (0..).map_while(|ordinal| navigator.divergence(ordinal));
    let describe = |step: provscope::navigate::Step| {
        let parting = step.parting.as_ref().expect("the runs start alike");
        let place = Place::of_node(&alignment.program, parting.site[0]);
        Divergence {
            line: place.line.unwrap_or(0),
            kind: parting.kind,
            iterations: position::iterations(&step.position().to_vec()).collect(),
        }
    };
    steps.map(describe).collect()
}

/// Builds `source` at each level. Each input must print what the plain build prints, recorded or
/// not, differ from input 0 by exactly its divergences, and not differ from the first level.
pub fn check_sample(lab: &Lab, source: &str, levels: &[&str], cases: &[(u32, Vec<Divergence>)]) {
    lab.compile_plain(source, "plain", &["-O1", "-pthread"]);
    for level in levels {
        let program = format!("app{level}");
        lab.compile(source, &program, &[level, "-pthread"]);
        assert_eq!(output(lab, &program, 0), output(lab, "plain", 0), "{level}");
        for (input, expected) in [(0, Vec::new())].iter().chain(cases) {
            let printed = record(lab, &program, *input).succeeds().stdout;
            assert_eq!(printed, output(lab, "plain", *input), "{level}");
            let (base, run) = (format!("{program}.0"), format!("{program}.{input}"));
            assert_eq!(&divergences(lab, [&base, &run]), expected, "{run}");
            let first_level = format!("app{}.{input}", levels[0]);
            match lab.compiler {
                Compiler::Clang => assert_eq!(divergences(lab, [&first_level, &run]), [], "{run}"),
                // Its levels may share no more than their calls.
                Compiler::Gcc => assert_eq!(
                    align(lab, [&first_level, &run]).ranks[0].divergences,
                    0,
                    "{run}"
                ),
            }
        }
    }
}
