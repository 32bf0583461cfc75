use crate::harness::{Lab, Mpi};

#[test]
fn each_mpi_gets_its_own_library() {
    let [open_mpi, mpich] = Mpi::BOTH.map(|mpi| Lab::new(mpi).library());
    assert!(open_mpi.is_file() && mpich.is_file());
    assert_ne!(open_mpi, mpich);
}
