//! A pair that is shown while it is being compared.

use std::sync::{Arc, Barrier};

use crossterm::event::{Event, KeyCode};
use provscope::commands::diff::Pair;
use provscope::os::progress::Progress;
use provscope::tui::{App, Filling, Viewer};
use ratatui::layout::Rect;

use crate::harness::{Lab, Mpi, wait_until};
use crate::viewer::COLOUR;

fn screen(viewer: &mut Filling) -> String {
    viewer.catch_up(&Progress::default()).unwrap();
    let screen = viewer.draw(Rect::new(0, 0, 100, 30));
    screen.content.iter().map(|cell| cell.symbol()).collect()
}

#[test]
fn the_first_difference_shows_before_the_rest_and_the_user_keeps_their_place() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile("tests/tui/large.c", "app", &["-O2"]);
    lab.record("a", 1, &["./app", "0", "5000", "0"]);
    lab.record("b", 1, &["./app", "0", "5000", "3"]);
    let pair = Pair {
        first: lab.path("a"),
        second: lab.path("b"),
        lenience: Default::default(),
        loops: None,
    };
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let open = move |bytes: Option<u64>, progress: &Progress| {
        if bytes.is_none() {
            held.wait();
        }
        Ok(App::new(pair.align_start(bytes, progress)?, &[], COLOUR))
    };
    let mut viewer = Filling::new(open, true, COLOUR).unwrap();
    let press = |viewer: &mut Filling, key: KeyCode| {
        viewer.handle(&Event::Key(key.into()), &Progress::default());
        screen(viewer)
    };
    wait_until("the start is shown", || {
        screen(&mut viewer).contains("round 3")
    });
    let early = screen(&mut viewer);
    assert!(
        early.contains("may change") && !early.contains("damaged"),
        "{early}"
    );
    assert!(press(&mut viewer, KeyCode::Char('e')).contains("must wait"));
    assert!(press(&mut viewer, KeyCode::Enter).contains("loop[3]"));

    gate.wait();
    wait_until("all is compared", || {
        !screen(&mut viewer).contains("comparing")
    });
    assert!(screen(&mut viewer).contains("loop[3]") && !viewer.is_waiting());
    assert!(press(&mut viewer, KeyCode::Char('1')).contains("1 rank, 1 diverges"));
}
