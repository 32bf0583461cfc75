//! Keeps our arithmetic from raising the program's floating-point traps and flags.

/// Runs `work` with every trap off, and then puts back the program's own settings and flags.
#[inline]
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    // The compiler would move arithmetic past the switch, but not a call.
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        std::hint::black_box(std::hint::black_box(work)())
    }
    let saved = hold();
    let result = apart(work);
    restore(&saved);
    result
}

/// The C library's functions also save the x87 unit, which costs more than a small message.
#[cfg(target_arch = "x86_64")]
fn hold() -> u32 {
    const DEFAULT: u32 = 0x1F80;
    let mut saved = 0;
    // SAFETY: it writes four bytes.
    unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut saved, options(nostack)) };
    restore(&DEFAULT);
    saved
}

#[cfg(target_arch = "x86_64")]
fn restore(saved: &u32) {
    // SAFETY: the value is the default, or came from the register.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) saved, options(nostack)) };
}

/// Larger than any `fenv_t`.
#[cfg(not(target_arch = "x86_64"))]
type Environment = [u64; 8];

#[cfg(not(target_arch = "x86_64"))]
#[link(name = "m")]
unsafe extern "C" {
    safe fn feholdexcept(saved: &mut Environment) -> i32;
    #[link_name = "fesetenv"]
    safe fn restore(saved: &Environment) -> i32;
}

#[cfg(not(target_arch = "x86_64"))]
fn hold() -> Environment {
    let mut saved = Environment::default();
    feholdexcept(&mut saved);
    saved
}
