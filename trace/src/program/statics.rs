//! Static functions of one name, in files of one name: `cg/impl.c` and `gmres/impl.c`.
//!
//! Their directories cannot be part of their identity, since two builds are often made in two
//! places. The order of their paths is the same in both, so that is used.

use rustc_hash::FxHashMap;

use super::Program;
use super::lower::callee_key;
use crate::position::FunctionIndex;

impl Program {
    pub(super) fn tell_statics_apart(&mut self) {
        let mut paths: FxHashMap<(u64, usize), Vec<&str>> = FxHashMap::default();
        let statics: Vec<_> = (0..self.functions.len())
            .filter_map(|index| Some((index, self.path_of_static(index)?)))
            .collect();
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
        let ordinal = |&(index, path): &(usize, &str)| {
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

    fn path_of_static(&self, index: usize) -> Option<&str> {
        let function = self.function(FunctionIndex(index as u32));
        function.static_in.as_ref()?;
        let module = self.module_of(FunctionIndex(index as u32));
        let file = module.files.get(function.location.file as usize);
        Some(file.map_or("", |file| &file.path))
    }
}
