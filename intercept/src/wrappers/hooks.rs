//! The functions that instrumented code calls.

use std::ffi::c_void;

use provscope_trace::strands::hook;
use provscope_trace::strands::marker::{self, Share};
use provscope_trace::{hooks, token};

use super::libgomp;
use crate::blocks::{foreign, modules, strands, thread};
use crate::record::endings;
use crate::session;
use crate::steer::threads::{mutexes, strand, turns};

/// [`hooks::REGISTER`].
///
/// # Safety
/// `map` points to `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn provscope_register_1(map: *const u8, len: usize) {
    // SAFETY: by the contract.
    let map = unsafe { std::slice::from_raw_parts(map, len) };
    thread::with(|it| it.undisturbed(|| modules::register(map)));
    if session::get().is_some() {
        endings::watch();
    }
}

/// [`hooks::Lane::refill`], for tokens.
#[unsafe(no_mangle)]
extern "C" fn provscope_refill_1() -> *mut hooks::Cell {
    thread::with(|it| {
        it.refill();
        it.cell.as_ptr()
    })
}

/// The same for values.
#[unsafe(no_mangle)]
extern "C" fn provscope_refill_values_1() -> *mut hooks::Cell {
    thread::with(|it| {
        it.values.refill(it);
        it.values.cell.as_ptr()
    })
}

/// [`hooks::RESUME`].
#[unsafe(no_mangle)]
extern "C" fn provscope_resume_1(limit: *mut u8, start: u64, function: u64, block: u64) {
    thread::with(|it| {
        if let Some(offset) = it.recover(limit) {
            let place = offset.wrapping_sub(start) << token::RESUME_BLOCK_BITS | block;
            it.write_pair(token::RESUME, function, place);
        }
    });
}

/// [`hooks::FOREIGN`].
#[unsafe(no_mangle)]
extern "C" fn provscope_foreign_1(target: *const c_void) {
    thread::with(|it| {
        if it.recording().is_some() {
            it.write(token::FOREIGN, foreign::id(it, target));
        }
    });
}

/// [`hooks::UNTRACEABLE`].
#[unsafe(no_mangle)]
extern "C" fn provscope_untraceable_1() {
    session::RAN_UNTRACEABLE.store(true, std::sync::atomic::Ordering::Relaxed);
}

/// [`hook::NAME`].
#[unsafe(no_mangle)]
extern "C" fn provscope_share_1(event: u64, first: u64, second: u64) -> u64 {
    // A thread that is alone runs a whole loop at once, just as the map has it.
    let mut is_shared = false;
    let mut write = |token: &[u8]| {
        match strand::in_team() {
            Some((_, team)) => is_shared = team.shape().size > 1,
            None => libgomp::note_work_outside_team(),
        }
        if is_shared {
            strands::write(token);
        }
    };
    match event {
        hook::LOOP => write(&Share::Loop.encode()),
        hook::SINGLE => write(&Share::Single.encode()),
        hook::PIECE => write(&marker::piece(first, second)),
        hook::END => write(&[token::END]),
        hook::HUSH => strands::suspend(),
        hook::UNHUSH => {
            strands::resume();
            strands::write(&[first as u8 + 1]);
        }
        _ if session::get().is_none() => {}
        hook::LOCK => mutexes::before_lock(),
        hook::UNLOCK => mutexes::before_unlock(),
        hook::WAIT => mutexes::end_turn(),
        hook::BODY => libgomp::note_compiled(first as usize),
        hook::TURN => turns::begin_reduction(),
        hook::END_TURN => turns::end_reduction(),
        _ => {}
    }
    is_shared.into()
}
