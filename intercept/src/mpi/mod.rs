//! The MPI functions, as the user's program sees them.
//!
//! ```text
//! wrap      exports a function and opens a Scope, or passes the call straight on
//! scope     one call from entry to return: builds its record, under the rank's lock
//! shortcut  does without a Scope, for a blocking send or receive that repeats an earlier one
//! state     what a rank keeps between calls: sites, communicators, datatypes, requests
//! the rest  a family of functions each; they ask crate::replay what to force
//! ```

#[macro_use]
mod wrap;

pub mod arrival;
mod collectives;
pub mod communicators;
pub mod completion;
mod contributions;
mod creation;
pub mod data;
pub mod environment;
pub mod errors;
mod exchange;
pub mod habits;
pub mod handles;
mod meter;
mod point_to_point;
pub mod probes;
pub mod real;
pub mod requests;
pub mod scope;
mod shortcut;
mod sides;
pub mod sites;
pub mod state;
mod stopwatch;
pub mod transfer;
mod uncontrolled;
