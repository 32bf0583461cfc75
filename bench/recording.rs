//! What recording, replaying and compiling cost. Times are of the whole command, start-up and
//! output included.

use crate::harness::{Lab, PROVSCOPE, repo};
use crate::measure::{self, Cost, interleaved, once, row};

pub const MPIRUN: &str = "mpirun.openmpi -n 2";

/// A hypre program with its arguments, under mpirun.
pub fn hypre_job(variant: &str, program: &str) -> String {
    format!("{MPIRUN} \"$REAL\"/hypre-{variant}/{program}")
}

pub fn record(run: &str, job: &str) -> String {
    format!("'{PROVSCOPE}' record --force -o {run} -- {job}")
}

fn replay(original: &str, job: &str) -> String {
    format!("'{PROVSCOPE}' replay {original} --force -o replayed -- {job}")
}

fn ratio(measured: Cost, baseline: Cost) -> String {
    format!("{:.2}x", measured.over(baseline))
}

/// Each takes 2 s or more without provscope.
const SOLVES: [(&str, &str); 4] = [
    ("PCG", "struct -n 100 100 100 -P 2 1 1 -solver 18"),
    ("PFMG", "struct -n 160 160 160 -P 2 1 1 -solver 1"),
    ("SMG", "struct -n 80 80 80 -P 2 1 1 -solver 0"),
    ("BoomerAMG", "ij -n 100 100 100 -P 2 1 1 -solver 0"),
];

pub fn hypre(lab: &Lab) {
    let ratios = SOLVES.map(|(name, program)| hypre_solve(lab, name, program));
    let mean = ratios
        .iter()
        .product::<f64>()
        .powf(1.0 / ratios.len() as f64);
    row(
        "Record hypre, geometric mean",
        "plain",
        format!("{mean:.2}x"),
    );
}

/// Gives the cost of recording.
fn hypre_solve(lab: &Lab, name: &str, program: &str) -> f64 {
    let (plain, traced) = (hypre_job("plain", program), hypre_job("traced", program));
    let [bare, recorded, replayed, calls, eztrace] = interleaved(
        lab,
        [
            &plain,
            &record("run", &traced),
            &replay("run", &traced),
            &record("calls", &plain),
            &with_eztrace(&plain),
        ],
    );
    let [blocks, _] = measure::blocks(&lab.diff("run", "run"));
    let bytes = measure::bytes_under(&lab.path("run/ranks"));
    let cost = format!(
        "{}, {:+.0} MB a rank; {:.4} byte a block ({:.1e} blocks)",
        ratio(recorded, bare),
        recorded.megabytes - bare.megabytes,
        bytes as f64 / blocks as f64,
        blocks as f64,
    );
    row(
        format!("Record hypre {name}"),
        format!("plain, {bare}"),
        cost,
    );
    row(
        format!("Replay hypre {name}"),
        "its record",
        ratio(replayed, recorded),
    );
    let baselines = format!("plain; EZTrace is {}", ratio(eztrace, bare));
    row(
        format!("Record hypre {name}, calls only"),
        baselines,
        ratio(calls, bare),
    );
    recorded.over(bare)
}

fn with_eztrace(job: &str) -> String {
    let traced = job.replacen(
        MPIRUN,
        &format!("{MPIRUN} eztrace -t openmpi -o eztrace"),
        1,
    );
    format!("rm -rf eztrace; mkdir eztrace; {traced}")
}

pub fn kernels(lab: &Lab) {
    for name in ["stencil", "sparse", "sort"] {
        let source = repo(format!("bench/kernels/{name}.c"));
        once(
            lab,
            &format!("$PLAIN_CC -O2 '{}' -o plain -lm", source.display()),
        );
        lab.compile(source, "traced", &["-O2", "-lm"]);
        let traced = record("run", "./traced");
        let [bare, recorded] = interleaved(lab, ["./plain", &traced]);
        row(
            format!("Record the {name} kernel (synthetic)"),
            format!("plain, {bare}"),
            ratio(recorded, bare),
        );
    }
}

pub fn ping_pong(lab: &Lab) {
    lab.compile_plain("bench/pingpong.c", "pingpong", &["-O2"]);
    let job = format!("{MPIRUN} ./pingpong 2000000");
    let [bare, recorded, replayed, eztrace] = interleaved(
        lab,
        [
            &job,
            &record("run", &job),
            &replay("run", &job),
            &with_eztrace(&job),
        ],
    );
    let baselines = format!("plain, {bare}; EZTrace is {}", ratio(eztrace, bare));
    row(
        "Record an 8-byte ping-pong, calls only (synthetic)",
        baselines,
        ratio(recorded, bare),
    );
    row(
        "Replay the ping-pong",
        "its record",
        ratio(replayed, recorded),
    );
}

/// Every tenth file of the solvers, so that several rounds take a few minutes.
pub fn compile_time(lab: &Lab) {
    let compile = |compiler: &str| {
        format!(
            "src=\"$REAL\"/hypre-plain/src
             for file in $(cd \"$src\" && ls *_ls/*.o* *_mv/*.o* krylov/*.o* utilities/*.o* | awk 'NR % 10 == 1'); do
                 {compiler} -O2 -g1 -DHAVE_CONFIG_H -I\"$src\"/hypre/include -I\"$src\" -I\"$src\"/blas -I\"$src\"/lapack -c \"$src/${{file%.*}}.c\" -o object.o
             done"
        )
    };
    let [bare, traced] = interleaved(
        lab,
        [
            &compile("$PLAIN_CC"),
            &compile(&format!("'{PROVSCOPE}' cc")),
        ],
    );
    row(
        "Compile every tenth file of hypre",
        format!("plain, {bare}"),
        ratio(traced, bare),
    );
}
