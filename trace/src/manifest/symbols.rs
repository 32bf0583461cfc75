//! Where in the source each MPI call site is. It is looked up when a run ends, since the binaries
//! may be gone or rebuilt by the time the run is viewed.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Error;

/// By module, then by the offset of the return address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbols(BTreeMap<String, BTreeMap<u64, Symbol>>);

/// As much as the module's debug information and symbol table tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// The linkage name.
    pub function: Option<String>,
    /// [`crate::layout::source`] finds its copy.
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Symbols {
    pub fn path(run: &Path) -> PathBuf {
        run.join("symbols.json")
    }

    /// Empty for a run that no `record` or `replay` saw to its end.
    pub fn read(run: &Path) -> Result<Self, Error> {
        let path = Self::path(run);
        match super::read_bytes(&path) {
            Err(Error::Unreadable { cause, .. }) if cause.kind() == ErrorKind::NotFound => {
                Ok(Self::default())
            }
            bytes => super::parse(&path, &bytes?),
        }
    }

    pub fn get(&self, module: &str, offset: u64) -> Option<&Symbol> {
        self.0.get(module)?.get(&offset)
    }

    pub fn insert(&mut self, module: &str, offset: u64, symbol: Symbol) {
        let sites = self.0.entry(module.to_owned()).or_default();
        sites.insert(offset, symbol);
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        let symbols = self.0.values().flat_map(BTreeMap::values);
        symbols.filter_map(|symbol| symbol.file.as_deref())
    }

    pub fn encode(&self) -> Vec<u8> {
        super::encode(self)
    }
}
