//! Feeds the main thread's tokens to a [`Follower`], which finds their place in the original run.

use std::io;
use std::sync::{Arc, Mutex};

use provscope_trace::follow::Follower;
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::program::compilers::unalignable;
use provscope_trace::stream::Pieces;

use super::{modules, thread};
use crate::session;
use crate::sys::process::lock;

static FOLLOWING: Mutex<Option<Follower>> = Mutex::new(None);

/// Starts following this rank of the original run, from the start of the process. False if the
/// original's compiler made other control flow, so that positions say nothing.
pub fn follow() -> io::Result<bool> {
    let session = session::get().ok_or(io::ErrorKind::NotFound)?;
    let (run, original) = session.open_original()?;
    let hashes = original.info()?.modules;
    let runs = [
        run.clone(),
        RunReader::open(session.run()).map_err(io::Error::other)?,
    ];
    let load = |run: &RunReader, hashes: &[u64]| {
        Vec::from_iter(hashes.iter().flat_map(|&hash| run.module(hash)))
    };
    let own = modules::hashes();
    if !own.iter().all(|hash| hashes.contains(hash))
        && unalignable([&load(&runs[0], &hashes), &load(&runs[1], &own)]).is_some()
    {
        return Ok(false);
    }
    let past = || Some(Arc::new(session.read_back().ok()?.blocks(0).ok()?) as Arc<dyn Pieces>);
    let load = Box::new(move || load(&run, &hashes));
    let mut follower = Follower::new(Arc::new(original.blocks(0)?), load, Box::new(past));
    follower.sources = Box::new(move |side, path| {
        Some(String::from_utf8_lossy(&runs[side].source(path).ok()?).into_owned())
    });
    // The rank was not known until now, so what came before is read back from the run.
    for hash in own {
        let path = layout::map(session.run(), hash);
        let map = format::read_plain(&path).map_err(|error| format::named(&path, error))?;
        follower.add_module(&map);
    }
    for piece in session.read_back()?.blocks(0)?.pieces() {
        let piece = piece.map_err(io::Error::other)?;
        follower.feed_from(piece.offset, &piece.bytes);
    }
    *lock(&FOLLOWING) = Some(follower);
    Ok(true)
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
        let follower = following.as_mut()?;
        follower.feed_from(offset, bytes);
        ask(follower)
    })
}

pub fn before_flush(stream: u32, offset: u64, bytes: &[u8]) {
    if stream == 0
        && let Some(follower) = lock(&FOLLOWING).as_mut()
    {
        follower.feed_from(offset, bytes);
    }
}

pub fn add_module(map: &[u8]) {
    if let Some(follower) = lock(&FOLLOWING).as_mut() {
        follower.add_module(map);
    }
}
