//! A GCC that the plugin can be built for.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::libraries::PLUGIN;
use super::tool;

const OLDEST: u32 = 12;

pub struct Gcc {
    /// `gcc`, `g++` or `gfortran`.
    pub path: PathBuf,
    pub version: String,
}

impl Gcc {
    pub fn at(path: PathBuf) -> Result<Self> {
        let version = tool::output_of(Command::new(&path).arg("-dumpfullversion"))?;
        let gcc = Self {
            path,
            version: version.trim().to_owned(),
        };
        let Self { path, version } = &gcc;
        ensure!(
            gcc.major() >= OLDEST,
            "{} is version {version}; provscope needs GCC {OLDEST} or newer",
            path.display()
        );
        Ok(gcc)
    }

    fn major(&self) -> u32 {
        let major = self.version.split('.').next();
        major.and_then(|it| it.parse().ok()).unwrap_or(0)
    }

    /// The plugin for this GCC, which is built on first use.
    pub fn plugin(&self) -> Result<PathBuf> {
        PLUGIN.cached_or_built(&self.key()?, || Ok(self.path.clone()))
    }

    /// Two builds of one version may be configured so that their structures differ.
    pub(super) fn key(&self) -> Result<String> {
        let directory = tool::output_of(Command::new(&self.path).arg("-print-file-name=plugin"))?;
        let settings = fs::read(format!("{}/include/auto-host.h", directory.trim_end())).ok();
        let settings = settings.with_context(|| {
            format!(
                "the plugin headers for {} are missing; install them \
                 (Debian, Ubuntu: gcc-{}-plugin-dev; Fedora, RHEL: gcc-plugin-devel)",
                self.path.display(),
                self.major()
            )
        })?;
        Ok(format!(
            "gcc-{}-{:08x}",
            self.version,
            xxh3_64(&settings) as u32
        ))
    }
}
