//! Waits and tests. The real function always does the completing, on a copy of the user's array
//! that holds the real handles. A replay first waits for the recorded requests, and hides the rest.

use std::ffi::c_int;

use smallvec::{SmallVec, smallvec};

use super::replay::Choice;
use super::scope::Scope;
use crate::record::requests::Key;
use crate::sys::handles::*;

type Flag = *mut c_int;
type Handles = *mut MPI_Request;
type Statuses = *mut MPI_Status;
pub type Few<T> = SmallVec<[T; 8]>;

/// How many of its requests a call completes, and where it says which.
#[derive(Clone, Copy)]
enum Form {
    One,
    /// One, which stays active.
    Peek,
    All,
    Any {
        index: *mut c_int,
    },
    Some {
        count: *mut c_int,
        indices: *mut c_int,
    },
}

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
    complete(scope, Form::Peek, Some(flag), (1, &mut request, status), |r, s| next(*r, flag, s))
});

recorded!(Waitall "Waitall", (n: c_int, requests: Handles, statuses: Statuses)
given (n, requests), |scope, _, next| {
    complete(scope, Form::All, None, (n, requests, statuses), |r, s| next(n, r, s))
});

recorded!(Testall "Testall", (n: c_int, requests: Handles, flag: Flag, statuses: Statuses)
given (n, requests), |scope, _, next| {
    complete(scope, Form::All, Some(flag), (n, requests, statuses), |r, s| next(n, r, flag, s))
});

recorded!(Waitany "Waitany", (n: c_int, requests: Handles, index: *mut c_int, status: Statuses)
given (n, requests), |scope, _, next| {
    complete(scope, Form::Any { index }, None, (n, requests, status), |r, s| next(n, r, index, s))
});

recorded!(Testany "Testany", (n: c_int, requests: Handles, index: *mut c_int, flag: Flag, status: Statuses)
given (n, requests), |scope, _, next| {
    let real = |r, s| next(n, r, index, flag, s);
    complete(scope, Form::Any { index }, Some(flag), (n, requests, status), real)
});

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

/// A completed request: its index, that of its status, and its error code.
struct Done(usize, usize, c_int);

/// The unsafe methods ask that the pointers in it are the user's own, valid arguments.
impl Form {
    fn has_null(self) -> bool {
        match self {
            Self::One | Self::Peek | Self::All => false,
            Self::Any { index } => index.is_null(),
            Self::Some { count, indices } => count.is_null() || indices.is_null(),
        }
    }

    /// Writes the answer of a poll that found nothing.
    unsafe fn answer_empty(self, flag: Option<Flag>) {
        // SAFETY: by the contract.
        unsafe {
            flag.inspect(|flag| flag.write(0));
            match self {
                Self::One | Self::Peek | Self::All => {}
                Self::Any { index } => *index = UNDEFINED,
                Self::Some { count, .. } => *count = 0,
            }
        }
    }

    /// Reads the answer of a call with `len` requests that returned `code`.
    #[inline]
    unsafe fn answer(
        self,
        flag: Option<Flag>,
        len: usize,
        statuses: Statuses,
        code: c_int,
    ) -> Few<Done> {
        // SAFETY: by the contract; MPI has filled in the statuses that it says it has.
        unsafe {
            let in_status = error_class(code) == ERR_IN_STATUS;
            let own = |at: usize| {
                if in_status {
                    statuses.add(at).read_unaligned().MPI_ERROR
                } else {
                    code
                }
            };
            let over = flag.is_none_or(|flag| *flag != 0);
            match self {
                Self::One | Self::Peek if over || code != SUCCESS => smallvec![Done(0, 0, code)],
                Self::All if in_status || over && code == SUCCESS => (0..len)
                    .filter(|at| error_class(own(*at)) != ERR_PENDING)
                    .map(|at| Done(at, at, own(at)))
                    .collect(),
                Self::Any { index } if *index >= 0 => smallvec![Done(*index as usize, 0, code)],
                Self::Some { count, indices } => (0..(*count).max(0) as usize)
                    .map(|at| Done(*indices.add(at) as usize, at, own(at)))
                    .collect(),
                _ => Few::new(),
            }
        }
    }
}

#[inline]
unsafe fn complete(
    scope: &mut Scope,
    form: Form,
    flag: Option<Flag>,
    (len, requests, statuses): (c_int, Handles, Statuses),
    real: impl Fn(Handles, Statuses) -> c_int,
) -> c_int {
    if len <= 0 || requests.is_null() || form.has_null() || flag.is_some_and(|f| f.is_null()) {
        return real(requests, statuses);
    }
    // SAFETY: the user's own arguments, with arrays of this length.
    unsafe {
        let handles = std::slice::from_raw_parts_mut(requests, len as usize);
        let mut keys: Few<Option<Key>> = handles.iter().map(|each| scope.given(*each)).collect();
        let blocks = !scope.call.function.is_poll();
        if blocks {
            scope.announce();
        }
        form.answer_empty(flag);
        let picks = matches!(form, Form::Any { .. } | Form::Some { .. });
        let choice = (scope.state.is_steered()).then(|| scope.steer_completion(&mut keys, picks));
        if choice == Some(Choice::Empty) {
            return SUCCESS;
        }
        let behind =
            |key: &Option<Key>| key.map_or(request_null(), |key| scope.state.requests[key].real);
        let mut reals: Few<_> = keys.iter().map(behind).collect();
        let mut spare = Few::new();
        let statuses = statuses_or(form, statuses, keys.len(), &mut spare);
        // A generalised request's callbacks may use stand-ins.
        let unlocks = blocks
            || keys
                .iter()
                .flatten()
                .any(|key| scope.state.requests[*key].is_foreign());
        let (code, done) = loop {
            let code = match unlocks {
                true => scope.state.unlocked(|| real(reals.as_mut_ptr(), statuses)),
                false => real(reals.as_mut_ptr(), statuses),
            };
            let done = form.answer(flag, keys.len(), statuses, code);
            if choice != Some(Choice::Insist) || code != SUCCESS || !done.is_empty() {
                break (code, done);
            }
            scope.state.unlocked(std::thread::yield_now);
        };
        scope.call.completed.reserve(done.len());
        for Done(index, status, code) in done {
            let Some(key) = keys[index] else { continue };
            if scope.state.requests.get(key).is_none() {
                // Foreign requests that were complete from the start may share a handle.
                handles[index] = reals[index];
                continue;
            }
            scope.report(key, &statuses.add(status).read_unaligned(), code);
            if !matches!(form, Form::Peek) {
                handles[index] = scope.retire(key, reals[index]);
            }
        }
        code
    }
}

/// The user's statuses, or as many in `spare` if the user ignores them.
#[inline]
fn statuses_or(form: Form, given: Statuses, len: usize, spare: &mut Few<MPI_Status>) -> Statuses {
    if given != status_ignore() && given != statuses_ignore() && !given.is_null() {
        return given;
    }
    let many = matches!(form, Form::All | Form::Some { .. });
    spare.resize(if many { len } else { 1 }, blank());
    spare.as_mut_ptr()
}
