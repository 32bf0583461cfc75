//! How one rank ended, from its summary and its samples.

use provscope_trace::calls::OpId;
use provscope_trace::format::section;
use provscope_trace::rank::End;
use provscope_trace::samples::{Occasion, Origin, Sample, Signal};
use provscope_trace::stream::Ending;

use crate::findings::{Place, place};
use crate::parse::{Rank, Run};

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// With this exit status.
    Finished(i32),
    /// It is still running, or was ended from outside, perhaps by this signal.
    Open(Option<i32>),
    Signal(Signal),
    /// MPI's text, and the size of the buffer of each of the latest receives.
    MpiError(String, Vec<(OpId, u64)>),
    Aborted(i32),
    /// Without `MPI_Finalize`.
    Exited(i32),
}

/// When a sample was taken, and where the rank was.
#[derive(Clone, Default)]
pub struct Moment {
    pub time: u64,
    /// How many MPI calls had begun.
    pub calls: u64,
    pub stack: Vec<Place>,
}

#[derive(Default)]
pub struct Samples {
    /// The one that tells how the rank ended.
    pub last: Option<(Fate, Moment)>,
    /// To the latest question.
    pub answer: Option<(u64, Moment)>,
}

impl Samples {
    /// The error says what is damaged.
    pub fn of(run: &Run, rank: &Rank) -> Result<Self, String> {
        let (mut found, calls) = (
            Self::default(),
            rank.calls.as_ref().map_or(0, |log| log.len()),
        );
        let Some(mut records) = rank.records(section::SAMPLES) else {
            return Ok(found);
        };
        while let Some(sample) = records.next_record::<Sample>()? {
            let stack = place::stack_of_sample(run, &sample.frames);
            let mut moment = Moment {
                time: sample.time,
                calls: sample.calls,
                stack,
            };
            let fate = match sample.occasion {
                Occasion::Asked(question) => {
                    found.answer = Some((question, moment));
                    continue;
                }
                Occasion::Signal(Signal {
                    number,
                    origin: Origin::Outside,
                }) => {
                    // Any thread may get it.
                    moment.stack.retain(|_| sample.by_main_thread);
                    Fate::Open(Some(number))
                }
                Occasion::Signal(signal) => Fate::Signal(signal),
                Occasion::MpiError { text, receives } => Fate::MpiError(text.to_owned(), receives),
                Occasion::Exit(status) => Fate::Exited(status),
            };
            // One ending brings on others, and a rank may also outlive a signal.
            if found
                .last
                .as_ref()
                .is_none_or(|(_, first)| first.calls < calls)
            {
                found.last = Some((fate, moment));
            }
        }
        Ok(found)
    }
}

impl Fate {
    /// `sampled` is what [`Samples::last`] says.
    pub fn of(run: &Run, rank: &Rank, sampled: Option<&(Self, Moment)>) -> Self {
        let Some(info) = &rank.info else {
            return if rank.ending() == Ending::Killed {
                Self::Open(None)
            } else {
                Self::Finished(0)
            };
        };
        let manifest = run.manifest().filter(|it| it.cut_short.is_some());
        let was_told = |moment: &Moment| {
            manifest
                .and_then(|it| it.ended)
                .is_some_and(|told| told < moment.time)
        };
        let is_done = |status| info.finalized || (info.mpi.is_none() && status == 0);
        match (info.end, sampled) {
            (End::Exited(0), _) if is_done(0) => Self::Finished(0),
            (_, Some((open @ Self::Open(_), _))) => open.clone(),
            // A program may handle the launcher's signal by exiting, and MPI may fail as others go.
            (_, Some((_, moment))) if was_told(moment) => Self::Open(None),
            (_, Some((own @ (Self::Signal(_) | Self::MpiError(..)), _))) => own.clone(),
            (End::Aborted(code), _) => Self::Aborted(code),
            (End::Exited(status), _) | (_, Some(&(Self::Exited(status), _))) => {
                match is_done(status) {
                    true => Self::Finished(status),
                    false => Self::Exited(status),
                }
            }
            _ if rank.ending().is_broken() && info.finalized => Self::Finished(0),
            _ => Self::Open(None),
        }
    }

    /// Whether the rank ended badly by its own doing.
    pub fn is_own(&self) -> bool {
        !matches!(self, Self::Finished(_) | Self::Open(_))
    }

    pub fn is_bad_access(&self) -> bool {
        matches!(self, Self::Signal(it) if [libc::SIGSEGV, libc::SIGBUS].contains(&it.number))
    }

    /// Such as `died of SIGSEGV: address 0x10 is not mapped`. `None` unless it [`Self::is_own`].
    pub fn words(&self) -> Option<String> {
        Some(match self {
            Self::Finished(_) | Self::Open(_) => return None,
            Self::Signal(signal) => {
                let reason = reason(*signal).map(|it| format!(": {it}"));
                format!(
                    "died of {}{}",
                    signal_name(signal.number),
                    reason.unwrap_or_default()
                )
            }
            Self::MpiError(text, _) => {
                // MPICH gives the class first, and the reason at the end of a stack.
                let first = text
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .trim_end_matches(", error stack:");
                let reason = error_stack(text).last().filter(|it| !first.ends_with(it));
                format!(
                    "failed in {first}{}",
                    reason.map(|it| format!(": {it}")).unwrap_or_default()
                )
            }
            Self::Aborted(code) => format!("called MPI_Abort with code {code}"),
            Self::Exited(status) => format!("exited with status {status} without MPI_Finalize"),
        })
    }
}

/// `died of SIGSEGV at grid.c:41`. `None` unless the rank ended badly by itself.
pub fn how_it_ended(run: &Run, rank: &Rank) -> Option<String> {
    let last = Samples::of(run, rank).ok()?.last;
    let words = Fate::of(run, rank, last.as_ref()).words()?;
    Some(
        match last
            .as_ref()
            .and_then(|(_, moment)| place::users(&moment.stack))
        {
            Some(place) => format!("{words}, at {place}"),
            None => words,
        },
    )
}

/// The entries of MPICH's error stack, without the names of its own functions.
pub fn error_stack(text: &str) -> impl Iterator<Item = &str> {
    let entries = text
        .lines()
        .skip(1)
        .filter_map(|line| line.split_once(": "));
    entries
        .map(|(_, entry)| entry.trim())
        .filter(|it| !it.is_empty())
}

pub fn signal_name(number: i32) -> String {
    signal_hook::low_level::signal_name(number)
        .map_or_else(|| format!("signal {number}"), str::to_owned)
}

/// The codes are those of Linux's `siginfo.h`.
fn reason(signal: Signal) -> Option<String> {
    let Origin::Fault(code, address) = signal.origin else {
        return (signal.origin == Origin::StackOverflow).then(|| "the stack overflowed".to_owned());
    };
    Some(match (signal.number, code) {
        (libc::SIGSEGV, 1) => format!("address {address:#x} is not mapped"),
        (libc::SIGSEGV, 2) => format!("address {address:#x} is protected"),
        (libc::SIGSEGV | libc::SIGBUS, _) => "a bad address".to_owned(),
        (libc::SIGFPE, 1) => "an integer division by zero".to_owned(),
        (libc::SIGFPE, 3) => "a floating-point division by zero".to_owned(),
        (libc::SIGFPE, 4) => "a floating-point overflow".to_owned(),
        (libc::SIGFPE, 7) => "an invalid floating-point operation".to_owned(),
        (libc::SIGILL, _) => "an illegal instruction".to_owned(),
        _ => return None,
    })
}
