//! The viewer.
//!
//! [`App`] holds the state and takes events, and [`draw`] makes a screen of it. Neither knows a
//! terminal: `driver` and `terminal` connect them to one. `rows` turns the findings into rows, and
//! `outline` and `call_list` do that for a rank's events and MPI calls. `one_run` is the screen
//! of a single run, which opens an [`App`] on two of its ranks.

mod app;
mod call_list;
mod display;
mod driver;
mod frame;
pub mod keys;
mod one_run;
mod outline;
mod paint;
mod rank;
mod rows;
mod source;
mod terminal;
mod theme;
mod view;

pub use app::{App, Effect};
pub use driver::{Viewer, run};
pub use one_run::OneRun;
pub use theme::Theme;
pub use view::draw;
