//! The viewer.
//!
//! [`App`] takes events and draws screens, and knows no terminal; `driver` and `terminal` connect
//! it to one. `app` holds the state and what each key does, `view` draws it, and `outline` and
//! `ledger` turn a rank's events and MPI calls into rows.

mod app;
mod cause;
mod driver;
pub mod keys;
mod ledger;
mod outline;
mod paint;
mod rank;
mod source;
mod terminal;
mod theme;
mod view;

pub use app::{App, Effect};
pub use driver::run;
pub use theme::Theme;
