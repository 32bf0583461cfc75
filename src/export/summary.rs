//! What an export left out or changed, to be said when it is done.

use std::collections::{BTreeMap, BTreeSet};

use provscope_trace::calls::Function;

use crate::findings::words::number;

#[derive(Default)]
pub struct Summary {
    remarks: Vec<String>,
    /// By what happened to them: how many calls, and to which functions.
    counts: BTreeMap<&'static str, (u64, BTreeSet<Function>)>,
}

impl Summary {
    pub fn say(&mut self, remark: impl Into<String>) {
        let remark = remark.into();
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark);
        }
    }

    pub fn count(&mut self, what: &'static str, function: Function, times: u64) {
        let (count, functions) = self.counts.entry(what).or_default();
        *count = count.saturating_add(times);
        functions.insert(function);
    }

    pub fn lines(self) -> impl Iterator<Item = String> {
        let counts = self.counts.into_iter().map(|(what, (count, functions))| {
            let names: Vec<_> = functions.into_iter().map(Function::name).collect();
            format!("{what}: {} ({})", number(count), names.join(", "))
        });
        self.remarks.into_iter().chain(counts)
    }
}
