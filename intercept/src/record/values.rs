//! Keeps the numbers of a payload beside its hash.

use std::sync::atomic::Ordering::Relaxed;

use provscope_trace::values::{Collector, Entry};

use crate::session::{self, CALLS};

#[inline]
pub fn keep(hash: u64, collector: Collector) {
    if let Some(session) = session::get() {
        session.keep_values(&Entry {
            call: CALLS.load(Relaxed).saturating_sub(1),
            hash,
            values: collector.finish(),
        });
    }
}
