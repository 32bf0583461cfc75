//! The time between a rank's calls, as `location` and `compute` lines.
//!
//! The replayer names a computation by the last two locations, so the location of a call comes
//! before the computation that leads up to it.

use std::io;

use provscope_trace::calls::{Call, Repeat, Span};
use rustc_hash::FxHashSet;

use super::actions::Actions;
use crate::export::sites::{Site, Sites};

pub struct Compute<'a> {
    sites: &'a Sites,
    previous: Option<&'a Site>,
    /// When the latest call ended.
    clock: Option<u64>,
    /// The shortest time that an empty poll has taken.
    poll_time: u64,
    regions: FxHashSet<[(&'a str, u32); 2]>,
}

/// Fields are split at blanks, and the keys of the adjustment file at quotes, commas and colons.
pub fn plain_name(file: &str) -> String {
    file.replace(|c: char| !c.is_alphanumeric() && !".-+".contains(c), "_")
}

impl<'a> Compute<'a> {
    pub fn new(sites: &'a Sites) -> Self {
        Self {
            sites,
            previous: None,
            clock: None,
            poll_time: u64::MAX,
            regions: FxHashSet::default(),
        }
    }

    pub fn lead_up_to(&mut self, call: &Call, actions: &mut Actions) -> io::Result<()> {
        let time = call.time.unwrap_or_default();
        if call.is_empty_poll() {
            self.poll_time = self.poll_time.min(time.end.saturating_sub(time.start));
        }
        let gap = self.pass(time);
        self.write(call, gap, actions)
    }

    /// A program may do all its work between empty polls, so what the polls cannot have taken of
    /// the row's time is computation.
    pub fn spread_over(&mut self, repeat: &Repeat, actions: &mut Actions) -> io::Result<()> {
        let time = repeat.time.unwrap_or_default();
        let polling = self.poll_time.saturating_mul(repeat.count);
        let between = time.end.saturating_sub(time.start).saturating_sub(polling);
        let total = self.pass(time).saturating_add(between);
        // One whole cycle and the remainder name every region, and end at the row's last site.
        let period = repeat.cycle.len() as u64;
        let written = repeat.count.min(period + repeat.count % period);
        let mut polls = repeat.cycle.iter().cycle().take(written as usize);
        polls.try_for_each(|poll| self.write(poll, total / written, actions))
    }

    /// The key of each pair of consecutive sites.
    pub fn regions(&self) -> impl Iterator<Item = String> {
        let key = |[(before, left), (after, reached)]: &[(&str, u32); 2]| {
            format!("{before}:{left}:{after}:{reached}")
        };
        self.regions.iter().map(key)
    }

    /// Moves the clock past a call, and gives the time before it.
    fn pass(&mut self, time: Span) -> u64 {
        let before = self.clock.unwrap_or(time.start);
        self.clock = Some(before.max(time.end));
        time.start.saturating_sub(before)
    }

    fn write(&mut self, call: &Call, nanoseconds: u64, actions: &mut Actions) -> io::Result<()> {
        let site = self.sites.of(call);
        if let Some(previous) = self.previous.replace(site) {
            let region = [previous, site].map(|site| (site.file.as_str(), site.line));
            self.regions.insert(region);
        }
        actions.line(format_args!("location {} {}", site.file, site.line))?;
        match nanoseconds {
            0 => Ok(()),
            flops => actions.line(format_args!("compute {flops}")),
        }
    }
}
