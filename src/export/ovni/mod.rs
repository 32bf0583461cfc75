//! ovni: what Sonar records, the entry and exit of each MPI call, with call sites as marks.

mod codes;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::sites::{Site, Sites};
use super::source::{Source, SourceRank};
use super::summary::Summary;
use super::timeline::{self, MAX_UNFOLDED, Slice};
use crate::os::printable::printable;

const STREAM_VERSION: u32 = 1;
/// Any number of threads may share it.
const VIRTUAL_CPU: i32 = -1;
const NO_CREATOR: i32 = -1;
const NO_TAG: i32 = 0;
/// The emulator refuses labels and names of 512 bytes.
const MAX_NAME_CHARS: usize = 100;

const SITE_MARK: i32 = 1;
/// For a function that the model has no code for.
const FUNCTION_MARK: i32 = 2;

pub fn write(source: &Source, into: &Path) -> Result<()> {
    let summary = source.summary;
    summary.say("ovni has no place for blocks, peers, tags, sizes, operators or counters");
    // The emulator merges the labels of all streams, so a value must mean one thing.
    let mut site_values = FxHashMap::default();
    source.each_rank(|rank| {
        let process = Process::new(rank);
        let open = |thread| Ok((thread, Thread::create(into, &process, thread)?));
        let threads = rank.threads().into_iter().map(open);
        let mut threads: BTreeMap<_, _> = threads.collect::<io::Result<_>>()?;
        let sites = Sites::new(rank, |file| {
            printable(file).chars().take(MAX_NAME_CHARS).collect()
        });
        let mut values = FxHashMap::default();
        timeline::each_slice(rank, MAX_UNFOLDED, |slice| {
            let Some(thread) = threads.get_mut(&slice.call.thread) else {
                return Ok(());
            };
            let site = sites.of(slice.call);
            let value = *values.entry(slice.call.site).or_insert_with(|| {
                let next = site_values.len() as i64 + 1;
                *site_values.entry(label(site)).or_insert(next)
            });
            let labels = &mut thread.site_labels;
            labels.entry(value).or_insert_with(|| label(site));
            Ok(thread.call(slice, value, summary)?)
        })?;
        (threads.into_values())
            .try_for_each(|thread| thread.finish(&process, source.run.rank_count))
    })
}

fn label(site: &Site) -> String {
    match site.line {
        0 => site.file.clone(),
        line => format!("{}:{line}", site.file),
    }
}

struct Process {
    rank: u32,
    /// A loom is ovni's set of CPUs. The emulator reads the part before the dot as the host.
    loom: String,
    pid: u32,
}

impl Process {
    fn new(rank: &SourceRank) -> Self {
        let (number, info) = (rank.number, rank.record.info.as_ref());
        let (host, pid) = info.map_or(("", 0), |info| (&info.host, info.pid));
        let plain = |c: &char| c.is_ascii_alphanumeric() || *c == '-';
        let host = String::from_iter(host.chars().take_while(plain).take(MAX_NAME_CHARS));
        let host = if host.is_empty() { "host" } else { &host };
        Self {
            rank: number,
            loom: format!("{host}.rank{number}"),
            pid: pid.max(1),
        }
    }
}

struct Thread {
    directory: PathBuf,
    tid: u64,
    events: BufWriter<File>,
    clock: u64,
    site_labels: BTreeMap<i64, String>,
    function_labels: BTreeMap<i64, &'static str>,
}

impl Thread {
    fn create(trace: &Path, process: &Process, number: u32) -> io::Result<Self> {
        let Process { loom, pid, .. } = process;
        let tid = u64::from(*pid) + u64::from(number);
        let directory = trace.join(format!("loom.{loom}/proc.{pid}/thread.{tid}"));
        fs::create_dir_all(&directory)?;
        let mut thread = Self {
            events: BufWriter::new(File::create_new(directory.join("stream.obs"))?),
            directory,
            tid,
            clock: 0,
            site_labels: BTreeMap::new(),
            function_labels: BTreeMap::new(),
        };
        thread.events.write_all(b"ovni")?;
        thread.events.write_all(&STREAM_VERSION.to_le_bytes())?;
        let start = [VIRTUAL_CPU, NO_CREATOR, NO_TAG, NO_TAG].map(i32::to_le_bytes);
        thread.event(*b"OHx", start.as_flattened())?;
        Ok(thread)
    }

    fn call(&mut self, slice: &Slice, site: i64, summary: &Summary) -> io::Result<()> {
        let function = slice.call.function;
        self.clock = slice.start;
        self.mark(*b"OM[", SITE_MARK, site)?;
        if let Some([enter, leave]) = codes::of(function) {
            self.event(enter, &[])?;
            self.clock = slice.end;
            self.event(leave, &[])?;
        } else {
            let what = "calls that ovni has no code for, written as marks";
            summary.count_many(what, function, slice.calls);
            let value = function.code().into();
            self.function_labels.insert(value, function.name());
            self.mark(*b"OM[", FUNCTION_MARK, value)?;
            self.clock = slice.end;
            self.mark(*b"OM]", FUNCTION_MARK, value)?;
        }
        self.mark(*b"OM]", SITE_MARK, site)
    }

    fn mark(&mut self, code: [u8; 3], mark: i32, value: i64) -> io::Result<()> {
        let mut payload = [0; 12];
        payload[..8].copy_from_slice(&value.to_le_bytes());
        payload[8..].copy_from_slice(&mark.to_le_bytes());
        self.event(code, &payload)
    }

    fn event(&mut self, code: [u8; 3], payload: &[u8]) -> io::Result<()> {
        let size = payload.len().saturating_sub(1) as u8;
        self.events.write_all(&[size, code[0], code[1], code[2]])?;
        self.events.write_all(&self.clock.to_le_bytes())?;
        self.events.write_all(payload)
    }

    fn finish(mut self, process: &Process, rank_count: u32) -> Result<()> {
        self.event(*b"OHe", &[])?;
        self.events.flush()?;
        let metadata = json!({
            "version": 3,
            "ovni": {
                "lib": { "version": "1.14.0", "commit": "none" },
                "part": "thread",
                "loom": process.loom,
                "pid": process.pid,
                "tid": self.tid,
                "app_id": 1,
                "rank": process.rank,
                "nranks": rank_count,
                "require": { "ovni": "1.1.0", "mpi": "1.0.0" },
                "loom_cpus": [{ "index": 0, "phyid": 0 }],
                "finished": 1,
                "mark": {
                    SITE_MARK.to_string():
                        { "title": "Call site", "chan_type": "stack", "labels": self.site_labels },
                    FUNCTION_MARK.to_string():
                        { "title": "Other MPI call", "chan_type": "stack", "labels": self.function_labels },
                },
            },
        });
        let path = self.directory.join("stream.json");
        Ok(fs::write(path, format!("{metadata:#}\n"))?)
    }
}
