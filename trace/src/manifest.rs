//! What a run says about itself as a whole.

mod symbols;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::layout::{self, FORMAT_VERSION};

pub use symbols::{Symbol, Symbols};

/// The environment variables that tell the library in the user's process what to do.
pub mod env {
    /// The run directory to write. Without it the library does nothing.
    pub const RECORD: &str = "PROVSCOPE_RECORD";
    /// The run whose decisions to force.
    pub const REPLAY: &str = "PROVSCOPE_REPLAY";
    /// Set to `1`, a replay leaves `MPI_Wtime` alone.
    pub const LIVE_CLOCK: &str = "PROVSCOPE_LIVE_CLOCK";
    /// Names of counters, with commas between them.
    pub const COUNTERS: &str = "PROVSCOPE_COUNTERS";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    /// Its long name also tells a run from other directories that have a `manifest.json`.
    #[serde(rename = "provscope_format")]
    pub format: u32,
    /// The release that wrote the run.
    pub version: String,
    pub command: Vec<String>,
    /// The original run, as the user named it.
    pub replay_of: Option<String>,
    pub counters: Vec<String>,
    /// `None` unless `record` or `replay` saw the whole job end.
    pub outcome: Option<Outcome>,
}

/// How the command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Exit(i32),
    Signal(i32),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}; name a directory that `provscope record` wrote", .path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is damaged, or not provscope's ({cause}); copy or record the run again", .path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{} has run format {format}, and this provscope reads up to {FORMAT_VERSION}; install a newer provscope",
        .path.display()
    )]
    Newer { path: PathBuf, format: u32 },
}

impl Manifest {
    pub fn new(command: Vec<String>) -> Self {
        Self {
            format: FORMAT_VERSION,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command,
            replay_of: None,
            counters: Vec::new(),
            outcome: None,
        }
    }

    pub fn read(run: &Path) -> Result<Self, Error> {
        /// The one field that every later format keeps.
        #[derive(Deserialize)]
        struct Versioned {
            provscope_format: std::num::NonZeroU32,
        }

        let path = layout::manifest(run);
        let bytes = read_bytes(&path)?;
        let format = parse::<Versioned>(&path, &bytes)?.provscope_format.get();
        if format > FORMAT_VERSION {
            return Err(Error::Newer { path, format });
        }
        parse(&path, &bytes)
    }

    /// Makes the directory and its manifest, unless another rank or the launcher already has.
    pub fn create(&self, run: &Path) -> io::Result<()> {
        fs::create_dir_all(run)?;
        match fs::File::create_new(layout::manifest(run)) {
            Ok(mut file) => io::Write::write_all(&mut file, &self.encode()),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        encode(self)
    }
}

fn read_bytes(path: &Path) -> Result<Vec<u8>, Error> {
    layout::read(path).map_err(|cause| Error::Unreadable {
        path: path.to_owned(),
        cause,
    })
}

fn parse<T: serde::de::DeserializeOwned>(path: &Path, bytes: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(bytes).map_err(|cause| Error::Damaged {
        path: path.to_owned(),
        cause: cause.to_string(),
    })
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec_pretty(value).expect("it has only plain data");
    bytes.push(b'\n');
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_from(text: &str) -> Result<Manifest, Error> {
        let run = tempfile::tempdir().unwrap();
        fs::write(layout::manifest(run.path()), text).unwrap();
        Manifest::read(run.path())
    }

    #[test]
    fn the_first_writer_wins() {
        let run = tempfile::tempdir().unwrap();
        let first = Manifest::new(vec!["./app".into()]);
        first.create(run.path()).unwrap();
        Manifest::new(vec![]).create(run.path()).unwrap();
        assert_eq!(Manifest::read(run.path()).unwrap(), first);
    }

    #[test]
    fn a_newer_format_says_so_whatever_else_changed() {
        let newer = read_from(r#"{"provscope_format": 7, "command": 3}"#);
        assert!(matches!(newer, Err(Error::Newer { format: 7, .. })));
    }

    #[test]
    fn another_tools_manifest_is_no_run() {
        let foreign = read_from(r#"{"format": 1, "name": "an extension"}"#);
        assert!(matches!(foreign, Err(Error::Damaged { .. })));
    }
}
