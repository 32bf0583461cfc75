//! The program map: what the pass knows about one object file, and all that a reader needs to
//! turn decisions back into blocks.
//!
//! A function's blocks are stored in the order of [`arrange`]: topological once back edges are
//! removed, with each loop a contiguous range that starts at its header.

mod arrange;
mod check;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use crate::source::FORTRAN_MAIN;

pub use arrange::{Arrangement, arrange, reverse_postorder};

/// Loops nested deeper than this within one function are refused.
pub const MAX_LOOP_DEPTH: usize = 250;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub files: Vec<SourceFile>,
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// As the compiler was given it. Empty for a file that was included, but has no traced code.
    pub name: String,
    /// Absolute, on the machine that compiled it.
    pub path: String,
    /// MD5 of the text that was compiled, where the compiler gave it.
    pub md5: Option<[u8; 16]>,
}

/// A place in the source. Line 0 means unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// Into [`Module::files`].
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Function {
    /// The linkage name.
    pub name: String,
    /// For a static function, the last component of its file's path: builds in two directories
    /// must agree on it.
    pub static_in: Option<String>,
    pub location: Location,
    /// A call starts in block 0.
    pub blocks: Vec<Block>,
    /// By header, so outer loops come before the ones inside them.
    pub loops: Vec<Loop>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Block {
    /// Set only where a foreign format has names of its own.
    pub name: Option<String>,
    /// Each source line that the block has code on, in order of first use.
    pub lines: Vec<Location>,
    /// Every call that may lead to traced code or MPI. Calls that never can are left out.
    pub calls: Vec<CallSite>,
    pub exit: Exit,
    pub exit_location: Location,
    /// Blocks where an exception or `longjmp` from this one may land.
    pub landings: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Exit {
    Jump(u32),
    /// A decision token picks one of these, unless the block is in a counted loop.
    Decide(Vec<u32>),
    #[default]
    Return,
    /// `unreachable`, or an exception on its way out: only a `RESUME` token can follow.
    Abandon,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallSite {
    pub callee: Callee,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Callee {
    /// This module's function with that index. No token marks the call or its return.
    Known(u32),
    /// A symbol that the linker resolves. Traced functions and MPI calls under it announce
    /// themselves, and a `RETURNED` token ends it.
    Open(String),
    /// Like `Open`, through a pointer.
    Indirect,
}

/// The blocks from `header` up to, and without, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loop {
    pub header: u32,
    pub end: u32,
    /// One `COUNT` token stands for a whole run of the loop. It is entered only at its header,
    /// holds no loop, writes no other token, and each block has one successor inside it.
    pub counted: bool,
}

impl SourceFile {
    pub fn has_code(&self) -> bool {
        !self.name.is_empty()
    }
}

impl Loop {
    pub fn contains(&self, block: u32) -> bool {
        (self.header..self.end).contains(&block)
    }
}

impl Exit {
    pub fn successors(&self) -> &[u32] {
        match self {
            Self::Jump(next) => std::slice::from_ref(next),
            Self::Decide(choices) => choices,
            Self::Return | Self::Abandon => &[],
        }
    }
}

impl Function {
    pub fn is_main(&self) -> bool {
        let program = self.name.strip_prefix(FORTRAN_MAIN);
        self.name == "main" || program.is_some_and(|name| !name.contains('.'))
    }

    /// Which function this is, in any build.
    pub fn identity(&self) -> u64 {
        let file = self.static_in.as_deref().unwrap_or_default();
        xxh3_64_with_seed(self.name.as_bytes(), xxh3_64(file.as_bytes()))
    }

    /// A hash of the control flow alone: no lines, and nothing of how it is encoded.
    pub fn shape(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        for block in &self.blocks {
            let successors = block.exit.successors();
            let sizes = [block.calls.len(), successors.len(), block.landings.len()];
            let returns = u32::from(block.exit == Exit::Return);
            let sizes = sizes.map(|size| size as u32);
            let parts = [&sizes, successors, &block.landings, &[returns]];
            for word in parts.into_iter().flatten() {
                hasher.update(&word.to_le_bytes());
            }
        }
        hasher.digest()
    }
}

impl Module {
    /// Notes whose control flow this is. It is kept as a last file with no path, so that the
    /// encoding stays that of format 1.
    pub fn compiled_by(mut self, name: String) -> Self {
        self.files.push(SourceFile {
            name,
            ..SourceFile::default()
        });
        self
    }

    /// The compiler, and those of its settings that change the control flow. `None` for clang,
    /// which has no such settings.
    pub fn compiler(&self) -> Option<&str> {
        let note = self
            .files
            .last()
            .filter(|it| it.path.is_empty() && it.name.starts_with("GCC "));
        note.map(|it| it.name.as_str())
    }

    /// The files, without the note of the compiler.
    pub fn sources(&self) -> &[SourceFile] {
        &self.files[..self.files.len() - usize::from(self.compiler().is_some())]
    }

    /// Empty for a call through a pointer.
    pub fn name_of<'a>(&'a self, callee: &'a Callee) -> &'a str {
        match callee {
            Callee::Known(index) => &self.functions[*index as usize].name,
            Callee::Open(name) => name,
            Callee::Indirect => "",
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        postcard::to_stdvec(self).expect("a map has only plain data")
    }

    /// Reads a map, and checks everything that a reader indexes with.
    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        let module: Self = postcard::from_bytes(bytes).map_err(|error| error.to_string())?;
        module.checked()
    }

    /// Reads the maps in a program's [`crate::hooks::MAP_SECTION`], each with its hash.
    pub fn decode_section(mut bytes: &[u8]) -> impl Iterator<Item = (u64, Self)> {
        std::iter::from_fn(move || {
            let (module, rest) = postcard::take_from_bytes(bytes).ok()?;
            let hash = module_hash(&bytes[..bytes.len() - rest.len()]);
            bytes = rest;
            Some((hash, module))
        })
    }

    pub(crate) fn checked(mut self) -> Result<Self, String> {
        self.rename_regions();
        self.check().map(|()| self)
    }

    /// Clang numbers the functions that it makes for OpenMP by a count over the whole file, which
    /// `-g` changes. They are numbered among their namesakes instead.
    fn rename_regions(&mut self) {
        let mut counts = rustc_hash::FxHashMap::<String, u32>::default();
        for function in (self.functions.iter_mut()).filter(|it| it.name.contains(".omp_")) {
            let name = function.name.replace("_debug__", "");
            let parts = name.split('.').filter(|part| part.parse::<u32>().is_err());
            let name = Vec::from_iter(parts).join(".");
            function.name = match counts
                .entry(name.clone())
                .and_modify(|n| *n += 1)
                .or_default()
            {
                0 => name,
                number => format!("{name}.{number}"),
            };
        }
    }
}

/// A name without the number that LLVM adds to make it unique.
pub fn without_number(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// Names a module, and is the checksum of its encoded map.
pub fn module_hash(encoded: &[u8]) -> u64 {
    xxh3_64(encoded)
}

/// The 56-bit id by which tokens name a module's function.
pub fn function_id(module_hash: u64, index: u32) -> u64 {
    xxh3_64_with_seed(&index.to_le_bytes(), module_hash) >> 8
}
