//! What an export left out or changed, to be said when it is done.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use provscope_trace::calls::Function;

use crate::findings::words::number;

/// Every part of an export adds to it, so it is shared and not passed along.
#[derive(Default)]
pub struct Summary {
    remarks: RefCell<Vec<String>>,
    /// By what happened to them: how many calls, and to which functions.
    counts: RefCell<BTreeMap<&'static str, (u64, BTreeSet<Function>)>>,
}

impl Summary {
    pub fn say(&self, remark: impl Into<String>) {
        let (remark, mut remarks) = (remark.into(), self.remarks.borrow_mut());
        if !remarks.contains(&remark) {
            remarks.push(remark);
        }
    }

    pub fn count(&self, what: &'static str, function: Function) {
        self.count_many(what, function, 1);
    }

    pub fn count_many(&self, what: &'static str, function: Function, times: u64) {
        let mut counts = self.counts.borrow_mut();
        let (count, functions) = counts.entry(what).or_default();
        *count = count.saturating_add(times);
        functions.insert(function);
    }

    pub fn lines(self) -> impl Iterator<Item = String> {
        let counts = self.counts.into_inner().into_iter();
        let counts = counts.map(|(what, (count, functions))| {
            let names = functions.into_iter().map(Function::name).join(", ");
            format!("{what}: {} ({names})", number(count))
        });
        self.remarks.into_inner().into_iter().chain(counts)
    }
}
