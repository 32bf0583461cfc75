//! Places in a program. Their text comes from the run, so whoever shows it must escape it.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};
use provscope_trace::calls::{Call, CallLog, SiteId};
use provscope_trace::identity::base_name;
use provscope_trace::position::Node;
use provscope_trace::program::Program;
use serde::{Deserialize, Serialize};

use crate::parse::Run;

/// A place in a program, with as much as is known about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The linkage name. [`readable`] gives the one to show.
    pub function: Option<String>,
    /// `function:kind:number`, or for a call site without a block, `module+0xoffset`.
    pub block: Option<String>,
    /// As the compiler was given it.
    pub file: Option<String>,
    /// What to ask [`Run::source`] for.
    pub path: Option<String>,
    pub line: Option<u32>,
}

impl Place {
    pub fn of_node(program: &Program, node: Node) -> Self {
        let Some(spot) = program.spot(node) else {
            return Self::default();
        };
        let location = spot.location();
        Self {
            function: Some(spot.function.name.clone()),
            block: Some(spot.block_name()),
            file: location.map(|(file, _)| file.name.clone()),
            path: location.map(|(file, _)| file.path.clone()),
            line: location.map(|(_, location)| location.line),
        }
    }

    /// Where a call was made, by its return address. For a traced rank, its position says more.
    pub fn of_call(run: &Run, log: &CallLog, call: &Call) -> Self {
        Self::of_site(run, log, call.site)
    }

    pub fn of_site(run: &Run, log: &CallLog, site: Option<SiteId>) -> Self {
        let symbol = site
            .and_then(|site| run.symbol(log, site))
            .cloned()
            .unwrap_or_default();
        let address = site.and_then(|site| log.site(site));
        Self {
            function: symbol.function,
            block: address
                .map(|(module, offset)| format!("{}+{offset:#x}", base_name(&module.path))),
            file: symbol.file.clone(),
            path: symbol.file,
            line: symbol.line,
        }
    }
}

/// `halo.c:88`, or else the block.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line, &self.block) {
            (Some(file), Some(line), _) => f.pad(&format!("{}:{line}", base_name(file))),
            (_, _, Some(block)) => f.pad(block),
            _ => f.pad("an unknown place"),
        }
    }
}

/// A linkage name as its author wrote it, without parameters or template arguments.
pub fn readable(linkage_name: &str) -> String {
    // Clang moves the body of a parallel region into a function named after the one that has it.
    let linkage_name = linkage_name
        .split_once(".omp_outlined")
        .map_or(linkage_name, |(outer, _)| outer);
    let options = DemangleOptions::new().no_params().no_return_type();
    // Without the prefix, a C function such as `f` would be read as the type `float`.
    let symbol = linkage_name
        .starts_with("_Z")
        .then(|| Symbol::new(linkage_name).ok())
        .flatten();
    match symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok()) {
        Some(name) => without_template_arguments(&name.replace("(anonymous namespace)::", "")),
        None => linkage_name.to_owned(),
    }
}

fn without_template_arguments(name: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0);
    for c in name.chars() {
        let in_operator = short
            .trim_end_matches(['<', '>', '-', '='])
            .ends_with("operator");
        match c {
            '<' if depth > 0 || !in_operator => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => short.push(c),
            _ => {}
        }
    }
    short.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::readable;

    #[test]
    fn names_are_demangled_and_shortened() {
        assert_eq!(
            readable("_ZNSt6vectorIdSaIdEE9push_backERKd"),
            "std::vector::push_back"
        );
        assert_eq!(readable("_ZN12_GLOBAL__N_14stepEi"), "step");
        assert_eq!(readable("_ZN4GridIiElsEi"), "Grid::operator<<");
        assert_eq!(readable("f"), "f");
        assert_eq!(readable("_Z5solvei.omp_outlined.1"), "solve");
    }
}
