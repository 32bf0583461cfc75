//! Caches a rank's threads once they are stitched into one stream.
//!
//! The stream is stored with a stamp of the rank's files, taken before they were read. One with
//! damage is not stored, because damage may pass, as running out of file descriptors does.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use provscope_trace::format::RankReader;
use provscope_trace::strands::Stitched;
use provscope_trace::stream::Pieces;

use crate::os::cache::CacheDir;

const KIND: &str = "streams";
/// Ranks load on a keypress, so even a short delay is worth caching.
const WORTH_CACHING: Duration = Duration::from_millis(4);

/// One run's ranks that have threads.
pub(super) struct StitchedRanks(Option<CacheDir>);

impl StitchedRanks {
    /// With `shared_stamp`, a run that is recorded again does not inherit a cache that is full.
    pub fn of(run: &Path, shared_stamp: u64) -> Self {
        let cache = |run| CacheDir::new(KIND, &format!("{run:?} {shared_stamp}")).ok();
        Self(run.canonicalize().ok().and_then(cache))
    }

    /// See [`RankReader::stitched_blocks`]. `stamp` is from before `files` were opened.
    pub fn get(
        &self,
        files: &RankReader,
        rank: u32,
        stamp: Option<u64>,
    ) -> io::Result<Option<Stitched>> {
        let has_threads = files.threads()?.iter().any(|&thread| thread > 0);
        let Some((cache, stamp)) = self.0.as_ref().zip(stamp).filter(|_| has_threads) else {
            return files.stitched_blocks();
        };
        let name = format!("rank-{rank}");
        let cached = cache.read::<(u64, Stitched)>(&name);
        if let Some((_, stitched)) = cached.filter(|(then, _)| *then == stamp) {
            return Ok(Some(stitched));
        }
        let started = Instant::now();
        let stitched = files.stitched_blocks()?;
        let is_whole = |it: &&Stitched| it.stream.ending().is_some_and(|end| !end.is_broken());
        if let Some(stitched) = stitched.as_ref().filter(is_whole)
            && started.elapsed() > WORTH_CACHING
        {
            cache.write_if_room(&name, &(stamp, stitched));
        }
        Ok(stitched)
    }
}
