//! Chrome's trace event JSON, as Perfetto reads it: a process for each rank, a slice for each call,
//! and a flow for each message.

mod divergences;

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::sites::Sites;
use super::source::{Source, SourceRank};
use super::summary::Summary;
use super::timeline::{self, Slice};
use crate::align::Alignment;
use crate::findings::words;
use crate::os::progress::Progress;

/// Slices by the million would only slow the viewer down, and a folded one says its count.
const MAX_UNFOLDED: u64 = 0;

pub fn write(source: &Source, out: &mut dyn Write) -> Result<()> {
    let mut trace = Trace::begin(out, source.summary)?;
    source.each_rank(|rank| {
        let name = format!("rank {}", rank.number);
        trace.add_rank(rank.number + 1, name, rank).map(drop)
    })?;
    trace.end()
}

/// Each run starts at time 0, and the two tracks of a rank are neighbours.
pub fn write_pair(
    alignment: &Arc<Alignment>,
    progress: &Progress,
    out: &mut dyn Write,
    summary: &Summary,
) -> Result<()> {
    let mut trace = Trace::begin(out, summary)?;
    let marks = divergences::find(alignment, progress, summary)?;
    for (side, name) in alignment.run_names().into_iter().enumerate() {
        let source = Source::new(&alignment.runs[side], progress, summary)?;
        source.each_rank(|rank| {
            let pid = 2 * rank.number + side as u32 + 1;
            let track = trace.add_rank(pid, format!("rank {} of {name}", rank.number), rank)?;
            let mut calls = rank.record.calls.as_ref().map(|log| log.cursor());
            marks[rank.number as usize].iter().try_for_each(|mark| {
                let time = calls.as_mut().and_then(|calls| mark.time(side, calls));
                let time = source.totals.since_start(time.unwrap_or(0));
                let mut event = track.event("i", &mark.name, 0, time);
                (event.cat, event.s) = ("divergence", Some("p"));
                trace.add(event.with(mark.details.clone()))
            })
        })?;
        trace.first_flow += source.totals.id_limit;
    }
    trace.end()
}

/// The fields are named as the format names them.
#[derive(Default, Serialize)]
struct Event<'a> {
    ph: &'static str,
    name: &'a str,
    cat: &'static str,
    pid: u32,
    tid: u64,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    /// "e" binds the end of a flow to the slice around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    bp: Option<&'static str>,
    /// How far an instant reaches.
    #[serde(skip_serializing_if = "Option::is_none")]
    s: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Value>,
}

impl Event<'_> {
    fn with(mut self, args: Value) -> Self {
        self.args = Some(args);
        self
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

struct Track {
    pid: u32,
    /// Perfetto takes threads with one id for one thread, even in two processes.
    tids: FxHashMap<u32, u64>,
}

impl Track {
    fn event<'a>(&self, ph: &'static str, name: &'a str, thread: u32, time: u64) -> Event<'a> {
        Event {
            ph,
            name,
            cat: "mpi",
            pid: self.pid,
            tid: self.tids.get(&thread).copied().unwrap_or(self.pid.into()),
            ts: microseconds(time),
            ..Event::default()
        }
    }
}

struct Trace<'a> {
    out: &'a mut dyn Write,
    separator: &'static str,
    /// A main thread has the id of its process, and the others lie above all of those.
    last_tid: u64,
    first_flow: u64,
}

impl<'a> Trace<'a> {
    fn begin(out: &'a mut dyn Write, summary: &Summary) -> Result<Self> {
        summary.say("blocks have no times, so the timeline holds only MPI calls");
        write!(out, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
        let last_tid = 2 * u64::from(provscope_trace::rank::MAX_RANKS);
        Ok(Self {
            out,
            separator: "\n",
            last_tid,
            first_flow: 1,
        })
    }

    fn end(self) -> Result<()> {
        Ok(writeln!(self.out, "\n]}}")?)
    }

    fn add(&mut self, event: Event) -> Result<()> {
        self.out
            .write_all(std::mem::replace(&mut self.separator, ",\n").as_bytes())?;
        Ok(self.out.write_all(&serde_json::to_vec(&event)?)?)
    }

    fn add_rank(&mut self, pid: u32, name: String, rank: &SourceRank) -> Result<Track> {
        let threads = rank.threads();
        let others = threads.iter().copied().skip(1).zip(self.last_tid + 1..);
        let track = Track {
            pid,
            tids: others.collect(),
        };
        self.last_tid += track.tids.len() as u64;
        let mut describe =
            |what, thread, args| self.add(track.event("M", what, thread, 0).with(args));
        describe("process_name", 0, json!({ "name": name }))?;
        describe("process_sort_index", 0, json!({ "sort_index": pid }))?;
        for thread in threads {
            let name = format!("thread {thread}");
            describe("thread_name", thread, json!({ "name": name }))?;
        }
        self.add_calls(rank, &track)?;
        Ok(track)
    }

    fn add_calls(&mut self, rank: &SourceRank, track: &Track) -> Result<()> {
        let (sites, counters) = (Sites::new(rank, str::to_owned), rank.counter_names());
        timeline::each_slice(rank, MAX_UNFOLDED, |slice| {
            let (call, start, end) = (slice.call, slice.start, slice.end);
            for (name, gained) in counters.iter().zip(&call.counters) {
                let counter = track.event("C", name, 0, slice.counted_since);
                self.add(counter.with(json!({ "gained": gained })))?;
            }
            let mut event = track.event("X", call.function.name(), call.thread, start);
            event.dur = Some(microseconds(end - start));
            self.add(event.with(details(slice, &sites)))?;
            self.add_flows(slice, track)
        })
    }

    fn add_flows(&mut self, slice: &Slice, track: &Track) -> Result<()> {
        // A slice excludes its end time, so the arrow must land just before it.
        let (first, last) = (slice.start, slice.end.saturating_sub(1).max(slice.start));
        let starts = slice.sent.iter().map(|(id, _)| ("s", first, None, id));
        let ends = (slice.arrived.iter()).map(|(id, _)| ("f", last, Some("e"), id));
        starts.chain(ends).try_for_each(|(ph, time, bp, id)| {
            let mut event = track.event(ph, "message", slice.call.thread, time);
            (event.id, event.bp) = (Some(self.first_flow + id), bp);
            self.add(event)
        })
    }
}

fn details(slice: &Slice, sites: &Sites) -> Value {
    let site = sites.of(slice.call);
    let mut details = json!({
        "call": words::call(slice.call),
        "index": slice.index,
        "file": site.place.file.as_ref().unwrap_or(&site.file),
        "line": site.line,
    });
    if let Some(function) = site.place.function_name() {
        details["function"] = function.into();
    }
    if slice.calls > 1 {
        details["repeats"] = slice.calls.into();
    }
    details
}
