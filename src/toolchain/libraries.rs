//! The pass, the plugin and the recorder, which must match the site's LLVM, GCC and MPI.
//!
//! Each is looked for beside the binary, then in the user's cache, and otherwise built there from
//! embedded sources. A temporary directory would not do, because other nodes must see the file.
//!
//! ```text
//! PREFIX/lib/provscope/ABI-HASH/FILE
//! CACHE/provscope/lib/VERSION-HASH/FILE
//! CACHE/provscope/build/{lock, source/, target/all/}
//! ```

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::tool;
use crate::os::cache;
use crate::os::output::{say, write_bytes};

include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// Settings meant for the user's own build. `CC="provscope cc"` would make ours wait for itself.
const FOREIGN_SETTINGS: [&str; 10] = [
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "MAKEFLAGS",
    "MFLAGS",
    "CARGO_BUILD_TARGET",
    "CARGO_BUILD_BUILD_DIR",
    "MPI_PKG_CONFIG",
    "CRAY_MPICH_DIR",
];

pub struct Library {
    package: &'static str,
    file: &'static str,
    source_hash: &'static str,
    /// The variable that points the build to the tool of one LLVM, GCC or MPI.
    tool_variable: &'static str,
    /// What the build needs that we cannot check beforehand.
    needs: &'static str,
}

pub const PASS: Library = Library {
    package: "provscope-pass",
    file: "libprovscope_pass.so",
    source_hash: PASS_HASH,
    tool_variable: "LLVM_CONFIG",
    needs: "the C++ library's headers (Debian, Ubuntu: build-essential)",
};

pub const PLUGIN: Library = Library {
    package: "provscope-plugin",
    file: "libprovscope_plugin.so",
    source_hash: PLUGIN_HASH,
    tool_variable: "GCC",
    needs: "a C++ compiler and GMP's headers (Debian, Ubuntu: build-essential and libgmp-dev)",
};

pub const RECORDER: Library = Library {
    package: "provscope-intercept",
    file: "libprovscope.so",
    source_hash: INTERCEPT_HASH,
    tool_variable: "MPICC",
    needs: "a C compiler and libclang (Debian, Ubuntu: build-essential and clang)",
};

impl Library {
    fn under(&self, directory: &Path, key: &str) -> PathBuf {
        let suffix = if is_optimised() { "" } else { ".debug" };
        directory.join(format!("{key}-{}{suffix}/{}", self.source_hash, self.file))
    }

    pub fn shipped(&self, key: &str) -> Option<PathBuf> {
        let binary = std::env::current_exe().ok()?;
        let path = self.under(&binary.ancestors().nth(2)?.join("lib/provscope"), key);
        path.exists().then_some(path)
    }

    fn cached(&self, key: &str) -> Result<PathBuf> {
        Ok(self.under(&cache::root()?.join("lib"), key))
    }

    pub fn is_built(&self, key: &str) -> bool {
        self.shipped(key).is_some() || self.cached(key).is_ok_and(|path| path.exists())
    }

    /// `key` names the LLVM, GCC or MPI, and `tool` finds its `llvm-config`, `gcc` or `mpicc`.
    pub fn cached_or_built(
        &self,
        key: &str,
        tool: impl FnOnce() -> Result<PathBuf>,
    ) -> Result<PathBuf> {
        let path = self.cached(key)?;
        if path.exists() {
            return Ok(path);
        }
        let (tool, file) = (tool()?, self.file);
        which::which("cargo").with_context(|| {
            format!("{file} must be built, and cargo is not on PATH; install Rust (rustup.rs)")
        })?;
        let directory = cache::root()?.join("build");
        let _lock = lock(&directory).with_context(|| {
            let place = directory.display();
            format!("cannot build in {place}; set XDG_CACHE_HOME to a directory that you can write")
        })?;
        // Another process may have built it while we waited for the lock.
        if !path.exists() {
            say(&format!("building {file} for {key}, once"));
            let built = self.build(&directory, &tool)?;
            fs::create_dir_all(path.with_file_name(""))?;
            write_bytes(&path, &fs::read(built)?)?;
        }
        Ok(path)
    }

    fn build(&self, directory: &Path, tool: &Path) -> Result<PathBuf> {
        let (source, target) = (directory.join("source"), directory.join("target/all"));
        unpack(&source)?;
        let cargo = |words: &[&str]| {
            let mut cargo = Command::new("cargo");
            cargo.args(words).args(["--quiet", "-p", self.package]);
            cargo.args(is_optimised().then_some("--release"));
            // The recorder's hot path crosses crates. The commands gain too little to be built this way.
            cargo.args(["--config", "profile.release.lto='thin'"]);
            cargo.arg("--target-dir").arg(&target).current_dir(&source);
            cargo.env(self.tool_variable, tool);
            // The package is cleaned each time.
            cargo.env("CARGO_INCREMENTAL", "0");
            for name in FOREIGN_SETTINGS {
                cargo.env_remove(name);
            }
            tool::output_of(&mut cargo).with_context(|| {
                let Self { file, needs, .. } = self;
                format!(
                    "cannot build {file}, which needs crates from the network once, and {needs}"
                )
            })
        };
        // All libraries share their other crates. Cargo cannot tell that an MPI or a compiler has changed.
        cargo(&["clean", "-p", "mpi-sys"])?;
        cargo(&["build"])?;
        let profile = if is_optimised() { "release" } else { "debug" };
        Ok(target.join(format!(
            "{profile}/lib{}.so",
            self.package.replace('-', "_")
        )))
    }
}

/// The libraries are optimised if this binary is. Tests set the variable to try those libraries too.
fn is_optimised() -> bool {
    !cfg!(debug_assertions) || std::env::var_os("PROVSCOPE_INTERNAL_RELEASE_LIBRARIES").is_some()
}

fn lock(directory: &Path) -> std::io::Result<File> {
    fs::create_dir_all(directory)?;
    let file = File::create(directory.join("lock"))?;
    file.lock()?;
    Ok(file)
}

/// Leaves unchanged files untouched, so that cargo redoes only what it must.
fn unpack(root: &Path) -> Result<()> {
    let mut wanted = HashSet::new();
    for (name, bytes) in SOURCES {
        let path = root.join(name);
        if !fs::read(&path).is_ok_and(|old| old == *bytes) {
            fs::create_dir_all(path.with_file_name(""))?;
            write_bytes(&path, bytes)?;
        }
        wanted.insert(path);
    }
    Ok(remove_others(root, &wanted)?)
}

/// Another release's `x.rs` would clash with this one's `x/mod.rs`.
fn remove_others(directory: &Path, wanted: &HashSet<PathBuf>) -> std::io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_others(&entry.path(), wanted)?;
        } else if !wanted.contains(&entry.path()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
