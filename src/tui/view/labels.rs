//! The words and signs of the outline's rows.

use provscope_trace::position::{Level, LevelKind, Node};
use provscope_trace::program::{Program, ROOT};
use provscope_trace::strands::Label;
use ratatui::style::Style;

use super::list::{Content, Line};
use super::{calls, output};
use crate::align::messages::values::Index;
use crate::align::{Alignment, Kind};
use crate::findings::place::function_name;
use crate::findings::{Place, words};
use crate::navigate::{Parting, describe};
use crate::tui::call_list::CallList;
use crate::tui::edits::Edited;
use crate::tui::outline::{Child, Row, Shape, Summary};
use crate::tui::paint::Text;
use crate::tui::printout::Printout;
use crate::tui::rows::{brief, short_name};
use crate::tui::source::Sources;
use crate::tui::theme;

/// A blank in place of the fold arrow, so that the text of all rows lines up.
const NO_HANDLE: &str = "  ";

pub struct Labeller<'a> {
    pub alignment: &'a Alignment,
    pub sources: &'a mut Sources,
    pub call_list: Option<&'a mut CallList>,
    pub values: &'a mut [Index; 2],
    pub printout: &'a Printout,
    pub edited: &'a Edited,
    pub width: u16,
}

impl Labeller<'_> {
    pub fn lines(&mut self, row: &Row) -> Vec<Line> {
        let summary = &row.summary;
        let mut lines = match summary.shape() {
            Shape::Event => self.event(summary),
            _ => vec![self.group(row)],
        };
        let printed = |calls: &_| output::in_trace(self.printout, calls, self.width);
        // What was printed before a group's first call may have been printed before the group.
        let inner = (summary.calls.each_ref()).map(|it| it.end.min(it.start + 1)..it.end);
        match summary.shape() {
            Shape::Event => _ = lines.splice(..0, printed(&summary.calls)),
            _ if row.is_open => {}
            _ => lines.extend(printed(&inner)),
        }
        if let Some([node, _]) = summary.rejoin.filter(|_| !row.is_open) {
            let text = format!("{NO_HANDLE}rejoined at {}", short_name(&self.place(node)));
            let text = Content::Wide(Text::new(text, theme::SAME));
            lines.push(Line::new(Text::new("=", theme::SAME), text).remark());
        }
        lines
    }

    fn program(&self) -> &Program {
        &self.alignment.program
    }

    fn place(&self, node: Node) -> Place {
        Place::of_node(self.program(), node)
    }

    fn function(&self, level: Level) -> String {
        function_name(self.program(), level.function)
    }

    fn source(&mut self, side: usize, place: &Place) -> String {
        let line = self.sources.line(&self.alignment.runs, side, place);
        format!("  {}", line.unwrap_or_default())
    }

    /// `cg.c:140  if (residual < tolerance)`.
    fn with_source(&mut self, side: usize, node: Node, styles: [Style; 2]) -> Text {
        // In a changed function, the site of a divergence may be in one build only.
        let function = self.program().spot(node).map(|spot| spot.function_index);
        let is_own = function.is_none_or(|function| self.program().is_in_run(function, side));
        let (side, place) = (if is_own { side } else { 1 - side }, self.place(node));
        Text::new(short_name(&place), styles[0]).and(self.source(side, &place), styles[1])
    }

    fn may_run_edit(&self, summary: &Summary) -> bool {
        let (ends, is_call) = (
            [&summary.first, &summary.last],
            summary.shape() == Shape::Call,
        );
        (0..2).any(|side| {
            self.edited
                .is_within(self.program(), ends.map(|it| it.levels[side]), is_call)
        })
    }

    fn event(&mut self, summary: &Summary) -> Vec<Line> {
        let child = &summary.first;
        let mut lines = Vec::new();
        if child.level().kind == LevelKind::Mpi {
            lines.push(self.call(child, summary.differing > 0));
        } else if let Some(side) = summary.only() {
            let text = self.plain_event(side, child.levels[side], theme::SIDES[side]);
            lines.push(Line::one_sided(side, text));
        } else if child.parting.is_none() {
            let edit = [1, 0]
                .into_iter()
                .find_map(|side| Some((side, self.edited.line(side, child.levels[side])?)));
            let (sign, text) = match edit {
                Some((side, place)) => {
                    let name =
                        Text::new(format!("{NO_HANDLE}{}", short_name(place)), theme::DIFFERS);
                    (
                        Text::new("*", theme::DIFFERS),
                        name.and(self.source(side, place), theme::PLAIN),
                    )
                }
                None => (
                    Text::new("=", theme::FAINT),
                    self.plain_event(0, child.level(), theme::FAINT),
                ),
            };
            lines.push(Line::new(sign, Content::Wide(text)));
        }
        if let Some(parting) = &child.parting {
            lines.extend(self.parting(parting, summary.significant > 0));
        }
        lines
    }

    fn plain_event(&mut self, side: usize, event: Level, style: Style) -> Text {
        let text = Text::new(NO_HANDLE, theme::PLAIN);
        let place = || self.place(event.node);
        let words = match event.kind {
            LevelKind::Block => {
                return text.join(self.with_source(side, event.node, [style, theme::PLAIN]));
            }
            LevelKind::Return if event.node == ROOT => format!("{}() ends", self.function(event)),
            LevelKind::Return => format!("{}  back from {}()", place(), self.function(event)),
            _ => format!("{}  call to untraced code", place()),
        };
        text.and(words, style)
    }

    fn call(&mut self, child: &Child, differs: bool) -> Line {
        let descriptions = [0, 1].map(|side| {
            let level = Some(child.levels[side]).filter(|_| child.presence.includes(side))?;
            let recorded = (self.call_list.as_mut()).and_then(|it| it.call(side, level.mark).ok());
            (recorded.as_ref().map(words::call)).or_else(|| Some(level.mpi_function()?.to_string()))
        });
        let place = self.place(child.level().node);
        let place = Text::new(format!("  {place}"), theme::FAINT);
        let indices = child.levels.map(|it| Some(it.mark));
        let difference = self
            .call_list
            .as_mut()
            .filter(|_| differs)
            .map(|it| calls::difference(it, self.values, indices));
        calls::line(
            (NO_HANDLE, self.width - self.width / 6),
            descriptions,
            difference,
            place,
        )
    }

    fn parting(&mut self, parting: &Parting, is_significant: bool) -> [Line; 2] {
        let (styles, kind) = match (is_significant, parting.kind) {
            (true, kind) => ([theme::DIVERGES, theme::STRONG], words::kind(kind)),
            (false, Kind::Poll) => ([theme::FAINT; 2], "poll"),
            (false, _) => ([theme::FAINT; 2], "ignored"),
        };
        let site = Text::new(format!("{NO_HANDLE}{kind} at "), styles[0]);
        let site = site.join(self.with_source(0, parting.site[0], styles));
        let ways = [0, 1].map(|side| {
            Text::new(format!("{NO_HANDLE}→ "), theme::SIDES[side]).join(self.way(parting, side))
        });
        [
            Line::new(Text::new("!", styles[0]), Content::Wide(site)),
            Line::new(Text::default(), Content::Split(ways)),
        ]
    }

    /// Where one run went from a divergence.
    fn way(&mut self, parting: &Parting, side: usize) -> Text {
        let style = theme::SIDES[side];
        let Some(next) = parting.next[side] else {
            return Text::new("the record ends", style);
        };
        let (site, place) = (self.place(parting.site[side]), self.place(next.node));
        let spot = self.program().spot(next.node);
        let is_entry = spot.is_some_and(|it| it.block_index == 0);
        let words = match next.kind {
            LevelKind::Return => "returns".to_owned(),
            LevelKind::Mpi => next.mpi_function().map_or("MPI", |it| it.name()).to_owned(),
            LevelKind::Block if is_entry && parting.kind != Kind::Loop => {
                format!("calls {}()", place.function_name().unwrap_or_default())
            }
            LevelKind::Block => {
                let loops = parting.next.map(|next| self.loops_around(next));
                let verb = match (parting.kind, loops[side] < loops[1 - side]) {
                    (Kind::Loop, true) => "leaves, ",
                    (Kind::Loop, false) if loops[0] != loops[1] => "stays, ",
                    _ => "",
                };
                let name = match place.line {
                    Some(line) if place.path == site.path => format!("{verb}line {line}"),
                    _ => format!("{verb}{}", short_name(&place)),
                };
                return Text::new(name, style).and(self.source(side, &place), theme::PLAIN);
            }
            _ => "calls untraced code".to_owned(),
        };
        Text::new(words, style)
    }

    /// How many of its function's loops are around a block.
    fn loops_around(&self, event: Option<Level>) -> usize {
        let block = event.filter(|event| event.kind == LevelKind::Block);
        let spot = block.and_then(|block| self.program().spot(block.node));
        spot.map_or(0, |spot| {
            let loops = spot.function.loops.iter();
            loops.filter(|it| it.contains(spot.block_index)).count()
        })
    }

    fn group(&mut self, row: &Row) -> Line {
        let summary = &row.summary;
        let handle = Text::new(if row.is_open { "▾ " } else { "▸ " }, theme::FAINT);
        let side = summary.only();
        let (name, place) = self.group_name(summary, side.unwrap_or(0));
        let size = Text::new(format!("  {}", size(summary)), theme::FAINT);
        if let Some(side) = side {
            let name = Text::new(name, theme::SIDES[side].patch(theme::STRONG));
            return Line::one_sided(side, handle.join(name).join(size).and(place, theme::FAINT));
        }
        let style = match summary.shape() {
            Shape::Stretch => theme::FAINT,
            _ => theme::STRONG,
        };
        let text = handle.and(name, style).and(place, theme::FAINT);
        if row.is_open {
            return Line::wide(text);
        }
        let (sign, outcome, style) = match outcome(summary, calls::same(self.alignment, "path")) {
            ("=", outcome, _) if self.may_run_edit(summary) => {
                ("*", format!("may run an edit, {outcome}"), theme::DIFFERS)
            }
            other => other,
        };
        let text = text.and(format!("  {outcome}"), style).join(size);
        Line::new(Text::new(sign, style), Content::Wide(text))
    }

    /// What a group is, and where.
    fn group_name(&self, summary: &Summary, side: usize) -> (String, String) {
        let (first, last) = (summary.first.levels[side], summary.last.levels[side]);
        let places = [first, last].map(|level| self.place(level.node));
        let [from, to] = places.each_ref().map(short_name);
        let [low, high] = [first, last].map(|level| level.key.count);
        let at = format!(" at {from}");
        let name = match summary.shape() {
            Shape::Call if Label::of(self.program(), &first).is_some() => {
                return (describe::level(self.program(), &first), threads(summary));
            }
            Shape::Call => format!("{}()", self.function(first)),
            Shape::Iteration => return (format!("iteration {low}"), at + &threads(summary)),
            Shape::Iterations => return (format!("iterations {low}-{high}"), at),
            _ if first.node == ROOT => "outermost calls".to_owned(),
            Shape::Callbacks => return (words::counted(high - low + 1, "call"), at),
            _ if from == to => from,
            _ => match places[1].line.filter(|_| places[0].path == places[1].path) {
                Some(line) if places[0].line > Some(line) => format!("from {from}"),
                Some(line) => format!("{from} to {line}"),
                None => format!("{from} to {to}"),
            },
        };
        (name, String::new())
    }
}

/// The sign, words and style for a group that both runs have part of.
fn outcome(summary: &Summary, same: String) -> (&'static str, String, Style) {
    let noise = summary.ordinals.end - summary.ordinals.start - summary.significant;
    let differing = match summary.differing {
        1 => "1 message differs".to_owned(),
        many => format!("{} messages differ", words::number(many)),
    };
    let but = match (summary.polls, noise - summary.polls) {
        (polls, 0) => words::counted(polls, "poll"),
        (0, ignored) => format!("{} ignored", words::number(ignored)),
        (_, _) => format!("{} polls and ignored", words::number(noise)),
    };
    match (summary.significant, summary.differing, noise) {
        (count @ 1.., ..) => ("!", words::counted(count, "divergence"), theme::DIVERGES),
        (_, 1.., 1..) => ("~", format!("{differing}, {but}"), theme::DIFFERS),
        (_, 0, 1..) => ("=", format!("the same but for {but}"), theme::FAINT),
        _ if !summary.is_same_path() => ("?", "partly in one run only".to_owned(), theme::DIFFERS),
        (_, 1.., _) => ("~", differing, theme::DIFFERS),
        _ => ("=", same, theme::SAME),
    }
}

/// Which thread ran the start of a row.
fn threads(summary: &Summary) -> String {
    match summary.first.threads {
        [Some(first), Some(second)] if first != second => format!(" on thread {first} | {second}"),
        [Some(thread), _] | [_, Some(thread)] => format!(" on thread {thread}"),
        [None, None] => String::new(),
    }
}

fn size(summary: &Summary) -> String {
    match (summary.only(), summary.blocks) {
        (_, [0, 0]) => String::new(),
        (_, [1, 1]) | (Some(_), [1, 0] | [0, 1]) => "1 block".to_owned(),
        (Some(side), blocks) => format!("{} blocks", brief(blocks[side])),
        (None, blocks) => match blocks.map(brief) {
            [first, second] if first == second => format!("{first} blocks"),
            [first, second] => format!("{first} | {second} blocks"),
        },
    }
}
