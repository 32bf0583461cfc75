//! Searching with `/`, and going to a named place with `:`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::calls;
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::walk::Watch;

use super::App;
use crate::findings::place::readable;
use crate::findings::{Place, words};
use crate::navigate::{Query, Target};
use crate::os::progress::Progress;
use crate::tui::keys::{Direction, View};
use crate::tui::outline::Shape;
use crate::tui::rows::site_cells;

impl App {
    pub(super) fn search(&mut self, direction: Direction, progress: &Progress) -> Result<()> {
        ensure!(!self.query.is_empty(), "press / to say what to search for");
        let found = match self.view {
            View::Overview | View::Sites => self.search_rows(direction),
            _ if self.shows_outline() => self.search_events(direction, progress)?,
            _ => self.search_calls(direction, progress)?,
        };
        ensure!(found, "no further match for {}", self.query);
        Ok(())
    }

    pub(super) fn go_to_named(&mut self, goal: &str, progress: &Progress) -> Result<()> {
        let word = goal.trim_end_matches(|c: char| c.is_ascii_digit() || c == ',');
        let number = goal[word.len()..].replace(',', "").parse::<u64>();
        match (word.trim(), number) {
            ("" | "r" | "rank", Ok(rank)) => self.go_to_rank(rank.try_into()?, progress),
            ("i" | "iteration", Ok(iteration)) => self.go_to_iteration(iteration, progress),
            (file, Ok(_)) if file.ends_with(':') => {
                self.show(View::Trace, progress)?;
                self.query = goal.to_lowercase();
                let mut found = self.search(Direction::Forward, progress);
                if found.is_err() && progress.advance(0).is_ok() {
                    found = self.search(Direction::Back, progress);
                }
                progress.advance(0)?;
                found.or_else(|_| bail!("neither run reaches {goal} elsewhere"))
            }
            _ => bail!("give a rank (17), an iteration (i 4812) or a line (cg.c:140)"),
        }
    }

    fn go_to_iteration(&mut self, iteration: u64, progress: &Progress) -> Result<()> {
        self.show(View::Trace, progress)?;
        let outline = self.open_rank(self.rank, progress)?.blocks()?;
        let levels = outline.levels(&[Shape::Iteration, Shape::Iterations]);
        let mut outwards = levels.outwards().zip((0..levels.len()).rev());
        let the_loop = outwards.find(|(level, _)| level.kind == LevelKind::Loop);
        let (mut the_loop, depth) = the_loop.context("the cursor is in no loop")?;
        the_loop.key.count = iteration;
        let wanted = levels.with(depth, &[the_loop]);
        let step = outline.navigator().seek(&Target::at(&wanted));
        let exists = step.position().starts_with(&wanted);
        ensure!(exists, "this loop has no iteration {iteration}");
        self.go_to_step(step);
        Ok(())
    }

    /// These lists are short, so the search wraps around.
    fn search_rows(&mut self, direction: Direction) -> bool {
        let (from, len) = match self.view {
            View::Sites => (self.selected_site, self.findings.sites.len()),
            _ => (self.selected_entry, self.entries.len()),
        };
        let mut rows =
            (1..=len).map(|distance| (from + direction.pick(distance, len - distance)) % len);
        let text = |row: usize| match self.view {
            View::Sites => (site_cells(&self.findings.sites[row]).map(|it| it.plain())).join(" "),
            _ => self.entries[row].text.plain(),
        };
        let found = rows.find(|row| text(*row).to_lowercase().contains(&self.query));
        self.display.source.is_focused = false;
        match found {
            Some(row) if row < from => self.move_by(Direction::Back, from - row),
            Some(row) => self.move_by(Direction::Forward, row - from),
            None => {}
        }
        found.is_some()
    }

    fn search_events(&mut self, direction: Direction, progress: &Progress) -> Result<bool> {
        let query = self.query.as_str();
        let program = &self.alignment.program;
        let blocks = blocks_named(program, query);
        let calls: Vec<_> = (calls::Function::ALL.iter().copied())
            .filter(|function| function.name().to_lowercase().contains(query))
            .collect();
        ensure!(
            !blocks.is_empty() || !calls.is_empty(),
            "the program has no function, MPI call or line of code named {query}"
        );
        let blocks = Watch::new(program, blocks);
        let wanted = &Query { blocks, calls };
        let outline = self.open_rank(self.rank, progress)?.blocks()?;
        let position = outline.here().position().clone();
        let navigator = outline.navigator();
        let step = match direction {
            Direction::Forward => navigator.find_after(&Target::after(&position), wanted, progress),
            Direction::Back => navigator.find_before(&Target::at(&position), wanted, progress),
        };
        Ok(step?.map(|step| self.go_to_step(step)).is_some())
    }

    fn search_calls(&mut self, direction: Direction, progress: &Progress) -> Result<bool> {
        let (alignment, query) = (self.alignment.clone(), &self.query.clone());
        let Some(call_list) = self.call_list() else {
            return Ok(false);
        };
        progress.begin("searching", call_list.len());
        let slot = call_list.find(direction, progress, |side, log, call| {
            let place = Place::of_call(&alignment.runs[side], log, call);
            let text = format!("{} {}", words::call(call), words::place(&place));
            text.to_lowercase().contains(query)
        });
        Ok(slot?.map(|slot| self.go_to_slot(slot)).is_some())
    }
}

/// The starts of the functions whose names hold `query`, and of the blocks on that `file:line`.
fn blocks_named(program: &Program, query: &str) -> Vec<Node> {
    let line = (query.rsplit_once(':')).and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let mut starts = Vec::new();
    for function in program.functions() {
        let name = readable(&program.function(function).name);
        starts.extend((name.to_lowercase().contains(query)).then(|| program.entry(function)));
        let files = &program.module_of(function).files;
        for (start, block) in program.blocks(function) {
            let is_on = |(name, line): (&str, u32)| {
                let here = block.lines.iter().filter(|at| at.line == line);
                let mut files = here.filter_map(|at| files.get(at.file as usize));
                files.any(|file| Path::new(&file.path.to_lowercase()).ends_with(name))
            };
            let has_name = (block.name.as_ref()).is_some_and(|it| it.eq_ignore_ascii_case(query));
            starts.extend((has_name || line.is_some_and(is_on)).then_some(start));
        }
    }
    starts
}
