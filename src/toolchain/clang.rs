//! Finds a clang that the pass can be built for.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::libraries::PASS;
use super::tool;

const VARIABLE: &str = "PROVSCOPE_CLANG";
const OLDEST: u32 = 14;

pub struct Clang {
    pub path: PathBuf,
    pub major: u32,
}

impl Clang {
    /// The one that the user names, or else the newest usable one on `PATH`.
    pub fn find() -> Result<Self> {
        if let Some(path) = tool::named_by(VARIABLE)? {
            return Self::at(path);
        }
        let mut found: Vec<_> = on_path().filter_map(|path| Self::at(path).ok()).collect();
        found.sort_by_key(|clang| Reverse(clang.major));
        // If none is usable, take the newest, so that the error names what that one lacks.
        let best = found.iter().position(Self::is_usable).unwrap_or(0);
        found.into_iter().nth(best).with_context(|| {
            format!(
                "no clang {OLDEST} or newer is on PATH; install one \
                 (Debian, Ubuntu: clang and llvm-dev), or name it in {VARIABLE}, or install GCC's \
                 plugin headers (gcc-VERSION-plugin-dev)"
            )
        })
    }

    pub(super) fn is_named() -> bool {
        env::var_os(VARIABLE).is_some_and(|name| !name.is_empty())
    }

    pub(super) fn is_usable(&self) -> bool {
        PASS.is_built(&self.key()) || self.llvm_config().is_ok()
    }

    pub(super) fn at(path: PathBuf) -> Result<Self> {
        // Every compilation comes through here, and starting clang takes longer than reading a name.
        let major = match major_in_name(&path.canonicalize()?) {
            Some(major) => major,
            None => ask_major(&path)?,
        };
        let name = path.display();
        ensure!(
            major >= OLDEST,
            "{name} is version {major}; name clang {OLDEST} or newer in {VARIABLE}"
        );
        Ok(Self { path, major })
    }

    /// The pass for this clang, which is built on first use.
    pub fn pass(&self) -> Result<PathBuf> {
        let built = || PASS.cached_or_built(&self.key(), || self.llvm_config());
        PASS.shipped(&self.key()).map_or_else(built, Ok)
    }

    fn key(&self) -> String {
        format!("llvm-{}", self.major)
    }

    pub fn has_openmp(&self) -> bool {
        let arguments = ["-fopenmp", "-include", "omp.h", "-E", "-x", "c", "-"];
        tool::output_of(Command::new(&self.path).args(arguments)).is_ok()
    }

    /// The `llvm-config` of this clang's LLVM, provided that its headers are installed.
    fn llvm_config(&self) -> Result<PathBuf> {
        let major = self.major;
        let beside = self.path.canonicalize()?.with_file_name("llvm-config");
        let versioned = which::which(format!("llvm-config-{major}"));
        let has_headers = |config: &PathBuf| {
            let prefix = config.canonicalize().unwrap_or_default();
            let prefix = prefix.ancestors().nth(2);
            prefix.is_some_and(|prefix| prefix.join("include/llvm/Passes").is_dir())
        };
        let found = versioned.into_iter().chain([beside]).find(has_headers);
        found.with_context(|| {
            format!(
                "the LLVM headers for {} are missing; install them (Debian, Ubuntu: llvm-{major}-dev)",
                self.path.display()
            )
        })
    }
}

fn on_path() -> impl Iterator<Item = PathBuf> {
    let directories: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let entries = directories.into_iter().flat_map(fs::read_dir).flatten();
    let paths = entries.flatten().map(|entry| entry.path());
    paths.filter(|path| path.ends_with("clang") || major_in_name(path).is_some())
}

/// Reads the version from `clang-19`, or from Debian's `llvm-19/bin/clang`.
fn major_in_name(path: &Path) -> Option<u32> {
    let (named, prefix) = match path.ends_with("bin/clang") {
        true => (path.ancestors().nth(2)?, "llvm-"),
        false => (path, "clang-"),
    };
    tool::file_name(named).strip_prefix(prefix)?.parse().ok()
}

fn ask_major(path: &Path) -> Result<u32> {
    let macros = tool::output_of(Command::new(path).args(["-dM", "-E", "-x", "c", "-"]))?;
    let value = |line: &str| line.strip_prefix("#define __clang_major__ ")?.parse().ok();
    (macros.lines().find_map(value))
        .with_context(|| format!("{} is not clang; correct {VARIABLE}", path.display()))
}
