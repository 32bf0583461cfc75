//! Makes MPI calls in the way that the policy answers.
//!
//! ```text
//! state, control   what a rank keeps between calls, under one lock
//! arrival, scope   one call from its entry to its return
//! fast_path        a repeated blocking send or receive, without a scope
//! lifecycle        MPI_Init and MPI_Finalize
//! transfers        posts sends and receives; exchange does the blocking ones
//! receives         narrows wildcards, withholds receives, ignores cancels, and undoes all that
//! completion       waits and tests; probes does the same for probes
//! collectives      keeps a rank releasable until a collective has its members
//! rendezvous       the same for members that share no communicator
//! waiting          the loop in which a rank waits, and can be released
//! watcher          the thread that publishes a waiting rank's snapshot, and brings the verdict
//! mailbox          the files through which the watchers talk
//! ```

pub mod accesses;
mod arrival;
pub mod clock;
pub mod collectives;
pub mod completion;
mod control;
pub mod exchange;
pub mod fast_path;
pub mod lifecycle;
mod mailbox;
pub mod probes;
pub mod receives;
pub mod rendezvous;
pub mod scope;
mod snapshot;
pub mod state;
pub mod transfers;
pub mod waiting;
mod watcher;

pub use arrival::lock_for_call;
