//! A rank's MPI calls, in the order in which they returned. `docs/internals/call-log.md` has the bytes.
//!
//! Every call has an index, empty polls included. A call *starts* operations (a send, a receive,
//! a share in a collective) and *completes* operations, its own if it blocks and earlier ones if
//! it is a wait or a test. So `MPI_Recv`, and `MPI_Irecv` with `MPI_Wait`, read alike.
//!
//! All ranks are world ranks. A killed thread may have one `MPI_CALL` token more than calls.

mod brief;
mod buffer;
mod decoder;
mod definitions;
mod entry;
mod folding;
mod function;
mod model;
mod occurrences;
mod reader;
mod record;
#[cfg(test)]
pub(crate) mod tests;
mod transfer;
mod writer;

pub use brief::Model;
pub(crate) use buffer::Buffer;
pub(crate) use definitions::RankRun;
pub use definitions::{Code, Communicator, Definition, Frame, Group, Module, Site};
pub use entry::{Entry, Repeat};
pub use function::{Class, Flow, Function};
pub use model::{
    Call, Collective, CommId, Completion, Envelope, FrameId, OpId, Operation, Operator, Outcome,
    Payload, Peer, Shares, SiteId, Span, Tag,
};
pub use occurrences::{Occurrences, ThreadIndex};
pub use reader::{CallLog, Cursor};
pub(crate) use record::{BUFFER_LEN, Begin, Decoding, End, whole_prefix};
pub use writer::CallWriter;

/// Leaves a fast path, with `?`, unless `holds`.
#[inline(always)]
pub fn require(holds: bool) -> Option<()> {
    if !holds {
        std::hint::cold_path();
    }
    holds.then_some(())
}
