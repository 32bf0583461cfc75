//! The clock readings and random numbers of an original run, between each two of its MPI calls.
//!
//! The n-th reading of a clock after a call gets the original's n-th after that call's
//! counterpart. So an edit that adds a reading disturbs none past the next MPI call.

use std::collections::VecDeque;

use provscope_trace::notes::{Clock, Note, Source, What};
use provscope_trace::stream::RecordReader;
use rustc_hash::FxHashMap;

pub struct Readings {
    notes: RecordReader,
    /// The first reading of each clock.
    firsts: FxHashMap<Clock, i64>,
    /// How many of the original's calls came before the readings that are loaded.
    calls: Option<u64>,
    times: FxHashMap<Clock, VecDeque<i64>>,
    draws: FxHashMap<Source, VecDeque<Vec<u8>>>,
    /// The first reading that comes later.
    ahead: Option<(u64, Reading)>,
}

enum Reading {
    Time(Clock, i64),
    Drew(Source, Vec<u8>),
}

/// Damage ends the readings, and whoever compares the runs will report it.
fn next_reading(notes: &mut RecordReader) -> Option<(u64, Reading)> {
    loop {
        let Note { calls, what, .. } = notes.next_record().ok()??;
        match what {
            What::Time(clock, time) => return Some((calls, Reading::Time(clock, time))),
            What::Drew(source, bytes) => return Some((calls, Reading::Drew(source, bytes.into()))),
            _ => {}
        }
    }
}

impl Readings {
    /// `open` gives the original's notes from their start.
    pub fn new(open: impl Fn() -> Option<RecordReader>) -> Option<Self> {
        let (mut firsts, mut notes) = (FxHashMap::default(), open()?);
        while let Some((_, reading)) = next_reading(&mut notes) {
            if let Reading::Time(clock, time) = reading {
                firsts.entry(clock).or_insert(time);
            }
        }
        let mut notes = open()?;
        Some(Self {
            ahead: next_reading(&mut notes),
            notes,
            firsts,
            calls: None,
            times: FxHashMap::default(),
            draws: FxHashMap::default(),
        })
    }

    pub fn first(&self, clock: Clock) -> Option<i64> {
        self.firsts.get(&clock).copied()
    }

    /// The next reading of a clock after so many of the original's calls.
    pub fn time(&mut self, calls: u64, clock: Clock) -> Option<i64> {
        self.load(calls);
        self.times.get_mut(&clock)?.pop_front()
    }

    pub fn draw(&mut self, calls: u64, source: Source) -> Option<Vec<u8>> {
        self.load(calls);
        self.draws.get_mut(&source)?.pop_front()
    }

    fn load(&mut self, calls: u64) {
        if self.calls.replace(calls) == Some(calls) {
            return;
        }
        self.times.values_mut().for_each(VecDeque::clear);
        self.draws.values_mut().for_each(VecDeque::clear);
        while let Some((then, reading)) = self.ahead.take_if(|(then, _)| *then <= calls) {
            match reading {
                _ if then < calls => {}
                Reading::Time(clock, time) => self.times.entry(clock).or_default().push_back(time),
                Reading::Drew(source, bytes) => {
                    self.draws.entry(source).or_default().push_back(bytes)
                }
            }
            self.ahead = next_reading(&mut self.notes);
        }
    }
}
