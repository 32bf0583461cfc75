//! No distribution has ovni's emulator, so the streams are compared with those that Sonar 1.0.0
//! wrote for `sonar/demo.c`, and checked by the emulator's rules.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::{Lab, Mpi, line_of, repo};
use crate::{export, recorded};

struct Event {
    code: String,
    clock: u64,
    payload: Vec<u8>,
}

fn events(path: &Path) -> Vec<Event> {
    let bytes = fs::read(path).unwrap();
    let mut rest = bytes.strip_prefix(b"ovni\x01\0\0\0").unwrap();
    let mut events = Vec::new();
    while let Some((head, after)) = rest.split_first_chunk::<12>() {
        let payload;
        (payload, rest) = after.split_at(if head[0] == 0 {
            0
        } else {
            usize::from(head[0]) + 1
        });
        events.push(Event {
            code: String::from_utf8(head[1..4].to_vec()).unwrap(),
            clock: u64::from_le_bytes(head[4..].try_into().unwrap()),
            payload: payload.to_vec(),
        });
    }
    assert!(rest.is_empty() && events.is_sorted_by_key(|event| event.clock));
    events
}

fn without_marks(events: &[Event]) -> Vec<(&str, &[u8])> {
    let others = events.iter().filter(|event| !event.code.starts_with("OM"));
    others
        .map(|event| (event.code.as_str(), &event.payload[..]))
        .collect()
}

/// Each thread's metadata and events, by rank and thread.
fn streams(lab: &Lab) -> Vec<(Value, Vec<Event>)> {
    let inside = |path: PathBuf| {
        fs::read_dir(path)
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
    };
    let read = |thread: PathBuf| {
        let metadata: Value =
            serde_json::from_slice(&fs::read(thread.join("stream.json")).unwrap()).unwrap();
        (metadata["ovni"].clone(), events(&thread.join("stream.obs")))
    };
    let mut streams: Vec<_> = inside(lab.path("out"))
        .flat_map(inside)
        .flat_map(inside)
        .map(read)
        .collect();
    streams.sort_by_key(|(metadata, _)| (metadata["rank"].as_u64(), metadata["tid"].as_u64()));
    streams
}

/// The labels of the marks of one type that are pushed.
fn marks((metadata, events): &(Value, Vec<Event>), kind: u8) -> Vec<&str> {
    let pushes = events
        .iter()
        .filter(|event| event.code == "OM[" && event.payload[8] == kind);
    let value = |event: &Event| i64::from_le_bytes(event.payload[..8].try_into().unwrap());
    let labels = &metadata["mark"][kind.to_string()]["labels"];
    pushes
        .map(|event| labels[value(event).to_string()].as_str().unwrap())
        .collect()
}

#[test]
fn the_events_are_sonars_and_each_call_has_its_site() {
    const DEMO: &str = "tests/export/sonar/demo.c";
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(DEMO, "app", &["-g"]);
    lab.record("run", 2, &["./app"]).succeeds();
    export(&lab, "run", "ovni", "out")
        .succeeds()
        .says("no place for");
    let streams = streams(&lab);
    assert_eq!(streams.len(), 2);
    for (rank, (stream, second_call)) in streams.iter().zip(["MPI_Send(", "MPI_Recv("]).enumerate()
    {
        let sonars = events(&repo(format!("tests/export/sonar/rank-{rank}.obs")));
        assert_eq!(without_marks(&stream.1), without_marks(&sonars));
        assert_eq!(
            (&stream.0["rank"], &stream.0["finished"]),
            (&rank.into(), &1.into())
        );
        assert_eq!(
            marks(stream, 1)[1],
            format!("demo.c:{}", line_of(DEMO, second_call))
        );
    }
    export(&lab, "run", "provscope-text", "text")
        .exits(2)
        .says("no block traces");
}

#[test]
fn a_call_without_a_code_is_a_mark() {
    let lab = recorded("overtake.c", 2);
    export(&lab, "run", "ovni", "out")
        .succeeds()
        .says("no code for");
    let streams = streams(&lab);
    let mut others = marks(&streams[1], 2);
    assert_eq!(others.len(), 2004);
    others.dedup();
    assert_eq!(
        others,
        [
            "MPI_Comm_dup",
            "MPI_Cancel",
            "MPI_Mprobe",
            "MPI_Mrecv",
            "MPI_Iprobe"
        ]
    );
}

#[test]
fn the_open_calls_of_a_killed_run_are_closed() {
    let lab = recorded("crash.c", 3);
    export(&lab, "run", "ovni", "out").succeeds().says("killed");
    for (_, events) in streams(&lab) {
        let codes: Vec<_> = without_marks(&events)
            .into_iter()
            .map(|(code, _)| code)
            .collect();
        let ["OHx", calls @ .., "OHe"] = &codes[..] else {
            panic!("{codes:?}")
        };
        for pair in calls.chunks(2) {
            let (function, entering) = pair[0].split_at(2);
            assert_eq!(
                pair[1],
                format!("{function}{}", entering.to_uppercase().replace('[', "]"))
            );
        }
    }
}
