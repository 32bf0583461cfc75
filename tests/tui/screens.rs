//! Whole screens. A star in the margin marks a selected line.

use std::path::PathBuf;

use insta::assert_snapshot;
use ratatui::style::Color;

use crate::viewer::{BARE, COLOUR, Viewer, heat, text_pair};

const VIEWS: [(&str, &str); 4] = [
    ("overview", ""),
    ("trace", "\n"),
    ("sites", "3"),
    ("messages", "4d"),
];

fn screen(runs: [PathBuf; 2], keys: &str) -> String {
    Viewer::new(runs).keys(keys).text()
}

#[test]
fn each_view_at_80_by_24() {
    for (name, keys) in VIEWS {
        assert_snapshot!(name, screen(heat("warm", "hot"), keys));
    }
}

#[test]
fn each_view_when_wide() {
    for (name, keys) in VIEWS {
        let mut viewer = Viewer::with(heat("warm", "hot"), COLOUR, (200, 32));
        assert_snapshot!(format!("{name}_wide"), viewer.keys(keys).text());
    }
}

#[test]
fn each_view_in_ascii_without_colour() {
    for (name, keys) in VIEWS {
        let mut viewer = Viewer::with(heat("warm", "hot"), BARE, (80, 24));
        assert_snapshot!(format!("{name}_bare"), viewer.keys(keys).text());
        let mut cells = viewer.screen.content.iter();
        assert!(cells.all(|cell| [cell.fg, cell.bg] == [Color::Reset; 2]));
    }
}

#[test]
fn a_loop_that_one_run_stays_in() {
    assert_snapshot!(screen(heat("warm", "hot"), "\nd"));
}

#[test]
fn two_builds_each_show_their_own_source() {
    let mut viewer = Viewer::new(heat("warm", "edited"));
    assert_snapshot!(viewer.keys("\n").text());
    viewer.keys("\tg").shows("\\u{1b}[31m").shows("温");
}

#[test]
fn runs_without_blocks_say_that_they_are_coarser() {
    assert_snapshot!(
        "calls_overview",
        screen(heat("plain_warm", "plain_hot"), "")
    );
    assert_snapshot!("calls_trace", screen(heat("plain_warm", "plain_hot"), "\n"));
}

#[test]
fn text_runs() {
    assert_snapshot!("text_race", screen(text_pair("message-race"), ""));
    assert_snapshot!("text_trace", screen(text_pair("shapes"), "fd"));
}

#[test]
fn identical_runs() {
    // Runs of one name are shown by their paths, and tests start in the package's directory.
    let runs = ["./tests/tui/runs/warm", "tests/tui/runs/warm"].map(PathBuf::from);
    assert_snapshot!(screen(runs, ""));
}

#[test]
fn help() {
    assert_snapshot!(screen(heat("warm", "hot"), "?"));
}

#[test]
fn pasted_text_is_no_keys_and_goes_only_into_a_prompt() {
    let paste = |text: &str| crossterm::event::Event::Paste(text.into());
    let mut viewer = Viewer::new(text_pair("shapes"));
    let before = viewer.text();
    assert_eq!(viewer.send(paste("jjfdq\r")).text(), before);
    viewer.keys("/").send(paste("pasted\r")).shows("pasted");
}
