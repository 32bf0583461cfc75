//! Static functions of one name, in files of one name: `cg/impl.c` and `gmres/impl.c`.
//!
//! Their directories cannot be part of their identity, since two builds are often made in two
//! places. The order of their paths is the same in both, so that is used. A header is one file by
//! whichever path it is reached, and so are its copies.

use std::path::{Component, Path, PathBuf};

use rustc_hash::FxHashMap;

use super::Program;
use super::lower::callee_key;
use crate::position::FunctionIndex;

struct Static {
    index: usize,
    path: PathBuf,
    /// The digest of its file's text, if that is a header.
    header: Option<[u8; 16]>,
}

impl Program {
    pub(super) fn tell_statics_apart(&mut self) {
        let statics = Vec::from_iter((0..self.functions.len()).filter_map(|it| self.static_at(it)));
        let mut first_copies: FxHashMap<_, &Path> = FxHashMap::default();
        let key = |it: &Static| Some((self.functions[it.index].identity, it.header?));
        for (key, it) in statics.iter().filter_map(|it| Some((key(it)?, it))) {
            let first = first_copies.entry(key).or_insert(&it.path);
            *first = (*first).min(&it.path);
        }
        let statics = Vec::from_iter(statics.iter().map(|it| {
            (
                it.index,
                key(it).map_or(it.path.as_path(), |key| first_copies[&key]),
            )
        }));
        let mut paths: FxHashMap<(u64, usize), Vec<&Path>> = FxHashMap::default();
        for &(index, path) in &statics {
            let info = &self.functions[index];
            for side in (0..2).filter(|&side| info.in_run[side]) {
                paths.entry((info.identity, side)).or_default().push(path);
            }
        }
        for same_name in paths.values_mut() {
            same_name.sort_unstable();
            same_name.dedup();
        }
        let ordinal = |&(index, path): &(usize, &Path)| {
            let info = &self.functions[index];
            let same_name = &paths[&(info.identity, usize::from(!info.in_run[0]))];
            let ordinal = same_name.partition_point(|other| *other < path);
            (index, ordinal as u64)
        };
        for (index, ordinal) in statics.iter().map(ordinal).collect::<Vec<_>>() {
            let info = &mut self.functions[index];
            info.identity = info.identity.wrapping_add(ordinal);
            info.key = callee_key(info.key, ordinal);
        }
    }

    fn static_at(&self, index: usize) -> Option<Static> {
        let function = self.function(FunctionIndex(index as u32));
        function.static_in.as_ref()?;
        let module = self.module_of(FunctionIndex(index as u32));
        let file = module.files.get(function.location.file as usize);
        let path = without_detours(file.map_or("", |file| &file.path));
        let is_header =
            (path.extension()).is_some_and(|it| it.as_encoded_bytes().starts_with(b"h"));
        let header = file.and_then(|file| file.md5).filter(|_| is_header);
        Some(Static {
            index,
            path,
            header,
        })
    }
}

/// `a/../b/x.h` as `b/x.h`. The files may be on another machine, so no link is looked at.
fn without_detours(path: &str) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in Path::new(path).components() {
        if part != Component::ParentDir || !direct.pop() {
            direct.push(part);
        }
    }
    direct
}
