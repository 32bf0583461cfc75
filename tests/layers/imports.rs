//! Follows the paths that a module holds to the modules that they import.

use std::collections::BTreeSet;

use crate::source::{Crate, Mention, Path, joined};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Module(Path),
    /// Another crate, or a name that is local to a function.
    Outside(String),
}

pub struct Import {
    pub from: Path,
    pub to: Target,
    /// The file and the path as it is written there.
    pub shown: String,
}

pub fn all(source: &Crate) -> Vec<Import> {
    let mut imports = Vec::new();
    for (from, module) in &source.modules {
        let mut used = BTreeSet::new();
        for (how, path) in &module.mentions {
            let mut search = Search::new(source, matches!(how, Mention::Use | Mention::ReExport));
            let mut found = search.follow(from, path);
            if let (Mention::MacroCall, Target::Outside(name)) = (how, &found)
                && let Some((home, _)) =
                    (source.modules.iter()).find(|it| it.1.macros.contains(name))
            {
                found = Target::Module(home.clone());
            }
            if *how == Mention::ReExport && found.is_within(from) {
                continue;
            }
            let mut targets = BTreeSet::from_iter(search.re_exporters.into_iter().chain([found]));
            // Code that only repeats what a `use` imports would make the failures hard to read.
            match how {
                Mention::Use => used.extend(targets.iter().cloned()),
                _ => targets.retain(|to| !used.contains(to)),
            }
            imports.extend(targets.into_iter().map(|to| Import {
                from: from.clone(),
                to,
                shown: format!("{}: {}", module.file, path.join("::")),
            }));
        }
    }
    imports
}

/// Where the item that `path` names in the module `from` is defined.
pub fn definition(source: &Crate, from: &Path, path: &[String]) -> Target {
    Search::new(source, false).follow(from, path)
}

impl Target {
    fn is_within(&self, folder: &Path) -> bool {
        matches!(self, Self::Module(path) if path.starts_with(folder))
    }
}

struct Search<'a> {
    source: &'a Crate,
    /// In code, a last segment that is spelt like a module is a variable or a function.
    may_end_in_module: bool,
    /// Modules on the way that pass the item on from outside their own subtree.
    re_exporters: Vec<Target>,
    /// Globs can import each other, and `use anyhow::anyhow` seems to import itself.
    tried: BTreeSet<(Path, String)>,
}

impl<'a> Search<'a> {
    fn new(source: &'a Crate, may_end_in_module: bool) -> Self {
        Self {
            source,
            may_end_in_module,
            re_exporters: Vec::new(),
            tried: BTreeSet::new(),
        }
    }

    fn follow(&mut self, from: &Path, path: &[String]) -> Target {
        let mut here = from.clone();
        for (at, segment) in path.iter().enumerate() {
            let may_be_module = self.may_end_in_module || at + 1 < path.len();
            let is_module = self.source.modules.contains_key(&joined(&here, segment));
            match segment.as_str() {
                "crate" if may_be_module => here.clear(),
                "super" if may_be_module => drop(here.pop()),
                "self" => {}
                _ if may_be_module && is_module => here.push(segment.clone()),
                _ => {
                    return match self.look_up(&here, &path[at..]) {
                        Some(found) => found,
                        None if at == 0 || is_module => Target::Outside(segment.clone()),
                        // A glob, or an item that a macro defines.
                        None => Target::Module(here),
                    };
                }
            }
        }
        // Naming a folder that one is in imports nothing yet.
        Target::Module(if from.starts_with(&here) {
            from.clone()
        } else {
            here
        })
    }

    /// Follows a path whose first segment is an item of `here`, or a name that it imports.
    fn look_up(&mut self, here: &Path, path: &[String]) -> Option<Target> {
        let (module, name) = (&self.source.modules[here], &path[0]);
        if module.defined.contains(name) {
            return Some(Target::Module(here.clone()));
        }
        if !self.tried.insert((here.clone(), name.clone())) {
            return None;
        }
        let found = match module.aliases.get(name) {
            Some(original) => self.follow(here, &[original, &path[1..]].concat()),
            None => (module.globs.iter())
                .find_map(|glob| self.look_up(&self.globbed_module(here, glob)?, path))?,
        };
        if !found.is_within(here) {
            self.re_exporters.push(Target::Module(here.clone()));
        }
        Some(found)
    }

    /// The module of a glob, if it is written without an alias.
    fn globbed_module(&self, from: &Path, glob: &[String]) -> Option<Path> {
        let mut here = from.clone();
        for segment in glob {
            match segment.as_str() {
                "crate" => here.clear(),
                "super" => drop(here.pop()),
                "self" => {}
                _ => here.push(segment.clone()),
            }
        }
        self.source.modules.contains_key(&here).then_some(here)
    }
}
