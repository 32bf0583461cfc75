//! Searching with `/`, and going to a named place with `:`.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use provscope_trace::calls::{self, Call, CallLog};
use provscope_trace::position::{LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::walk::Watch;
use rustc_hash::FxHashMap;

use super::App;
use super::lists::wait_for;
use crate::align::Numbers;
use crate::findings::place::{function_name, stack_of};
use crate::findings::{Place, words};
use crate::navigate::lines::{First, FirstRuns};
use crate::navigate::{Query, Target};
use crate::os::progress::Progress;
use crate::parse::Run;
use crate::tui::keys::{Direction, View};
use crate::tui::outline::Shape;
use crate::tui::stack::Stack;

impl App {
    pub(super) fn search(&mut self, direction: Direction, progress: &Progress) -> Result<()> {
        ensure!(!self.query.is_empty(), "press / to say what to search for");
        let found = match self.view {
            View::Overview | View::Sites | View::Changes | View::Output => {
                self.search_rows(direction)
            }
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
                match found {
                    Ok(()) => _ = self.pin_named_line(),
                    Err(_) => self.go_to_first_time(goal, progress)?,
                }
                Ok(())
            }
            _ => bail!("give a rank (17), an iteration (i 4812) or a line (cg.c:140)"),
        }
    }

    /// A block can have many lines, and its row shows only the first.
    fn pin_named_line(&mut self) -> Option<()> {
        let ((name, line), here) = (line_named(&self.query)?, self.position()?);
        let on_line = |side: usize| {
            let spot = self
                .alignment
                .program
                .spot(here.positions[side].last()?.node)?;
            let own = spot.block().lines.iter().filter(|it| it.line == line);
            let mut files = own.filter_map(|it| spot.module.files.get(it.file as usize));
            let file = files.find(|it| is_named(&it.path, name))?;
            Some(Place::in_file(&file.path, line))
        };
        let frames = Vec::from_iter(Some([0, 1].map(on_line)).filter(|it| *it != [None, None]));
        self.pinned = Some((self.open.as_ref()?.cursors(), Stack { frames, start: 0 }));
        Some(())
    }

    /// An edited line is no event of the comparison, so a search of those misses it.
    fn go_to_first_time(&mut self, goal: &str, progress: &Progress) -> Result<()> {
        let (rank, alignment) = (self.rank, self.alignment.clone());
        let missed = || format!("neither run reaches {goal} on rank {rank}");
        ensure!(
            self.shows_outline(),
            "no other MPI call of rank {rank} is at {goal}"
        );
        let (name, line) = line_named(&self.query).with_context(missed)?;
        let paths = alignment.runs.each_ref().map(|run| {
            let mut files = run.modules.iter().flat_map(|module| module.map.sources());
            files
                .find(|file| is_named(&file.path, name))
                .map_or("", |file| &file.path)
        });
        let [old, new] = paths.map(|path| [(path, line..line.saturating_add(1))]);
        let mut runs = FirstRuns::new(&alignment, rank, [&old, &new]);
        let First::At(side, blocks) = wait_for(&mut runs, 0, progress)? else {
            bail!(missed());
        };
        self.go_to_block(
            side,
            blocks,
            Stack::of_run(side, &Place::in_file(paths[side], line)),
            progress,
        )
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

    /// It wraps around.
    fn search_rows(&mut self, direction: Direction) -> bool {
        let Some(list) = self.selection().cloned() else {
            return false;
        };
        let (from, len) = (list.position(), list.count());
        let mut rows = (1..=len)
            .map(|distance| list.row((from + direction.pick(distance, len - distance)) % len));
        let found = rows.find(|row| self.row_text(*row).contains(&self.query));
        self.display.source.is_focused = false;
        found.inspect(|row| self.select_row(*row)).is_some()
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
        let Range { start, end } = call_list.current().map_or(0..0, |row| row.slots);
        let own = if call_list.folds {
            call_list.cursor..call_list.cursor + 1
        } else {
            start..end
        };
        let from = direction.pick(own.end, own.start.wrapping_sub(1));
        let slots = call_list.find(
            (from, direction),
            progress,
            has_words(&alignment.runs, query),
        )?;
        Ok(slots
            .map(|slots| self.go_to_slot(slots.start.max(direction.pick(from, 0))))
            .is_some())
    }

    /// Says whether any call is left.
    pub(super) fn filter_calls(
        &mut self,
        words: Option<&str>,
        progress: &Progress,
    ) -> Result<bool> {
        let alignment = self.alignment.clone();
        let call_list = self.call_list().context("this rank has no MPI calls")?;
        call_list.kept = None;
        let Some(mut wanted) = words.map(|words| has_words(&alignment.runs, words)) else {
            return Ok(true);
        };
        progress.begin("filtering", call_list.len());
        let (mut kept, mut from) = (Numbers::default(), 0);
        while let Some(slots) = call_list.find((from, Direction::Forward), progress, &mut wanted)? {
            kept.push(from.max(slots.start)..slots.end);
            from = slots.end;
        }
        let cursor = kept
            .first_in(&(call_list.cursor..u64::MAX))
            .or(kept.last_in(&(0..u64::MAX)));
        (call_list.cursor, call_list.kept) =
            (cursor.unwrap_or(call_list.cursor), cursor.and(Some(kept)));
        Ok(cursor.is_some())
    }
}

/// Whether a call has the words in its description or anywhere on its stack.
fn has_words(runs: &[Run; 2], query: &str) -> impl FnMut(usize, &CallLog, &Call) -> bool {
    let mut by_caller = FxHashMap::default();
    move |side, log, call| {
        let has_them = |text: String| text.to_lowercase().contains(query);
        let caller = (call.site, call.stack);
        let on_stack = || {
            stack_of(&runs[side], log, caller)
                .iter()
                .map(words::place)
                .any(has_them)
        };
        *by_caller.entry((side, caller)).or_insert_with(on_stack) || has_them(words::call(call))
    }
}

fn line_named(query: &str) -> Option<(&str, u32)> {
    let (file, line) = query.rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

fn is_named(path: &str, name: &str) -> bool {
    Path::new(&path.to_lowercase()).ends_with(name)
}

/// The starts of the functions whose names hold `query`, and of the blocks on that `file:line`.
fn blocks_named(program: &Program, query: &str) -> Vec<Node> {
    let line = line_named(query);
    let mut starts = Vec::new();
    for function in program.functions() {
        let name = function_name(program, function);
        starts.extend((name.to_lowercase().contains(query)).then(|| program.entry(function)));
        let files = &program.module_of(function).files;
        for (start, block) in program.blocks(function) {
            let is_on = |(name, line): (&str, u32)| {
                let here = block.lines.iter().filter(|at| at.line == line);
                let mut files = here.filter_map(|at| files.get(at.file as usize));
                files.any(|file| is_named(&file.path, name))
            };
            let has_name = (block.name.as_ref()).is_some_and(|it| it.eq_ignore_ascii_case(query));
            starts.extend((has_name || line.is_some_and(is_on)).then_some(start));
        }
    }
    starts
}
