//! hypre's numbers, across compiler flags and numbers of ranks.

use serde_json::{Value, json};

use crate::harness::{Lab, Mpi};
use crate::hypre::{built, words};

fn compare(lab: &Lab, jobs: [String; 2], flags: &[&str]) -> (Option<i32>, Value) {
    let [a, b] = jobs.map(|job| format!("{} {job}", lab.mpi.tool("mpirun")));
    let ran = lab.provscope(&[&["compare", &a, &b, "-o", "out"], flags].concat());
    print!("{}", ran.stdout);
    (ran.code, lab.diff_with("out/a", "out/b", flags))
}

#[test]
fn values_leave_the_results_as_they_are() {
    let lab = Lab::new(Mpi::OpenMpi);
    let [plain, values] = ["plain/ex5", "values/ex5"].map(built);
    let printed =
        |it: crate::Ran| crate::results(&it.succeeds().stdout, &["Iterations", "Residual Norm"]);
    assert_eq!(
        printed(lab.mpirun(2, &words(&plain, "-solver 1"))),
        printed(lab.record("a", 2, &words(&values, "-solver 1")))
    );
    crate::assert_healthy(crate::against_itself(
        &lab,
        2,
        &words(&values, "-solver 1"),
        &[],
    ));
}

#[cfg(target_arch = "x86_64")]
#[test]
fn fused_multiply_adds_are_traced_to_a_statement_that_rounds_differently() {
    let jobs = ["values/ex5", "fused/ex5"].map(|it| format!("-n 2 {} -solver 1", built(it)));
    let (status, report) = compare(&Lab::new(Mpi::OpenMpi), jobs, &[]);
    let origin = &report["origins"][0];
    assert_eq!((status, &origin["cause"]), (Some(1), &json!("build")));
    assert!(
        (1..=4).contains(&origin["values"][0]["ulps"].as_u64().unwrap()),
        "{origin:#}"
    );
}

/// Conjugate gradients with no preconditioner do the same sums on any number of ranks.
#[test]
fn two_and_four_ranks_agree_until_a_halo_goes_stale() {
    const STALE_FROM: u64 = 12;
    let lab = Lab::new(Mpi::OpenMpi);
    let root = built("traced/src");
    let text = std::fs::read_to_string(format!("{root}/parcsr_mv/par_csr_matvec.c")).unwrap();
    // From one product on, only the first exchange's values are used for the other ranks' columns.
    let call = "hypre_CSRMatrixMatvec(alpha, offd, x_tmp, 1.0, y_local);";
    let faulty = format!(
        "static int products; static double old[999];
         double *halo = hypre_VectorData(x_tmp); int ranks; MPI_Comm_size(MPI_COMM_WORLD, &ranks);
         if (++products > {STALE_FROM} && ranks > 2) halo[0] = old[0];
         old[0] = halo[0]; {call}"
    );
    assert!(text.contains(call));
    lab.write("matvec.c", text.replacen(call, &faulty, 1));
    let includes =
        ["", "hypre/include", "examples", "parcsr_mv"].map(|it| format!("-I{root}/{it}"));
    let library = format!("{root}/hypre/lib/libHYPRE.a");
    let flags = Vec::from_iter(
        includes
            .iter()
            .map(String::as_str)
            .chain(["-O2", &library, "-lm"]),
    );
    lab.compile(
        format!("{root}/examples/ex5.c"),
        "faulty",
        &[&["matvec.c"], &flags[..]].concat(),
    );

    let on_both = |program: &str| {
        let jobs = [2, 4].map(|ranks| format!("-n {ranks} {program} -solver 50"));
        compare(&lab, jobs, &["--rtol=1e-6"])
    };
    assert_eq!(on_both(&built("traced/ex5")).0, Some(0));
    let (status, report) = on_both("./faulty");
    // The first product gives the residual, before the loop.
    assert_eq!(
        (status, &report["origins"][0]["iterations"]),
        (Some(1), &json!([STALE_FROM]))
    );
}
