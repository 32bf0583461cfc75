//! The table of waits and tests.

use std::ffi::c_int;

use crate::steer::mpi::completion::{Flag, Form, Handles, Statuses, complete};
use crate::sys::handles::*;

recorded!(Wait "Wait", (request: Handles, status: Statuses) given (1, request), |scope, _, next| {
    complete(scope, Form::One, None, (1, request, status), |r, s| next(r, s))
});

recorded!(Test "Test", (request: Handles, flag: Flag, status: Statuses) given (1, request),
|scope, _, next| {
    complete(scope, Form::One, Some(flag), (1, request, status), |r, s| next(r, flag, s))
});

recorded!(RequestGetStatus "Request_get_status", (request: MPI_Request, flag: Flag, status: Statuses)
given (1, &raw const request), |scope, _, next| {
    let mut request = request;
    complete(scope, Form::One, Some(flag), (1, &mut request, status), |r, s| next(*r, flag, s))
});

recorded!(Waitall "Waitall", (n: c_int, requests: Handles, statuses: Statuses)
given (n, requests), |scope, _, next| {
    complete(scope, Form::All, None, (n, requests, statuses), |r, s| next(n, r, s))
});

recorded!(Waitany "Waitany", (n: c_int, requests: Handles, index: *mut c_int, status: Statuses)
given (n, requests), |scope, _, next| {
    complete(scope, Form::Any { index }, None, (n, requests, status), |r, s| next(n, r, index, s))
});

macro_rules! tests {
    ($all:ident $all_name:literal, $any:ident $any_name:literal) => {
        recorded!($all $all_name, (n: c_int, requests: Handles, flag: Flag, statuses: Statuses)
        given (n, requests), |scope, _, next| {
            complete(scope, Form::All, Some(flag), (n, requests, statuses), |r, s| next(n, r, flag, s))
        });
        recorded!($any $any_name, (n: c_int, requests: Handles, index: *mut c_int, flag: Flag, status: Statuses)
        given (n, requests), |scope, _, next| {
            let real = |r, s| next(n, r, index, flag, s);
            complete(scope, Form::Any { index }, Some(flag), (n, requests, status), real)
        });
    };
}

tests!(Testall "Testall", Testany "Testany");
#[cfg(get_status_all)]
tests!(RequestGetStatusAll "Request_get_status_all", RequestGetStatusAny "Request_get_status_any");

macro_rules! some {
    ($($function:ident $name:literal),*) => {$(
        recorded!($function $name,
        (n: c_int, requests: Handles, count: *mut c_int, indices: *mut c_int, statuses: Statuses)
        given (n, requests), |scope, _, next| {
            let real = |r, s| next(n, r, count, indices, s);
            complete(scope, Form::Some { count, indices }, None, (n, requests, statuses), real)
        });
    )*};
}

some!(Waitsome "Waitsome", Testsome "Testsome");
#[cfg(get_status_all)]
some!(RequestGetStatusSome "Request_get_status_some");
