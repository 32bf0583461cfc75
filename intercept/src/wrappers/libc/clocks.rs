//! Clocks and sources of randomness, and the waits that take a time from a clock.

use std::ffi::{c_int, c_long, c_uint, c_void};
use std::mem::offset_of;
use std::slice::from_raw_parts_mut;

use libc::{
    CLOCK_PROCESS_CPUTIME_ID, CLOCK_REALTIME, clockid_t, itimerspec, rusage, timespec, timeval,
};
use provscope_trace::notes::{Clock, Source};

use crate::steer::readings::{self, draw, time};
use crate::sys::next::next;

type Pointer = *mut c_void;
const BILLION: i64 = 1_000_000_000;

fn system(caller: usize, id: clockid_t, now: i64) -> i64 {
    // The other numbers name the clocks of other processes and of devices.
    u8::try_from(id).map_or(now, |id| time(caller, Clock::System(id), now))
}

fn steer_spec(caller: usize, id: clockid_t, spec: &mut timespec) {
    let now = system(caller, id, spec.tv_sec * BILLION + spec.tv_nsec);
    (spec.tv_sec, spec.tv_nsec) = (now / BILLION, now % BILLION);
}

fn steer_value(caller: usize, clock: Clock, value: &mut timeval) {
    let now = time(caller, clock, value.tv_sec * BILLION + value.tv_usec * 1000);
    (value.tv_sec, value.tv_usec) = (now / BILLION, now % BILLION / 1000);
}

/// Makes a wait with its deadline on the real clock.
///
/// # Safety
/// `deadline` is null or readable.
unsafe fn until<T>(
    caller: usize,
    deadline: *const timespec,
    wait: impl FnOnce(*const timespec) -> T,
) -> T {
    // SAFETY: by the contract.
    let real = readings::real_deadline(caller, || unsafe { deadline.as_ref() });
    wait(real.as_ref().map_or(deadline, |real| real))
}

/// # Safety
/// `to` has `len` bytes, if that is above 0.
unsafe fn drew(caller: usize, to: Pointer, len: isize) {
    if len > 0 {
        // SAFETY: by the contract.
        draw(caller, Source::Random, unsafe {
            from_raw_parts_mut(to.cast(), len as usize)
        });
    }
}

stand_in! {
    ["clock_gettime"] (id: clockid_t, to: *mut timespec) -> c_int, |caller, real| {
        let failure = real(id, to);
        if failure == 0 {
            steer_spec(caller, id, &mut *to);
        }
        failure
    }
    ["timespec_get"] (to: *mut timespec, base: c_int) -> c_int, |caller, real| {
        let result = real(to, base);
        if result == 1 {
            steer_spec(caller, CLOCK_REALTIME, &mut *to);
        }
        result
    }
    ["gettimeofday"] (to: *mut timeval, zone: Pointer) -> c_int, |caller, real| {
        let failure = real(to, zone);
        if let Some(value) = to.as_mut().filter(|_| failure == 0) {
            steer_value(caller, Clock::System(CLOCK_REALTIME as u8), value);
        }
        failure
    }
    ["time"] (to: *mut i64) -> i64, |caller, real| {
        let now = system(caller, libc::CLOCK_REALTIME_COARSE, real(to) * BILLION) / BILLION;
        if let Some(to) = to.as_mut() {
            *to = now;
        }
        now
    }
    ["clock"] () -> i64, |caller, real| {
        system(caller, CLOCK_PROCESS_CPUTIME_ID, real() * 1000) / 1000
    }
    ["times"] (to: *mut libc::tms) -> i64, |caller, real| {
        let ticks = real(to);
        if !to.is_null() {
            draw(caller, Source::Times, from_raw_parts_mut(to.cast(), size_of::<libc::tms>()));
        }
        time(caller, Clock::Ticks, ticks)
    }
    ["getrusage"] (who: c_int, to: *mut rusage) -> c_int, |caller, real| {
        let failure = real(who, to);
        if failure == 0 && who == libc::RUSAGE_SELF {
            steer_value(caller, Clock::UserTime, &mut (*to).ru_utime);
            steer_value(caller, Clock::KernelTime, &mut (*to).ru_stime);
            let all = from_raw_parts_mut(to.cast(), size_of::<rusage>());
            draw(caller, Source::Usage, &mut all[offset_of!(rusage, ru_maxrss)..]);
        }
        failure
    }
    ["getrandom"] (to: Pointer, len: usize, flags: c_uint) -> isize, |caller, real| {
        let filled = real(to, len, flags);
        drew(caller, to, filled);
        filled
    }
    ["getentropy"] (to: Pointer, len: usize) -> c_int, |caller, real| {
        let failure = real(to, len);
        drew(caller, to, if failure == 0 { len as isize } else { 0 });
        failure
    }
    // `std::random_device`, which asks the processor.
    ["_ZNSt13random_device9_M_getvalEv"] (device: Pointer) -> u32, |caller, real| {
        let mut bytes = real(device).to_ne_bytes();
        draw(caller, Source::Random, &mut bytes);
        u32::from_ne_bytes(bytes)
    }

    ["pthread_cond_clockwait"] (condition: Pointer, mutex: Pointer, id: clockid_t, deadline: *const timespec) -> c_int, |caller, real| {
        until(caller, deadline, |deadline| real(condition, mutex, id, deadline))
    }
    ["pthread_cond_timedwait" "cnd_timedwait" "pthread_timedjoin_np"] (first: Pointer, second: Pointer, deadline: *const timespec) -> c_int, |caller, real| {
        until(caller, deadline, |deadline| real(first, second, deadline))
    }
    ["sem_timedwait" "mtx_timedlock" "pthread_mutex_timedlock" "pthread_rwlock_timedrdlock"
    "pthread_rwlock_timedwrlock"] (lock: Pointer, deadline: *const timespec) -> c_int, |caller, real| {
        until(caller, deadline, |deadline| real(lock, deadline))
    }
    ["sem_clockwait" "pthread_mutex_clocklock" "pthread_rwlock_clockrdlock"
    "pthread_rwlock_clockwrlock"] (lock: Pointer, id: clockid_t, deadline: *const timespec) -> c_int, |caller, real| {
        until(caller, deadline, |deadline| real(lock, id, deadline))
    }
    ["clock_nanosleep"] (id: clockid_t, flags: c_int, time: *const timespec, left: Pointer) -> c_int, |caller, real| {
        match flags & libc::TIMER_ABSTIME {
            0 => real(id, flags, time, left),
            _ => until(caller, time, |deadline| real(id, flags, deadline, left)),
        }
    }
    ["timerfd_settime" "timer_settime"] (timer: usize, flags: c_int, times: *const itimerspec, old: Pointer) -> c_int, |caller, real| {
        let is_on = |it: &&itimerspec| (it.it_value.tv_sec, it.it_value.tv_nsec) != (0, 0);
        match times.as_ref().filter(is_on).filter(|_| flags & libc::TIMER_ABSTIME != 0) {
            Some(times) => until(caller, &times.it_value, |deadline| {
                real(timer, flags, &itimerspec { it_value: *deadline, ..*times }, old)
            }),
            None => real(timer, flags, times, old),
        }
    }
    // C++'s futures and atomics wait in this way.
    ["syscall"] (number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long, |caller, real| {
        let operation = b as c_int & libc::FUTEX_CMD_MASK;
        match number == libc::SYS_futex && operation == libc::FUTEX_WAIT_BITSET {
            true => until(caller, d as _, |deadline| real(number, a, b, c, deadline as usize, e, f)),
            false => real(number, a, b, c, d, e, f),
        }
    }
}

extern "C" fn openmp_time(caller: f64) -> f64 {
    /// For a program whose runtime is not in the global scope. Any start will do.
    extern "C" fn monotonic() -> f64 {
        let mut now = timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: `now` is writable.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
        now.tv_sec as f64 + now.tv_nsec as f64 / 1e9
    }
    // SAFETY: both functions have this signature.
    let real = unsafe {
        next!("omp_get_wtime", extern "C" fn() -> f64, |_| monotonic
            as Pointer)()
    };
    let now = (real * 1e9) as i64;
    match readings::is_on() {
        true => time(caller.to_bits() as usize, Clock::OpenMp, now) as f64 / 1e9,
        false => real,
    }
}
export_with_caller!("omp_get_wtime", openmp_time);
export_with_caller!("omp_get_wtime_", openmp_time);
