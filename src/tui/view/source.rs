//! The source pane: the recorded text around a frame, as a diff where the runs' texts differ.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustc_hash::FxHashSet;
use unicode_width::UnicodeWidthStr;

use super::{quotes, stack};
use crate::findings::{Change, Link, Place, Value};
use crate::parse::Run;
use crate::tui::diff::Row;
use crate::tui::display::{Display, Hit, Pane};
use crate::tui::paint::{self, Text};
use crate::tui::rows;
use crate::tui::source::{Files, Paths};
use crate::tui::stack::{Places, Stack, leader};
use crate::tui::theme::{self, LETTERS};

/// The cursor, the marks of both runs, the sign of a change, and spaces.
const GUTTER: usize = 5;

/// The lines of a place's file that a run executed.
pub type Ran<'a> = &'a dyn Fn(&Pane, usize, &Place) -> FxHashSet<u32>;

pub struct SourcePane<'a> {
    pub runs: &'a [Run],
    /// They say which file of one run stands for which of the other.
    pub changes: &'a [Change],
    /// Their numbers are shown beside their lines.
    pub links: &'a [&'a Link],
}

impl SourcePane<'_> {
    /// Turns the pane to a stack, and highlights its lines as far as this frame's time allows.
    pub fn prepare(&self, display: &mut Display, stack: Stack, height: u16) {
        display.source.turn_to(stack);
        let frame = display.source.frame().cloned().unwrap_or_default();
        for (places, paths) in self.columns(&frame) {
            let line = places
                .iter()
                .flatten()
                .filter_map(|it| it.line)
                .max()
                .unwrap_or(0);
            let end =
                (line as usize).saturating_add_signed(display.source.scroll) + usize::from(height);
            for (side, path) in paths.iter().enumerate() {
                let file = path
                    .as_ref()
                    .and_then(|it| display.sources.file(self.runs, side, it));
                if let Some(file) = file.filter(|file| !file.is_highlighted_to(end)) {
                    display.frame.work(|| {
                        file.highlight_a_slice();
                        file.is_highlighted_to(end)
                    });
                }
            }
        }
    }

    /// One for both runs, unless they are in unrelated files.
    fn columns(&self, frame: &Places) -> Vec<(Places, Paths)> {
        let mut paths: Paths = frame.each_ref().map(|it| it.as_ref()?.path.clone());
        let pairs = self
            .changes
            .iter()
            .map(|it| [&it.old_place.path, &it.place.path]);
        let mut pairs = pairs.filter(|pair| {
            pair[0].is_some()
                && (0..2).all(|side| paths[side].is_none() || *pair[side] == paths[side])
        });
        let name = |path: &String| provscope_trace::identity::base_name(path).to_owned();
        match (
            pairs.next().filter(|_| paths != [None, None]),
            paths.each_ref().map(|it| it.as_ref().map(name)),
        ) {
            (Some(pair), _) => paths = pair.map(Clone::clone),
            (None, [Some(first), Some(second)]) if first != second => {
                let own = |run: usize| {
                    let mut own = (frame.clone(), paths.clone());
                    (own.0[1 - run], own.1[1 - run]) = (None, None);
                    own
                };
                return vec![own(0), own(1)];
            }
            _ => {}
        }
        vec![(frame.clone(), paths)]
    }

    pub fn draw(&self, display: &mut Display, ran: Ran, screen: &mut Buffer, mut area: Rect) {
        display.hits.push((area, Hit::Source));
        let Some(frame) = display.source.frame().cloned() else {
            return paint::fill(screen, Rect { height: 1, ..area }, "─", theme::RULE);
        };
        stack::draw(
            &display.source.stack,
            display.source.depth,
            screen,
            &mut area,
        );
        let columns = self.columns(&frame);
        let areas = if columns.len() == 2 {
            halves(screen, area).into()
        } else {
            vec![area]
        };
        let mut scrolled = Vec::new();
        for ((places, paths), mut area) in columns.iter().zip(areas) {
            let (pane, heading) = (&display.source, paint::take_lines(&mut area, 1));
            let files = display.sources.files(self.runs, paths);
            let ran = [0, 1].map(|side| {
                places[side]
                    .as_ref()
                    .map(|it| ran(pane, side, it))
                    .unwrap_or_default()
            });
            let text = Lines {
                files,
                places,
                ran,
                shift: display.shift,
                values: Vec::from_iter(self.links.iter().filter_map(|link| {
                    let value = link.values.iter().find(|it| it.a != it.b)?;
                    let (side, place) = (
                        link.anchor.side.run,
                        link.caller.as_ref().unwrap_or(link.place()),
                    );
                    (place.path == paths[side]).then_some((side, place.line?, value))
                })),
            };
            let drawn = text.draw(pane.scroll, screen, area);
            if drawn.is_none() {
                Text::new("  The run holds no source for this place.", theme::FAINT)
                    .draw(screen, area);
            }
            let Drawn {
                scroll,
                shift,
                has_change,
            } = drawn.unwrap_or_default();
            title(
                pane,
                places,
                (columns.len() == 2, has_change),
                screen,
                heading,
            );
            display.shown_shift = display.shown_shift.max(shift);
            scrolled.push(scroll);
        }
        display.source.scroll = scrolled.into_iter().max_by_key(|it| it.abs()).unwrap_or(0);
    }
}

fn halves(screen: &mut Buffer, area: Rect) -> [Rect; 2] {
    let (left, rest) = paint::split_columns(area, area.width / 2);
    let (divider, right) = paint::split_columns(rest, 1);
    paint::fill(screen, divider, "│", theme::RULE);
    [left, right]
}

fn title(
    pane: &Pane,
    places: &Places,
    (names_run, has_change): (bool, bool),
    screen: &mut Buffer,
    area: Rect,
) {
    let Some((side, place)) = leader(places) else {
        return;
    };
    let run = Text::new(
        if names_run {
            format!("{} ", LETTERS[side])
        } else {
            String::new()
        },
        theme::SIDES[side],
    );
    let style = if pane.is_focused {
        theme::CURRENT_TAB
    } else {
        theme::STRONG
    };
    let function = place.function_name().map(|it| format!(" in {it}"));
    let title = run
        .and(place.to_string(), style)
        .and(function.unwrap_or_default(), theme::FAINT);
    let remark = match &pane.coverage {
        Some((_, coverage)) if !coverage.is_complete() => Text::new("marking…", theme::FAINT),
        _ if has_change => Text::new("- A  ", theme::SIDES[0]).and("+ B", theme::SIDES[1]),
        Some(_) if !names_run => Text::new("A B: ran the line", theme::FAINT),
        _ => Text::default(),
    };
    paint::rule(screen, area, title, remark);
}

struct Lines<'a> {
    files: Files<'a>,
    places: &'a Places,
    ran: [FxHashSet<u32>; 2],
    shift: Option<usize>,
    /// Each with its run and line.
    values: Vec<(usize, u32, &'a Value)>,
}

#[derive(Default)]
struct Drawn {
    /// How far it could be scrolled, down and sideways.
    scroll: isize,
    shift: usize,
    has_change: bool,
}

impl Lines<'_> {
    fn is_current(&self, row: &Row, side: usize) -> bool {
        let line = self.places[side].as_ref().and_then(|it| it.line);
        row.lines[side].is_some_and(|at| line == Some(at as u32 + 1))
    }

    /// The rows in sight, and how far they could be scrolled.
    fn window<'a>(
        &self,
        rows: &'a [Row],
        scroll: isize,
        height: u16,
    ) -> Option<(&'a [Row], isize)> {
        let current = |side| rows.iter().position(|row| self.is_current(row, side));
        // A line that an edit has dropped from the end is past the other text.
        let current = current(1).or(current(0))? as isize;
        let (height, len) = (height as isize, rows.len() as isize);
        let last_top = (len - height).max(0);
        let usual = (current - height / 2).clamp(0, last_top);
        let top = (usual + scroll).clamp(0, last_top);
        Some((
            &rows[top as usize..(top + height).min(len) as usize],
            top - usual,
        ))
    }

    fn draw(&self, scroll: isize, screen: &mut Buffer, area: Rect) -> Option<Drawn> {
        let diff = self.files.diff;
        let texts = |rows: &[Row]| {
            let lines = rows.iter().cartesian_product(0..2);
            lines
                .filter_map(|(row, side)| self.files.line(side, row.lines[side]?))
                .collect_vec()
        };
        let measure = |rows: &[Row]| {
            let margin = texts(rows)
                .iter()
                .filter_map(|it| it.find(|c| c != ' '))
                .min()
                .unwrap_or(0);
            (
                margin,
                texts(rows)
                    .iter()
                    .map(|it| it.trim_end().width().saturating_sub(margin))
                    .max()
                    .unwrap_or(0),
            )
        };
        let digits = diff.beside.len().to_string().len().max(3);
        let has_change = |rows: &[Row]| rows.iter().any(|row| row.hunk.is_some());
        let beside = self.window(&diff.beside, scroll, area.height)?;
        let fits = 2 * (GUTTER + digits + measure(beside.0).1) < area.width.into();
        let is_split = fits && has_change(beside.0);
        let (rows, scroll) = if is_split {
            beside
        } else {
            self.window(&diff.unified, scroll, area.height)?
        };
        let (margin, widest) = measure(rows);
        let columns = match is_split {
            true => halves(screen, area)
                .into_iter()
                .zip([&[0][..], &[1]])
                .collect(),
            false => vec![(area, &[1, 0][..])],
        };
        let room = usize::from(columns[0].0.width).saturating_sub(GUTTER + digits);
        let edited = rows
            .iter()
            .filter(|row| row.hunk.is_some() && (0..2).any(|side| self.is_current(row, side)));
        let column = edited.cartesian_product(0..2).find_map(|(row, side)| {
            let mark = self.files.marks(*row, side).first()?.start;
            Some(
                self.files.line(side, row.lines[side]?)?[..mark]
                    .width()
                    .saturating_sub(margin),
            )
        });
        let shift = self
            .shift
            .unwrap_or(quotes::shift_for(column.unwrap_or(0), widest, room));
        for (area, sides) in columns {
            for (row, area) in rows.iter().zip(area.rows()) {
                // Until the user scrolls, the lines around a change keep their start.
                let shift = if row.hunk.is_some() {
                    shift
                } else {
                    self.shift.unwrap_or(0)
                };
                self.draw_row(*row, sides, (digits, margin, shift), screen, area);
            }
        }
        Some(Drawn {
            scroll,
            shift,
            has_change: has_change(rows),
        })
    }

    /// Draws the line of the first of `sides` that has one, with the marks of all of them.
    fn draw_row(
        &self,
        row: Row,
        sides: &[usize],
        (digits, margin, shift): (usize, usize, usize),
        screen: &mut Buffer,
        area: Rect,
    ) -> Option<()> {
        let (side, at) = sides
            .iter()
            .find_map(|&side| Some((side, row.lines[side]?)))?;
        let by = [0, 1].map(|side| {
            sides.contains(&side)
                && row.lines[side].is_some_and(|at| self.ran[side].contains(&(at as u32 + 1)))
        });
        let style = match by {
            [true, false] => theme::SIDES[0].patch(theme::STRONG),
            [false, true] => theme::SIDES[1].patch(theme::STRONG),
            _ if row.hunk.is_some() => theme::SIDES[side],
            _ => theme::FAINT,
        };
        let marks = [0, 1].map(|side| if by[side] { LETTERS[side] } else { " " });
        let is_current = sides.iter().any(|&side| self.is_current(&row, side));
        let (sign, text) = match row.hunk {
            Some(_) => (["-", "+"][side], self.files.changed_text(row, side)?),
            None => (" ", self.files.text(side, at)?),
        };
        let is_here = |it: &&(usize, u32, _)| {
            sides.contains(&it.0) && row.lines[it.0].map(|at| at as u32 + 1) == Some(it.1)
        };
        let value = self.values.iter().find(is_here);
        let value = value.map(|it| Text::new("   ← ", theme::FAINT).join(rows::value(it.2)));
        Text::new(if is_current { ">" } else { " " }, theme::KEY)
            .and(format!("{:>digits$} {}", at + 1, marks.concat()), style)
            .and(sign, theme::SIDES[side].patch(theme::STRONG))
            .join(text.without_first(margin).without(0..shift))
            .join(value.unwrap_or_default())
            .draw(screen, area);
        if is_current {
            theme::select(screen, area, false);
        }
        Some(())
    }
}
