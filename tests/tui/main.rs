//! The viewer, as keys in and screen out.

#[path = "../harness/mod.rs"]
mod harness;

mod causes;
mod changes;
mod commands;
mod filling;
mod large;
mod manual;
mod navigation;
mod random;
mod screens;
#[allow(dead_code, reason = "each test binary uses its own part")]
#[path = "../report/script.rs"]
mod script;
mod story;
#[allow(dead_code, reason = "each test binary uses its own part")]
#[path = "../align/synthetic.rs"]
mod synthetic;
mod terminal;
mod threads;
mod viewer;
