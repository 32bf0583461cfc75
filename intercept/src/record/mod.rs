//! Describes what a call was, in the terms of the logs. Nothing here changes an outcome.

pub mod accesses;
pub mod communicators;
mod contents;
pub mod contributions;
pub mod data;
pub mod datatypes;
pub mod endings;
pub mod leaks;
pub mod memory;
pub mod meter;
pub mod name;
pub mod notes;
pub mod requests;
pub mod schedule;
pub mod sides;
pub mod sites;
pub mod stacks;
mod stopwatch;
pub mod suspects;
pub mod transfer;
pub mod transfer_cache;
mod values;
