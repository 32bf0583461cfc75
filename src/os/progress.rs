//! Lets long work report its progress, and be cancelled.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const BAR_DELAY: Duration = Duration::from_millis(700);
const BAR_REFRESH: Duration = Duration::from_millis(100);

/// Shared between the worker and the thread that draws.
#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<&'static str>,
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

/// The error of work that was told to stop.
#[derive(Debug, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl Progress {
    /// Starts a stage of `total` units of work.
    pub fn begin(&self, stage: &'static str, total: u64) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage;
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    /// Adds finished units, and fails if the work should stop.
    pub fn advance(&self, units: u64) -> Result<(), Cancelled> {
        self.done.fetch_add(units, Relaxed);
        self.check()
    }

    /// Fails if the work should stop. It is cheap enough to ask at every call of a log.
    pub fn check(&self) -> Result<(), Cancelled> {
        match self.cancelled.load(Relaxed) {
            true => Err(Cancelled),
            false => Ok(()),
        }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn stage(&self) -> &'static str {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// From 0 to 1.
    pub fn fraction(&self) -> f64 {
        (self.done.load(Relaxed) as f64 / self.total.load(Relaxed).max(1) as f64).min(1.0)
    }
}

/// Runs `work`, with a bar on stderr if that is a terminal and the work takes long.
pub fn with_bar<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let waiting =
                |time| finished.recv_timeout(time) == Err(mpsc::RecvTimeoutError::Timeout);
            if !waiting(BAR_DELAY) {
                return;
            }
            let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%");
            let bar = ProgressBar::new(1000).with_style(style.expect("the template is valid"));
            while waiting(BAR_REFRESH) {
                bar.set_message(progress.stage());
                bar.set_position((progress.fraction() * 1000.0) as u64);
            }
            bar.finish_and_clear();
        });
        let _running = running;
        work(progress)
    })
}
