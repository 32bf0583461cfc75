//! The rules. Each returns one line for every fault that it finds.

use std::collections::{BTreeMap, BTreeSet};

use petgraph::algo::tarjan_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::imports::{self, Target};
use crate::source::{Crate, Path};

/// `layers` lists the top-level modules, top down. `lib.rs` stands above them all.
pub fn upward_imports(source: &Crate, layers: &[&str]) -> Vec<String> {
    let depth = |module: &Path| match module.first() {
        Some(top) => Some(1 + layers.iter().position(|layer| layer == top)?),
        None => Some(0),
    };
    let unlisted = (source.modules.keys()).filter(|it| it.len() == 1 && depth(it).is_none());
    let mut faults: BTreeSet<_> =
        (unlisted.map(|it| format!("{} is in no layer", it[0]))).collect();
    for import in imports::all(source) {
        if let Target::Module(to) = &import.to
            && let (Some(own), Some(other)) = (depth(&import.from), depth(to))
            && other < own
        {
            let layer = to.first().map_or("lib.rs", String::as_str);
            faults.insert(format!("{} points up to {layer}", import.shown));
        }
    }
    Vec::from_iter(faults)
}

/// `banned` names top-level modules and other crates.
pub fn banned_imports(source: &Crate, layer: &str, banned: &[&str]) -> Vec<String> {
    let mut faults = BTreeSet::new();
    for import in imports::all(source) {
        let name = match &import.to {
            Target::Module(path) => path.first(),
            // A lone word in code may be a variable that is spelt like a layer.
            Target::Outside(name) if source.modules.contains_key(&vec![name.clone()]) => None,
            Target::Outside(name) => Some(name),
        };
        if let Some(name) = name.filter(|name| banned.contains(&name.as_str()))
            && import.from.first().is_some_and(|top| top == layer)
        {
            faults.insert(format!("{} names {name}", import.shown));
        }
    }
    Vec::from_iter(faults)
}

pub fn circles(source: &Crate) -> Vec<String> {
    // An import joins two nodes of the innermost folder that holds both of its ends. All folders
    // can share a graph, because a node is named by its folder too.
    let mut graph = DiGraph::<Path, BTreeSet<String>>::new();
    let mut nodes = BTreeMap::new();
    for import in imports::all(source) {
        let Target::Module(to) = &import.to else {
            continue;
        };
        let common = (import.from.iter().zip(to))
            .take_while(|(a, b)| a == b)
            .count();
        let [from, to] = [&import.from, to].map(|module| {
            let node = module[..module.len().min(common + 1)].to_vec();
            *(nodes.entry((common, node.clone()))).or_insert_with(|| graph.add_node(node))
        });
        if from != to {
            let edge = graph.find_edge(from, to);
            let edge = edge.unwrap_or_else(|| graph.add_edge(from, to, BTreeSet::new()));
            graph[edge].insert(import.shown);
        }
    }
    let subfolders: BTreeSet<_> = (nodes.iter())
        .filter(|((common, path), _)| {
            path.len() > *common && (*common == 0 || source.is_folder(path))
        })
        .map(|(_, node)| node)
        .collect();
    let name = |node: NodeIndex| match subfolders.contains(&node) {
        true => graph[node].join("/") + "/",
        false => source.modules[&graph[node]].file.clone(),
    };
    let mut faults = Vec::new();
    for circle in tarjan_scc(&graph) {
        if circle.len() == 1 || !circle.iter().any(|node| subfolders.contains(node)) {
            continue;
        }
        let members = BTreeSet::from_iter(circle.iter().map(|node| name(*node)));
        let mut lines = vec![format!(
            "a circle joins {}",
            Vec::from_iter(members).join(", ")
        )];
        for edge in graph.raw_edges() {
            if circle.contains(&edge.source()) && circle.contains(&edge.target()) {
                let (from, to) = (name(edge.source()), name(edge.target()));
                let examples = Vec::from_iter(edge.weight.iter().take(3).cloned());
                lines.push(format!("  {from} -> {to} ({})", examples.join("; ")));
            }
        }
        faults.push(lines.join("\n"));
    }
    faults
}

/// Finds the inherent `impl` blocks that stand outside their type's module.
pub fn scattered_impls(source: &Crate) -> Vec<String> {
    let mut faults = Vec::new();
    for (path, module) in &source.modules {
        for target in &module.impls {
            if let Target::Module(home) = imports::definition(source, path, target)
                && home != *path
            {
                let (name, home) = (target.join("::"), &source.modules[&home].file);
                faults.push(format!("{}: impl {name} belongs in {home}", module.file));
            }
        }
    }
    faults
}
