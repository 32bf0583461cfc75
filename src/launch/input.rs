//! Gives each job of a comparison the same standard input.

use std::io::{self, IsTerminal, Read, Write};
use std::process::{Child, ChildStdin, Stdio};
use std::sync::{Arc, Mutex};

use rustix::fs::SeekFrom;

const PIECE: usize = 1 << 16;

pub enum Input {
    /// Where it stood at first.
    File(u64),
    /// What has come so far. It is read only as jobs take it, since it may never end.
    Pipe(Arc<Mutex<Vec<u8>>>),
    /// The user types for each job.
    Terminal,
}

impl Input {
    pub fn new() -> Self {
        match rustix::fs::tell(io::stdin()) {
            Ok(start) => Self::File(start),
            Err(_) if io::stdin().is_terminal() => Self::Terminal,
            Err(_) => Self::Pipe(Arc::default()),
        }
    }

    pub fn for_next_job(&self) -> io::Result<Stdio> {
        match self {
            Self::File(start) => _ = rustix::fs::seek(io::stdin(), SeekFrom::Start(*start))?,
            Self::Pipe(_) => return Ok(Stdio::piped()),
            Self::Terminal => {}
        }
        Ok(Stdio::inherit())
    }

    pub fn feed(&self, job: &mut Child) {
        if let (Self::Pipe(kept), Some(to)) = (self, job.stdin.take()) {
            let kept = kept.clone();
            std::thread::spawn(move || pass_on(&kept, to));
        }
    }
}

/// Ends with the input, or with an error once the job is gone.
fn pass_on(kept: &Mutex<Vec<u8>>, mut to: ChildStdin) -> io::Result<()> {
    let kept = || kept.lock().expect("no thread panics with it");
    let (mut sent, mut fresh) = (0, vec![0; PIECE]);
    loop {
        let piece = Vec::from_iter(kept()[sent..].iter().copied().take(PIECE));
        to.write_all(&piece)?;
        sent += piece.len();
        if piece.is_empty() {
            // The thread of an earlier job may still be waiting here, and get the next bytes.
            let mut from = io::stdin().lock();
            if kept().len() == sent {
                match from.read(&mut fresh)? {
                    0 => return Ok(()),
                    len => kept().extend_from_slice(&fresh[..len]),
                }
            }
        }
    }
}
