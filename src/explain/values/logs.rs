//! The values that replays have logged, and those that they still must.

use itertools::Itertools;
use provscope_trace::computed::{Digest, Logged, Window};
use provscope_trace::format::layout;

use crate::align::Alignment;
use crate::align::computed::is_same;
use crate::align::notes::Notes;
use crate::os::progress::Progress;
use crate::parse::Run;

pub struct Logs<'a> {
    pub alignment: &'a Alignment,
    /// What replays would have to log, for more to be told.
    pub wanted: Vec<[Window; 2]>,
}

impl Logs<'_> {
    /// A log counts only if its replay computed what the run did.
    pub fn of(&mut self, windows: &[[Window; 2]]) -> Option<[Vec<Logged>; 2]> {
        let rank = windows.first()?[0].rank;
        let log = |side: usize| {
            let run = &self.alignment.runs[side];
            let (own, again) = (
                Notes::of(&run.rank_without_blocks(rank)).ok()??,
                replayed(run, rank)?,
            );
            let overlap = |notes: &Notes| {
                let overlaps = |it: &Digest| {
                    (windows.iter().map(|it| it[side].ends))
                        .any(|[first, last]| it.ends[0].when <= last && first <= it.ends[1].when)
                };
                notes
                    .digests
                    .iter()
                    .map(|it| it.1)
                    .filter(overlaps)
                    .collect_vec()
            };
            let digests = [overlap(&own), overlap(&again)];
            let is_faithful = digests[0].len() == digests[1].len()
                && digests[0]
                    .iter()
                    .zip(&digests[1])
                    .all(|(a, b)| is_same(a, b) && a.ends == b.ends);
            is_faithful.then_some(again.logged)
        };
        let logs = log(0).zip(log(1)).map(Into::into);
        self.wanted
            .extend(windows.iter().filter(|_| logs.is_none()));
        logs
    }
}

/// What the replay noted that `compare` left with a run.
pub fn replayed(run: &Run, rank: u32) -> Option<Notes> {
    let path = Some(layout::logged(&run.path))
        .filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_dir()))?;
    let replay = Run::open(&path, &Progress::default()).ok()?;
    Notes::of(&replay.rank_without_blocks(rank)).ok()?
}
