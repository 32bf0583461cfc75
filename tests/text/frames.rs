//! Frames that a trace never opens or never closes.

use provscope::align::Kind;

use crate::Pair;

#[test]
fn an_unopened_frame_aligns_however_many_calls_came_before_its_first_line() {
    let callback = "compare:entry:0 compare:exit:1";
    let [first, second] = [1, 2].map(|times| {
        format!(
            "init:exit:1 {} main:4 main:5",
            [callback; 2][..times].join(" ")
        )
    });
    let rank = Pair::of_traces([&first, &second]).align().ranks.remove(0);
    assert_eq!((rank.aligned, rank.divergences), (5, 1));
}

#[test]
fn an_exception_closes_frames_without_their_exit_lines() {
    let pair = Pair::of_traces([
        "main:1 f:entry:0 g:entry:0 g:1 main:2 main:4 f:entry:0",
        "main:1 f:entry:0 g:entry:0 g:exit:2 f:exit:1 main:3 main:4 f:entry:0",
    ]);
    assert_eq!(pair.sites(), [(Kind::Branch, "g:entry:0".into(), 1)]);
    assert_eq!(pair.align().ranks[0].aligned, 5);
}

#[test]
fn an_exception_may_land_in_a_frame_that_was_never_opened() {
    let pair = Pair::of_traces([
        "f:entry:0 f:1 main:2 main:4",
        "f:entry:0 f:exit:2 main:3 main:4",
    ]);
    assert_eq!(pair.sites(), [(Kind::Branch, "f:entry:0".into(), 1)]);
    assert_eq!(pair.align().ranks[0].aligned, 2);
}
