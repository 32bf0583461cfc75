//! What recording, replaying and compiling cost. Times are of the whole command, start-up and
//! output included.

use crate::harness::{Lab, PROVSCOPE, repo};
use crate::measure::{self, Series, in_rounds, once, rounds, row};

pub const MPIRUN: &str = "mpirun.openmpi -n 2";

/// A hypre program with its arguments, under mpirun.
pub fn hypre_job(variant: &str, program: &str) -> String {
    format!("{MPIRUN} \"$REAL\"/hypre-{variant}/{program}")
}

pub fn record(run: &str, job: &str) -> String {
    format!("'{PROVSCOPE}' record --force -o {run} -- {job}")
}

/// Records the job as `original`, and gives the command that replays that.
pub fn replay(lab: &Lab, job: &str) -> String {
    once(lab, &record("original", job));
    format!("'{PROVSCOPE}' replay original -o run -- {job}")
}

/// Deleting the last command's output is no part of what is timed.
fn afresh<const N: usize>(lab: &Lab, rounds: usize, commands: [&str; N]) -> [Series; N] {
    let prepare = "rm -rf run eztrace bare; mkdir eztrace bare; sync -f .";
    in_rounds(lab, rounds, prepare, commands)
}

/// Short commands are run this many times as often.
const IF_SHORT: usize = 3;

/// Each takes 2 s or more without provscope.
pub const SOLVES: [(&str, &str); 4] = [
    ("PCG", "struct -n 120 120 120 -P 2 1 1 -solver 18"),
    ("PFMG", "struct -n 160 160 160 -P 2 1 1 -solver 1"),
    ("SMG", "struct -n 80 80 80 -P 2 1 1 -solver 0"),
    ("BoomerAMG", "ij -n 100 100 100 -P 2 1 1 -solver 0"),
];

pub fn hypre(lab: &Lab) {
    let ratios = SOLVES.map(|(name, program)| hypre_solve(lab, name, program));
    mean_row("Record hypre, geometric mean", &ratios);
}

fn mean_row(what: &str, ratios: &[f64]) {
    let mean = ratios
        .iter()
        .product::<f64>()
        .powf(1.0 / ratios.len() as f64);
    row(what, "plain", format!("{mean:.2}x"));
}

/// The same solves under the plugin, and MUMPS.
pub fn gcc(lab: &Lab) {
    let hypre = SOLVES.map(|(name, program)| (format!("hypre {name}"), "hypre-gcc", program));
    let mumps = ("MUMPS".to_owned(), "mumps", "poisson 700 5");
    let ratios = hypre
        .into_iter()
        .chain([mumps])
        .map(|(name, build, program)| {
            let job = |variant| format!("{MPIRUN} \"$REAL\"/{build}-{variant}/{program}");
            let commands = [job("plain"), record("run", &job("traced"))];
            let [bare, recorded] = afresh(lab, rounds(), commands.each_ref().map(String::as_str));
            row(
                format!("Record {name} under GCC"),
                format!("plain, {}", bare.median()),
                recorded.over(&bare),
            );
            recorded.over(&bare).median
        });
    mean_row("Record under GCC, geometric mean", &Vec::from_iter(ratios));
}

/// LAMMPS's own benchmark of a Lennard-Jones melt, with 128,000 atoms.
pub const MELT: &str = "-in \"$REAL\"/lammps-plain/bench/in.lj -var x 2 -var y 2 -log none";

pub fn lammps(lab: &Lab) {
    let job = |variant| format!("{MPIRUN} \"$REAL\"/lammps-{variant}/lmp {MELT}");
    let (plain, traced) = (job("plain"), job("traced"));
    let [calls, bare, recorded] = afresh(
        lab,
        rounds(),
        [&record("run", &plain), &plain, &record("run", &traced)],
    );
    row(
        "Record LAMMPS; calls only",
        format!("plain, {}", bare.median()),
        format!("{}; {}", recorded.over(&bare), calls.over(&bare)),
    );
}

pub fn values(lab: &Lab) {
    let ratios = SOLVES.map(|(name, program)| {
        once(lab, &record("original", &hypre_job("traced", program)));
        let commands = [
            hypre_job("plain", program),
            record("run", &hypre_job("values", program)),
        ];
        let [bare, recorded] = afresh(lab, rounds(), commands.each_ref().map(String::as_str));
        once(lab, &commands[1]);
        let [without, with] =
            ["original", "run"].map(|run| measure::bytes_under(&lab.path(run).join("ranks")));
        row(
            format!("Record hypre {name} with values"),
            format!(
                "plain, {}; on disk, {without} bytes without values",
                bare.median()
            ),
            format!(
                "{}; {:.2}x the disk",
                recorded.over(&bare),
                with as f64 / without as f64
            ),
        );
        recorded.over(&bare).median
    });
    mean_row("Record hypre with values, geometric mean", &ratios);
}

/// The baseline watches one element as often.
pub fn watch(lab: &Lab) {
    const ELEMENTS: u64 = 1 << 24;
    const TIMES: u64 = 40;
    lab.compile("bench/watch.c", "watch", &["-O2"]);
    let commands =
        [1, ELEMENTS].map(|count| record("run", &format!("./watch {ELEMENTS} {count} {TIMES}")));
    let [one, all] = afresh(lab, rounds(), commands.each_ref().map(String::as_str));
    let speed = (8 * ELEMENTS * TIMES) as f64 / (all.median().seconds - one.median().seconds) / 1e9;
    row(
        "Watch an array of doubles (synthetic)",
        format!("one element, {}", one.median()),
        format!("{speed:.1} GB/s"),
    );
}

/// Gives the cost of recording.
fn hypre_solve(lab: &Lab, name: &str, program: &str) -> f64 {
    let (plain, traced) = (hypre_job("plain", program), hypre_job("traced", program));
    let [eztrace, control, calls, bare, recorded, replayed] = afresh(
        lab,
        rounds(),
        [
            &with_eztrace(&plain),
            &plain,
            &record("run", &plain),
            &plain,
            &record("run", &traced),
            &replay(lab, &traced),
        ],
    );
    let [blocks, _] = measure::blocks(&lab.diff("original", "original"));
    let bytes = measure::bytes_under(&lab.path("original/ranks"));
    let cost = format!(
        "{}, {:+.0} MB a rank; {:.4} byte a block ({:.1e} blocks)",
        recorded.over(&bare),
        recorded.median().megabytes - bare.median().megabytes,
        bytes as f64 / blocks as f64,
        blocks as f64,
    );
    row(
        format!("Record hypre {name}"),
        format!("plain, {}", bare.median()),
        cost,
    );
    row(
        format!("Replay hypre {name}"),
        "its record",
        replayed.over(&recorded),
    );
    let baselines = format!(
        "plain; plain again is {}; EZTrace is {}",
        control.over(&bare),
        eztrace.over(&bare)
    );
    row(
        format!("Record hypre {name}, calls only"),
        baselines,
        calls.over(&bare),
    );
    recorded.over(&bare).median
}

fn with_eztrace(job: &str) -> String {
    with_options(job, "eztrace -t openmpi -o eztrace")
}

fn with_options(job: &str, options: &str) -> String {
    job.replacen(MPIRUN, &format!("{MPIRUN} {options}"), 1)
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
        let [bare, recorded] = afresh(lab, IF_SHORT * rounds(), ["./plain", &traced]);
        row(
            format!("Record the {name} kernel (synthetic)"),
            format!("plain, {}", bare.median()),
            recorded.over(&bare),
        );
    }
}

pub fn small_functions(lab: &Lab) {
    let source = repo("bench/kernels/small_functions.cpp");
    once(
        lab,
        &format!("$PLAIN_CC -O2 '{}' -o plain -lm -lstdc++", source.display()),
    );
    lab.compile(&source, "traced", &["-O2"]);
    lab.compile(
        &source,
        "filtered",
        &[
            "-O2",
            "--exclude-function=Field::*",
            "--exclude-function=minmod",
        ],
    );
    let commands = [
        "./plain",
        &record("run", "./traced"),
        &record("run", "./filtered"),
    ];
    let [bare, traced, filtered] = afresh(lab, IF_SHORT * rounds(), commands);
    row(
        "Record a stencil of small C++ functions; with those excluded (synthetic)",
        format!("plain, {}", bare.median()),
        format!("{}; {}", traced.over(&bare), filtered.over(&bare)),
    );
}

pub fn ping_pong(lab: &Lab) {
    lab.compile_plain("bench/pingpong.c", "pingpong", &["-O2"]);
    let job = format!("{MPIRUN} ./pingpong 4000000");
    let source = repo("bench/bare_wrapper.c");
    let flags = "-O2 -shared -fPIC -o wrapper.so";
    once(lab, &format!("$PLAIN_CC '{}' {flags}", source.display()));
    let [wrapped, bare, recorded, replayed, eztrace] = afresh(
        lab,
        IF_SHORT * rounds(),
        [
            &with_options(&job, "-x LD_PRELOAD=./wrapper.so"),
            &job,
            &record("run", &job),
            &replay(lab, &job),
            &with_eztrace(&job),
        ],
    );
    let baselines = format!(
        "plain, {}; a bare wrapper is {}; EZTrace is {}",
        bare.median(),
        wrapped.over(&bare),
        eztrace.over(&bare)
    );
    row(
        "Record an 8-byte ping-pong, calls only (synthetic)",
        baselines,
        recorded.over(&bare),
    );
    row(
        "Replay the ping-pong",
        "its record",
        replayed.over(&recorded),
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
    let [bare, traced] = afresh(
        lab,
        rounds(),
        [
            &compile("$PLAIN_CC"),
            &compile(&format!("'{PROVSCOPE}' cc")),
        ],
    );
    row(
        "Compile every tenth file of hypre",
        format!("plain, {}", bare.median()),
        traced.over(&bare),
    );
}
