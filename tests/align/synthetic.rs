//! Writes run directories from given tokens and calls. The benchmarks use this too.

use std::fs::{self, File};
use std::path::Path;

use provscope_trace::calls::{Call, CallWriter};
use provscope_trace::manifest::Manifest;
use provscope_trace::map::{
    self, Block, CallSite, Callee, Exit, Function, Location, Loop, Module, SourceFile,
};
use provscope_trace::rank::{End, RankInfo};
use provscope_trace::stream::ChunkWriter;
use provscope_trace::{layout, token};

pub fn block(line: u32, calls: &[Callee], exit: Exit) -> Block {
    let location = Location {
        file: 0,
        line,
        column: 1,
    };
    let site = |callee: &Callee| CallSite {
        callee: callee.clone(),
        location,
    };
    Block {
        lines: vec![location],
        calls: calls.iter().map(site).collect(),
        exit,
        exit_location: location,
        ..Block::default()
    }
}

/// `loops` gives each one's header and end, and whether it is counted.
pub fn function(name: &str, blocks: Vec<Block>, loops: &[(u32, u32, bool)]) -> Function {
    let loops = loops.iter().map(|&(header, end, counted)| Loop {
        header,
        end,
        counted,
    });
    Function {
        name: name.into(),
        blocks,
        loops: loops.collect(),
        ..Function::default()
    }
}

pub fn module(functions: Vec<Function>) -> Module {
    let file = SourceFile {
        name: "made-up.c".into(),
        ..SourceFile::default()
    };
    let module = Module {
        files: vec![file],
        functions,
    };
    module.check().unwrap();
    module
}

/// The value of an `ENTRY` token.
pub fn function_id(module: &Module, index: u32) -> u64 {
    map::function_id(map::module_hash(&module.encode()), index)
}

/// Writes one rank. Each chunk is cut from `tokens` at about `chunk_len` bytes.
pub fn write_rank(
    run: &Path,
    module: &Module,
    rank_and_size: [u32; 2],
    tokens: &[u8],
    chunk_len: usize,
    calls: impl IntoIterator<Item = Call>,
) {
    let modules = std::slice::from_ref(module);
    write_linked_rank(run, modules, rank_and_size, tokens, chunk_len, calls);
}

/// The same, for a program of any number of modules.
pub fn write_linked_rank(
    run: &Path,
    modules: &[Module],
    [rank, size]: [u32; 2],
    mut tokens: &[u8],
    chunk_len: usize,
    calls: impl IntoIterator<Item = Call>,
) {
    let directory = layout::rank(run, rank);
    Manifest::new(vec!["made-up".into()]).create(run).unwrap();
    fs::create_dir_all(&directory).unwrap();
    fs::create_dir_all(layout::maps(run)).unwrap();
    let write_map = |module: &Module| {
        let encoded = module.encode();
        let hash = map::module_hash(&encoded);
        fs::write(layout::map(run, hash), encoded).unwrap();
        hash
    };
    let info = RankInfo {
        rank,
        size,
        modules: modules.iter().map(write_map).collect(),
        end: End::Exited(0),
        ..RankInfo::default()
    };
    info.write(&directory).unwrap();

    let mut chunks = ChunkWriter::new(File::create(directory.join(layout::blocks(0))).unwrap());
    while !tokens.is_empty() {
        let room = &tokens[..tokens.len().min(chunk_len + token::MAX_LEN)];
        let (chunk, rest) = tokens.split_at(token::whole_prefix(room));
        chunks.append(chunk, 0).unwrap();
        tokens = rest;
    }
    chunks.close().unwrap();

    let mut log = CallWriter::create(&directory).unwrap();
    for call in calls {
        log.push(&call).unwrap();
    }
    log.close(&directory).unwrap();
}
