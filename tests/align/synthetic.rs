//! Writes run directories from given tokens and calls. The benchmarks use this too.

use std::fs;
use std::path::Path;

use provscope_trace::calls::Call;
use provscope_trace::format::{self, RankWriter, layout, section};
use provscope_trace::manifest::Manifest;
use provscope_trace::map::{
    self, Block, CallSite, Callee, Exit, Function, Location, Loop, Module, SourceFile,
};
use provscope_trace::rank::{End, RankInfo};
use provscope_trace::token;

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
    let mut writer = begin_rank(run, [rank, size]);
    for encoded in modules.iter().map(Module::encode) {
        format::write_map(run, &encoded, &rank.to_string()).unwrap();
        writer.add_module(map::module_hash(&encoded)).unwrap();
    }
    let (mut chunks, _) = writer.stream(section::blocks(0), 0).unwrap();
    while !tokens.is_empty() {
        let room = &tokens[..tokens.len().min(chunk_len + token::MAX_LEN)];
        let (chunk, rest) = tokens.split_at(token::whole_prefix(room));
        chunks.append(chunk, 0).unwrap();
        tokens = rest;
    }
    chunks.close().unwrap();

    let mut log = writer.calls().unwrap();
    for call in calls {
        log.push(&call).unwrap();
    }
    log.close().unwrap();
    writer.close().unwrap();
}

/// Starts a rank that exits with 0, in place of any that is there.
pub fn begin_rank(run: &Path, [rank, size]: [u32; 2]) -> RankWriter {
    format::create_manifest(run, &Manifest::new(vec!["made-up".into()])).unwrap();
    fs::create_dir_all(layout::ranks(run)).unwrap();
    _ = fs::remove_file(layout::rank(run, rank));
    let mut writer = RankWriter::create(layout::rank(run, rank)).unwrap();
    let info = RankInfo {
        rank,
        size,
        end: End::Exited(0),
        ..RankInfo::default()
    };
    writer.write_info(&info).unwrap();
    writer
}
