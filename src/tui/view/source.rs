//! The source pane: the recorded text around the selected row, and which run executed each line.

use provscope_trace::map::Location;
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::program::{Part, Program};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustc_hash::FxHashSet;

use crate::align::Kind;
use crate::findings::Place;
use crate::findings::place::readable;
use crate::parse::Run;
use crate::tui::app::App;
use crate::tui::display::{Display, Hit, Pane};
use crate::tui::paint::{self, Text};
use crate::tui::source::SourceFile;
use crate::tui::theme::{self, LETTERS};

pub fn draw(app: &mut App, screen: &mut Buffer, area: Rect) {
    if !app.display.source.is_shown || area.height < 2 {
        app.display.source.is_focused = false;
        return;
    }
    app.display.hits.push((area, Hit::Source));
    let places = app.selected_places();
    let pane = &mut app.display.source;
    if pane.scrolled_at != places {
        (pane.scroll, pane.scrolled_at) = (0, places.clone());
    }
    let Some(places) = places else {
        return paint::fill(screen, Rect { height: 1, ..area }, "─", theme::RULE);
    };
    let agree = (app.display.sources).agree(&app.alignment.runs, &places);
    // Highlighting comes first, since finding the executed lines may take seconds.
    for (side, place) in places.iter().enumerate().take(if agree { 1 } else { 2 }) {
        highlight(
            &mut app.display,
            &app.alignment.runs,
            side,
            place,
            area.height,
        );
    }
    cover(app);
    if agree {
        app.display.source.scroll = column(app, screen, area, &places, &[0, 1]);
        return;
    }
    let (left, rest) = paint::split_columns(area, area.width / 2);
    let (divider, right) = paint::split_columns(rest, 1);
    paint::fill(screen, divider, "│", theme::RULE);
    let first = column(app, screen, left, &places, &[0]);
    let second = column(app, screen, right, &places, &[1]);
    app.display.source.scroll = std::cmp::max_by_key(first, second, |lines| lines.abs());
}

/// For a place of one run, with no marks.
pub fn draw_alone(
    display: &mut Display,
    run: &Run,
    place: &Place,
    screen: &mut Buffer,
    mut area: Rect,
) {
    let runs = std::slice::from_ref(run);
    highlight(display, runs, 0, place, area.height);
    title(
        &display.source,
        place,
        &[],
        screen,
        paint::take_lines(&mut area, 1),
    );
    let file = display.sources.file(runs, 0, place).map(|it| &*it);
    draw_around(file, (place, 0), &Default::default(), screen, area);
}

/// Highlights the lines in sight, as far as this frame's time allows.
fn highlight(display: &mut Display, runs: &[Run], side: usize, place: &Place, height: u16) {
    let top = (place.line.unwrap_or(0) as usize).saturating_add_signed(display.source.scroll);
    let end = top + usize::from(height);
    let file = (display.sources).file(runs, side, place);
    if let Some(file) = file.filter(|file| !file.is_highlighted_to(end)) {
        display.frame.work(|| {
            file.highlight_a_slice();
            file.is_highlighted_to(end)
        });
    }
}

/// Finds the executed lines of the cursor's call or iteration, as far as this frame's time allows.
fn cover(app: &mut App) {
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

/// Draws the source of the first of `sides`, with the marks of all of them. Gives how far it could
/// be scrolled.
fn column(
    app: &mut App,
    screen: &mut Buffer,
    mut area: Rect,
    places: &[Place; 2],
    sides: &[usize],
) -> isize {
    let (alignment, display) = (&app.alignment, &mut app.display);
    let (pane, place) = (&display.source, &places[sides[0]]);
    title(pane, place, sides, screen, paint::take_lines(&mut area, 1));
    let file = display.sources.file(&alignment.runs, sides[0], place);
    let mut ran = <[FxHashSet<u32>; 2]>::default();
    if let Some((_, coverage)) = &pane.coverage {
        for &side in sides {
            ran[side] = lines_of(&alignment.program, &coverage.nodes[side], &places[side]);
        }
    }
    draw_around(
        file.map(|it| &*it),
        (place, pane.scroll),
        &ran,
        screen,
        area,
    )
}

/// Gives how far it could be scrolled.
fn draw_around(
    file: Option<&SourceFile>,
    (place, scroll): (&Place, isize),
    ran: &[FxHashSet<u32>; 2],
    screen: &mut Buffer,
    area: Rect,
) -> isize {
    let Some((file, line)) = file.zip(place.line) else {
        Text::new("  The run holds no source for this place.", theme::FAINT).draw(screen, area);
        return 0;
    };
    let height = area.height as isize;
    let last_top = (file.lines.len() as isize - height).max(0);
    let usual = (line as isize - 1 - (height - 1) * 2 / 5).clamp(0, last_top);
    let top = (usual + scroll).clamp(0, last_top);
    draw_lines(file, top as usize, (line, ran), screen, area);
    top - usual
}

fn title(pane: &Pane, place: &Place, sides: &[usize], screen: &mut Buffer, area: Rect) {
    let function = place.function.as_deref().map(readable);
    let run = match sides {
        [side] => Text::new(format!("{} ", LETTERS[*side]), theme::SIDES[*side]),
        _ => Text::default(),
    };
    let style = match pane.is_focused {
        true => theme::CURRENT_TAB,
        false => theme::STRONG,
    };
    let function = function.map_or(String::new(), |name| format!(" in {name}"));
    let name = run.and(place.to_string(), style);
    let title = name.and(function, theme::FAINT);
    let remark = match &pane.coverage {
        Some((_, coverage)) if !coverage.is_complete() => "marking…",
        Some(_) if sides.len() == 2 => "A B: ran the line",
        _ => "",
    };
    paint::rule(screen, area, title, Text::new(remark, theme::FAINT));
}

fn draw_lines(
    file: &SourceFile,
    top: usize,
    (current, ran): (u32, &[FxHashSet<u32>; 2]),
    screen: &mut Buffer,
    area: Rect,
) {
    let digits = file.lines.len().to_string().len().max(3);
    let shown = top..(top + usize::from(area.height)).min(file.lines.len());
    let margin = file.common_indentation(shown.clone());
    for (index, area) in shown.zip(area.rows()) {
        let number = index as u32 + 1;
        let by = ran.each_ref().map(|lines| lines.contains(&number));
        let style = match by {
            [true, false] => theme::SIDES[0].patch(theme::STRONG),
            [false, true] => theme::SIDES[1].patch(theme::STRONG),
            _ => theme::FAINT,
        };
        let marks = [0, 1].map(|side| if by[side] { LETTERS[side] } else { " " });
        Text::new(if number == current { ">" } else { " " }, theme::KEY)
            .and(format!("{number:>digits$} {} ", marks.concat()), style)
            .join(file.text(index).without_first(margin))
            .draw(screen, area);
        if number == current {
            screen.set_style(area, theme::selection(false));
        }
    }
}

/// The lines of a place's file that these instructions are on.
fn lines_of(program: &Program, nodes: &FxHashSet<Node>, place: &Place) -> FxHashSet<u32> {
    let mut lines = FxHashSet::default();
    for spot in nodes.iter().filter_map(|node| program.spot(*node)) {
        let call = spot.call().map(|call| &call.location);
        let own = (spot.block().lines.iter()).filter(|_| spot.part == Part::Start);
        let path = |file: u32| spot.module.files.get(file as usize).map(|file| &file.path);
        let is_here = |at: &&Location| path(at.file) == place.path.as_ref();
        lines.extend(own.chain(call).filter(is_here).map(|at| at.line));
    }
    lines
}
