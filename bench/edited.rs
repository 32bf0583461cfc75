//! What two builds cost, against one.

use crate::comparing::{FORGET, diff_of};
use crate::harness::{Lab, PROVSCOPE};
use crate::measure::{self, in_rounds, once, rounds, row};
use crate::recording::{MELT, MPIRUN, SOLVES, hypre_job, record};

/// Each edit adds a branch to a hot function, and changes no result.
const EDITS: [(&str, &str); 3] = [
    (
        "struct_mv/struct_matvec.c",
        "ndim *= hypre_StructVectorNDim(x);",
    ),
    (
        "struct_ls/smg_residual.c",
        "stencil_size *= hypre_StructStencilSize(stencil);",
    ),
    (
        "parcsr_ls/par_relax.c",
        "hypre_MPI_Comm_size(comm, &num_procs);",
    ),
];

/// Links `struct` and `ij` again, with the edited files ahead of the library.
fn build(lab: &Lab) {
    for (file, line) in EDITS {
        once(
            lab,
            &format!(
                "src=\"$REAL\"/hypre-traced/src; name=$(basename {file})
                 sed '/{line}/a if (hypre_error_flag == 12345) hypre_error_flag = 0;' \"$src\"/{file} >$name
                 if cmp -s \"$src\"/{file} $name; then exit 1; fi
                 '{PROVSCOPE}' cc -O2 -g1 -DHAVE_CONFIG_H -I\"$src\"/$(dirname {file}) -I\"$src\"/hypre/include -I\"$src\" -I\"$src\"/lapack -c $name"
            ),
        );
    }
    once(
        lab,
        &format!(
            "src=\"$REAL\"/hypre-traced/src
             for program in struct ij; do
                 '{PROVSCOPE}' cc \"$src\"/test/$program.o *.o -L\"$src\"/hypre/lib -lHYPRE -lm -o $program
             done"
        ),
    );
}

pub fn hypre(lab: &Lab) {
    build(lab);
    for (name, program) in SOLVES {
        let jobs = [
            hypre_job("traced", program),
            format!("{MPIRUN} ./{program}"),
        ];
        compare(lab, &format!("an edited hypre {name}"), jobs);
    }
}

/// The edit moves the atoms a little, so the runs part at once.
pub fn lammps(lab: &Lab) {
    once(
        lab,
        &format!(
            r#"src="$REAL"/lammps-traced/src
               sed 's/dtv \* v\[i\]\[2\]/& * 1.0000001/' "$src"/fix_nve.cpp >fix_nve.cpp
               if cmp -s "$src"/fix_nve.cpp fix_nve.cpp; then exit 1; fi
               '{PROVSCOPE}' c++ -O2 -g1 -std=c++11 -I"$src" fix_nve.cpp "$src"/Obj_mpi/main.o "$src"/liblammps_mpi.a -o lmp"#
        ),
    );
    let jobs = ["\"$REAL\"/lammps-traced/lmp", "./lmp"].map(|it| format!("{MPIRUN} {it} {MELT}"));
    compare(lab, "an edit that changes LAMMPS's results", jobs);
}

fn compare(lab: &Lab, what: &str, [old, new]: [String; 2]) {
    once(lab, &record("old", &old));
    let replay = |run, job| format!("'{PROVSCOPE}' replay old --force -o {run} -- {job}");
    once(lab, &replay("same", &old));
    let commands = [&record("run", &new), &replay("new", &new)];
    let [recorded, replayed] = in_rounds(lab, rounds(), "sync -f .", commands.map(|it| &**it));
    row(
        format!("Replay {what}"),
        format!("its record, {}", recorded.median()),
        replayed.over(&recorded),
    );
    let diffs = ["same", "new"].map(|run| diff_of("old", run));
    let [one, two] = in_rounds(lab, rounds(), FORGET, diffs.each_ref().map(|it| &**it));
    let [blocks, _] = measure::blocks(&lab.diff("old", "new"));
    row(
        format!("First `diff` across {what}, {:.1e} blocks", blocks as f64),
        format!("one build, {}", one.median()),
        two.over(&one),
    );
}
