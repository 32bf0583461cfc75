//! Names a call's function and stack by a number that is the same on every rank.

use std::hash::BuildHasher;

use provscope_trace::calls::{Call, CallLog, Code};
use rustc_hash::FxBuildHasher;

/// By frame.
pub struct Keys<'a>(&'a CallLog, Vec<u64>);

impl<'a> Keys<'a> {
    pub fn new(log: &'a CallLog) -> Self {
        let mut keys = Vec::<u64>::new();
        for frame in log.frames() {
            let caller = frame.caller.map(|it| keys[it.0 as usize]);
            keys.push(match &frame.code {
                Code::Native(site) => FxBuildHasher.hash_one((
                    caller,
                    &log.modules()[site.module as usize].path,
                    site.offset,
                )),
                python => FxBuildHasher.hash_one((caller, python)),
            });
        }
        Self(log, keys)
    }

    #[inline]
    pub fn of(&self, call: &Call) -> u64 {
        let stack = call.stack.and_then(|it| self.1.get(it.0 as usize).copied());
        let site = || Some(self.0.site(call.site?)?.1);
        FxBuildHasher.hash_one((call.function, stack.or_else(site)))
    }
}
