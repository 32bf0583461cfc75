//! The table of functions that send, receive, or make requests for that.

use std::ffi::c_int;

use provscope_trace::calls::Function;

use crate::record::requests::{Key, Work, handle_of, key_of};
use crate::record::transfer_cache::Arguments;
use crate::steer::mpi::exchange::{self, Exchange};
use crate::steer::mpi::transfers::{free, persist, post_receive, post_send, restart};
use crate::steer::mpi::{fast_path, receives};
use crate::sys::handles::*;

/// A function that starts with a buffer and an envelope, which the body gets as `transfer`.
macro_rules! with_transfer {
    ($suffix:literal, $($function:ident $name:literal)*, $extra:tt, $($rest:tt)*) => {
        with_transfer!(@each $suffix, [$($function $name)*], $extra, { $($rest)* });
    };
    (@each $suffix:literal, [$($function:ident $name:literal)*], $extra:tt, $rest:tt) => {
        $(with_transfer!(@one $function concat!($name, $suffix), $extra, $rest);)*
    };
    (@one $function:ident $name:expr, ($($arg:ident: $type:ty),*),
     { |$scope:ident, $transfer:ident, $call:ident| $body:expr }) => {
        recorded!($function $name,
            (buffer: Buffer, count: Count, datatype: MPI_Datatype, peer: c_int, tag: c_int, comm: MPI_Comm $(, $arg: $type)*),
            |$scope, _, next| {
                let $transfer = $scope.transfer((buffer, count.into(), datatype), (peer, tag, comm));
                let $call = |$($arg: $type),*| next(buffer, count, datatype, peer, tag, comm $(, $arg)*);
                $body
            });
    };
}

/// A blocking send or receive.
macro_rules! blocking {
    ($suffix:literal, $($function:ident $name:literal $(($status:ident))?)*) => {$(
        export!(concat!($name, $suffix),
        (buffer: Buffer, count: Count, datatype: MPI_Datatype, peer: c_int, tag: c_int, comm: MPI_Comm
         $(, $status: *mut MPI_Status)?) -> c_int,
        |caller, next| {
            let (function, wide) = (Function::$function, count.into());
            let arguments = Arguments { caller, function, count: wide, datatype, peer, tag, comm };
            let status = [$($status,)? std::ptr::null_mut()][0];
            fast_path::transfer(arguments, buffer, status)
                .unwrap_or_else(|| next(buffer, count, datatype, peer, tag, comm $(, $status)?))
        });
    )*};
}

macro_rules! table {
    ($suffix:literal) => {
        blocking!($suffix, Send "Send" Bsend "Bsend" Ssend "Ssend" Rsend "Rsend" Recv "Recv" (status));

        with_transfer!($suffix, Isend "Isend" Ibsend "Ibsend" Issend "Issend" Irsend "Irsend",
            (request: *mut MPI_Request),
            |scope, send, call| hand_out(post_send(scope, send, |_, real| call(real)), request));

        with_transfer!($suffix, Irecv "Irecv", (request: *mut MPI_Request),
            |scope, receive, _call| hand_out(post_receive(scope, receive, None), request));

        with_transfer!($suffix,
            SendInit "Send_init" BsendInit "Bsend_init" SsendInit "Ssend_init" RsendInit "Rsend_init",
            (request: *mut MPI_Request),
            |scope, send, call| persist(scope, Work::Send(send), call(request), request));

        with_transfer!($suffix, RecvInit "Recv_init", (request: *mut MPI_Request),
            |scope, receive, call| persist(scope, Work::Receive(receive), call(request), request));

        both_ways!(Sendrecv concat!("Sendrecv", $suffix), SendrecvReplace concat!("Sendrecv_replace", $suffix),
            status: *mut MPI_Status,
            |scope, send, receive, call| {
                let (send, receive) = (Some(&send), Some(&receive));
                exchange::run(scope, Exchange { send, receive }, status, call)
            });

        // Made of its parts, because MPICH's own does not say which message it matched.
        #[cfg(mpi4)]
        both_ways!(Isendrecv concat!("Isendrecv", $suffix), IsendrecvReplace concat!("Isendrecv_replace", $suffix),
            request: *mut MPI_Request,
            |scope, send, receive, _call| {
                let sent = crate::steer::mpi::transfers::send_copy(scope, send);
                hand_out(sent.and_then(|()| post_receive(scope, receive, None)), request)
            });
    };
}

/// A function that sends and receives, and its form with one buffer.
macro_rules! both_ways {
    ($function:ident $name:expr, $replacing:ident $replacing_name:expr, $last:ident: $type:ty,
     |$scope:ident, $send:ident, $receive:ident, $call:ident| $body:expr) => {
        recorded!($function $name,
            (out: Buffer, out_count: Count, out_type: MPI_Datatype, to: c_int, out_tag: c_int,
             buffer: Buffer, count: Count, datatype: MPI_Datatype, from: c_int, tag: c_int,
             comm: MPI_Comm, $last: $type),
            |$scope, _, next| {
                let $send = $scope.transfer((out, out_count.into(), out_type), (to, out_tag, comm));
                let $receive = $scope.transfer((buffer, count.into(), datatype), (from, tag, comm));
                let $call = |last| next(out, out_count, out_type, to, out_tag, buffer, count, datatype, from, tag, comm, last);
                $body
            });
        recorded!($replacing $replacing_name,
            (buffer: Buffer, count: Count, datatype: MPI_Datatype, to: c_int, out_tag: c_int,
             from: c_int, tag: c_int, comm: MPI_Comm, $last: $type),
            |$scope, _, next| {
                let $send = $scope.transfer((buffer, count.into(), datatype), (to, out_tag, comm));
                let $receive = $scope.transfer((buffer, count.into(), datatype), (from, tag, comm));
                let $call = |last| next(buffer, count, datatype, to, out_tag, from, tag, comm, last);
                $body
            });
    };
}

in_both_widths!(table);

recorded!(Start "Start", (request: *mut MPI_Request) given (1, request), |scope, real| {
    if request.is_null() { real() } else { restart(scope, request) }
});

recorded!(Startall "Startall", (count: c_int, requests: *mut MPI_Request) given (count, requests),
|scope, real| {
    match usize::try_from(count) {
        Ok(count) if !requests.is_null() => {
            let mut codes = (0..count).map(|index| restart(scope, requests.add(index)));
            codes.find(|code| *code != SUCCESS).unwrap_or(SUCCESS)
        }
        _ => real(),
    }
});

recorded!(Cancel "Cancel", (request: *mut MPI_Request) given (1, request), |scope, real| {
    match request.as_ref().and_then(|handle| scope.given(*handle)) {
        Some(key) => receives::cancel(scope, key, real),
        None => real(),
    }
});

recorded!(RequestFree "Request_free", (request: *mut MPI_Request) given (1, request),
|scope, real| {
    if let Some(handle) = request.as_ref() {
        scope.state.pending.forget(key_of(*handle));
    }
    free(scope, request, real)
});

/// Gives the user the stand-in for a request that was posted, and gives the error code.
#[inline]
unsafe fn hand_out(posted: Result<Key, c_int>, request: *mut MPI_Request) -> c_int {
    // SAFETY: the user's own output argument.
    let handed = posted.map(|key| unsafe { *request = handle_of(key) });
    handed.err().unwrap_or(SUCCESS)
}
