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
use std::path::Path;

use crate::stream::Stream;

pub use label::Label;
pub use output::Owners;
pub use source::OPEN_STREAMS;

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Stitched {
    /// It ends where the first strand does that was not finished, or that cannot be placed.
    pub stream: Stream,
    pub owners: Owners,
}

/// Stitches the block streams in a rank's directory. `None` if the main thread's is the only one
/// and may be walked as it is. Damage is no error: the stream is then shorter and says why.
pub fn stitch(rank: &Path) -> io::Result<Option<Stitched>> {
    let Some(source) = source::Source::open(rank)? else {
        return Ok(None);
    };
    let (output, ending) = stitcher::run(source);
    let (stream, owners) = output.finish(format!("the threads of {}", rank.display()), ending);
    Ok(Some(Stitched { stream, owners }))
}
