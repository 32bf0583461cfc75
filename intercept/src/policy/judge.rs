//! Decides when the ranks' snapshots all describe one instant, and how long a stall must last.
//!
//! A waiting rank publishes a heartbeat: its epoch, and a count that rises each time it is seen
//! still waiting. Once every count has risen by two with no new epoch, all ranks were in those
//! states at once. A rank that computes or sleeps has no heartbeat, so it is never given up on.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::snapshot::Release;
use super::stall::{Certainty, Ruling};

/// How long a doubtful stall must last. It shrinks within a burst of stalls.
const PATIENCE: Duration = Duration::from_secs(1);
const PATIENCE_IF_UNLIKELY: Duration = Duration::from_secs(3);
const BURST_GAP: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Heartbeat {
    pub epoch: u64,
    pub count: u64,
}

/// A release for one rank, which holds only while that rank is in this epoch.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub rank: u32,
    pub epoch: u64,
    pub release: Release,
}

pub struct Judge {
    /// The heartbeats when the ranks were first seen in their present epochs, and when that was.
    baseline: Vec<Heartbeat>,
    since: Instant,
    /// The ruling for those epochs, once their snapshots were read.
    ruling: Option<Option<Ruling>>,
    patience: Duration,
    last_verdict: Instant,
}

impl Judge {
    pub fn new(now: Instant) -> Self {
        Self {
            baseline: Vec::new(),
            since: now,
            ruling: None,
            patience: PATIENCE,
            last_verdict: now,
        }
    }

    /// Takes every rank's latest heartbeat. `rule` gives the ruling on the snapshots of their
    /// epochs, or `None` if those cannot be read yet.
    pub fn decide(
        &mut self,
        beats: Vec<Heartbeat>,
        now: Instant,
        rule: impl FnOnce(&[Heartbeat]) -> Option<Option<Ruling>>,
    ) -> Option<Verdict> {
        let epoch = |beat: &Heartbeat| beat.epoch;
        if !beats.iter().map(epoch).eq(self.baseline.iter().map(epoch)) {
            (self.baseline, self.since, self.ruling) = (beats, now, None);
            return None;
        }
        if (beats.iter().zip(&self.baseline)).any(|(new, old)| new.count < old.count + 2) {
            return None;
        }
        self.ruling = self.ruling.or_else(|| rule(&beats));
        let ruling = self.ruling??;
        if now - self.last_verdict > BURST_GAP {
            self.patience = PATIENCE;
        }
        let patience = match ruling.certainty {
            Certainty::Certain => Duration::ZERO,
            Certainty::Doubtful => self.patience,
            Certainty::Unlikely => PATIENCE_IF_UNLIKELY,
        };
        if now - self.since < patience {
            // The heartbeats must go on, because a rank that stops polling may be about to send.
            self.baseline = beats;
            return None;
        }
        (self.ruling, self.last_verdict) = (Some(None), now);
        self.patience /= 4;
        Some(Verdict {
            rank: ruling.rank,
            epoch: beats[ruling.rank as usize].epoch,
            release: ruling.release,
        })
    }
}
