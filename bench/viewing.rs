//! How long the viewer takes to answer a key, drawing included.

use std::time::Instant;

use crossterm::event::{Event, KeyCode};
use provscope::progress::Progress;
use provscope::report::Pair;
use provscope::tui::{App, Theme};
use ratatui::layout::Rect;

use crate::harness::Lab;
use crate::measure::{median, row};

/// Jumps, steps both ways, folds, the two ends, another rank and the other views.
const KEYS: &str = "2fddDssSSjjkklhhGSgd]d[fS4jdG31";
const SCREEN: Rect = Rect::new(0, 0, 200, 50);

/// Presses the keys on the pair `a` and `b`.
pub fn keys(lab: &Lab, what: &str) {
    let progress = Progress::default();
    let pair = Pair {
        first: lab.path("a"),
        second: lab.path("b"),
        ignore: Vec::new(),
        loops: None,
    };
    let mut app = App::new(
        pair.compare(&progress).unwrap(),
        Theme {
            colour: true,
            unicode: true,
        },
    );
    app.draw(SCREEN);
    let press = |key| {
        let started = Instant::now();
        app.handle(&Event::Key(KeyCode::Char(key).into()), &progress);
        app.draw(SCREEN);
        let first_frame = started.elapsed();
        while !app.is_settled() {
            app.draw(SCREEN);
        }
        [first_frame, started.elapsed()].map(|time| time.as_secs_f64() * 1e3)
    };
    let times: Vec<_> = KEYS.chars().map(press).collect();
    let [first_frame, settled] = [0, 1].map(|stage| {
        let times = times.iter().map(|time| time[stage]);
        let (worst, key) = times
            .clone()
            .zip(KEYS.chars())
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap();
        format!(
            "median {:.1} ms, worst {worst:.0} ms (`{key}`)",
            median(times)
        )
    });
    row(
        format!("A key in the viewer, {what}"),
        "",
        format!("{first_frame}; until all is drawn, {settled}"),
    );
}
