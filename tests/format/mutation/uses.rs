//! What a user may do with a pair that was read: a report, the viewer or an export.

use std::path::Path;
use std::sync::Arc;

use clap::{Parser, ValueEnum};
use crossterm::event::{Event, KeyCode};
use provscope::align::Alignment;
use provscope::commands::export;
use provscope::findings::Findings;
use provscope::os::progress::Progress;
use provscope::report::{self, Format};
use provscope::tui::{App, Theme, draw};
use ratatui::layout::Rect;

const TOURS: [&str; 3] = ["\ndsSl", "2G]kh", "3\n4dc"];
const EXPORTS: [&str; 5] = ["provscope-text", "ovni", "simgrid", "paje", "perfetto"];
/// A few bytes can stand for a long run, whose export is rightly long.
const MAX_EXPORTED: u64 = 10_000;

#[derive(Parser)]
struct Export {
    #[command(flatten)]
    args: export::Args,
}

/// Does the thing with this number. The higher numbers do nothing, which keeps most inputs quick.
pub fn apply(usage: u8, findings: Findings, alignment: &Arc<Alignment>, scratch: &Path) {
    let output = tempfile::tempdir_in(scratch).unwrap();
    let path = output.path().join("output");
    let nth = |first: usize| usize::from(usage).wrapping_sub(first);
    let formats = Format::value_variants();
    if let Some(format) = formats.get(nth(0)) {
        report::save(&findings, *format, &path).unwrap();
    } else if let Some(keys) = TOURS.get(nth(formats.len())) {
        tour(alignment, keys);
    } else if let Some(format) = EXPORTS.get(nth(formats.len() + TOURS.len())) {
        export(alignment, format, &path);
    }
}

fn tour(alignment: &Arc<Alignment>, keys: &str) {
    let theme = Theme {
        colour: true,
        unicode: true,
    };
    let mut app = App::new(alignment.clone(), &[], theme);
    for key in keys.chars() {
        let code = match key {
            '\n' => KeyCode::Enter,
            letter => KeyCode::Char(letter),
        };
        app.handle(&Event::Key(code.into()), &Progress::default());
        draw(&mut app, Rect::new(0, 0, 80, 24));
    }
}

fn export(alignment: &Alignment, format: &str, path: &Path) {
    let sizes = (alignment.ranks.iter()).flat_map(|rank| rank.blocks.iter().chain(&rank.calls));
    if sizes.flatten().all(|&size| size <= MAX_EXPORTED) {
        let [run, path] = [&alignment.runs[1].path, path].map(|path| path.to_str().unwrap());
        let Export { args } = Export::parse_from(["export", run, "--format", format, "-o", path]);
        _ = args.run();
    }
}
