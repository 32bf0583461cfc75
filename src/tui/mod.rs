//! The viewer.
//!
//! [`App`] holds the state and takes events, and [`draw`] makes a screen of it. Neither knows a
//! terminal: `driver` and `terminal` connect them to one. `entries` and `rows` turn the findings into
//! rows, and `outline`, `call_list` and `printout` do that for a rank's events, calls and output.
//! `filling` shows the start of a pair while the rest is compared. `one_run` is the screen of a
//! single run, which opens an [`App`] on two of its ranks.

mod app;
mod call_list;
mod diff;
mod display;
mod driver;
mod edits;
mod entries;
mod filling;
mod frame;
pub mod keys;
mod one_run;
mod outline;
mod paint;
mod printout;
mod rank;
mod rows;
mod selection;
mod source;
mod stack;
mod terminal;
mod theme;
mod view;

pub use app::{App, Effect};
pub use driver::{Viewer, run};
pub use filling::Filling;
pub use one_run::OneRun;
pub use theme::Theme;
pub use view::draw;
