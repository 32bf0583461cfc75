//! Waits and tests. The real function always does the completing, on a copy of the user's array
//! that holds the real handles. A replay first waits for the recorded requests, and hides the rest.

use std::ffi::c_int;

use provscope_trace::calls::{Call, Operation, Outcome};
use smallvec::smallvec;

use super::control::Waiting;
use super::receives::{is_ready, post_withheld};
use super::scope::Scope;
use super::waiting::{await_each, force_empty_poll, obey_watcher, spin};
use crate::policy::{Answer, Few, Policy};
use crate::record::requests::Key;
use crate::sys::handles::*;

pub type Flag = *mut c_int;
pub type Handles = *mut MPI_Request;
pub type Statuses = *mut MPI_Status;

/// How many of its requests a call completes, and where it says which.
#[derive(Clone, Copy)]
pub enum Form {
    One,
    All,
    Any {
        index: *mut c_int,
    },
    Some {
        count: *mut c_int,
        indices: *mut c_int,
    },
}

/// What is left to do once the policy's answer has been prepared.
#[derive(PartialEq)]
enum Next {
    AnswerEmpty,
    Call,
    /// Repeat the real poll until it completes something.
    CallUntilDone,
}

/// A completed request: its index, that of its status, and its error code.
struct Done(usize, usize, c_int);

/// The unsafe methods ask that the pointers in it are the user's own, valid arguments.
impl Form {
    fn has_null(self) -> bool {
        match self {
            Self::One | Self::All => false,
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
                Self::One | Self::All => {}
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
            let own = |at: usize| match in_status {
                true => statuses.add(at).read_unaligned().MPI_ERROR,
                false => code,
            };
            let over = flag.is_none_or(|flag| *flag != 0);
            match self {
                Self::One if over || code != SUCCESS => smallvec![Done(0, 0, code)],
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
pub unsafe fn complete(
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
        let (blocks, picks) = (!scope.call.function.is_poll(), scope.call.function.picks());
        if picks || !blocks {
            scope.call.given.truncate(Call::MAX_GIVEN);
        }
        if blocks {
            scope.announce();
        }
        form.answer_empty(flag);
        let next = (scope.state.control.steers).then(|| steer(scope, &mut keys, picks));
        if next == Some(Next::AnswerEmpty) {
            return SUCCESS;
        }
        let behind =
            |key: &Option<Key>| key.map_or(request_null(), |key| scope.state.requests[key].real);
        let mut reals: Few<_> = keys.iter().map(behind).collect();
        let mut spare = Few::new();
        let statuses = statuses_or(form, statuses, keys.len(), &mut spare);
        // A generalised request's callbacks may use stand-ins.
        let unlocks = blocks || has_foreign(scope, keys.iter().flatten());
        let (code, done) = loop {
            let code = match unlocks {
                true => scope.state.unlocked(|| real(reals.as_mut_ptr(), statuses)),
                false => real(reals.as_mut_ptr(), statuses),
            };
            let done = form.answer(flag, keys.len(), statuses, code);
            if next != Some(Next::CallUntilDone) || code != SUCCESS || !done.is_empty() {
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
            if !scope.call.function.peeks() {
                handles[index] = scope.state.requests.retire(key, reals[index]);
            }
        }
        code
    }
}

/// Waits until the real call can only give the policy's answer, and takes out of `keys` the
/// requests that it must not see. `picks` says whether it may complete just some.
fn steer(scope: &mut Scope, keys: &mut [Option<Key>], picks: bool) -> Next {
    let active: Few<Key> = keys.iter().flatten().copied().collect();
    let (is_poll, state) = (scope.call.function.is_poll(), &mut *scope.state);
    if active.is_empty() {
        return Next::Call;
    }
    let origins: Few<_> = (active.iter())
        .map(|key| state.requests[*key].identity.origin)
        .collect();
    match state.policy.complete(&scope.step, &origins, picks) {
        Answer::Free => {}
        Answer::Empty => {
            force_empty_poll(scope);
            return Next::AnswerEmpty;
        }
        Answer::Force(mask) => {
            let mut marks = mask.iter();
            let (chosen, others): (Few<Key>, Few<Key>) =
                (active.iter().copied()).partition(|_| marks.next() == Some(&true));
            scope.count_forced();
            post_withheld(&mut scope.state, &chosen);
            let waiting = || Waiting::Chosen {
                chosen: chosen.to_vec(),
                others: others.to_vec(),
                is_poll,
            };
            if await_each(scope, &chosen, waiting) {
                for (key, is_chosen) in keys.iter_mut().filter(|key| key.is_some()).zip(mask) {
                    key.take_if(|_| !is_chosen);
                }
                return match is_poll && has_foreign(scope, chosen.iter()) {
                    true => Next::CallUntilDone,
                    false => Next::Call,
                };
            }
        }
    }
    post_withheld(&mut scope.state, &active);
    let waiting = || Waiting::Requests(active.to_vec());
    let any_is_ready = |state: &mut _| active.iter().any(|key| is_ready(state, *key));
    match (is_poll, picks) {
        (true, _) => obey_watcher(scope),
        (false, true) => _ = spin(scope, waiting, any_is_ready),
        (false, false) => _ = await_each(scope, &active, waiting),
    }
    Next::Call
}

fn has_foreign<'a>(scope: &Scope, mut keys: impl Iterator<Item = &'a Key>) -> bool {
    keys.any(|key| scope.state.requests[*key].is_foreign())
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

/// A poll that completes no request, such as `MPI_Win_test`. `real` makes it, and sets `flag`.
pub unsafe fn poll(scope: &mut Scope, flag: Flag, real: impl Fn() -> c_int) -> c_int {
    if flag.is_null() {
        return real();
    }
    let (identity, mut code) = (scope.start(Operation::Foreign), SUCCESS);
    // SAFETY: the user's own argument.
    let mut attempt = || unsafe {
        code = real();
        code != SUCCESS || *flag != 0
    };
    let steers = scope.state.control.steers;
    let is_over = match scope.state.policy.poll(&scope.step) {
        Answer::Empty if steers => {
            force_empty_poll(scope);
            // SAFETY: the user's own argument.
            unsafe { *flag = 0 };
            false
        }
        Answer::Force(()) if steers => {
            scope.count_forced();
            let waiting = || Waiting::Chosen {
                chosen: Vec::new(),
                others: Vec::new(),
                is_poll: true,
            };
            spin(scope, waiting, |_| attempt()) || attempt()
        }
        _ => {
            obey_watcher(scope);
            attempt()
        }
    };
    if is_over && code == SUCCESS {
        scope.complete(identity, Outcome::Done);
    }
    code
}
