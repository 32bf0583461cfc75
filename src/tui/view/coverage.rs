//! Which lines each run executed in the cursor's call or iteration.

use provscope_trace::map::Location;
use provscope_trace::position::LevelKind;
use provscope_trace::program::{Part, Program};
use rustc_hash::FxHashSet;

use crate::align::Kind;
use crate::findings::Place;
use crate::tui::app::App;
use crate::tui::display::Pane;

/// Finds the executed lines of the cursor's call or iteration, as far as this frame's time allows.
pub fn cover(app: &mut App) {
    let in_outline = app.shows_outline();
    let display = &mut app.display;
    let outline = app.open.as_mut().and_then(|open| open.outline.as_mut());
    let Some(outline) = outline.filter(|outline| in_outline && outline.current().depth() > 0)
    else {
        display.source.coverage = None;
        return;
    };
    let levels = outline.levels(&[]);
    let (subject, known) = ((app.rank, levels), &mut display.source.coverage);
    known.take_if(|(old, _)| *old != subject);
    let (deadline, navigator) = (display.frame.deadline, outline.navigator());
    if !known.as_ref().is_some_and(|(_, it)| it.is_complete()) {
        display.frame.work(|| {
            match known {
                Some((_, coverage)) => navigator.cover(coverage, deadline),
                None => *known = Some((subject.clone(), navigator.coverage(&subject.1))),
            }
            known.as_ref().is_some_and(|(_, it)| it.is_complete())
        });
    }
    let Some((_, coverage)) = known else { return };
    // The block with a `break` lies outside its loop, but belongs to the iteration that it ends.
    let parting = outline.current().summary.first.parting.as_ref();
    if let Some(parting) = parting.filter(|parting| parting.kind == Kind::Loop) {
        for (nodes, next) in coverage.nodes.iter_mut().zip(parting.next) {
            let block = next.filter(|it| it.kind == LevelKind::Block);
            nodes.extend(block.map(|it| it.node));
        }
    }
}

/// The lines of a place's file that a run is known to have executed.
pub fn lines(program: &Program, pane: &Pane, side: usize, place: &Place) -> FxHashSet<u32> {
    let mut lines = FxHashSet::default();
    let nodes = pane.coverage.iter().flat_map(|(_, it)| &it.nodes[side]);
    for spot in nodes.filter_map(|node| program.spot(*node)) {
        let call = spot.call().map(|call| &call.location);
        let own = (spot.block().lines.iter()).filter(|_| spot.part == Part::Start);
        let path = |file: u32| spot.module.files.get(file as usize).map(|file| &file.path);
        let is_here = |at: &&Location| path(at.file) == place.path.as_ref();
        lines.extend(own.chain(call).filter(is_here).map(|at| at.line));
    }
    lines
}
