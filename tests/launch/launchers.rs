//! The ways in which a job is started: either MPI, from inside the launcher, on several hosts.

use crate::harness::{Lab, Mpi, PROVSCOPE, Ran, repo, skipped};
use crate::{lab_with_probe, rank_info};

#[test]
fn the_library_follows_the_program_not_the_default_mpi() {
    let lab = lab_with_probe(Mpi::Mpich).env("PROVSCOPE_MPICC", "");
    lab.record("run", 2, &["./probe"]).succeeds();
    assert!(rank_info(&lab, "run", 1).mpi.unwrap().contains("MPICH"));
}

#[test]
fn a_mixture_of_mpis_is_refused_with_the_remedy() {
    let lab = lab_with_probe(Mpi::Mpich);
    let words = ["record", "-o", "run", "--", "mpirun.openmpi", "./probe"];
    lab.provscope(&words).exits(2).says("mpirun.mpich");
    let lab = lab.env("PROVSCOPE_MPICC", "mpicc.openmpi");
    lab.record("run", 2, &["./probe"])
        .exits(2)
        .says("set PROVSCOPE_MPICC");
    assert!(!lab.path("run").exists());
}

fn inside(lab: &Lab, ranks: u32, arguments: &[&str]) -> Ran {
    lab.mpirun(
        ranks,
        &[&[PROVSCOPE], arguments, &["--", "./probe"]].concat(),
    )
}

#[test]
fn one_provscope_for_each_rank_makes_one_run() {
    for mpi in Mpi::BOTH {
        let lab = lab_with_probe(mpi);
        inside(&lab, 4, &["record", "-o", "a"]).succeeds();
        let refused = inside(&lab, 3, &["record", "-o", "a"]).says("add --force");
        assert!(refused.code != Some(0) && !refused.stdout.contains("computed"));
        assert_eq!(rank_info(&lab, "a", 3).size, 4);

        inside(&lab, 3, &["record", "--force", "-o", "a"]).succeeds();
        assert!(!lab.path("a/ranks/3.rank").exists() && !lab.path("a/launching").exists());
        assert!(lab.path("a/sources").exists());
        let replay = inside(&lab, 3, &["replay", "a", "-o", "b"]).succeeds();
        assert_eq!(replay.stderr.matches("exact replay").count(), 1, "{replay}");
    }
}

#[test]
fn ranks_on_another_host_get_the_library_and_its_settings() {
    // The user's own -x must not clash with the variables that we forward.
    let open_mpi =
        "mpirun.openmpi --mca plm_rsh_agent $PWD/remote-shell -x HOME --host near:1,far:2";
    let mpich = "mpirun.mpich -launcher ssh -launcher-exec $PWD/remote-shell -hosts near:1,far:2";
    for (mpi, launcher) in [(Mpi::OpenMpi, open_mpi), (Mpi::Mpich, mpich)] {
        let lab = lab_with_probe(mpi).env("OMPI_MCA_btl", "self,tcp");
        let job = format!("{launcher} -n 3 ./probe");
        let script = format!(r#""$0" record -o a -- {job} && "$0" replay a -o b -- {job}"#);
        let two_hosts = repo("tests/launch/two-hosts");
        let ran = lab.run(&[two_hosts.to_str().unwrap(), "sh", "-c", &script, PROVSCOPE]);
        if ran.code == Some(77) {
            return skipped(&format!("no network namespaces: {}", ran.stderr.trim()));
        }
        ran.succeeds().says("exact replay");
        let hosts = [0, 1, 2].map(|rank| rank_info(&lab, "b", rank).host);
        assert_eq!(hosts, ["near", "far", "far"]);
    }
}
