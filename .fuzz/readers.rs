//! Fuzzes one parser, with the aligner, reports, viewer and exports behind it. `run` starts this.
#![no_main]

#[allow(unused, reason = "the tests use more of it")]
#[path = "../tests/format/mutation/mod.rs"]
mod mutation;

use std::sync::LazyLock;

use clap::ValueEnum;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

use mutation::{HEAD_LEN, Parser, Specimens};

/// One input in this many starts afresh from a checked-in file, so no corpus is checked in.
const SEED_EVERY: u32 = 32;

static SPECIMENS: LazyLock<Specimens> = LazyLock::new(|| {
    let name = std::env::var("PARSER").expect("start the fuzzer with .fuzz/run");
    let parser = Parser::from_str(&name, false).expect("PARSER names a parser");
    // Coverage must not depend on how threads share out the ranks.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1);
    pool.use_current_thread().build_global().unwrap();
    Specimens::new(concat!(env!("CARGO_MANIFEST_DIR"), "/..").as_ref(), parser).unwrap()
});

fuzz_target!(|input: &[u8]| {
    SPECIMENS.attempt(input);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    if size > HEAD_LEN && !seed.is_multiple_of(SEED_EVERY) {
        return fuzzer_mutate(data, size, max_size);
    }
    let [_, file, choices, _] = seed.to_le_bytes();
    let input = SPECIMENS.seed([file, choices]);
    let len = input.len().min(max_size);
    data[..len].copy_from_slice(&input[..len]);
    len
});
