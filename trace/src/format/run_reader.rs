//! Opens a run of any format. This is the one place that looks at the version.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::rank_reader::Files;
use super::{RankReader, VERSION, files, layout, v1, v2};
use crate::manifest::Manifest;
use crate::map::{Module, module_hash};
use crate::program::LoadedModule;
use crate::surroundings::Surroundings;
use crate::symbols::Symbols;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}; name a directory that `provscope record` wrote", .path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is damaged, or not provscope's ({cause}); copy or record the run again", .path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{} has run format {format}, and this provscope reads up to {VERSION}; install a newer provscope",
        .path.display()
    )]
    Newer { path: PathBuf, format: u64 },
}

impl Error {
    fn of(path: PathBuf, cause: io::Error) -> Self {
        match cause.kind() {
            ErrorKind::InvalidData => Self::damaged(path, cause),
            _ => Self::Unreadable { path, cause },
        }
    }

    fn damaged(path: PathBuf, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self::Damaged { path, cause }
    }
}

#[derive(Clone, Copy)]
enum Version {
    V1 = 1,
    V2 = 2,
}

#[derive(Clone)]
pub struct RunReader {
    pub path: PathBuf,
    pub manifest: Manifest,
    version: Version,
}

impl RunReader {
    pub fn open(run: &Path) -> Result<Self, Error> {
        let path = layout::manifest(run);
        let bytes = files::read_plain(&path).map_err(|cause| Error::of(path.clone(), cause))?;
        let fields: Value =
            serde_json::from_slice(&bytes).map_err(|cause| Error::damaged(path.clone(), cause))?;
        // Every later format keeps this one field. Its long name also tells a run from other
        // directories that have a `manifest.json`.
        let (version, manifest) = match fields["provscope_format"].as_u64() {
            Some(1) => (Version::V1, v1::decode_manifest(fields)),
            Some(2) => (Version::V2, v2::decode_manifest(fields)),
            Some(format @ 3..) => return Err(Error::Newer { path, format }),
            _ => return Err(Error::damaged(path, "it names no `provscope_format`")),
        };
        Ok(Self {
            path: run.to_owned(),
            manifest: manifest.map_err(|cause| Error::damaged(path, cause))?,
            version,
        })
    }

    /// All that a run of any format may consist of, with the manifest last.
    pub fn parts(run: &Path) -> [PathBuf; 9] {
        [
            layout::logged(run),
            layout::baseline(run),
            layout::surroundings(run),
            layout::ranks(run),
            layout::maps(run),
            layout::sources(run),
            layout::symbols(run),
            v1::symbols(run),
            layout::manifest(run),
        ]
    }

    /// The number of the run's format.
    pub fn format(&self) -> u32 {
        self.version as u32
    }

    /// Whether its logs hold the calls on files and windows.
    pub fn has_accesses(&self) -> bool {
        !matches!(self.version, Version::V1)
    }

    /// The ranks that left something, in order.
    pub fn ranks(&self) -> io::Result<Vec<u32>> {
        files::list(&layout::ranks(&self.path), |name| match self.version {
            Version::V1 => name.parse().ok(),
            Version::V2 => v2::rank_number(name),
        })
    }

    pub fn rank(&self, rank: u32) -> io::Result<RankReader> {
        let files = match self.version {
            Version::V1 => Files::V1(v1::RankFiles::open(&self.path, rank)?),
            Version::V2 => Files::V2(v2::RankFiles::open(layout::rank(&self.path, rank))?),
        };
        Ok(RankReader::new(files))
    }

    /// The files that a rank has on disk.
    pub fn rank_files(&self, rank: u32) -> io::Result<Vec<(PathBuf, Metadata)>> {
        let paths = match self.version {
            Version::V1 => v1::RankFiles::open(&self.path, rank)?.paths()?,
            Version::V2 => {
                let path = layout::rank(&self.path, rank);
                vec![path.with_extension(layout::LIVE), path]
            }
        };
        Ok(existing(paths))
    }

    /// The files that all ranks share.
    pub fn shared_files(&self) -> Vec<(PathBuf, Metadata)> {
        let mut paths = vec![
            layout::manifest(&self.path),
            self.symbols_path(),
            layout::surroundings(&self.path),
        ];
        for directory in [layout::sources(&self.path), layout::maps(&self.path)] {
            let files = files::list(&directory, |name| Some(directory.join(name)));
            paths.extend(files.unwrap_or_default());
        }
        existing(paths)
    }

    /// Whether a rank's file is written through a mapping, which changes neither its size nor time.
    pub fn is_mapped(file: &Path) -> bool {
        (file.extension()).is_some_and(|it| it == layout::LIVE || it == v1::TAIL)
    }

    /// Why a process went on unrecorded, if one did. If it was of a second MPI job, no rank shows that.
    pub fn stop_cause(&self) -> Option<String> {
        let marker = match self.version {
            Version::V1 => v1::stopped(&self.path),
            Version::V2 => layout::stopped(&self.path),
        };
        marker.symlink_metadata().ok()?;
        Some(match files::read_plain(&marker).unwrap_or_default() {
            cause if cause.is_empty() => "a write failed, or a second MPI job was started".into(),
            cause => String::from_utf8_lossy(&cause).into_owned(),
        })
    }

    /// Empty for a run that no `record` or `replay` saw to its end.
    pub fn symbols(&self) -> Result<Symbols, Error> {
        let path = self.symbols_path();
        let decode = |bytes: Vec<u8>| match self.version {
            Version::V1 => v1::decode_symbols(&bytes),
            Version::V2 => serde_json::from_slice(&bytes),
        };
        match self.read_file(&path) {
            Ok(bytes) => decode(bytes).map_err(|cause| Error::damaged(path, cause)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Symbols::default()),
            Err(cause) => Err(Error::of(path, cause)),
        }
    }

    /// `None` for a run of format 1, or one that no `record` or `replay` saw to its end.
    pub fn surroundings(&self) -> Result<Option<Surroundings>, Error> {
        let path = layout::surroundings(&self.path);
        match v2::read_file(&path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|it| Error::damaged(path, it)),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(Error::of(path, cause)),
        }
    }

    /// The copy of the source file that a map or a call site names as `path`.
    pub fn source(&self, path: &str) -> io::Result<Vec<u8>> {
        files::check_directory(&layout::sources(&self.path))?;
        self.read_file(&layout::source(&self.path, path))
    }

    /// The hashes of the maps that are there, in order.
    pub fn maps(&self) -> io::Result<Vec<u64>> {
        files::list(&layout::maps(&self.path), |name| {
            u64::from_str_radix(name.strip_suffix(".map")?, 16).ok()
        })
    }

    /// The error names the file.
    pub fn module(&self, hash: u64) -> Result<LoadedModule, String> {
        let path = layout::map(&self.path, hash);
        let decode = |bytes: Vec<u8>| match self.version {
            _ if module_hash(&bytes) != hash => Err("it fails its checksum".to_owned()),
            Version::V1 => v1::decode_map(&bytes),
            Version::V2 => Module::decode(&bytes),
        };
        let bytes = files::read_plain(&path).map_err(|cause| cause.to_string());
        let map = bytes.and_then(decode);
        let map = map.map_err(|cause| format!("{}: {cause}", path.display()))?;
        let map = map.into();
        Ok(LoadedModule { hash, map })
    }

    fn symbols_path(&self) -> PathBuf {
        match self.version {
            Version::V1 => v1::symbols(&self.path),
            Version::V2 => layout::symbols(&self.path),
        }
    }

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.version {
            Version::V1 => files::read_plain(path),
            Version::V2 => v2::read_file(path),
        }
    }
}

fn existing(paths: Vec<PathBuf>) -> Vec<(PathBuf, Metadata)> {
    let with_metadata = |path: PathBuf| path.symlink_metadata().ok().map(|found| (path, found));
    paths.into_iter().filter_map(with_metadata).collect()
}
