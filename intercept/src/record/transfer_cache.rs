//! A cache of the blocking sends and receives that a program repeats, for the fast path.

use std::ffi::c_int;
use std::rc::Rc;

use provscope_trace::calls::{Call, Envelope, FrameId, Function, Model, Outcome, SiteId, require};
use xxhash_rust::xxh3::xxh3_64;

use super::data::dense;
use super::memory::is_readable;
use super::transfer::Transfer;
use super::values;
use crate::session::Session;
use crate::sys::handles::*;

const SLOT_BITS: u32 = 6;
/// A larger message takes so long that the fast path would gain nothing.
const MAX_BYTES: u64 = 4096;

/// A call's arguments, without the buffer and the status.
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
    fn slot(&self, stack: Option<FrameId>) -> usize {
        let caller = stack.map_or(self.caller as u64, |stack| stack.0.into());
        let key = caller ^ (self.peer as u64) << 16 ^ (self.tag as u64) << 32;
        (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
    }
}

/// The outcome of the last successful call with these arguments.
pub struct CachedTransfer {
    arguments: Arguments,
    pub site: Option<SiteId>,
    pub stack: Option<FrameId>,
    pub thread: u32,
    /// With that call's buffer.
    pub transfer: Transfer,
    pub posted: Envelope,
    /// What a receive matched. `None` for a send.
    pub matched: Option<Envelope>,
    /// The source and the tag in a receive's status.
    pub status: (c_int, c_int),
    pub bytes: u64,
    /// The call's digest of its datatype.
    pub details: Option<u64>,
    pub model: Model,
}

impl CachedTransfer {
    /// A buffer that the CPU cannot read is left to the full path.
    #[inline]
    pub fn suits(&self, buffer: Buffer) -> bool {
        is_readable(buffer, self.bytes as usize)
    }

    /// # Safety
    /// `buffer` suits this transfer, and holds its bytes.
    #[inline]
    pub unsafe fn hash(&self, buffer: Buffer) -> u64 {
        // SAFETY: by the contract.
        xxh3_64(unsafe { dense(buffer, self.bytes) })
    }

    /// # Safety
    /// As for [`Self::hash`].
    #[inline]
    pub unsafe fn keep_values(&self, buffer: Buffer, hash: u64) {
        if let Some(mut collector) = self.transfer.data.collector(self.bytes) {
            // SAFETY: by the contract.
            collector.add(unsafe { dense(buffer, self.bytes) });
            values::keep(hash, collector);
        }
    }
}

pub struct TransferCache([Option<Rc<CachedTransfer>>; 1 << SLOT_BITS]);

impl Default for TransferCache {
    fn default() -> Self {
        Self([const { None }; _])
    }
}

impl TransferCache {
    /// A freed communicator's handle may stand for another by now. A dense datatype is never freed.
    #[inline(always)]
    pub fn find(
        &self,
        arguments: &Arguments,
        stack: Option<FrameId>,
    ) -> Option<Rc<CachedTransfer>> {
        let cached = self.0[arguments.slot(stack)].as_ref()?;
        (cached.arguments == *arguments
            && cached.stack == stack
            && !cached.transfer.comm.freed.get())
        .then(|| cached.clone())
    }

    /// Caches a call that has just been logged, if the log holds an earlier one like it.
    pub fn insert(
        &mut self,
        arguments: &Arguments,
        transfer: Transfer,
        (call, status): (&Call, &MPI_Status),
        session: &Session,
    ) -> Option<()> {
        // A log does not tell the processes of another job apart.
        let has_known_peer = transfer.peer != PROC_NULL && !transfer.comm.has_outsiders;
        let is_ordinary =
            call.error == SUCCESS && !call.released && has_known_peer && call.stack.is_some();
        require(is_ordinary && !session.settings.no_data && transfer.data.datatype.is_dense())?;
        let (matched, payload) = match call.completed.first()?.outcome {
            Outcome::Received(matched, payload) => (Some(matched), payload),
            _ => (None, *call.started.first()?.payload()?),
        };
        self.0[arguments.slot(call.stack)] = Some(Rc::new(CachedTransfer {
            arguments: *arguments,
            site: call.site,
            stack: call.stack,
            thread: call.thread,
            details: call.arguments,
            posted: transfer.envelope(),
            transfer,
            matched,
            status: (status.MPI_SOURCE, status.MPI_TAG),
            bytes: (payload.hash.and(payload.bytes)).filter(|bytes| *bytes <= MAX_BYTES)?,
            model: session.log(|log| Ok(log.model_of(call)))??,
        }));
        Some(())
    }
}
