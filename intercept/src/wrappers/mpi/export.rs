//! Exports a function as both `MPI_X` and `PMPI_X`, since Fortran bindings call either.
//!
//! Rust cannot ask for its return address, so each export is two instructions that put it in the
//! first floating-point argument register, which no MPI function uses, and jump to the body.

#[cfg(target_arch = "x86_64")]
macro_rules! pass_return_address {
    () => {
        "movq xmm0, [rsp]; jmp {}"
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! pass_return_address {
    () => {
        "fmov d0, x30; b {}"
    };
}

/// Defines `MPI_<name>`. The body gets the return address and the MPI library's function. It may
/// rely on the arguments being what the standard demands of the caller.
macro_rules! export {
    ($name:expr, ($($arg:ident: $type:ty),*) -> $result:ty, |$caller:pat_param, $next:ident| $body:expr) => {
        const _: () = {
            #[allow(clippy::too_many_arguments, reason = "the standard fixes them")]
            unsafe extern "C-unwind" fn body(caller: f64, $($arg: $type),*) -> $result {
                let $caller = caller.to_bits() as usize;
                // SAFETY: the signature is the standard's, whose rules bind the caller.
                unsafe {
                    let $next = $crate::sys::real::pmpi!($name, ($($type),*) -> $result);
                    $body
                }
            }
            export!(@as concat!("MPI_", $name), body);
            export!(@as concat!("PMPI_", $name), body);
        };
    };
    (@as $symbol:expr, $body:ident) => {
        const _: () = {
            #[unsafe(naked)]
            #[unsafe(export_name = $symbol)]
            extern "C" fn entry() {
                std::arch::naked_asm!(pass_return_address!(), sym $body)
            }
        };
    };
}

/// Runs the body in the scope of a call, unless the call is to go straight to MPI.
macro_rules! in_scope {
    ($function:expr, $caller:expr, $(given $given:expr,)? |$scope:ident| $body:block) => {
        if let Some(state) = $crate::steer::mpi::lock_for_call($function, $caller)
            && let $scope = &mut $crate::steer::mpi::scope::Scope::new(state, $function)
            && ($scope.enter($caller) $(|| $scope.enter_tail_call($given))?)
        $body
    };
}

/// Defines a recorded function. The body gets its [`crate::steer::mpi::scope::Scope`], a closure that makes the
/// call as it was given, and the MPI library's function; it gives the error code.
/// `given` names the count and the array of the requests that the function takes.
macro_rules! recorded {
    ($function:ident $name:expr, ($($arg:ident: $type:ty),*) $(given $given:expr)?,
     |$scope:ident, $real:pat_param $(, $next:ident)?| $body:expr) => {
        export!($name, ($($arg: $type),*) -> std::ffi::c_int, |caller, next| {
            let real = || next($($arg),*);
            in_scope!(provscope_trace::calls::Function::$function, caller, $(given $given,)? |$scope| {
                let $real = real;
                $(let $next = next;)?
                let code = $body;
                return $scope.leave(code);
            });
            real()
        });
    };
}

/// Expands a table twice: for `int` counts, and for the large-count `_c` forms. It gets the
/// suffix, and may use the types `Count` and `Displacement`.
macro_rules! in_both_widths {
    ($table:ident $(, $displacement:ident)?) => {
        const _: () = {
            type Count = std::ffi::c_int;
            $(type $displacement = std::ffi::c_int;)?
            $table!("");
        };
        #[cfg(mpi4)]
        const _: () = {
            type Count = mpi_sys::MPI_Count;
            $(type $displacement = mpi_sys::MPI_Aint;)?
            $table!("_c");
        };
    };
}
