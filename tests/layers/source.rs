//! Parses a crate into its modules, each with the names that it defines and the paths that it holds.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// The segments of a path. A module's path starts below `crate`.
pub type Path = Vec<String>;

/// Gives the text of a file, by its name under the crate's `src`.
type Files<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Default)]
pub struct Crate {
    pub modules: BTreeMap<Path, Module>,
}

#[derive(Default)]
pub struct Module {
    pub file: String,
    pub defined: BTreeSet<String>,
    pub macros: BTreeSet<String>,
    /// What each name that a `use` brings in stands for.
    pub aliases: BTreeMap<String, Path>,
    pub globs: Vec<Path>,
    pub mentions: BTreeSet<(Mention, Path)>,
    /// The type of each inherent `impl` block.
    pub impls: Vec<Path>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    Use,
    ReExport,
    Code,
    MacroCall,
}

impl Crate {
    pub fn parse(files: Files) -> Self {
        let mut parsed = Self::default();
        parsed.add_file(files, Vec::new(), &["lib.rs".to_owned()]);
        parsed
    }

    pub fn is_folder(&self, module: &Path) -> bool {
        let own_file = &self.modules[module].file;
        let mut all = self.modules.iter();
        all.any(|(path, other)| path.starts_with(module) && other.file != *own_file)
    }

    fn add_file(&mut self, files: Files, path: Path, candidates: &[String]) {
        let found = (candidates.iter()).find_map(|name| Some((name, files(name)?)));
        let (name, text) = found.unwrap_or_else(|| panic!("none of {candidates:?} exists"));
        let file = syn::parse_file(&text).unwrap_or_else(|error| panic!("{name}: {error}"));
        self.add_module(files, path, name, &file.items);
    }

    fn add_module(&mut self, files: Files, path: Path, file: &str, items: &[Item]) {
        let mut module = Module {
            file: file.to_owned(),
            ..Module::default()
        };
        for item in items {
            let (name, attributes) = name_and_attributes(item);
            if attributes.iter().any(is_cfg_test) {
                continue;
            }
            let Item::Mod(child) = item else {
                module.defined.extend(name.map(ToString::to_string));
                module.visit_item(item);
                continue;
            };
            let child_path = joined(&path, &child.ident);
            let stem = child_path.join("/");
            let candidates = [format!("{stem}.rs"), format!("{stem}/mod.rs")];
            match &child.content {
                Some((_, items)) => self.add_module(files, child_path, file, items),
                None => self.add_file(files, child_path, &candidates),
            }
        }
        self.modules.insert(path, module);
    }
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree, how: Mention) {
        let (name, alias) = match tree {
            UseTree::Path(step) => {
                return self.add_use(&joined(prefix, &step.ident), &step.tree, how);
            }
            UseTree::Group(group) => {
                return (group.items.iter()).for_each(|tree| self.add_use(prefix, tree, how));
            }
            UseTree::Glob(_) => {
                self.mentions.insert((how, joined(prefix, "*")));
                return self.globs.push(prefix.to_vec());
            }
            UseTree::Name(leaf) => (&leaf.ident, None),
            UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        let path = match name == "self" {
            true => prefix.to_vec(),
            false => joined(prefix, name),
        };
        let alias = alias.unwrap_or_else(|| path[path.len() - 1].clone());
        self.aliases.insert(alias, path.clone());
        self.mentions.insert((how, path));
    }

    /// A macro's tokens have no grammar, so every run of `a::b::c` in them counts as a path.
    fn add_tokens(&mut self, prefix: &[String], tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') {
                colons += 1;
                continue;
            }
            if std::mem::take(&mut colons) != 2 && !path.is_empty() {
                let is_call = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '!');
                let how = [Mention::Code, Mention::MacroCall][usize::from(is_call)];
                self.mentions.insert((how, [prefix, &path].concat()));
                path.clear();
            }
            match token {
                TokenTree::Ident(name) => path.push(name.to_string()),
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    self.add_tokens(&[prefix, &path].concat(), group.stream());
                    path.clear();
                }
                TokenTree::Group(group) => self.add_tokens(&[], group.stream()),
                _ => {}
            }
        }
        if !path.is_empty() {
            self.mentions
                .insert((Mention::Code, [prefix, &path].concat()));
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let how = match item.vis {
            Visibility::Inherited => Mention::Use,
            _ => Mention::ReExport,
        };
        self.add_use(&[], &item.tree, how);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.insert((Mention::Code, segments(path)));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        (self.mentions).insert((Mention::MacroCall, segments(&call.path)));
        self.add_tokens(&[], call.tokens.clone());
    }

    fn visit_item_macro(&mut self, item: &syn::ItemMacro) {
        (self.macros).extend(item.ident.as_ref().map(ToString::to_string));
        self.visit_macro(&item.mac);
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, syn::Type::Path(target)) = (&item.trait_, &*item.self_ty) {
            self.impls.push(segments(&target.path));
        }
        visit::visit_item_impl(self, item);
    }

    /// The path in `pub(in crate::x)` is no import.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

fn name_and_attributes(item: &Item) -> (Option<&syn::Ident>, &[Attribute]) {
    match item {
        Item::Const(it) => (Some(&it.ident), &it.attrs),
        Item::Enum(it) => (Some(&it.ident), &it.attrs),
        Item::Fn(it) => (Some(&it.sig.ident), &it.attrs),
        Item::Impl(it) => (None, &it.attrs),
        Item::Macro(it) => (it.ident.as_ref(), &it.attrs),
        Item::Mod(it) => (None, &it.attrs),
        Item::Static(it) => (Some(&it.ident), &it.attrs),
        Item::Struct(it) => (Some(&it.ident), &it.attrs),
        Item::Trait(it) => (Some(&it.ident), &it.attrs),
        Item::Type(it) => (Some(&it.ident), &it.attrs),
        Item::Union(it) => (Some(&it.ident), &it.attrs),
        Item::Use(it) => (None, &it.attrs),
        _ => (None, &[]),
    }
}

fn is_cfg_test(attribute: &Attribute) -> bool {
    let condition = attribute.parse_args::<syn::Ident>();
    attribute.path().is_ident("cfg") && condition.is_ok_and(|name| name == "test")
}

fn segments(path: &syn::Path) -> Path {
    (path.segments.iter().map(|it| it.ident.to_string())).collect()
}

pub fn joined(path: &[String], name: impl ToString) -> Path {
    [path, &[name.to_string()]].concat()
}
