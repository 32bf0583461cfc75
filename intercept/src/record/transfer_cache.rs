//! The blocking sends and receives that a program keeps making in the same way.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Completion, Envelope, Function, Model, Outcome, SiteId};
use xxhash_rust::xxh3::xxh3_64;

use super::transfer::Transfer;
use crate::steer::mpi::scope::Scope;
use crate::sys::handles::*;

const SLOT_BITS: u32 = 6;
/// A larger message takes so long that the shortcut would gain nothing.
const MAX_BYTES: u64 = 4096;

/// All but the buffer and the status.
#[derive(Clone, Copy, PartialEq)]
pub struct Arguments {
    pub caller: usize,
    pub function: Function,
    pub count: i64,
    pub datatype: MPI_Datatype,
    pub peer: c_int,
    pub tag: c_int,
    pub comm: MPI_Comm,
}

impl Arguments {
    #[inline]
    fn slot(&self) -> usize {
        let key = self.caller as u64 ^ (self.peer as u64) << 16 ^ (self.tag as u64) << 32;
        (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
    }
}

/// What a call with these arguments came to when it last succeeded.
pub struct Habit {
    arguments: Arguments,
    pub site: Option<SiteId>,
    pub thread: u32,
    /// With that call's buffer.
    pub transfer: Transfer,
    pub posted: Envelope,
    /// `None` for a send.
    pub receipt: Option<Receipt>,
    pub bytes: u64,
    pub model: Model,
}

#[derive(Clone, Copy)]
pub struct Receipt {
    pub matched: Envelope,
    /// As in the status.
    pub source: c_int,
    pub tag: c_int,
}

impl Habit {
    /// Whether `buffer` can stand in for the habit's. A null one is for MPI to judge.
    #[inline]
    pub fn suits(&self, buffer: Buffer) -> bool {
        !buffer.is_null() || self.bytes == 0
    }

    /// # Safety
    /// `buffer` suits the habit, and holds its bytes.
    #[inline]
    pub unsafe fn hash(&self, buffer: Buffer) -> u64 {
        xxh3_64(match self.bytes {
            0 => &[],
            // SAFETY: by the contract.
            len => unsafe { std::slice::from_raw_parts(buffer.cast(), len as usize) },
        })
    }
}

pub struct Habits([Option<Rc<Habit>>; 1 << SLOT_BITS]);

impl Default for Habits {
    fn default() -> Self {
        Self([const { None }; _])
    }
}

impl Habits {
    /// A freed communicator's handle may stand for another by now. A dense datatype is never freed.
    #[inline(always)]
    pub fn find(&self, arguments: &Arguments) -> Option<Rc<Habit>> {
        let habit = self.0[arguments.slot()].as_ref()?;
        (habit.arguments == *arguments && !habit.transfer.comm.freed.get()).then(|| habit.clone())
    }
}

impl Scope {
    /// Makes a habit of the call that has just been logged, if it was like an earlier one.
    pub fn learn(
        &mut self,
        arguments: &Arguments,
        transfer: Transfer,
        status: &MPI_Status,
    ) -> Option<()> {
        let (call, state) = (&self.call, &mut *self.state);
        // A log does not tell the processes of another job apart.
        let has_known_peer = transfer.peer != PROC_NULL && !transfer.comm.has_outsiders;
        let ordinary = call.error == SUCCESS && !call.released && has_known_peer;
        if !(ordinary
            && transfer.data.datatype.is_dense()
            && state.sites.is_direct(arguments.caller))
        {
            return None;
        }
        let [Completion { outcome, .. }] = &call.completed[..] else {
            return None;
        };
        let (source, tag) = (status.MPI_SOURCE, status.MPI_TAG);
        let (receipt, payload) = match *outcome {
            Outcome::Received(matched, payload) => (
                Some(Receipt {
                    matched,
                    source,
                    tag,
                }),
                payload,
            ),
            _ => (None, *call.started.first()?.payload()?),
        };
        let habit = Habit {
            arguments: *arguments,
            site: call.site,
            thread: call.thread,
            posted: transfer.envelope(),
            transfer,
            receipt,
            bytes: (payload.hash.and(payload.bytes)).filter(|bytes| *bytes <= MAX_BYTES)?,
            model: state.session.log(|log| Ok(log.model_of(call)))??,
        };
        state.habits.0[arguments.slot()] = Some(Rc::new(habit));
        Some(())
    }
}
