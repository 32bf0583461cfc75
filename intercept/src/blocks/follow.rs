//! Feeds the main thread's tokens to a [`Follower`], which finds their place in the original run.

use std::path::Path;
use std::sync::{Arc, Mutex};

use provscope_trace::follow::{Follower, ModuleLoader};
use provscope_trace::program::LoadedModule;
use provscope_trace::rank::RankInfo;
use provscope_trace::stream::{Pieces, Stream};
use provscope_trace::{layout, token};

use super::{modules, stream, thread};
use crate::session::{self};
use crate::sys::process::lock;

static FOLLOWING: Mutex<Option<Following>> = Mutex::new(None);

struct Following {
    follower: Follower,
    /// The offset up to which the stream was fed.
    fed: u64,
}

impl Following {
    fn feed(&mut self, offset: u64, bytes: &[u8]) {
        let known = self.fed.checked_sub(offset).map(|known| known as usize);
        if let Some(fresh) = known.and_then(|known| bytes.get(known..)) {
            self.follower.feed(fresh);
            self.fed += fresh.len() as u64;
        }
    }

    /// The follower keeps the map, which must outlive a `dlclose`.
    fn add_module(&mut self, map: Vec<u8>) {
        self.follower.add_module(map.leak());
    }
}

/// Starts following this rank of the `original` run, from the start of the process.
pub fn follow(original: &Path, rank: u32) -> Result<(), String> {
    let session = session::get().ok_or("nothing is being recorded")?;
    let theirs = open(&layout::rank(original, rank).join(layout::blocks(0)))?;
    let mut following = Following {
        follower: Follower::new(Arc::new(theirs), loader(original, rank)?),
        fed: 0,
    };
    // The rank was not known until now, so what came before is read back from the run.
    for hash in modules::hashes() {
        let path = layout::map(session.run(), hash);
        following.add_module(layout::read(&path).map_err(|error| located(&path, error))?);
    }
    let ours = open(&stream::path(session, 0))?;
    while let Some(piece) = ours.piece(following.fed)? {
        following.feed(piece.offset, &piece.bytes);
    }
    *lock(&FOLLOWING) = Some(following);
    Ok(())
}

fn open(path: &Path) -> Result<Stream, String> {
    Stream::open(path, token::whole_prefix).map_err(|error| located(path, error))
}

fn located(path: &Path, error: std::io::Error) -> String {
    format!("{}: {error}", path.display())
}

fn loader(original: &Path, rank: u32) -> Result<ModuleLoader, String> {
    let info = RankInfo::read(&layout::rank(original, rank)).map_err(|error| error.to_string())?;
    let original = original.to_owned();
    let load = move |hash: u64| {
        LoadedModule::decode(&layout::read(&layout::map(&original, hash)).ok()?).ok()
    };
    Ok(Box::new(move || {
        info.modules.into_iter().filter_map(load).collect()
    }))
}

/// The index of the original's MPI call at the position of the one that was just marked, which is
/// `live_index` in this run's log. `None` if the original never was there.
pub fn original_call(live_index: u64) -> Option<u64> {
    caught_up(|follower| follower.original_call(live_index))
}

/// The offset of the original's `SPAWN` at the position of the one that was just written, if it
/// has one there. `None` if no original is being followed.
pub fn original_spawn() -> Option<Option<u64>> {
    caught_up(|follower| Some(follower.original_spawn()))
}

/// Asks the follower about the calling thread's last token, if that went to the main stream.
fn caught_up<T>(ask: impl FnOnce(&mut Follower) -> Option<T>) -> Option<T> {
    thread::with(|thread| {
        let stream = thread.recording().filter(|stream| stream.number == 0)?;
        let (offset, bytes) = stream.unflushed(thread.cell.get().cursor);
        let mut following = lock(&FOLLOWING);
        let following = following.as_mut()?;
        following.feed(offset, bytes);
        ask(&mut following.follower)
    })
}

pub fn before_flush(stream: u32, offset: u64, bytes: &[u8]) {
    if stream == 0
        && let Some(following) = lock(&FOLLOWING).as_mut()
    {
        following.feed(offset, bytes);
    }
}

pub fn add_module(map: &[u8]) {
    if let Some(following) = lock(&FOLLOWING).as_mut() {
        following.add_module(map.to_vec());
    }
}
