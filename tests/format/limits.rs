//! Each limit of `docs/reference/limits.md`, with every command that reads runs, on a node with 128 cores that
//! allows a process a gigabyte of address space.

use std::fs::File;

use provscope_trace::map::{Callee, Exit, MAX_LOOP_DEPTH, Module};
use provscope_trace::position::MAX_DEPTH;
use provscope_trace::stream::{ChunkWriter, MAX_CHUNK_LEN};
use provscope_trace::token;

use crate::harness::{Lab, Mpi, PROVSCOPE, PROVSCOPE_TUI, Ran, repo};
use crate::mutation::format_1_chunk;
use crate::synthetic::{block, function, function_id, module, write_rank};

const GIGABYTE: &str = "-v 1000000";
const DIFF: &[&str] = &[PROVSCOPE, "diff", "a", "b"];
/// Without a terminal it reads the runs as always, and prints the report.
const VIEW: &[&str] = &[PROVSCOPE_TUI, "a", "b"];
const INFO: &[&str] = &[PROVSCOPE, "info", "b"];
#[rustfmt::skip]
const EXPORT: &[&str] = &[PROVSCOPE, "export", "b", "--format", "provscope-text", "-o", "out"];

struct Node(Lab);

impl Node {
    fn new() -> Self {
        Self(Lab::new(Mpi::OpenMpi).env("RAYON_NUM_THREADS", "128"))
    }

    fn with_copies(pair: &str, runs: [&str; 2]) -> Self {
        let node = Self::new();
        for (run, name) in runs.into_iter().zip(["a", "b"]) {
            let from = repo(pair).join(run);
            (node.0.run(&["cp", "-r", from.to_str().unwrap(), name])).succeeds();
        }
        node
    }

    fn native() -> Self {
        Self::with_copies("tests/format/format-1/plain", ["a", "a"])
    }

    fn text() -> Self {
        Self::with_copies("tests/text/runs/message-race", ["run_orig"; 2])
    }

    /// Both runs call `main`, and then have these tokens on each rank.
    fn made_up(module: &Module, ranks: u32, tokens: &[u8]) -> Self {
        let (node, mut bytes) = (Self::new(), Vec::new());
        token::push(&mut bytes, token::ENTRY, function_id(module, 0));
        bytes.extend(tokens);
        for rank in 0..ranks {
            for run in ["a", "b"].map(|name| node.0.path(name)) {
                write_rank(&run, module, [rank, ranks], &bytes, 1 << 18, []);
            }
        }
        node
    }

    /// Adds zeros that take no room on disk.
    fn grow(&self, file: &str, len: u64) {
        let file = File::options().write(true).open(self.0.path(file));
        file.unwrap().set_len(len).unwrap();
    }

    fn run(&self, limit: &str, command: &[&str]) -> Ran {
        _ = std::fs::remove_dir_all(self.0.path("out"));
        let script = format!("ulimit {limit} && exec \"$@\"");
        self.0
            .run(&[&["sh", "-c", &script, "sh"], command].concat())
    }

    /// A limit that one rank passes is no error for `info` and `export`: they say what is left out.
    #[track_caller]
    fn refuses_in(&self, commands: &[&[&str]], words: &str) {
        for &command in commands {
            let ran = self.run(GIGABYTE, command);
            let said = format!("{}{}", ran.stdout, ran.stderr);
            assert!(said.contains(words), "no `{words}` from {ran}");
            let is_partial = [INFO, EXPORT].contains(&command) && ran.code == Some(0);
            assert!(is_partial || ran.code == Some(2), "{ran}");
        }
    }

    #[track_caller]
    fn refuses(&self, words: &str) {
        self.refuses_in(&[DIFF, VIEW, INFO, EXPORT], words);
    }
}

#[test]
fn ordinary_runs_are_read_as_without_a_limit() {
    let threaded = Node::with_copies("tests/format/format-1/threaded", ["a", "b"]);
    for node in [Node::native(), Node::text(), threaded] {
        for command in [DIFF, VIEW, INFO, EXPORT] {
            let [free, limited] = ["-c 0", GIGABYTE].map(|limit| node.run(limit, command));
            assert!(matches!(limited.code, Some(0 | 1)), "{limited}");
            assert_eq!((limited.code, limited.stdout), (free.code, free.stdout));
        }
    }
}

#[test]
fn many_ranks_are_read_within_the_limits_on_memory_and_open_files() {
    let main = function("main", vec![block(1, &[], Exit::Return)], &[]);
    let node = Node::made_up(&module(vec![main]), 300, &[]);
    for limit in [GIGABYTE, "-n 32"] {
        node.run(limit, DIFF).succeeds();
    }
}

#[test]
fn too_many_ranks() {
    let node = Node::native();
    node.0.write("b/ranks/1048576/rank.json", "");
    node.refuses("b has 1048577 ranks, and the limit is 1048576");
    let node = Node::text();
    node.0.write("b/.record1048576.tr", "");
    node.refuses("b/.record1048576.tr is past the limit of 1048576 ranks");
}

#[test]
fn too_many_missing_ranks() {
    let strays = ["b/ranks/999999/rank.json", "b/.record999999.tr"];
    for (node, stray) in [Node::native(), Node::text()].into_iter().zip(strays) {
        node.0.write(stray, "");
        node.refuses("b has 4 of 1000000 ranks, and the limit is 65536 missing");
    }
}

#[test]
fn too_large_a_file() {
    let map = std::fs::read_dir(Node::native().0.path("b/maps"))
        .unwrap()
        .next();
    let map = format!("b/maps/{}", map.unwrap().unwrap().file_name().display());
    for file in ["b/manifest.json", "b/ranks/1/rank.json", &map] {
        let node = Node::native();
        node.grow(file, 20 << 30);
        node.refuses(&format!("{file}: it is larger than the limit of 256 MiB"));
    }
}

#[test]
fn too_long_a_line() {
    for file in ["b/.record1.tr", "b/.record1.txt", "b/loops.dot"] {
        let node = Node::text();
        node.0.write(file, "");
        node.grow(file, 20 << 30);
        node.refuses(&format!(
            "{file}, line 1: it is longer than the limit of 16 MiB"
        ));
    }
}

#[test]
fn too_large_a_chunk() {
    let large = vec![1; MAX_CHUNK_LEN + 1];
    let mut chunks = ChunkWriter::new(Vec::new());
    chunks.append(&large, 0).unwrap();
    let (new, old) = (chunks.close().unwrap(), format_1_chunk(0, [0, 0], &large));
    let main = module(vec![function(
        "main",
        vec![block(1, &[], Exit::Return)],
        &[],
    )]);
    for (node, file, stream) in [
        (Node::made_up(&main, 2, &[]), "b/ranks/0.rank", &new),
        (Node::native(), "b/ranks/0/thread-0.blocks", &old),
        (Node::native(), "b/ranks/0/calls", &old),
    ] {
        node.0.write(file, stream);
        node.refuses(&format!(
            "{file}, byte 0: a chunk is larger than the limit of 16 MiB"
        ));
    }
}

#[test]
fn calls_nested_too_deep() {
    let words = format!("nests deeper than the limit of {MAX_DEPTH}");
    let endless = vec![block(1, &[Callee::Known(0)], Exit::Return)];
    let node = Node::made_up(&module(vec![function("main", endless, &[])]), 4, &[]);
    node.refuses_in(&[DIFF, VIEW, EXPORT], &words);
    let node = Node::new();
    for run in ["a", "b"] {
        (node.0).write(
            &format!("{run}/.record0.tr"),
            "f:entry:0\n".repeat(MAX_DEPTH + 9),
        );
    }
    node.refuses_in(&[DIFF], &words);
}

#[test]
fn loops_nested_too_deep() {
    let depth = MAX_LOOP_DEPTH as u32 + 1;
    let blocks = (0..depth).map(|index| block(1, &[], Exit::Jump((index + 1) % depth)));
    let loops: Vec<_> = (0..depth).map(|header| (header, depth, false)).collect();
    let module = Module {
        files: Vec::new(),
        functions: vec![function("main", blocks.collect(), &loops)],
    };
    Node::made_up(&module, 1, &[]).refuses("main: its loops nest deeper than the limit of 250");
}
