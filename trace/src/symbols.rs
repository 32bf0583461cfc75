//! Where in the source each MPI call site and each of its callers is. It is looked up when a run ends, since the binaries
//! may be gone or rebuilt by the time the run is viewed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By module, then by the offset of the return address.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbols(pub(crate) BTreeMap<String, BTreeMap<u64, Symbol>>);

/// As much as the module's debug information and symbol table tell.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol {
    /// The linkage name.
    pub function: Option<String>,
    /// The path under which the run holds its copy.
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The calls that the compiler inlined to get here, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined_into: Vec<Symbol>,
}

impl Symbol {
    pub fn with_callers(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.inlined_into)
    }
}

impl Symbols {
    pub fn get(&self, module: &str, offset: u64) -> Option<&Symbol> {
        self.0.get(module)?.get(&offset)
    }

    pub fn insert(&mut self, module: &str, offset: u64, symbol: Symbol) {
        let sites = self.0.entry(module.to_owned()).or_default();
        sites.insert(offset, symbol);
    }

    /// Each site's module and source file.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().flat_map(|(module, sites)| {
            let all = (sites.values()).flat_map(Symbol::with_callers);
            all.filter_map(|site| Some((module.as_str(), site.file.as_deref()?)))
        })
    }

    /// The programs and libraries that made MPI calls.
    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}
