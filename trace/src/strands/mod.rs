//! Joins the streams of a rank's threads into the one stream of a serial program.
//!
//! Which thread runs which work changes from run to run, so threads' streams cannot be aligned as
//! they are. They are cut into *strands*, and each strand is put where its pedigree says:
//!
//! ```text
//! thread 0   a SPAWN z                              a  m0 [i0 i1 i2 i3] n0  m1 [] n1  z
//! thread 1   BEGIN m0 SHARE PIECE i2 END n0 END
//! thread 2   BEGIN m1 SHARE PIECE i0 i1 PIECE i3 END n1 END
//! ```
//!
//! - The members of a team follow each other, by thread number, as callbacks of the call that
//!   started the region. A task or a plain thread is the callback of the call that created it.
//! - All chunks of a loop become one loop in member 0, in logical order, and so does the body of
//!   a `single`. The other members pass them by.
//!
//! The result does not depend on the schedule, so the walker, the merge and their skipping of
//! equal bytes need to know nothing of threads. A walker that hopped between streams would save
//! this copy, but would have to decode every chunk whose thread had changed.

pub mod hook;
mod index;
mod label;
pub mod marker;
mod output;
mod sharing;
mod source;
mod stitcher;
#[cfg(test)]
mod tests;

use std::io;

use crate::stream::Stream;

pub use label::{Label, is_fork};
pub use output::Owners;
pub use source::OPEN_STREAMS;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Stitched {
    /// It ends where the first strand does that was not finished, or that cannot be placed.
    pub stream: Stream,
    pub owners: Owners,
}

/// Stitches the main thread's block stream and those of the `others`, which `open` gives. `rank`
/// is what messages call the rank. Damage is no error: the stream is then shorter and says why.
pub(crate) fn stitch(
    rank: String,
    others: &[u32],
    open: impl Fn(u32) -> io::Result<Stream> + 'static,
) -> io::Result<Stitched> {
    let name = format!("the threads of {rank}");
    let (output, ending) = stitcher::run(source::Source::new(rank, others, Box::new(open))?);
    let (stream, owners) = output.finish(name, ending);
    Ok(Stitched { stream, owners })
}
