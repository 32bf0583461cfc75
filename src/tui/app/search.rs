//! `/` and `:`.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::calls;
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::walk::Watch;

use super::App;
use crate::align::describe::readable;
use crate::align::{Place, Sought, Target};
use crate::os::progress::Progress;
use crate::report::words;
use crate::tui::keys::{Direction, View};
use crate::tui::outline::Shape;
use crate::tui::view;

impl App {
    pub(super) fn search(&mut self, direction: Direction, progress: &Progress) -> Result<()> {
        let sought = self.sought.clone();
        ensure!(!sought.is_empty(), "press / to say what to search for");
        let found = match self.view {
            View::Overview | View::Sites => self.search_rows(&sought, direction),
            _ if self.shows_outline() => self.search_events(&sought, direction, progress)?,
            _ => self.search_calls(&sought, direction, progress)?,
        };
        ensure!(found, "no further match for {sought}");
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
                self.sought = goal.to_lowercase();
                let mut found = self.search(Direction::Forward, progress);
                if found.is_err() && progress.advance(0).is_ok() {
                    found = self.search(Direction::Back, progress);
                }
                progress.advance(0)?;
                found
                    .ok()
                    .with_context(|| format!("neither run reaches {goal} elsewhere"))
            }
            _ => bail!("give a rank (17), an iteration (i 4812) or a line (cg.c:140)"),
        }
    }

    fn go_to_iteration(&mut self, iteration: u64, progress: &Progress) -> Result<()> {
        self.show(View::Trace, progress)?;
        let outline = self.open_rank(self.rank, progress)?.blocks()?;
        let row = outline.current();
        let is_loop = matches!(row.summary.shape(), Shape::Iteration | Shape::Iterations);
        let levels = outline
            .here()
            .position()
            .prefix(row.depth() + usize::from(is_loop));
        let mut outwards = levels.outwards().zip((0..levels.len()).rev());
        let the_loop = outwards.find(|(level, _)| level.kind == LevelKind::Loop);
        let (mut the_loop, depth) = the_loop.context("the cursor is in no loop")?;
        the_loop.key.count = iteration;
        let wanted = levels.with(depth, &[the_loop]);
        let step = outline.navigator().seek(&Target::at(&wanted));
        ensure!(
            step.position().starts_with(&wanted),
            "this loop has no iteration {iteration}"
        );
        self.go_to_step(step);
        Ok(())
    }

    /// These lists are short, so the search goes round.
    fn search_rows(&mut self, sought: &str, direction: Direction) -> bool {
        let (from, len) = match self.view {
            View::Sites => (self.selected_site, self.findings.sites.len()),
            _ => (self.selected_entry, self.entries.len()),
        };
        let mut rows = (1..=len).map(|distance| match direction {
            Direction::Forward => (from + distance) % len,
            Direction::Back => (from + len - distance) % len,
        });
        let found = rows.find(|row| view::row_text(self, *row).to_lowercase().contains(sought));
        self.display.source.is_focused = false;
        match found {
            Some(row) if row < from => self.move_by(Direction::Back, from - row),
            Some(row) => self.move_by(Direction::Forward, row - from),
            None => {}
        }
        found.is_some()
    }

    fn search_events(
        &mut self,
        sought: &str,
        direction: Direction,
        progress: &Progress,
    ) -> Result<bool> {
        let program = &self.findings.alignment.program;
        let blocks = blocks_named(program, sought);
        let calls: Vec<_> = (calls::Function::ALL.iter().copied())
            .filter(|function| function.name().to_lowercase().contains(sought))
            .collect();
        ensure!(
            !blocks.is_empty() || !calls.is_empty(),
            "the program has no function, MPI call or line of code named {sought}"
        );
        let blocks = Watch::new(program, blocks);
        let wanted = &Sought { blocks, calls };
        let outline = self.open_rank(self.rank, progress)?.blocks()?;
        let position = outline.here().position().clone();
        let navigator = outline.navigator();
        let step = match direction {
            Direction::Forward => navigator.find_after(&Target::after(&position), wanted, progress),
            Direction::Back => navigator.find_before(&Target::at(&position), wanted, progress),
        };
        Ok(step?.map(|step| self.go_to_step(step)).is_some())
    }

    fn search_calls(
        &mut self,
        sought: &str,
        direction: Direction,
        progress: &Progress,
    ) -> Result<bool> {
        let alignment = self.findings.alignment.clone();
        let Some(ledger) = self.ledger() else {
            return Ok(false);
        };
        progress.begin("searching", ledger.len());
        let slot = ledger.find(direction, progress, |side, log, call| {
            let place = Place::of_call(&alignment.runs[side], log, call);
            let text = format!("{} {}", words::call(call), words::place(&place));
            text.to_lowercase().contains(sought)
        });
        Ok(slot?.map(|slot| self.go_to_slot(slot)).is_some())
    }
}

/// The starts of the functions whose names hold `sought`, and of the blocks on that `file:line`.
fn blocks_named(program: &Program, sought: &str) -> Vec<Node> {
    let line = (sought.rsplit_once(':')).and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let mut starts = Vec::new();
    for function in program.functions() {
        let name = readable(&program.function(function).name);
        starts.extend((name.to_lowercase().contains(sought)).then(|| program.entry(function)));
        let files = &program.module_of(function).files;
        for (start, block) in program.blocks(function) {
            let is_on = |(name, line): (&str, u32)| {
                let here = block.lines.iter().filter(|at| at.line == line);
                let mut files = here.filter_map(|at| files.get(at.file as usize));
                files.any(|file| Path::new(&file.path.to_lowercase()).ends_with(name))
            };
            let has_name = (block.name.as_ref()).is_some_and(|it| it.eq_ignore_ascii_case(sought));
            starts.extend((has_name || line.is_some_and(is_on)).then_some(start));
        }
    }
    starts
}
