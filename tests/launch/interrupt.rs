//! A job that is stopped leaves a run that can be read, and no process.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

use crate::harness::{Lab, Mpi, PROVSCOPE};
use crate::lab_with_probe;

/// Records `job`, and once both ranks hang, runs `kill` with these words and our process id.
fn interrupt(lab: &Lab, job: &[&str], kill: &str) {
    let mut command = lab.command(PROVSCOPE);
    command
        .args(["record", "-o", "run", "--"])
        .args(job)
        .process_group(0);
    let mut record = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(record.stdout.take().unwrap()).lines();
    let pid = |line: std::io::Result<String>| Some(line.ok()?.strip_prefix("pid ")?.to_owned());
    let ranks: Vec<_> = lines.by_ref().filter_map(pid).take(2).collect();
    assert_eq!(ranks.len(), 2);

    lab.run(&["bash", "-c", &format!("kill {kill}{}", record.id())])
        .succeeds();
    let status = record.wait().unwrap();
    for rank in ranks {
        assert!(
            !Path::new("/proc").join(&rank).exists(),
            "{rank} outlived {status}"
        );
    }
    assert!(lab.path("run/sources").exists());
    assert!(!crate::rank_info(lab, "run", 0).finalized);
}

#[test]
fn ctrl_c_leaves_no_rank() {
    for mpi in Mpi::BOTH {
        let job = [&mpi.tool("mpirun"), "-n", "2", "./probe", "hang"];
        interrupt(&lab_with_probe(mpi), &job, "-INT -- -");
    }
}

#[test]
fn ending_a_job_script_ends_the_launcher_under_it() {
    let job = ["sh", "-c", "mpirun.openmpi -n 2 ./probe hang; true"];
    interrupt(&lab_with_probe(Mpi::OpenMpi), &job, "-TERM ");
}
