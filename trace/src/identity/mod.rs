//! Which call of another run is the same call, when there are no block traces to give positions.
//!
//! A call is known by its MPI function and its site. In a module that both runs have, a site is its
//! address. In a rebuilt module it is known by the best evidence at hand:
//!
//! | Evidence | Needs | Used by |
//! |---|---|---|
//! | file and line | debug information, and unchanged sources | [`CallKeys`] |
//! | enclosing function | debug information | [`CallKeys`] |
//! | order of first use | nothing, so it serves in a live process | [`Counterparts`] |
//!
//! Two finished runs without debug information are compared by MPI function alone. Their optimisers
//! may have split or merged sites, and a comparison must not report that as a divergence.

mod finished;
mod live;
#[cfg(test)]
mod tests;

use crate::calls::Module;

pub use finished::CallKeys;
pub use live::{Caller, Counterparts, ThreadOrder};

/// Names one build of a module, wherever it was loaded from and at whatever address.
pub fn build_of(module: &Module) -> &[u8] {
    match module.build_id.is_empty() {
        true => base_name(&module.path).as_bytes(),
        false => &module.build_id,
    }
}

/// Whether `modules` has this very build.
fn has_build(modules: &[Module], module: &Module) -> bool {
    (modules.iter()).any(|other| build_of(other) == build_of(module))
}

/// A path without its directories.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
