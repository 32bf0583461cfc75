//! Checks that the source tree's imports point one way.
//!
//! **An import** is a `use`, a path in code or in a macro's tokens, or a call of one of our macros.
//! It leads to the module that defines the item. A `mod x;` is no import. Nor is a `pub use` of
//! something from the module's own subtree: whoever goes through it imports the definition. Any
//! other re-export is an import, and whoever goes through it imports both modules.
//!
//! **Layers.** Each top-level module is a layer, and imports only the layers listed after it.
//!
//! **Circles.** In every folder, take each file (`mod.rs` too) as one node, and each subfolder with
//! all that it holds as one node. No circle may pass through a subfolder. So the files of one folder
//! may import each other, but a subfolder may not import a `mod.rs` that imports it. Top-level
//! modules count as folders even if they are single files.
//!
//! Code under `#[cfg(test)]` is exempt. Macros are not expanded, so an `impl` that one writes is
//! not seen.

mod examples;
mod imports;
mod rules;
mod source;

use std::path::Path;

use source::Crate;

const APPLICATION: &[&str] = &[
    "commands",
    "tui",
    "export",
    "report",
    "hunt",
    "debug",
    "launch",
    "toolchain",
    "explain",
    "check",
    "navigate",
    "align",
    "findings",
    "parse",
    "os",
];

const RECORDER: &[&str] = &[
    "wrappers", "steer", "policy", "record", "blocks", "session", "sys",
];

/// Cargo runs tests in the root of the package.
fn read(directory: &str) -> Crate {
    let root = Path::new(directory);
    Crate::parse(&|file| std::fs::read_to_string(root.join(file)).ok())
}

#[track_caller]
fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn the_application_imports_downwards() {
    assert_none(rules::upward_imports(&read("src"), APPLICATION));
}

#[test]
fn the_application_has_no_circle_across_folders() {
    assert_none(rules::circles(&read("src")));
}

#[test]
fn the_recorder_imports_downwards() {
    assert_none(rules::upward_imports(&read("intercept/src"), RECORDER));
}

#[test]
fn the_recorder_has_no_circle_across_folders() {
    assert_none(rules::circles(&read("intercept/src")));
}

/// This lets the policy's unit tests run without MPI.
#[test]
fn the_recorders_policy_knows_neither_mpi_nor_the_process() {
    let (recorder, banned) = (read("intercept/src"), ["mpi_sys", "sys", "session"]);
    assert_none(rules::banned_imports(&recorder, "policy", &banned));
}

#[test]
fn the_recorders_types_have_their_methods_in_one_module() {
    assert_none(rules::scattered_impls(&read("intercept/src")));
}

#[test]
fn the_trace_crate_has_no_circle_across_folders() {
    assert_none(rules::circles(&read("trace/src")));
}
