//! The pass and the MPI library, which must match the site's LLVM and MPI.
//!
//! Each is looked for beside the binary, then in the user's cache, and otherwise built there from
//! embedded sources. The cache is no temporary directory, because other nodes must see it.
//!
//! ```text
//! PREFIX/lib/provscope/ABI-HASH/FILE
//! CACHE/provscope/lib/VERSION-HASH/FILE
//! CACHE/provscope/build/{lock, source/, target/}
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
const FOREIGN_SETTINGS: [&str; 12] = [
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "OMPI_CC",
    "MPICH_CC",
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
    /// The variable that points the build to the tool of one LLVM or MPI.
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

pub const RECORDER: Library = Library {
    package: "provscope-intercept",
    file: "libprovscope.so",
    source_hash: INTERCEPT_HASH,
    tool_variable: "MPICC",
    needs: "a C compiler and libclang (Debian, Ubuntu: build-essential and clang)",
};

/// The libraries are optimised if this binary is.
const PROFILE: &str = if cfg!(debug_assertions) {
    "dev"
} else {
    "release"
};
const PROFILE_DIRECTORY: &str = if cfg!(debug_assertions) {
    "debug"
} else {
    "release"
};

impl Library {
    fn under(&self, directory: &Path, key: &str) -> PathBuf {
        let name = format!("{key}-{}", self.source_hash);
        directory.join(name).join(self.file)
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

    pub fn cached_or_built(
        &self,
        key: &str,
        tool: impl FnOnce() -> Result<PathBuf>,
    ) -> Result<PathBuf> {
        let path = self.cached(key)?;
        if path.exists() {
            return Ok(path);
        }
        let workshop = cache::root()?.join("build");
        let mut cargo = self.cargo(&workshop);
        cargo.env(self.tool_variable, tool()?);
        if self.package == RECORDER.package {
            // mpi-sys does not rebuild when MPICC changes, but it does when a setting differs.
            let units = (xxhash_rust::xxh3::xxh3_64(key.as_bytes()) >> 40) + 1;
            let setting = format!("profile.{PROFILE}.package.mpi-sys.codegen-units={units}");
            cargo.args(["--config", &setting]);
        }
        which::which("cargo").with_context(|| {
            let file = self.file;
            format!("{file} must be built, and cargo is not on PATH; install Rust (rustup.rs)")
        })?;
        let _lock = lock(&workshop).with_context(|| {
            let place = workshop.display();
            format!("cannot build in {place}; set XDG_CACHE_HOME to a directory that you can write")
        })?;
        if !path.exists() {
            say(&format!("building {} for {key}, once", self.file));
            unpack(&workshop.join("source"))?;
            let built = self.build(&workshop, cargo)?;
            fs::create_dir_all(path.with_file_name(""))?;
            write_bytes(&path, &built)?;
        }
        Ok(path)
    }

    fn cargo(&self, workshop: &Path) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.args(["build", "--quiet", "--profile", PROFILE, "-p", self.package]);
        // The recorder's hot path crosses crates. The binaries gain too little to wait for this.
        cargo.args(["--config", "profile.release.lto='thin'"]);
        cargo.arg("--target-dir").arg(workshop.join("target"));
        cargo.current_dir(workshop.join("source"));
        for name in FOREIGN_SETTINGS {
            cargo.env_remove(name);
        }
        cargo
    }

    fn build(&self, workshop: &Path, mut cargo: Command) -> Result<Vec<u8>> {
        let name = format!("lib{}.so", self.package.replace('-', "_"));
        let outputs = workshop.join("target").join(PROFILE_DIRECTORY);
        // Builds for every MPI write this one file, and cargo would take another's for fresh.
        let _ = fs::remove_file(outputs.join("deps").join(&name));
        tool::output_of(&mut cargo).with_context(|| {
            let Self { file, needs, .. } = self;
            format!("cannot build {file}, which needs crates from the network once, and {needs}")
        })?;
        Ok(fs::read(outputs.join(name))?)
    }
}

fn lock(workshop: &Path) -> std::io::Result<File> {
    fs::create_dir_all(workshop)?;
    let file = File::create(workshop.join("lock"))?;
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
