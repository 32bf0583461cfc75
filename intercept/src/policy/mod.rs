//! Decides what a call is to come back with.

pub mod original;
pub mod repeat;
pub mod replay;
pub mod stall;
