//! Names each block by the code that it starts with, which an edit elsewhere leaves alone.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Sources;
use crate::map::{Block, Function, Location, Module};
use crate::source::Language;

pub(super) struct Statements<'a> {
    sources: Sources<'a>,
    /// By run and path: each line as written, and its code.
    files: FxHashMap<(usize, String), Option<Vec<[String; 2]>>>,
}

impl<'a> Statements<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        let files = FxHashMap::default();
        Self { sources, files }
    }

    /// One for each block. `None` if the run lacks the function's source.
    pub fn of(
        &mut self,
        side: usize,
        module: &Module,
        function: &Function,
    ) -> Option<Vec<Option<u64>>> {
        self.line(side, module, function.location)?;
        let name = |block: &Block| {
            let start = *block.lines.first()?;
            let [written, code] = self.line(side, module, start)?;
            let (before, from) =
                written.split_at_checked(start.column.saturating_sub(1) as usize)?;
            let before = before.chars().filter(|c| !c.is_whitespace()).count();
            // A brace says nothing of which block this is.
            (!from.starts_with(['{', '}']))
                .then(|| xxh3_64_with_seed(code.as_bytes(), before as u64 + 1))
        };
        Some(function.blocks.iter().map(name).collect())
    }

    fn line(&mut self, side: usize, module: &Module, at: Location) -> Option<&[String; 2]> {
        let path = &module.files.get(at.file as usize)?.path;
        let lines = self.files.entry((side, path.clone())).or_insert_with(|| {
            let text = (self.sources)(side, path)?;
            let lines = text.lines().zip(Language::of(path).code_lines(&text));
            Some(
                lines
                    .map(|(written, code)| [written.to_owned(), code])
                    .collect(),
            )
        });
        lines.as_ref()?.get(at.line.checked_sub(1)? as usize)
    }
}
