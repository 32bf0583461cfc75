//! What only Open MPI 5 and MPICH 5 have. The loader finds both by the program's rpath alone.

use crate::harness::{Mpi, PROVSCOPE};
use crate::*;

fn lab_with(mpi: Mpi, program: &str) -> Lab {
    let lab = Lab::new(mpi);
    lab.compile_plain(format!("tests/cluster/programs/{program}"), "app", &[]);
    lab
}

#[test]
fn the_rpath_names_the_mpi_even_behind_another_command() {
    for mpi in Mpi::BOTH {
        let lab = Lab::new(mpi);
        lab.compile(BRANCH, "app", &[]);
        lab.library();
        let lab = lab.env("PROVSCOPE_MPICC", "");
        let job = ["timeout", "60", &mpi.tool("mpirun"), "-n", "3", "./app"];
        for (action, argument) in [("record -o a", "1"), ("replay a -o b", "9")] {
            let action = Vec::from_iter(action.split(' '));
            lab.run(&[&[PROVSCOPE], &action[..], &["--"], &job, &[argument]].concat())
                .succeeds();
        }
        part_at_the_branch(&lab);
    }
}

#[test]
fn a_host_that_links_no_mpi_gets_that_of_its_plug_in() {
    for mpi in Mpi::BOTH {
        let lab = Lab::new(mpi);
        let flags = ["-shared", "-fPIC", "-Dmain=run"];
        lab.compile_plain(BRANCH, "plug-in.so", &flags);
        let host = "from ctypes import *; \
                    CDLL('./plug-in.so', RTLD_GLOBAL).run(2, (c_char_p * 3)(b'', b'1', None))";
        let ran = lab.record("a", 3, &["python3", "-c", host]).succeeds();
        assert_eq!(ran.stdout.matches("from").count(), 2, "{ran}");
    }
}

#[test]
fn races_in_the_forms_of_mpi_4_are_forced() {
    for mpi in Mpi::BOTH {
        let lab = lab_with(mpi, "races.c");
        let status = (mpi == Mpi::Mpich).then_some("status");
        for mode in ["idup", "group", "exchange"].into_iter().chain(status) {
            let recorded = lab.record("a", 3, &["./app", mode, "1"]).succeeds();
            assert_eq!(recorded.stdout, "from 2\nfrom 1\n", "{mode}");
            let replayed = lab.replay("a", "b", 3, &["./app", mode, "2"]).succeeds();
            assert_eq!(replayed.says(EXACT).stdout, recorded.stdout, "{mode}");
        }
    }
}

#[test]
fn a_fortran_binding_may_look_inside_a_request() {
    for mpi in Mpi::BOTH {
        let lab = lab_with(mpi, "ialltoallw.f90");
        lab.record("a", 2, &["./app"]).succeeds();
        let replayed = lab.replay("a", "b", 2, &["./app"]).succeeds();
        assert_eq!(replayed.says(EXACT).stdout, "0 1\n0 1\n");
    }
}
