//! Compiles the shim against the plugin headers of the compiler that `GCC` names.

use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=GCC");
    println!("cargo::rerun-if-changed=shim");
    let gcc = std::env::var("GCC").unwrap_or_else(|_| "gcc".into());
    let output = Command::new(&gcc).arg("-print-file-name=plugin").output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {gcc}: {error}"));
    let plugin = PathBuf::from(String::from_utf8_lossy(&output.stdout).trim());
    let mut build = cc::Build::new();
    // GCC's headers need GMP's, which a compiler in a prefix of its own has there.
    if let Some(prefix) = Path::new(&gcc).ancestors().nth(2) {
        build.flag("-idirafter").flag(prefix.join("include"));
    }
    (build.cpp(true).warnings(false).debug(false))
        .include(plugin.join("include"))
        .flag("-fno-rtti")
        .files(
            ["plugin", "read", "write", "numbers", "strips", "sums"]
                .map(|name| format!("shim/{name}.cpp")),
        )
        .compile("shim");
}
