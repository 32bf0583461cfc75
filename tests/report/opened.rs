//! Tells which ranks a command really read, by asking the kernel.

use std::collections::BTreeSet;
use std::mem::MaybeUninit;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, Reader, WatchFlags};

/// Gives the numbers of the `files` that were opened during `work`, by any process.
pub fn during(files: &[impl AsRef<Path>], work: impl FnOnce()) -> Vec<usize> {
    let queue = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
    let watch =
        |file: &_| inotify::add_watch(&queue, AsRef::<Path>::as_ref(file), WatchFlags::OPEN);
    let watches: Vec<_> = files.iter().map(|file| watch(file).unwrap()).collect();
    work();
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut events = Reader::new(&queue, &mut buffer);
    let opened: BTreeSet<_> = std::iter::from_fn(|| Some(events.next().ok()?.wd())).collect();
    Vec::from_iter((0..files.len()).filter(|number| opened.contains(&watches[*number])))
}
