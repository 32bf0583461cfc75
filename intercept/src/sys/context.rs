//! The registers of the code that a signal has interrupted.

use std::ffi::c_void;

pub struct Context(*mut libc::ucontext_t);

impl Context {
    /// # Safety
    /// `context` is the third argument of a signal handler that outlives this value.
    pub unsafe fn new(context: *mut c_void) -> Self {
        Self(context.cast())
    }

    /// The instruction pointer and the stack pointer.
    fn registers(&self) -> [*mut usize; 2] {
        // SAFETY: the kernel's context is there until the handler returns.
        unsafe {
            let machine = &raw mut (*self.0).uc_mcontext;
            #[cfg(target_arch = "x86_64")]
            return [libc::REG_RIP, libc::REG_RSP]
                .map(|it| (&raw mut (*machine).gregs[it as usize]).cast());
            #[cfg(target_arch = "aarch64")]
            return [
                (&raw mut (*machine).pc).cast(),
                (&raw mut (*machine).sp).cast(),
            ];
        }
    }

    pub fn instruction(&self) -> usize {
        // SAFETY: as above.
        unsafe { *self.registers()[0] }
    }

    pub fn stack_pointer(&self) -> usize {
        // SAFETY: as above.
        unsafe { *self.registers()[1] }
    }

    /// Runs `work` as if the signal had come just before the latest call, which led to no code.
    ///
    /// # Safety
    /// The top of the stack is readable.
    pub unsafe fn before_call<T>(&self, work: impl FnOnce() -> T) -> T {
        let [instruction, stack] = self.registers();
        // SAFETY: both registers get their values back.
        unsafe {
            let saved = (*instruction, *stack);
            #[cfg(target_arch = "x86_64")]
            let (returns_to, caller) = (*(*stack as *const usize), *stack + 8);
            #[cfg(target_arch = "aarch64")]
            let (returns_to, caller) = ((*self.0).uc_mcontext.regs[30] as usize, *stack);
            (*instruction, *stack) = (returns_to.wrapping_sub(1), caller);
            let result = work();
            (*instruction, *stack) = saved;
            result
        }
    }

    /// Makes the signal come again, with the same details, as soon as its handler returns.
    ///
    /// # Safety
    /// `details` is the handler's second argument.
    pub unsafe fn repeat(&self, signal: i32, details: *mut c_void) {
        // SAFETY: a thread may send itself any details.
        unsafe {
            let mut only = std::mem::zeroed();
            libc::sigaddset(&mut only, signal);
            libc::pthread_sigmask(libc::SIG_BLOCK, &only, std::ptr::null_mut());
            libc::sigdelset(&raw mut (*self.0).uc_sigmask, signal);
            let (process, thread) = (libc::getpid(), libc::gettid());
            if libc::syscall(
                libc::SYS_rt_tgsigqueueinfo,
                process,
                thread,
                signal,
                details,
            ) != 0
            {
                libc::raise(signal);
            }
        }
    }
}

/// The C library's own `sigaction`, past our wrapper. Gives the old action.
pub fn swap_action(signal: i32, new: Option<&libc::sigaction>) -> libc::sigaction {
    type Real = unsafe extern "C" fn(i32, Option<&libc::sigaction>, &mut libc::sigaction) -> i32;
    // SAFETY: that is its type, and zeros are the default action.
    unsafe {
        let mut old = std::mem::zeroed();
        super::next::next!("sigaction", Real)(signal, new, &mut old);
        old
    }
}

/// This thread's stack for signal handlers.
pub fn spare_stack() -> libc::stack_t {
    // SAFETY: it only fills in plain data.
    unsafe {
        let mut stack = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &mut stack);
        stack
    }
}
