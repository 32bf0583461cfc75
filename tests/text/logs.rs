//! Call logs.

use provscope::align::Kind;
use provscope_trace::calls::{Call, Function, Operation, Outcome};
use provscope_trace::stream::Ending;

use crate::{Pair, SIDES};

fn with_log(log: &str) -> Pair {
    let pair = Pair::of_traces(["main:1 main:2 main:3"; 2]);
    SIDES
        .into_iter()
        .for_each(|side| _ = pair.0.write(&format!("{side}/.record0.txt"), log));
    pair
}

fn calls(log: &str) -> Vec<Call> {
    let log = with_log(log).align().runs[0].rank(0).calls.unwrap();
    assert_eq!(log.ending(), &Ending::Closed);
    let mut cursor = log.cursor();
    (0..log.len())
        .map(|index| cursor.get(index).unwrap().unwrap().clone())
        .collect()
}

/// What a call starts and completes.
fn effects(call: &Call) -> String {
    let started = call.started.iter().map(|operation| match operation {
        Operation::Send(to, _) => format!("send {:?}", to.peer),
        Operation::Receive(from) => format!("receive {:?}", from.peer),
        Operation::Probe(from) => format!("probe {:?}", from.peer),
        other => format!("{other:?}"),
    });
    let completed = call.completed.iter().map(|done| match done.outcome {
        Outcome::Received(from, _) => format!("got {:?}", from.peer),
        Outcome::Found(from, _) => format!("found {:?} {:?}", from.peer, from.tag),
        other => format!("{other:?}"),
    });
    started.chain(completed).collect::<Vec<_>>().join(", ")
}

#[test]
fn every_form_of_line_is_understood() {
    #[rustfmt::skip]
    let forms = [
        ("MPI_Recv|0|3|-1|/0:main:neither:5", "receive Unknown, got Rank(3)"),
        ("MPI_Irecv|0|-1|0xa|0", "receive Any"),
        ("MPI_Irecv|0|-2|0xb|0", "receive Any"),
        ("MPI_Irecv|0|4|0xc|0", "receive Rank(4)"),
        ("MPI_Isend|0|1|0xd|0", "send Rank(1)"),
        ("MPI_Irsend|0|2|0xe|1", "send Rank(2)"),
        ("MPI_Test|0|0xa|FAIL|0", ""),
        ("MPI_Test|0|0xa|SUCCESS|5|0|/0:f:entry:0", "got Rank(5)"),
        ("MPI_Wait|0|0xd|SUCCESS|77|0|", "Done"),
        ("MPI_Testall|0|2|FAIL|0", ""),
        ("MPI_Testsome|0|0|0", ""),
        ("MPI_Testsome|0|1|0xc|-1|/0:f:entry:0|0", "got Rank(4)"),
        ("MPI_Testall|0|2|SUCCESS|0xe|9||0xb|6|/0:f:entry:0|0", "Done, got Rank(6)"),
        ("MPI_Send_init|0|1|0xa", ""),
        ("MPI_Recv_init|0|-1|0xb", ""),
        ("MPI_Startall|0|2|0xa|0xb", "send Rank(1), receive Any"),
        ("MPI_Waitany|0|SUCCESS|0xb|7|2", "got Rank(7)"),
        ("MPI_Waitany|0|FAIL|2", ""),
        ("MPI_Request_free|0|0xa", ""),
        ("MPI_Probe|0|1|9|1", "probe Rank(1), found Rank(1) Value(9)"),
        ("MPI_Probe|0|-1|9|2|1", "probe Any, found Rank(2) Value(9)"),
        ("MPI_Iprobe|0|-1|9|FAIL|1", "probe Any"),
        ("MPI_Iprobe|0|1|9|SUCCESS|1", "probe Rank(1), found Rank(1) Value(9)"),
        ("MPI_Iprobe|0|-1|-1|SUCCESS|2|1", "probe Any, found Rank(2) Unknown"),
        ("MPI_Startall|0|1|0xb", "receive Any"),
        ("MPI_Irecv|0|8|0xc|2", "receive Rank(8)"),
        ("MPI_Cancel|0|0xc|2", ""),
        ("MPI_Waitall|0|0xb|SUCCESS|2|2\nMPI_Waitall|0|1|0xc|8|/0:f:entry:0|2", "got Rank(2), got Rank(8)"),
    ];
    let log: String = forms.iter().map(|(line, _)| format!("{line}\n")).collect();
    let calls = calls(&log);
    assert_eq!(
        calls.iter().map(effects).collect::<Vec<_>>(),
        forms.map(|(_, call)| call)
    );
    let waited = calls
        .iter()
        .find(|call| call.function == Function::Wait)
        .unwrap();
    assert_eq!(
        calls[waited.completed[0].op.call as usize].function,
        Function::Isend
    );
    assert_eq!(with_log(&log).report()["verdict"], "identical");
}

#[test]
fn a_bad_line_is_damage_and_a_cut_one_a_kill() {
    let ending = |log| with_log(log).align().ranks.remove(0).endings[0].clone();
    let cases = [
        (
            "MPI_Recv|0|1|0|\nMPI_Waitall|0|2|0xa|1||0\n",
            "line 2: `MPI_Waitall|0|2|0xa|1||0` does not have the fields",
        ),
        ("MPI_Waitall|0|2000000000|0\n", "line 1"),
        ("MPI_Recv|1|1|0|\n", "is from rank 1, not 0"),
        ("hello\n", "does not start with a logged MPI function"),
    ];
    for (log, words) in cases {
        assert!(
            matches!(ending(log), Ending::Broken(problem) if problem.contains(words)),
            "{:?}",
            ending(log)
        );
    }
    assert_eq!(ending("MPI_Recv|0|1|0|\nMPI_Irecv|0|1|0x"), Ending::Killed);
}

#[test]
fn logs_that_disagree_add_no_divergence() {
    let pair = with_log("MPI_Recv|0|1|0|\nMPI_Recv|0|1|2|\n");
    pair.0.write(
        "run_replay/.record0.txt",
        "MPI_Probe|0|1|1|0\nMPI_Recv|0|1|1|\nMPI_Recv|0|1|2|\n",
    );
    assert_eq!(pair.sites(), []);
}

#[test]
fn without_a_log_in_each_run_polling_is_not_recognised() {
    let pair = Pair::copy_of("every-call");
    pair.remove("run_replay/.record0.txt");
    assert!(pair.sites().iter().map(|site| site.0).eq([Kind::Loop; 2]));
    assert!(
        pair.report()["notes"]
            .to_string()
            .contains("run_replay/.record0.txt is missing")
    );
}
