//! Builds the module's map.

use provscope_plan::{CallKind, sources};
use provscope_trace::map::{self, CallSite, Callee, Location, SourceFile};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::{Flow, Node, Plan};
use crate::ir::{Block, Call, File, Function, Includes, Module, Place};
use crate::select::Selection;

pub fn module(
    module: Module,
    includes: Includes,
    selection: &Selection,
    plans: &[Plan],
) -> map::Module {
    let mut describer = Describer {
        selection,
        source_name: module.source_name(),
        files: Vec::new(),
        numbers: FxHashMap::default(),
    };
    let originals = (selection.were_static.iter().zip(&selection.bodies)).zip(plans);
    let functions: Vec<_> = originals
        .map(|((&is_static, body), plan)| describer.function(body.function, is_static, &plan.flow))
        .collect();
    let mut files = describer.files;
    sources::add_included(&mut files, includes, File::path, File::md5);
    map::Module { files, functions }
}

struct Describer<'a> {
    selection: &'a Selection,
    source_name: String,
    files: Vec<SourceFile>,
    numbers: FxHashMap<File, u32>,
}

impl Describer<'_> {
    fn function(&mut self, function: Function, is_static: bool, flow: &Flow) -> map::Function {
        let place = function.place();
        let static_in = is_static.then(|| {
            let path = place.map_or(self.source_name.clone(), |place| place.file.name());
            path.rsplit('/').next().unwrap_or_default().to_owned()
        });
        map::Function {
            name: function.name(),
            static_in,
            location: self.location(place),
            blocks: flow.nodes.iter().map(|node| self.block(node)).collect(),
            loops: flow.loops.clone(),
        }
    }

    fn block(&mut self, node: &Node) -> map::Block {
        let mut seen = FxHashSet::default();
        let lines = places(node.block).filter(|place| seen.insert((place.file, place.line)));
        // Clang gathers every computed `goto` in one block that has no line.
        let last_before = || (node.block.predecessors()).find_map(|from| places(from).last());
        let exit_place = places(node.block).last().or_else(last_before);
        map::Block {
            name: None,
            lines: lines.map(|place| self.location(Some(place))).collect(),
            calls: (node.block.calls().filter_map(|call| self.call(call))).collect(),
            exit: node.exit(),
            exit_location: self.location(exit_place),
            landings: node.landings.clone(),
        }
    }

    fn call(&mut self, call: Call) -> Option<CallSite> {
        let callee = match self.selection.kind(call) {
            CallKind::Known(body) => Callee::Known(self.selection.bodies[body].index),
            CallKind::Open => Callee::Open(call.symbol()?.name()),
            CallKind::Indirect => Callee::Indirect,
            CallKind::Pure | CallKind::Muted | CallKind::Hidden => return None,
            CallKind::SetJump | CallKind::Vfork => return None,
        };
        let location = self.location(call.instruction().place());
        Some(CallSite { callee, location })
    }

    fn location(&mut self, place: Option<Place>) -> Location {
        let Some(Place { file, line, column }) = place else {
            return Location::default();
        };
        let file = *self.numbers.entry(file).or_insert_with(|| {
            self.files.push(SourceFile {
                name: file.name(),
                path: file.path(),
                md5: file.md5(),
            });
            self.files.len() as u32 - 1
        });
        Location { file, line, column }
    }
}

fn places(block: Block) -> impl Iterator<Item = Place> {
    let code = block.instructions().filter(|it| !it.is_debug_intrinsic());
    code.filter_map(|instruction| instruction.place())
}
