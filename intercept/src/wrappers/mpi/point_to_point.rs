//! The table of functions that send, receive, or make a request to.

use std::ffi::c_int;

use provscope_trace::calls::Function;

use crate::record::requests::{Key, Request, Work, key_of};
use crate::record::transfer::hand_out;
use crate::record::transfer_cache::Arguments;
use crate::steer::mpi::exchange::Exchange;
use crate::steer::mpi::scope::{Identity, Scope};
use crate::steer::mpi::shortcut;
use crate::steer::mpi::state::State;
use crate::sys::handles::*;
use crate::sys::real;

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
                let $transfer = $scope.transfer((buffer, count, datatype), (peer, tag, comm));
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
            let (function, wide) = (Function::$function, count.wide());
            let arguments = Arguments { caller, function, count: wide, datatype, peer, tag, comm };
            let status = [$($status,)? std::ptr::null_mut()][0];
            shortcut::transfer(arguments, buffer, status)
                .unwrap_or_else(|| next(buffer, count, datatype, peer, tag, comm $(, $status)?))
        });
    )*};
}

macro_rules! table {
    ($suffix:literal) => {
        blocking!($suffix, Send "Send" Bsend "Bsend" Ssend "Ssend" Rsend "Rsend" Recv "Recv" (status));

        with_transfer!($suffix, Isend "Isend" Ibsend "Ibsend" Issend "Issend" Irsend "Irsend",
            (request: *mut MPI_Request),
            |scope, send, call| hand_out(scope.post_send(send, |_, real| call(real)), request));

        with_transfer!($suffix, Irecv "Irecv", (request: *mut MPI_Request),
            |scope, receive, _call| hand_out(scope.post_receive(receive), request));

        with_transfer!($suffix,
            SendInit "Send_init" BsendInit "Bsend_init" SsendInit "Ssend_init" RsendInit "Rsend_init",
            (request: *mut MPI_Request),
            |scope, send, call| scope.persist(Work::Send(send), call(request), request));

        with_transfer!($suffix, RecvInit "Recv_init", (request: *mut MPI_Request),
            |scope, receive, call| scope.persist(Work::Receive(receive), call(request), request));

        both_ways!(Sendrecv concat!("Sendrecv", $suffix), SendrecvReplace concat!("Sendrecv_replace", $suffix),
            status: *mut MPI_Status,
            |scope, send, receive, call| {
                let (send, receive) = (Some(&send), Some(&receive));
                scope.exchange(Exchange { send, receive }, status, call)
            });

        // Made of its parts, because MPICH's own does not say which message it matched.
        #[cfg(mpi4)]
        both_ways!(Isendrecv concat!("Isendrecv", $suffix), IsendrecvReplace concat!("Isendrecv_replace", $suffix),
            request: *mut MPI_Request,
            |scope, send, receive, _call| {
                hand_out(scope.send_copy(send).and_then(|()| scope.post_receive(receive)), request)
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
                let $send = $scope.transfer((out, out_count, out_type), (to, out_tag, comm));
                let $receive = $scope.transfer((buffer, count, datatype), (from, tag, comm));
                let $call = |last| next(out, out_count, out_type, to, out_tag, buffer, count, datatype, from, tag, comm, last);
                $body
            });
        recorded!($replacing $replacing_name,
            (buffer: Buffer, count: Count, datatype: MPI_Datatype, to: c_int, out_tag: c_int,
             from: c_int, tag: c_int, comm: MPI_Comm, $last: $type),
            |$scope, _, next| {
                let $send = $scope.transfer((buffer, count, datatype), (to, out_tag, comm));
                let $receive = $scope.transfer((buffer, count, datatype), (from, tag, comm));
                let $call = |last| next(buffer, count, datatype, to, out_tag, from, tag, comm, last);
                $body
            });
    };
}

in_both_widths!(table);

recorded!(Start "Start", (request: *mut MPI_Request) given (1, request), |scope, real| {
    if request.is_null() { real() } else { scope.restart(request) }
});

recorded!(Startall "Startall", (count: c_int, requests: *mut MPI_Request) given (count, requests),
|scope, real| {
    match usize::try_from(count) {
        Ok(count) if !requests.is_null() => {
            let mut codes = (0..count).map(|index| scope.restart(requests.add(index)));
            codes.find(|code| *code != SUCCESS).unwrap_or(SUCCESS)
        }
        _ => real(),
    }
});

recorded!(Cancel "Cancel", (request: *mut MPI_Request) given (1, request), |scope, real| {
    match request.as_ref().and_then(|handle| scope.given(*handle)) {
        // A generalised request's callbacks may use stand-ins.
        Some(key) if scope.state.requests[key].is_foreign() => {
            scope.state.requests[key].cancelling = true;
            scope.state.unlocked(real)
        }
        Some(key) => scope.cancel(key),
        None => real(),
    }
});

recorded!(RequestFree "Request_free", (request: *mut MPI_Request) given (1, request), |scope, real| {
    match request.as_mut().filter(|handle| scope.state.requests.get(key_of(**handle)).is_some()) {
        Some(handle) if scope.state.requests.is_stand_in(*handle) => scope.free(handle),
        Some(foreign) => {
            scope.given(*foreign);
            scope.state.requests.remove(key_of(*foreign));
            scope.state.unlocked(real)
        }
        None => scope.state.unlocked(real),
    }
});

impl Scope {
    /// Puts a stand-in for the persistent request that MPI has just made, unless it failed.
    unsafe fn persist(&mut self, work: Work, code: c_int, request: *mut MPI_Request) -> c_int {
        if code == SUCCESS {
            let mut inactive = Request::new(request_null(), work, Identity::default());
            // SAFETY: MPI has just written there.
            unsafe {
                (inactive.persistent, inactive.active) = (Some(*request), false);
                *request = self.state.requests.add(inactive);
            }
        }
        code
    }

    fn free(&mut self, handle: &mut MPI_Request) -> c_int {
        self.given(*handle);
        let key = key_of(std::mem::replace(handle, request_null()));
        let request = &self.state.requests[key];
        if matches!(&request.work, Work::Receive(from) if from.peer == ANY_SOURCE)
            && request.active
            && !(request.cancelling || request.reported)
        {
            (self.state.session).uncontrolled("MPI_Request_free of a wildcard receive");
        }
        if self.state.keeps_watching(key) {
            return SUCCESS;
        }
        self.state.free_request(key)
    }
}

impl State {
    pub fn free_request(&mut self, key: Key) -> c_int {
        let Request {
            real, persistent, ..
        } = self.requests[key];
        self.requests.remove(key);
        let handles = [Some(real), persistent.filter(|other| *other != real)];
        let live = handles
            .into_iter()
            .flatten()
            .filter(|each| *each != request_null());
        // SAFETY: these were behind the stand-in, which is gone.
        let codes = live.map(|mut each| unsafe { real::request_free(&mut each) });
        codes.max().unwrap_or(SUCCESS)
    }
}
