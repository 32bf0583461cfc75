//! Finds a position in a rank's record.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use provscope_trace::identity::base_name;
use provscope_trace::orders::Moment;
use provscope_trace::position::LevelKind;
use provscope_trace::stream::Pieces;
use provscope_trace::walk::{RootOrder, Walker, Watch};

use super::{Target, Way};
use crate::check::locate::{Locator, own};
use crate::findings::place;
use crate::findings::position::{self, Position};
use crate::navigate::lines::blocks_on;
use crate::parse::Run;

const SLICE: u64 = 1 << 20;

pub fn target(run: &Run, rank: u32, position: &Position) -> Result<Target> {
    let locator = &Locator::new(run);
    let calls = locator
        .log(rank)
        .with_context(|| format!("{} has no rank {rank}", run.name()))?
        .len();
    let at_call = |index, way| Target {
        moment: Moment::Call(index),
        way,
        caveat: None,
    };
    let before = |index| {
        let stack = locator.call(rank, index).map(|it| it.1).unwrap_or_default();
        at_call(index, Way::Up(own(&stack).function))
    };
    match position {
        Position::Call(index) => {
            ensure!(*index < calls, "rank {rank} made only {calls} MPI calls");
            Ok(before(*index))
        }
        Position::End => Ok(Target {
            caveat: Some("gdb stops when the rank dies or exits; if it hangs, press Ctrl-C"),
            ..at_call(
                calls.checked_sub(1).context("that rank made no MPI call")?,
                Way::ToTheEnd,
            )
        }),
        Position::Line { lines, iterations } if run.modules.is_empty() => {
            ensure!(
                iterations.is_none(),
                "{} has no block traces, so it knows no iterations; give call:N",
                run.name()
            );
            let log = locator.log(rank).context("the rank's calls are gone")?;
            let is_there = |call: &provscope_trace::calls::Call| {
                position::lines(&place::stack_of(run, &log, (call.site, call.stack)))
                    .ends_with(lines)
            };
            let mut entries = log.entries().map_while(Result::ok);
            let found = entries.find(|it| is_there(it.call(it.indices().start)));
            let found = found.with_context(|| {
                format!(
                    "rank {rank} made no MPI call at {position}, and the run has no block traces"
                )
            })?;
            Ok(before(found.indices().start))
        }
        Position::Line { lines, iterations } => on_line(
            locator,
            rank,
            lines,
            iterations.as_deref(),
        )
        .with_context(|| {
            format!(
                "rank {rank} was never at {position}, outside parallel regions and other threads"
            )
        }),
    }
}

fn on_line(
    locator: &Locator,
    rank: u32,
    lines: &[(String, u32)],
    iterations: Option<&[u64]>,
) -> Option<Target> {
    let (run, program) = (locator.run, locator.program());
    let ((file, line), callers) = lines.split_last()?;
    let paths = run
        .modules
        .iter()
        .flat_map(|it| &it.map.files)
        .map(|it| it.path.as_str());
    let stretches = Vec::from_iter(
        paths
            .filter(|it| base_name(it) == file)
            .map(|it| (it, *line..line.saturating_add(1))),
    );
    let watch = Watch::new(program, blocks_on(program, &stretches).into_keys());
    let stream = Arc::new(run.rank_without_blocks(rank).files?.blocks(0).ok()?);
    let start = || Walker::new(program.clone(), stream.clone(), RootOrder::AroundMain);
    let mut walker = start();
    let mut goes_on = walker.step();
    loop {
        goes_on.then_some(())?;
        let event = walker.event();
        if event.kind == LevelKind::Block && watch.contains(event.node) {
            let levels = [walker.state().stack(), &[event]].concat();
            let loops = || {
                locator
                    .loops
                    .around(program, run, &levels)
                    .into_iter()
                    .map(|it| it.number)
            };
            let stack = || {
                position::lines(
                    place::stack_at(program, &levels)
                        .get(1..)
                        .unwrap_or_default(),
                )
            };
            if iterations.is_none_or(|it| loops().eq(it.iter().copied()))
                && stack().ends_with(callers)
            {
                break;
            }
        }
        goes_on = walker.run_to(&watch, 0, SLICE);
    }
    let (mut offset, depth) = (walker.offset(), walker.state().depth());
    let counted = walker
        .counted_loop()
        .map(|(depth, _)| walker.level(depth).key.count);
    // A count is read where its loop begins, but written where it ends.
    if counted.is_some() {
        let (mut earlier, end) = (start(), offset);
        earlier.approach(end);
        while earlier.offset() < end {
            offset = earlier.offset();
            earlier.step().then_some(())?;
        }
    }
    let piece = stream.piece(offset.checked_sub(1)?).ok()??;
    let written = piece.bytes.get(..(offset - piece.offset) as usize)?;
    // gdb sees only a byte that changes.
    let before = written.iter().rposition(|&byte| byte != 0)? as u64;
    let is_in_call =
        |it: &Walker| it.state().depth() > depth || it.event().kind != LevelKind::Block;
    while counted.is_none()
        && walker.step()
        && is_in_call(&walker)
        && walker.offset() - piece.offset < piece.bytes.len() as u64
    {}
    let end = (walker.offset().max(offset + 1) - 1 - piece.offset) as usize;
    let after = piece.bytes.iter().skip(end).position(|&byte| byte != 0);
    Some(Target {
        moment: Moment::Buffer(piece.offset),
        way: Way::ToLine {
            bytes: (before, after.map(|it| (end + it) as u64)),
            line: (file.clone(), *line),
        },
        caveat: (counted > Some(1)).then_some("this loop is recorded as one count, so gdb stops in its first iteration; to stop in another, build with -O0"),
    })
}
