//! The forcing of threads' schedules.

use provscope_trace::schedule::{Chunk, Event};

use crate::policy::schedule::{Schedule, Turn};

/// A member's chunks of a loop over 0..=9 in a team of two, in the order in which it is to run them.
fn share_out(recorded: &[(u32, u64, u64)], member: u32) -> Option<Vec<(u64, u64)>> {
    let mut schedule = Schedule::default();
    for &(member, first, last) in recorded {
        let chunk = Chunk {
            member,
            first,
            last,
            ends_loop: last == 9,
        };
        schedule.add(Event::Chunk {
            construct: 1,
            chunk,
        });
    }
    let chunks = schedule.chunks(1, 9, member, 2)?;
    Some(chunks.iter().rev().map(|it| (it.first, it.last)).collect())
}

#[test]
fn a_loop_is_forced_only_if_each_iteration_then_runs_once() {
    let whole = [(1, 7, 9), (1, 0, 3), (0, 4, 6)];
    assert_eq!(share_out(&whole, 0).unwrap(), [(4, 6)]);
    assert_eq!(share_out(&whole, 1).unwrap(), [(7, 9), (0, 3)]);
    let killed = [(0, 4, 6), (1, 0, 1)];
    assert_eq!(share_out(&killed, 0).unwrap(), [(2, 3), (4, 6), (7, 9)]);
    for unfit in [
        &[][..],
        &[(0, 0, 5), (1, 5, 9)],
        &[(0, 0, 10)],
        &[(2, 0, 9)],
    ] {
        assert_eq!(share_out(unfit, 0), None);
    }
}

#[test]
fn only_a_root_in_which_threads_followed_one_another_is_ordered() {
    let mut schedule = Schedule::default();
    for event in [
        Event::Within(0),
        Event::Turn {
            name: 10,
            after: None,
        },
        Event::Missed { name: 11 },
        Event::Within(1),
        Event::Turn {
            name: 12,
            after: Some(10),
        },
    ] {
        schedule.add(event);
    }
    assert_eq!(Vec::from_iter(schedule.ordered_roots), [1]);
    assert_eq!(
        [schedule.turns[&11], schedule.turns[&12]],
        [Turn::Missed, Turn::After(Some(10))]
    );
}
