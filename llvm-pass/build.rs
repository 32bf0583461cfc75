//! Compiles the shim against the LLVM that `LLVM_CONFIG` names.

use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-changed=shim.cpp");
    let version = llvm_config("--version");
    let major: Option<u32> = version.split('.').next().and_then(|it| it.parse().ok());
    let words = if major >= Some(22) { "5" } else { "4" };
    println!("cargo::rustc-env=PLUGIN_INFO_WORDS={words}");
    let mut build = cc::Build::new();
    build.define("PLUGIN_INFO_WORDS", words);
    build.compiler(Path::new(&llvm_config("--bindir")).join("clang++"));
    for flag in llvm_config("--cxxflags").split_whitespace() {
        build.flag(flag);
    }
    (build.cpp(true).warnings(false).debug(false))
        .file("shim.cpp")
        .compile("shim");
}

fn llvm_config(option: &str) -> String {
    let program = std::env::var("LLVM_CONFIG").unwrap_or_else(|_| "llvm-config-19".into());
    let output = Command::new(&program).arg(option).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
