//! What CI lacks: Slurm, Open MPI 5, MPICH 5, mold and ccache. `make cluster-test` runs these.

#[path = "../harness/mod.rs"]
mod harness;

mod new_mpis;
mod slurm;
mod tools;

use harness::Lab;

const EXACT: &str = "exact replay";
/// `branch N` races, and takes a branch if N is large.
const BRANCH: &str = "tests/cluster/programs/branch.c";

/// Checks that runs `a` and `b` of [`BRANCH`] part at its branch.
#[track_caller]
fn part_at_the_branch(lab: &Lab) {
    let report = lab.diff("a", "b");
    assert_eq!(report["verdict"], "diverged", "{report:#}");
    let line = harness::line_of(BRANCH, "large");
    assert_eq!(report["origins"][0]["line"], line, "{report:#}");
}
