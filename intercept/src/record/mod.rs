//! What a call was.

pub mod communicators;
pub mod contributions;
pub mod data;
pub mod meter;
pub mod name;
pub mod requests;
pub mod schedule;
pub mod sides;
pub mod sites;
pub mod stopwatch;
pub mod transfer;
pub mod transfer_cache;
