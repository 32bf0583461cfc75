//! `make bench`: each figure beside its baseline, from one run, as rows of a Markdown table.

mod comparing;
mod edited;
#[path = "../tests/harness/mod.rs"]
mod harness;
mod lengths;
mod made_up;
mod measure;
mod recording;
#[path = "../tests/align/synthetic.rs"]
mod synthetic;
mod viewing;

use harness::{Lab, Mpi};

type Section = (&'static str, fn(&Lab));

const SECTIONS: [Section; 20] = [
    ("hypre", recording::hypre),
    ("gcc", recording::gcc),
    ("lammps", recording::lammps),
    ("values", recording::values),
    ("watch", recording::watch),
    ("kernels", recording::kernels),
    ("small", recording::small_functions),
    ("ping-pong", recording::ping_pong),
    ("lengths", lengths::lengths),
    ("growth", lengths::growth),
    ("threads", lengths::short_threads),
    ("compile", recording::compile_time),
    ("diff", comparing::real_pair),
    ("edited", edited::hypre),
    ("parted", edited::lammps),
    ("text", comparing::text_runs),
    ("scale", comparing::scaling),
    ("ranks", comparing::many_ranks),
    ("most-ranks", comparing::most_ranks),
    ("check", comparing::hung_ranks),
];

fn main() {
    let arguments = std::env::args().skip(1);
    let wanted: Vec<_> = arguments.filter(|word| !word.starts_with('-')).collect();
    let names = SECTIONS.map(|(name, _)| name);
    assert!(
        wanted.iter().all(|word| names.contains(&word.as_str())),
        "the sections are {names:?}"
    );
    println!("| What | Baseline | Measured |\n|---|---|---|");
    for (name, section) in SECTIONS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            let lab = Lab::new(Mpi::OpenMpi).env("OMPI_MCA_mpi_yield_when_idle", "0");
            lab.library();
            section(&lab);
        }
    }
}
