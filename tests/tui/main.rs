//! The viewer, as keys in and screen out.

#[path = "../harness/mod.rs"]
mod harness;

mod changes;
mod commands;
mod large;
mod manual;
mod navigation;
mod random;
mod screens;
mod terminal;
mod viewer;
