//! Exports a function as both `MPI_X` and `PMPI_X`, since Fortran bindings call either.

/// Defines `MPI_<name>`. The body gets the return address and the MPI library's function. It may
/// rely on the arguments being what the standard demands of the caller.
macro_rules! export {
    (@prefixed $prefix:literal, $name:expr, ($($arg:ident: $type:ty),*) -> $result:ty,
     |$caller:pat_param, $next:ident| $body:expr) => {
        #[allow(clippy::too_many_arguments, reason = "the standard fixes them")]
        const _: () = {
            type Real = unsafe extern "C-unwind" fn($($type),*) -> $result;
            unsafe extern "C-unwind" fn body(caller: f64, $($arg: $type),*) -> $result {
                let $caller = $crate::sys::tools::true_caller(caller.to_bits() as usize);
                // SAFETY: the signature is the standard's, whose rules bind the caller.
                unsafe {
                    let $next = $crate::sys::next::next!(
                        concat!("P", $prefix, $name), Real, $crate::sys::tools::without_profiling
                    );
                    #[allow(clippy::redundant_closure_call, reason = "the body may return early")]
                    let result = (|| $body)();
                    $crate::sys::handlers::Returned::after_handlers(result)
                }
            }
            // Another PMPI tool gets the call first, as it would without us, and then calls `body`.
            unsafe extern "C-unwind" fn outer(caller: f64, $($arg: $type),*) -> $result {
                static TOOL: $crate::sys::tools::Tool =
                    $crate::sys::tools::Tool::new(concat!($prefix, $name, "\0"));
                // SAFETY: both have the standard's signature.
                unsafe {
                    match TOOL.address() {
                        Some(tool) => $crate::sys::tools::through(caller.to_bits() as usize, || {
                            std::mem::transmute::<usize, Real>(tool)($($arg),*)
                        }),
                        None => body(caller, $($arg),*),
                    }
                }
            }
            export_with_caller!(concat!($prefix, $name), outer);
            export_with_caller!(concat!("P", $prefix, $name), body);
        };
    };
    ($name:expr, $($rest:tt)*) => { export!(@prefixed "MPI_", $name, $($rest)*); };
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
    (@prefixed $prefix:literal, $function:ident $name:expr, ($($arg:ident: $type:ty),*) $(given $given:expr)?,
     |$scope:ident, $real:pat_param $(, $next:ident)?| $body:expr) => {
        export!(@prefixed $prefix, $name, ($($arg: $type),*) -> std::ffi::c_int, |caller, next| {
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
    ($function:ident $($rest:tt)*) => { recorded!(@prefixed "MPI_", $function $($rest)*); };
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
        #[cfg(large_counts)]
        const _: () = {
            type Count = mpi_sys::MPI_Count;
            $(type $displacement = mpi_sys::MPI_Aint;)?
            $table!("_c");
        };
    };
}
