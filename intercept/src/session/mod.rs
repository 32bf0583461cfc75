//! This process's part in a run.
//!
//! Launchers and shells get the preload and the `PROVSCOPE_*` variables too, so nothing is written
//! until instrumented code runs or `MPI_Init` is called.

pub mod debugger;
mod files;
mod settings;

use std::cell::Cell;
use std::fmt::Display;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use parking_lot::MappedMutexGuard;
use provscope_trace::calls::CallWriter;
use provscope_trace::format::{self, RankReader, RankWriter, RunReader, section};
use provscope_trace::manifest::Manifest;
use provscope_trace::notes::Note;
use provscope_trace::rank::{End, RankInfo, UNRECORDED_CODE};
use provscope_trace::samples::Sample;
use provscope_trace::stream::{OwnFile, Record, RecordWriter};
use provscope_trace::values;

use crate::sys::process::{SavedErrno, lock, say};
use files::{Files, Predecessor};
pub use provscope_trace::rank::NESTED_CALLS;
pub use settings::Settings;

static SESSION: OnceLock<Option<Session>> = OnceLock::new();
static FORKED: AtomicBool = AtomicBool::new(false);
/// How many MPI calls have begun.
pub static CALLS: AtomicU64 = AtomicU64::new(0);
/// It may be set before there is a session.
pub static RAN_UNTRACEABLE: AtomicBool = AtomicBool::new(false);

thread_local! {
    pub static DEPTH: Cell<Depth> = const { Cell::new(Depth::Outside) };
}

/// Where a thread is with regard to the wrapped MPI functions.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Outside,
    Inside,
    /// Inside, and holding the rank's lock.
    Locked,
}

pub struct Session {
    pub settings: Settings,
    pub decisions: Decisions,
    /// Calls that the program made while its thread held the rank's lock, and so perhaps any other.
    pub unseen_calls: AtomicU64,
    /// Signal handlers that began, and those of them that returned without running traced code.
    pub handlers: [AtomicU64; 2],
    pub forks: AtomicU64,
    files: Files,
    rank: AtomicU32,
    info: Mutex<RankInfo>,
    /// Of a kind that takes two instructions, as every message waits for it.
    log: parking_lot::Mutex<Option<CallWriter<OwnFile>>>,
    notes: Records,
    values: Records,
    samples: Records,
    stopped: AtomicBool,
}

/// Empty once it is closed.
type Records = parking_lot::Mutex<Option<RecordWriter>>;

/// The counts in a replay's summary.
#[derive(Default)]
pub struct Decisions {
    pub forced: AtomicU64,
    pub free: AtomicU64,
    pub released: AtomicU64,
    pub payloads_matched: AtomicU64,
    pub payloads_differed: AtomicU64,
    pub payloads_unchecked: AtomicU64,
}

/// The session, begun now if need be. `None` if none was asked for, and in a forked child.
pub fn start() -> Option<&'static Session> {
    SESSION.get_or_init(|| {
        let _errno = SavedErrno::now();
        let settings = Settings::from_environment()?;
        // Our functions let C++ exceptions pass, so a panic must not unwind.
        std::panic::set_hook(Box::new(|panic| {
            say(panic);
            std::process::abort();
        }));
        let outlook = match settings.original {
            Some(_) => "a replay cannot start without it",
            None => GOES_ON,
        };
        let run = settings.run.clone();
        let session = Session::begin(settings);
        (session.map_err(|error| report_stop(&run, &error, outlook))).ok()
    });
    get()
}

/// The session, if it has begun.
#[inline]
pub fn get() -> Option<&'static Session> {
    SESSION.get()?.as_ref().filter(|_| !FORKED.load(Relaxed))
}

/// For a forked child, which records nothing.
pub fn forget() {
    FORKED.store(true, Relaxed);
}

/// Whether the user asked that no message buffer be read.
#[inline]
pub fn has_no_data() -> bool {
    get().is_some_and(|session| session.settings.no_data)
}

/// Whether this thread is in a wrapped MPI call.
pub fn inside_mpi() -> bool {
    DEPTH.get() != Depth::Outside
}

impl Session {
    fn begin(settings: Settings) -> io::Result<Self> {
        // A library's constructor may come before the one that fills `std::env::args`.
        let command = std::fs::read("/proc/self/cmdline")?;
        let command = String::from_utf8_lossy(&command);
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname")?;
        let (rank, size) = settings.launched_as.unwrap_or((0, 1));
        let info = RankInfo {
            rank,
            size,
            host: host.trim().into(),
            pid: std::process::id(),
            accesses: Some(false),
            command: command.split_terminator('\0').map(Into::into).collect(),
            ..RankInfo::default()
        };
        let manifest = Manifest {
            replay_of: (settings.original.as_ref()).map(|run| run.display().to_string()),
            counters: settings.counters.clone(),
            no_data: settings.no_data,
            ..Manifest::new(info.command.clone())
        };
        format::create_manifest(&settings.run, &manifest)?;
        let files = Files::create(&settings.run, &info)?;
        let (log, notes, values, samples) = files.with(|writer| {
            // The slot must stay taken for as long as the process lives.
            let mailbox = (settings.original.iter())
                .try_for_each(|_| writer.scratch(1).map(std::mem::forget));
            let log = mailbox.and(writer.write_info(&info)).and_then(|()| {
                Ok((
                    writer.calls()?,
                    writer.records(section::NOTES)?,
                    writer.records(section::VALUES)?,
                    writer.records(section::SAMPLES)?,
                ))
            });
            log.inspect_err(|_| _ = writer.abandon())
        })?;
        Ok(Self {
            settings,
            decisions: Decisions::default(),
            unseen_calls: 0.into(),
            handlers: Default::default(),
            forks: 0.into(),
            files,
            rank: rank.into(),
            info: Mutex::new(info),
            log: Some(log).into(),
            notes: Some(notes).into(),
            values: Some(values).into(),
            samples: Some(samples).into(),
            stopped: false.into(),
        })
    }

    pub fn run(&self) -> &Path {
        &self.settings.run
    }

    /// The run that is being replayed.
    pub fn original(&self) -> Option<&Path> {
        self.settings.original.as_deref()
    }

    /// This rank's part of the run that is being replayed.
    pub fn open_original(&self) -> io::Result<(RunReader, RankReader)> {
        let path = self.original().ok_or(io::ErrorKind::NotFound)?;
        let run = RunReader::open(path).map_err(io::Error::other)?;
        run.rank(self.rank()).map(|rank| (run, rank))
    }

    /// Works on this process's files, unless the recording has stopped or ended.
    pub fn write<T>(&self, work: impl FnOnce(&mut RankWriter) -> io::Result<T>) -> Option<T> {
        let result = self.files.with(|it| it.is_open().then(|| work(it)))?;
        self.check(result)
    }

    /// Reads what this process has recorded so far.
    pub fn read_back(&self) -> io::Result<RankReader> {
        self.files.with(|writer| writer.read_back())
    }

    /// The launcher's word until `MPI_Init` returns.
    pub fn rank(&self) -> u32 {
        self.rank.load(Relaxed)
    }

    /// To be called before MPI starts: a guessed rank may turn out to be another process's.
    pub fn give_up_guessed_rank(&self) {
        if self.settings.launched_as.is_none() {
            self.leave_run();
        }
    }

    /// Takes the rank that MPI gave. The recording stops if an earlier MPI job has it.
    pub fn take_rank(&self, rank: u32, size: u32, mpi: String) {
        self.rank.store(rank, Relaxed);
        self.update(|info| (info.rank, info.size, info.mpi) = (rank, size, Some(mpi)));
        if self.check(self.files.become_rank(rank)) == Some(Predecessor::OwnTracedImage) {
            self.unrecorded_code("before an exec");
        }
    }

    /// For a process that turns out to be no rank of the job.
    pub fn leave_run(&self) {
        self.check(self.files.step_aside());
    }

    /// Stores an instrumented module's encoded map, which has this hash.
    pub fn add_module(&self, hash: u64, map: &[u8]) {
        if !self.stopped() {
            self.check(self.files.save_map(map));
        }
        self.write(|writer| writer.add_module(hash));
    }

    /// Counts a use of something that a replay cannot control.
    pub fn uncontrolled(&self, name: &str) {
        if let Some(count) = lock(&self.info).uncontrolled.get_mut(name) {
            *count += 1;
            return;
        }
        self.update(|info| *info.uncontrolled.entry(name.into()).or_default() += 1);
    }

    /// Notes that instrumented code ran and left no trace.
    pub fn unrecorded_code(&self, when: &str) {
        self.uncontrolled(&format!("{UNRECORDED_CODE}{when}"));
    }

    #[inline]
    pub fn note_thread(&self) {
        static IS_NOTED: AtomicBool = AtomicBool::new(false);
        if !IS_NOTED.load(Relaxed) && !IS_NOTED.swap(true, Relaxed) {
            self.update(|info| info.has_threads = true);
        }
    }

    pub fn used_uncontrolled(&self) -> bool {
        !lock(&self.info).uncontrolled.is_empty()
    }

    /// Changes the rank's summary, and writes it out.
    pub fn update(&self, change: impl FnOnce(&mut RankInfo)) {
        let _errno = SavedErrno::now();
        let mut info = lock(&self.info);
        change(&mut info);
        if let unseen @ 1.. = self.unseen_calls.swap(0, Relaxed) {
            *info.uncontrolled.entry(NESTED_CALLS.into()).or_default() += unseen;
        }
        if let Some(tally) = &mut info.replay {
            tally.forced = self.decisions.forced.load(Relaxed);
            tally.free = self.decisions.free.load(Relaxed);
            tally.released = self.decisions.released.load(Relaxed);
            tally.payloads_matched = self.decisions.payloads_matched.load(Relaxed);
            tally.payloads_differed = self.decisions.payloads_differed.load(Relaxed);
            tally.payloads_unchecked = self.decisions.payloads_unchecked.load(Relaxed);
        }
        self.write(|writer| writer.write_info(&info));
    }

    /// Writes to the call log, unless the recording has stopped.
    #[inline(always)]
    pub fn log<T>(
        &self,
        write: impl FnOnce(&mut CallWriter<OwnFile>) -> io::Result<T>,
    ) -> Option<T> {
        let mut log = self.log.lock();
        self.check(write(log.as_mut().filter(|_| !self.stopped())?))
    }

    /// The call log, for writing that cannot fail.
    #[inline(always)]
    pub fn log_in_place(&self) -> Option<MappedMutexGuard<'_, CallWriter<OwnFile>>> {
        let log = parking_lot::MutexGuard::try_map(self.log.lock(), Option::as_mut);
        log.ok().filter(|_| !self.stopped())
    }

    pub fn note(&self, note: &Note) {
        self.push(&self.notes, note);
    }

    #[inline]
    pub fn keep_values(&self, entry: &values::Entry) {
        self.push(&self.values, entry);
    }

    pub fn sample(&self, sample: &Sample) {
        push_in_handler(&self.samples, sample);
    }

    pub fn note_in_handler(&self, note: &Note) {
        push_in_handler(&self.notes, note);
    }

    /// Makes room for more samples, and lets other hosts see all that has been recorded.
    pub fn publish_samples(&self) {
        if let Some(samples) = self.samples.lock().as_mut().filter(|_| !self.stopped()) {
            self.check(samples.flush());
        }
        let files = self.files.with(|writer| writer.descriptors());
        files.iter().flatten().for_each(|file| _ = file.sync_data());
    }

    pub fn has_finalized(&self) -> bool {
        self.info.try_lock().is_ok_and(|info| info.finalized)
    }

    #[inline]
    fn push(&self, records: &Records, record: &impl Record) {
        if let Some(records) = records.lock().as_mut().filter(|_| !self.stopped()) {
            self.check(records.push(record));
        }
    }

    pub fn calls_logged(&self) -> u64 {
        self.log(|log| Ok(log.next_index())).unwrap_or(0)
    }

    /// Closes the files of a process that exits with this status.
    pub fn finish(&self, status: i32) {
        for records in [&self.notes, &self.values, &self.samples] {
            if let Some(records) = records.lock().take().filter(|_| !self.stopped()) {
                self.check(records.close());
            }
        }
        let [began, untraced] = self.handlers.each_ref().map(|count| count.load(Relaxed));
        if began > untraced {
            self.unrecorded_code("in a signal handler");
        }
        if RAN_UNTRACEABLE.load(Relaxed) {
            self.unrecorded_code("in a function that cannot be traced, such as a coroutine or one with a computed goto");
        }
        if self.forks.load(Relaxed) > 0 {
            self.unrecorded_code("in a forked child");
        }
        // Last, since a closed log says that the rank is whole.
        let log = self.log.lock().take();
        if let Some(log) = log.filter(|_| !self.stopped()) {
            self.check(log.close());
        }
        self.update(|info| info.end = End::Exited(status & 0xFF));
        self.check(self.files.close());
    }

    /// Ends the recording, with one message for the whole job. The program goes on.
    #[cold]
    pub fn stop(&self, cause: &dyn Display) {
        if !self.stopped.swap(true, Relaxed) {
            report_stop(self.run(), cause, GOES_ON);
            // The failure has been reported, and if this fails too the rank reads as killed.
            _ = self.files.with(RankWriter::abandon);
        }
    }

    #[inline]
    pub fn stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    /// Stops the recording at an error.
    #[inline(always)]
    pub fn check<T>(&self, result: io::Result<T>) -> Option<T> {
        result.map_err(|error| self.stop(&error)).ok()
    }
}

/// A record that would have to wait is dropped.
fn push_in_handler<R: Record>(records: &Records, record: &R) {
    if let Some(mut records) = records.try_lock()
        && let Some(records) = records.as_mut().filter(|it| it.has_room::<R>())
    {
        _ = records.push(record);
    }
}

const GOES_ON: &str = "the program goes on";

fn report_stop(run: &Path, cause: &dyn Display, outlook: &str) {
    let _errno = SavedErrno::now();
    // The first speaks for all ranks.
    if format::mark_stopped(run, &cause.to_string()) {
        let run = run.display();
        say(format_args!(
            "stopped recording to {run}: {cause}; {outlook}"
        ));
    }
}
