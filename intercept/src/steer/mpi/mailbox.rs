//! How the watchers of a replay talk: through each rank's live file.
//!
//! That file is there before anyone looks for it, which matters because NFS remembers a missing
//! file for half a minute. It is opened for each message, since that is when NFS brings it up to
//! date. A checksum tells a torn read, which like any failure only puts the verdict off.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use provscope_trace::format::{MAILBOX, layout};
use provscope_trace::stream::LiveBuffer;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::policy::judge::{Heartbeat, Verdict};
use crate::policy::snapshot::Snapshot;
use crate::session::Session;

/// The offset and the length of a message's room in the file.
type Room = (u64, usize);

const SMALL: usize = 256;
const HEARTBEAT: Room = (MAILBOX, SMALL);
const VERDICT: Room = (MAILBOX + SMALL as u64, SMALL);
/// Holds the room of the snapshot, whose size has no bound.
const POINTER: Room = (MAILBOX + 2 * SMALL as u64, SMALL);

pub struct Mailbox {
    pub session: &'static Session,
    snapshots: Option<(LiveBuffer, usize)>,
}

impl Mailbox {
    pub fn new(session: &'static Session) -> Self {
        let snapshots = None;
        Self { session, snapshots }
    }

    pub fn post_heartbeat(&self, heartbeat: Heartbeat) -> Option<()> {
        self.write(HEARTBEAT.0, &frame(&heartbeat)?)
    }

    pub fn heartbeat(&self, rank: u32) -> Option<Heartbeat> {
        self.read(rank, HEARTBEAT)
    }

    pub fn post_verdict(&self, verdict: Verdict) -> Option<()> {
        self.write(VERDICT.0, &frame(&verdict)?)
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.read(0, VERDICT)
    }

    pub fn post_snapshot(&mut self, epoch: u64, snapshot: &Snapshot) -> Option<()> {
        let framed = frame(&(epoch, snapshot))?;
        if (self.snapshots.as_ref()).is_none_or(|(_, len)| *len < framed.len()) {
            let len = framed.len().next_power_of_two();
            self.snapshots = Some((self.session.write(|rank| rank.scratch(len))?, len));
        }
        let at = self.snapshots.as_ref()?.0.place();
        self.write(at, &framed)?;
        self.write(POINTER.0, &frame(&(at, framed.len()))?)
    }

    pub fn snapshot(&self, rank: u32, epoch: u64) -> Option<Snapshot> {
        let (taken, snapshot): (u64, _) = self.read(rank, self.read(rank, POINTER)?)?;
        (taken == epoch).then_some(snapshot)
    }

    fn path(&self, rank: u32) -> PathBuf {
        layout::rank(self.session.run(), rank).with_extension(layout::LIVE)
    }

    fn write(&self, at: u64, framed: &[u8]) -> Option<()> {
        let path = self.path(self.session.rank());
        let file = File::options().write(true).open(path).ok()?;
        file.write_all_at(framed, at).ok()
    }

    fn read<T: DeserializeOwned>(&self, rank: u32, (at, len): Room) -> Option<T> {
        let (file, mut framed) = (File::open(self.path(rank)).ok()?, vec![0; len]);
        file.read_exact_at(&mut framed, at).ok()?;
        let (checksum, body): (u64, &[u8]) = postcard::from_bytes(&framed).ok()?;
        (xxh3_64(body) == checksum).then(|| postcard::from_bytes(body).ok())?
    }
}

fn frame(value: &impl Serialize) -> Option<Vec<u8>> {
    let body = postcard::to_stdvec(value).ok()?;
    postcard::to_stdvec(&(xxh3_64(&body), body)).ok()
}
