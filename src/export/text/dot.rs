//! `loops.dot`, with names quoted where Graphviz needs it.

use std::io::{self, Write};

use itertools::Itertools;
use provscope_trace::map::Loop;
use provscope_trace::program::Program;

use super::names::{FunctionNames, Names};

const KEYWORDS: [&str; 6] = ["node", "edge", "graph", "digraph", "subgraph", "strict"];

pub fn write(program: &Program, names: &Names, out: &mut dyn Write) -> io::Result<()> {
    // An inline function has a copy in each module.
    let functions = program.functions_of(0);
    for function in functions.unique_by(|&function| &names.of(function).name) {
        write_function(names.of(function), &program.function(function).loops, out)?;
    }
    Ok(())
}

fn write_function(names: &FunctionNames, loops: &[Loop], out: &mut dyn Write) -> io::Result<()> {
    let node = |found: &Loop| id(&names.blocks[found.header as usize][0].replace(':', "_"));
    writeln!(out, "digraph {}{{\nroot [label=\"root\"];", id(&names.name))?;
    for (index, outer) in loops.iter().enumerate() {
        write!(out, "{} [label=\"", node(outer))?;
        for member in members(names, outer, &loops[index + 1..]) {
            write!(out, "{member}\\l")?;
        }
        writeln!(out, "\"];")?;
    }
    let mut open: Vec<&Loop> = Vec::new();
    for inner in loops {
        while open.pop_if(|outer| !outer.contains(inner.header)).is_some() {}
        let outer = open.last().map_or("root ".to_owned(), |outer| node(outer));
        writeln!(out, "{outer} -> {};", node(inner))?;
        open.push(inner);
    }
    writeln!(out, "}}\n")
}

/// The header and the direct members, of which an inner loop's header is one.
fn members<'a>(names: &'a FunctionNames, outer: &Loop, later: &[Loop]) -> Vec<&'a String> {
    let (mut members, mut block) = (Vec::new(), outer.header);
    while block < outer.end {
        let pieces = &names.blocks[block as usize];
        match later.binary_search_by_key(&block, |inner| inner.header) {
            Ok(inner) => {
                members.push(&pieces[0]);
                block = later[inner].end;
            }
            Err(_) => {
                members.extend(pieces);
                block += 1;
            }
        }
    }
    members
}

/// Names hold neither quotes nor backslashes.
fn id(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !name.starts_with(|c: char| c.is_ascii_digit())
        && !KEYWORDS.iter().any(|word| word.eq_ignore_ascii_case(name));
    if is_plain {
        name.into()
    } else {
        format!("\"{name}\"")
    }
}
