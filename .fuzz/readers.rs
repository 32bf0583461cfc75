//! Fuzzes every reader of both formats, with the aligner and the reports behind them.
#![no_main]

#[path = "../tests/format/mutation.rs"]
mod mutation;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // A refusal is a right answer. Only a panic, a hang or too much memory is a finding.
    _ = mutation::compare_edited(concat!(env!("CARGO_MANIFEST_DIR"), "/..").as_ref(), input);
});
