//! What `record` finds around a job once it has ended: its files, and how it was built.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Surroundings {
    pub compilers: BTreeSet<String>,
    /// Those of the compilers' flags that can change a result, where debug information has them.
    pub flags: BTreeSet<String>,
    /// The source files that the debug information names, each with the hash of the run's copy.
    pub sources: BTreeMap<String, u64>,
    /// By rank, and then in the order of opening.
    pub files: Vec<File>,
    /// The functions that the program links, and through which it can print unseen.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unseen_printing: BTreeSet<String>,
    /// Whether the job wrote, made or removed a file, a directory or a link.
    #[serde(default)]
    pub has_changed_files: bool,
    /// The paths that the job made and left, other than by opening them: directories, links, and files of MPI-IO.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub made: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct File {
    /// As the program gave it.
    pub name: String,
    /// The run holds a copy under this name, if the file is a short text.
    pub path: String,
    pub role: Role,
    /// The first rank to open it.
    pub rank: u32,
    /// `None` for an input that the job has changed, and for an output that could not be read.
    pub hash: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Input,
    Output,
}
