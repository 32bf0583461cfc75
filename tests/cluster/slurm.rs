//! Real Slurm, on the two nodes of `scripts/two-nodes`.

use crate::harness::{Mpi, PROVSCOPE, runs};
use crate::*;

/// `form` is a shell command, in which `$PROVSCOPE` records or replays and `$APP` is the program.
fn replays_on_both_nodes(lab: Lab, form: &str) {
    let lab = (lab.env("OMPI_MCA_btl", "self,tcp"))
        .env("OMPI_MCA_btl_tcp_if_include", "lo")
        .env("OMPI_MCA_oob_tcp_if_include", "lo");
    lab.compile(BRANCH, "app", &[]);
    lab.library();
    let job = |action: &str, argument: u32| {
        let app = lab.path("app");
        let command = (form.replace("$PROVSCOPE", &format!("{PROVSCOPE} {action} --")))
            .replace("$APP", &format!("{} {argument}", app.display()));
        lab.run(&["sh", "-c", &command]).succeeds()
    };
    job("record -o a", 1);
    job("replay a -o b", 1).says(EXACT);
    lab.provscope(&["diff", "--strict", "a", "b"]).succeeds();
    job("replay a --force -o b", 9);
    part_at_the_branch(&lab);
    let host = |rank| runs::rank(&lab.path("b"), rank).info().unwrap().host;
    assert_eq!([0, 3].map(host), ["n1", "n2"], "{form}");
}

fn srun(mpi: Mpi) -> &'static str {
    match mpi {
        Mpi::OpenMpi => "srun --mpi=pmix -N 2 -n 4",
        Mpi::Mpich => "srun --mpi=pmi2 -N 2 -n 4",
    }
}

#[test]
fn around_and_inside_srun() {
    for mpi in Mpi::BOTH {
        let srun = srun(mpi);
        replays_on_both_nodes(Lab::new(mpi), &format!("$PROVSCOPE {srun} $APP"));
        replays_on_both_nodes(Lab::new(mpi), &format!("{srun} $PROVSCOPE $APP"));
    }
}

#[test]
fn around_and_inside_mpirun_in_an_allocation() {
    for mpi in Mpi::BOTH {
        let mpirun = format!("{} -n 4", mpi.tool("mpirun"));
        for job in [
            format!("$PROVSCOPE {mpirun} $APP"),
            format!("{mpirun} $PROVSCOPE $APP"),
        ] {
            replays_on_both_nodes(Lab::new(mpi), &format!("salloc -N 2 -n 4 {job}"));
        }
    }
}

#[test]
fn a_site_that_exports_no_variables_still_records() {
    let lab = Lab::new(Mpi::Mpich).env("SLURM_EXPORT_ENV", "NONE");
    replays_on_both_nodes(lab, &format!("$PROVSCOPE {} $APP", srun(Mpi::Mpich)));
}
