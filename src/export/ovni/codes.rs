//! The events of ovni's MPI model, version 1.0.0.

use provscope_trace::calls::Class;
use provscope_trace::calls::Function::{self, *};

/// The codes for entering and leaving a function. Like Sonar, it folds the `v` and `w` forms.
pub fn of(function: Function) -> Option<[[u8; 3]; 2]> {
    let [category, value] = *match function {
        Init => b"Ui",
        InitThread => b"Ut",
        Finalize => b"Uf",
        Wait => b"W[",
        Waitall => b"Wa",
        Waitany => b"Wy",
        Waitsome => b"Ws",
        Test => b"T[",
        Testall => b"Ta",
        Testany => b"Ty",
        Testsome => b"Ts",
        Recv | Irecv => b"R[",
        Send | Isend => b"S[",
        Bsend | Ibsend => b"Sb",
        Rsend | Irsend => b"Sr",
        Ssend | Issend => b"Ss",
        Sendrecv | Isendrecv => b"Rs",
        SendrecvReplace | IsendrecvReplace => b"Ro",
        Allgather | Allgatherv | Iallgather | Iallgatherv => b"Ag",
        Allreduce | Iallreduce => b"Ar",
        Alltoall | Alltoallv | Alltoallw | Ialltoall | Ialltoallv | Ialltoallw => b"Aa",
        Barrier | Ibarrier => b"Cb",
        Bcast | Ibcast => b"Db",
        Gather | Gatherv | Igather | Igatherv => b"Dg",
        Reduce | Ireduce => b"E[",
        ReduceScatter | IreduceScatter => b"Es",
        ReduceScatterBlock | IreduceScatterBlock => b"Eb",
        Scatter | Scatterv | Iscatter | Iscatterv => b"Ds",
        Scan | Iscan => b"Cs",
        Exscan | Iexscan => b"Ce",
        _ => return None,
    };
    let category = match function.class() {
        Class::Post | Class::PostCollective(_) => category.to_ascii_lowercase(),
        _ => category,
    };
    let leaving = if value == b'[' {
        b']'
    } else {
        value.to_ascii_uppercase()
    };
    Some([[b'M', category, value], [b'M', category, leaving]])
}
