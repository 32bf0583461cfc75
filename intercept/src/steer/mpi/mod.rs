//! Makes MPI calls as the policy answers.

pub mod arrival;
pub mod clock;
pub mod collectives;
pub mod completion;
pub mod exchange;
pub mod forcing;
pub mod receives;
pub mod rendezvous;
pub mod replay;
pub mod scope;
pub mod shortcut;
pub mod snapshot;
pub mod state;
pub mod waiting;
pub mod watcher;
