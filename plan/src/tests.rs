use provscope_trace::hooks::MAX_OVERRUN;

use crate::statements::{Piece, Role, group};
use crate::{Body, CallKind, Cost, Flow, LoopExit, Node, Plan, Point, Terminator, plan_all};

/// Each block is its calls and its successors. One with no successor returns.
fn body(private: bool, blocks: &[(&[CallKind], &[u32])]) -> Body<usize> {
    let node = |(block, &(calls, successors)): (usize, &(&[CallKind], &[u32]))| Node {
        block,
        calls: calls.to_vec(),
        terminator: match successors {
            [] => Terminator::Return,
            _ => Terminator::Branch,
        },
        successors: successors.to_vec(),
        landings: Vec::new(),
    };
    let flow = Flow::new(blocks.iter().enumerate().map(node).collect());
    Body { flow, private }
}

fn looping(calls: &[CallKind]) -> Body<usize> {
    body(
        false,
        &[(&[], &[1]), (&[], &[2, 3]), (calls, &[1]), (&[], &[])],
    )
}

fn counted(plan: &Plan<usize>) -> Vec<bool> {
    plan.flow.loops.iter().map(|it| it.counted).collect()
}

#[test]
fn a_loop_is_counted_if_nothing_in_it_writes() {
    let silent = body(true, &[(&[CallKind::Pure], &[])]);
    let deciding = body(true, &[(&[], &[1, 2]), (&[], &[2]), (&[], &[])]);
    let callers =
        [CallKind::Known(0), CallKind::Known(1), CallKind::Muted].map(|it| looping(&[it]));
    let plans = plan_all(
        [silent, deciding].into_iter().chain(callers).collect(),
        true,
    );
    assert_eq!(
        [plans[0].cost, plans[1].cost],
        [Cost::Nothing, Cost::AtMost(1)]
    );
    assert_eq!(
        Vec::from_iter(plans[2..].iter().flat_map(counted)),
        [true, false, false]
    );
    assert_eq!([&plans[2].calls[..], &plans[3].calls], [&[][..], &[(2, 0)]]);
    assert_eq!(
        [&plans[2].checks[..], &plans[3].checks],
        [&[][..], &[Point::Exit(2)]]
    );
    assert_eq!(counted(&plan_all(vec![looping(&[])], false)[0]), [false]);
}

#[test]
fn a_counted_loop_with_two_exits_says_which_it_took() {
    let blocks: [(&[_], &[_]); 4] = [(&[], &[1]), (&[], &[2, 3]), (&[], &[3, 1]), (&[], &[])];
    let flow = &plan_all(vec![body(false, &blocks)], true)[0].flow;
    let exit = |node, choice, number| LoopExit {
        node,
        choice,
        decision: Some(number),
    };
    assert_eq!(flow.exits(&flow.loops[0]), [exit(1, 1, 0), exit(2, 0, 1)]);
}

#[test]
fn a_recursion_checks_the_bound() {
    let blocks: [(&[_], &[_]); 3] = [(&[], &[1, 2]), (&[CallKind::Known(0)], &[2]), (&[], &[])];
    assert_eq!(
        plan_all(vec![body(true, &blocks)], true)[0].cost,
        Cost::Unbounded
    );
}

#[test]
fn a_long_run_of_calls_checks_before_the_slack_is_used_up() {
    let calls = vec![CallKind::Open; 3 * MAX_OVERRUN];
    let plan = &plan_all(vec![body(false, &[(&calls, &[])])], true)[0];
    let mut checked = vec![0];
    checked.extend(plan.checks.iter().map(|point| match *point {
        Point::Call(_, at) => at,
        _ => calls.len(),
    }));
    assert_eq!(checked.last(), Some(&calls.len()));
    assert!(
        checked.is_sorted_by(|a, b| a < b && b - a < MAX_OVERRUN),
        "{checked:?}"
    );
}

#[test]
fn every_call_after_a_setjmp_may_land_there() {
    let blocks: [(&[_], &[_]); 3] = [
        (&[CallKind::SetJump], &[1]),
        (&[], &[2]),
        (&[CallKind::Open], &[]),
    ];
    let flow = body(false, &blocks).flow;
    assert_eq!(flow.nodes[2].landings, [1]);
    assert_eq!((flow.loops[0].header, flow.loops[0].end), (1, 3));
}

/// Each piece is its role, its line and its successors. Gives each group's pieces and targets.
fn grouped(pieces: &[(Role<u32>, u32, &[u32])]) -> Vec<(Vec<u32>, Vec<u32>)> {
    let piece = |&(role, line, successors): &(_, u32, &[u32])| Piece {
        role,
        span: Some([(line, 1); 2]),
        successors: successors.to_vec(),
        landing: None,
    };
    let mut groups = group(&Vec::from_iter(pieces.iter().map(piece)));
    groups.iter_mut().for_each(|it| it.pieces.sort_unstable());
    let groups = groups.into_iter();
    (groups.map(|it| (it.pieces, it.choices.iter().map(|it| it.to).collect()))).collect()
}

fn on(line: u32, successors: &[u32]) -> (Role<u32>, u32, &[u32]) {
    (Role::Continues(Some(line)), line, successors)
}

#[test]
fn the_loops_and_branches_within_a_statement_are_no_decisions() {
    let array_syntax = [
        on(1, &[1, 2]),
        on(1, &[2]),
        on(1, &[3, 4]),
        on(1, &[2]),
        on(2, &[]),
    ];
    assert_eq!(grouped(&array_syntax), [(vec![0, 1, 2, 3, 4], vec![])]);
}

#[test]
fn a_loop_around_another_statement_is_the_users() {
    let do_loop = [
        on(1, &[1]),
        on(1, &[4, 2]),
        on(2, &[3]),
        on(1, &[1]),
        on(3, &[]),
    ];
    let wanted = [
        (vec![0], vec![1]),
        (vec![1], vec![2, 3]),
        (vec![2, 3], vec![1]),
        (vec![4], vec![]),
    ];
    assert_eq!(grouped(&do_loop), wanted);
}

#[test]
fn a_condition_is_one_decision_however_it_is_tested() {
    let folded = [on(1, &[2, 1]), on(2, &[2]), on(3, &[])];
    let short_circuit = [
        on(1, &[1, 4]),
        on(1, &[2, 3]),
        on(2, &[3]),
        on(3, &[]),
        (Role::Empty, 1, &[3][..]),
    ];
    let targets = |pieces| Vec::from_iter(grouped(pieces).into_iter().map(|it| it.1));
    assert_eq!(targets(&folded), [vec![1, 2], vec![2], vec![]]);
    assert_eq!(targets(&short_circuit), targets(&folded));
}

#[test]
fn a_call_under_a_condition_stays_in_sight() {
    let pieces = [
        on(1, &[1, 2]),
        (Role::Starts(Some(1)), 1, &[2][..]),
        on(1, &[]),
    ];
    assert_eq!(grouped(&pieces)[0], (vec![0], vec![1, 2]));
}

#[test]
fn an_empty_endless_loop_stays_a_loop() {
    let pieces = [on(1, &[1]), (Role::Empty, 2, &[1][..])];
    assert_eq!(grouped(&pieces), [(vec![0], vec![1]), (vec![1], vec![1])]);
}

#[test]
fn the_headers_of_an_mpi_are_not_listed_wherever_it_is_installed() {
    let root = std::env::temp_dir().join(format!("provscope-headers-{}", std::process::id()));
    std::fs::create_dir_all(&root).unwrap();
    let entered = [
        ("main.c", None),
        ("mpi.h", Some("main.c")),
        ("platform.h", Some("mpi.h")),
        ("own.h", Some("main.c")),
        ("own.h", Some("main.c")),
    ];
    let path = |name| root.join(name).display().to_string();
    entered
        .iter()
        .for_each(|it| std::fs::write(path(it.0), "").unwrap());
    let mut files = Vec::new();
    crate::sources::add_included(&mut files, entered, path, |_| None);
    std::fs::remove_dir_all(&root).unwrap();
    let names = files.iter().flat_map(|it| it.path.rsplit('/').next());
    assert_eq!(Vec::from_iter(names), ["main.c", "own.h"]);
}
