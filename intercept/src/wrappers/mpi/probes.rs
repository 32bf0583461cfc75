//! The table of probes, and of the receives of messages that a matching probe has claimed.

use std::ffi::c_int;

use crate::record::requests::handle_of;
use crate::steer::mpi::probes::{Probe, take_claim};
use crate::sys::handles::*;

recorded!(Probe "Probe", (source: c_int, tag: c_int, comm: MPI_Comm, status: *mut MPI_Status),
|scope, _, next| {
    let probe = Probe { source, tag, comm: scope.comm(comm), flag: None, message: None };
    probe.run(scope, status, |status| next(source, tag, comm, status))
});

recorded!(Iprobe "Iprobe",
(source: c_int, tag: c_int, comm: MPI_Comm, flag: *mut c_int, status: *mut MPI_Status),
|scope, _, next| {
    let probe = Probe { source, tag, comm: scope.comm(comm), flag: Some(flag), message: None };
    probe.run(scope, status, |status| next(source, tag, comm, flag, status))
});

recorded!(Mprobe "Mprobe",
(source: c_int, tag: c_int, comm: MPI_Comm, message: *mut MPI_Message, status: *mut MPI_Status),
|scope, _, next| {
    let probe = Probe { source, tag, comm: scope.comm(comm), flag: None, message: Some(message) };
    probe.run(scope, status, |status| next(source, tag, comm, message, status))
});

recorded!(Improbe "Improbe",
(source: c_int, tag: c_int, comm: MPI_Comm, flag: *mut c_int, message: *mut MPI_Message, status: *mut MPI_Status),
|scope, _, next| {
    let probe = Probe { source, tag, comm: scope.comm(comm), flag: Some(flag), message: Some(message) };
    probe.run(scope, status, |status| next(source, tag, comm, flag, message, status))
});

macro_rules! table {
    ($suffix:literal) => {
        recorded!(Mrecv concat!("Mrecv", $suffix),
        (buffer: Buffer, count: Count, datatype: MPI_Datatype, message: *mut MPI_Message, status: *mut MPI_Status),
        |scope, real, next| {
            let data = scope.state.datatypes.data(buffer, count.into(), datatype);
            match take_claim(scope, message, data) {
                None => real(),
                Some(key) => {
                    let mut spare = blank();
                    let status = status_or(status, &mut spare);
                    let code = scope.block(|| next(buffer, count, datatype, message, status));
                    scope.report(key, &status.read_unaligned(), code);
                    scope.state.requests.retire(key, request_null());
                    code
                }
            }
        });

        recorded!(Imrecv concat!("Imrecv", $suffix),
        (buffer: Buffer, count: Count, datatype: MPI_Datatype, message: *mut MPI_Message, request: *mut MPI_Request),
        |scope, real| {
            let data = scope.state.datatypes.data(buffer, count.into(), datatype);
            let (claim, code) = (take_claim(scope, message, data), real());
            if let (Some(key), SUCCESS) = (claim, code) {
                scope.state.requests[key].real = request.replace(handle_of(key));
            }
            code
        });
    };
}

in_both_widths!(table);
