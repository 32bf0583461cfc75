//! Builds the file's map.

use md5::{Digest, Md5};
use provscope_plan::{CallKind, Node, sources};
use provscope_trace::map::{self, CallSite, Callee, Location, SourceFile};
use provscope_trace::source::StatementStarts;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::{Graph, Plan};
use crate::fortran;
use crate::gimple::{self, Place, StatementFacts, Text};
use crate::select::name;

pub fn module(graphs: &[Graph], plans: &[Plan], compiler: String) -> map::Module {
    let mut describer = Describer {
        indices: graphs.iter().map(|it| it.body.index).collect(),
        ..Describer::default()
    };
    let originals = (0..).zip(graphs).take_while(|it| it.0 == it.1.body.index);
    let functions = originals.map(|it| it.1).zip(plans);
    let functions = functions.map(|(graph, plan)| describer.function(graph, plan));
    let functions = functions.collect();
    let mut files = describer.files;
    sources::add_included(&mut files, gimple::includes(), Text::as_path, md5);
    map::Module { files, functions }.compiled_by(compiler)
}

#[derive(Default)]
struct Describer {
    /// The number in the map of each body.
    indices: Vec<u32>,
    files: Vec<SourceFile>,
    numbers: FxHashMap<String, u32>,
    starts: StatementStarts,
}

impl Describer {
    fn function(&mut self, graph: &Graph, plan: &Plan) -> map::Function {
        let facts = &graph.body.facts;
        let file = facts.place.file.get();
        let mut blocks = Vec::from_iter(plan.flow.nodes.iter().map(|it| self.block(graph, it)));
        place_bare_tests(&mut blocks);
        if gimple::is_fortran() {
            plan.flow
                .loops
                .iter()
                .for_each(|it| fortran::start_at_do(&mut blocks, it));
        }
        map::Function {
            name: name(graph.body.function),
            static_in: (file.rsplit('/').next().filter(|_| !facts.is_public)).map(str::to_owned),
            location: self.location(facts.place.known()),
            blocks,
            loops: plan.flow.loops.clone(),
        }
    }

    fn block(&mut self, graph: &Graph, node: &Node<usize>) -> map::Block {
        let group = node.block;
        let entry = Some(graph.body.facts.place).filter(|_| group == 0);
        let places = entry.into_iter().chain(graph.places(group));
        let mut lines = Vec::from_iter(places.map(|it| self.location(Some(it))));
        let last = lines.last().copied().unwrap_or_default();
        let mut seen = FxHashSet::default();
        lines.retain(|it| seen.insert((it.file, it.line)));
        map::Block {
            name: None,
            lines,
            calls: graph
                .calls(group)
                .filter_map(|(call, kind)| self.call(call, kind))
                .collect(),
            exit: node.exit(),
            exit_location: graph
                .decision(group)
                .map_or(last, |it| self.location(Some(it))),
            landings: node.landings.clone(),
        }
    }

    fn call(&mut self, call: &StatementFacts, kind: CallKind) -> Option<CallSite> {
        let callee = match kind {
            CallKind::Known(body) => Callee::Known(self.indices[body]),
            CallKind::Open => Callee::Open(name(call.callee?)),
            CallKind::Indirect => Callee::Indirect,
            _ => return None,
        };
        let location = self.location(call.place.known());
        Some(CallSite { callee, location })
    }

    fn location(&mut self, place: Option<Place>) -> Location {
        let Some(place) = place else {
            return Location::default();
        };
        let name = place.file.get();
        let file = self.numbers.get(&*name).copied().unwrap_or_else(|| {
            let (name, path) = (name.into_owned(), place.path());
            let md5 = md5(place.file);
            self.numbers.insert(name.clone(), self.files.len() as u32);
            self.files.push(SourceFile { name, path, md5 });
            self.files.len() as u32 - 1
        });
        let line = self.starts.of(&self.files[file as usize].path, place.line);
        let column = if line == place.line { place.column } else { 1 };
        Location { file, line, column }
    }
}

fn md5(file: Text) -> Option<[u8; 16]> {
    Some(Md5::digest(std::fs::read(&*file.get()).ok()?).into())
}

/// The test of a loop that OpenMP has expanded has no place, so it gets that of the loop's body.
fn place_bare_tests(blocks: &mut [map::Block]) {
    for index in 0..blocks.len() {
        if let map::Exit::Decide(choices) = &blocks[index].exit
            && blocks[index].lines.is_empty()
            && let Some(&first) = blocks[choices[0] as usize].lines.first()
        {
            (blocks[index].lines, blocks[index].exit_location) = (vec![first], first);
        }
    }
}
