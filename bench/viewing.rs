//! How long the viewer takes to open a pair and to answer a key, drawing included.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode};
use provscope::commands::diff::Pair;
use provscope::os::progress::Progress;
use provscope::tui::{App, Filling, Theme, Viewer, draw};
use ratatui::layout::Rect;

use crate::harness::Lab;
use crate::measure::{median, row};

/// Jumps, steps both ways, folds, the two ends, another rank and the other views.
const KEYS: &str = "2fddDssSSjjkklhhGSgd]d[fS4jdG2S3561";
/// From the start, for a call that none of the programs makes, so through the whole rank.
const SEARCH: &str = "2g/MPI_Bsend";
const SCREEN: Rect = Rect::new(0, 0, 200, 50);
const THEME: Theme = Theme {
    colour: true,
    unicode: true,
};

/// Opens the pair `a` and `b` twice, and presses the keys.
pub fn keys(lab: &Lab, what: &str) {
    fill(lab, what);
    let (mut app, opening) = open(lab);
    row(
        format!("Opening the viewer again, {what}"),
        "",
        format!("{opening:.0} ms"),
    );

    let times: Vec<_> = KEYS
        .chars()
        .map(|key| press(&mut app, KeyCode::Char(key)))
        .collect();
    let [first_frame, settled] = [0, 1].map(|stage| {
        let times = times.iter().map(|time| time[stage]);
        let keyed = times.clone().zip(KEYS.chars());
        let (worst, key) = keyed.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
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

    SEARCH
        .chars()
        .for_each(|key| _ = press(&mut app, KeyCode::Char(key)));
    let [searching, _] = press(&mut app, KeyCode::Enter);
    row(
        format!("A search through a whole rank, {what}"),
        "",
        format!("{searching:.0} ms"),
    );
}

fn pair(lab: &Lab) -> Pair {
    Pair {
        first: lab.path("a"),
        second: lab.path("b"),
        lenience: Default::default(),
        loops: None,
    }
}

/// Opens the pair for the first time, and moves the cursor until all is compared.
pub fn fill(lab: &Lab, what: &str) {
    let (pair, progress, started) = (pair(lab), &Progress::default(), Instant::now());
    let open = move |bytes, progress: &Progress| {
        Ok(App::new(pair.align_start(bytes, progress)?, &[], THEME))
    };
    let mut viewer = Filling::new(open, true, THEME).unwrap();
    let (mut first, mut worst) = ([None; 2], 0f64);
    for key in "jk".chars().cycle() {
        viewer.catch_up(progress).unwrap();
        let pressed = Instant::now();
        viewer.handle(&Event::Key(KeyCode::Char(key).into()), progress);
        let screen = viewer.draw(SCREEN);
        worst = worst.max(milliseconds_since(pressed));
        let text = String::from_iter(screen.content.iter().map(|cell| cell.symbol()));
        for (time, words) in first.iter_mut().zip(["Overview", "rank "]) {
            *time = time.or(text.contains(words).then(|| milliseconds_since(started)));
        }
        if !viewer.is_waiting() {
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    let [screen, answer] = first.map(|it| it.unwrap_or(f64::NAN));
    row(
        format!("Opening the viewer for the first time, {what}"),
        format!("all compared, {:.0} ms", milliseconds_since(started)),
        format!(
            "a screen in {screen:.0} ms, a difference in {answer:.0} ms; worst key meanwhile {worst:.0} ms"
        ),
    );
}

/// Also gives the milliseconds to the first frame.
fn open(lab: &Lab) -> (App, f64) {
    let pair = pair(lab);
    let started = Instant::now();
    let mut app = App::new(pair.align(&Progress::default()).unwrap(), &[], THEME);
    draw(&mut app, SCREEN);
    (app, milliseconds_since(started))
}

/// The milliseconds to the first frame with the key's answer, and until the screen is complete.
fn press(app: &mut App, key: KeyCode) -> [f64; 2] {
    let started = Instant::now();
    app.handle(&Event::Key(key.into()), &Progress::default());
    draw(app, SCREEN);
    let first_frame = milliseconds_since(started);
    while !app.is_settled() {
        draw(app, SCREEN);
    }
    [first_frame, milliseconds_since(started)]
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}
