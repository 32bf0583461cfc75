//! Finds the statement that made a value, and when it ran.

use provscope_trace::computed::{Kind, Mark, Site, When};
use provscope_trace::map::{Exit, Location};
use provscope_trace::position::{Level, LevelKind, Node};
use provscope_trace::program::{Program, Spot};
use provscope_trace::walk::{RootOrder, Walker};

use super::locate::Locator;
use crate::findings::{Event, Link, Place, place, variables};

pub struct Statement {
    pub position: Vec<Level>,
    /// `None` in a parallel region whose statement is not known.
    pub place: Option<Place>,
    pub event: Event,
}

impl Locator<'_> {
    /// `calls` is how many MPI calls came before. In a team, the position is that of its region.
    pub fn statement(&self, rank: u32, mark: Mark, in_team: bool, calls: u64) -> Option<Statement> {
        let (program, files) = (self.program(), self.run.rank_without_blocks(rank).files?);
        let blocks = std::sync::Arc::new(files.blocks(0).ok()?);
        let mut walker = Walker::new(program.clone(), blocks, RootOrder::AroundMain);
        let here = |walker: &mut Walker| {
            let position = walker.snapshot().position(program)?;
            Some((position.to_vec(), walker.state().blocks()))
        };
        let When { offset, iteration } = mark.when;
        // A value after a call is in a block that began earlier.
        walker.approach(offset);
        let (mut position, mut blocks) = here(&mut walker).unwrap_or_default();
        // With no token between them, the end of one iteration and the start of the next can share a line.
        let mut nearest = None;
        while walker.step() {
            let (event, read) = (walker.event(), walker.offset());
            let distance = || {
                (event.kind == LevelKind::Block).then_some(())?;
                distance_in(program, event.node, mark.site)
            };
            let is_it = match walker.counted_loop() {
                // A walker reads the count as it enters the loop.
                Some((depth, _)) if read > offset && iteration > 0 => {
                    walker.approach_iteration(iteration);
                    walker.level(depth).key.count == iteration && distance().is_some()
                }
                _ if read > offset + u64::from(in_team) => break,
                Some(_) => {
                    walker.approach_iteration(u64::MAX);
                    false
                }
                None if in_team => event.kind == LevelKind::Spawn && read > offset,
                None if read == offset && iteration == 0 => {
                    if let Some(it) = distance().filter(|it| nearest.is_none_or(|old| *it < old)) {
                        (nearest, (position, blocks)) = (Some(it), here(&mut walker)?);
                    }
                    nearest == Some(0)
                }
                None => false,
            };
            if is_it || read < offset {
                (position, blocks) = here(&mut walker)?;
            }
            if is_it {
                break;
            }
        }
        let place = if in_team {
            self.place_in_team(&position, mark.site)
        } else {
            let levels = position.iter().enumerate().rev();
            let (depth, place) = (levels.filter(|it| it.1.kind != LevelKind::Loop))
                .find_map(|(depth, it)| Some((depth, place_in(program, it.node, mark.site)?)))?;
            position.truncate(depth + 1);
            Some(place)
        };
        // The count of blocks leaves out those of parallel regions.
        let event = match files.threads().ok()?.len() {
            1 => Event::Block {
                count: blocks,
                depth: position.len().saturating_sub(1),
            },
            _ if calls < self.log(rank)?.len() => Event::Call(calls),
            _ => Event::End,
        };
        Some(Statement {
            position,
            place,
            event,
        })
    }

    /// Only if one place fits, or one in the file of the region.
    fn place_in_team(&self, region: &[Level], site: Site) -> Option<Place> {
        let (mut all, own) = (
            self.places_of(site),
            Place::of_node(self.program(), region.last()?.node),
        );
        if all.iter().any(|it| it.path == own.path) {
            all.retain(|it| it.path == own.path);
        }
        (all.iter().all(|it| it.path == all[0].path)).then(|| all.pop())?
    }

    /// One for each function that the site could be in.
    pub fn places_of(&self, site: Site) -> Vec<Place> {
        let program = self.program();
        let functions = program
            .functions()
            .filter(|it| site.may_be_in(&program.function(*it).name));
        Vec::from_iter(functions.filter_map(|it| {
            program
                .blocks(it)
                .find_map(|it| place_in(program, it.0, site))
        }))
    }

    pub fn line(&self, place: &Place) -> Option<String> {
        let source = self.run.source(place.path.as_ref()?).ok()?;
        Some(
            source
                .lines()
                .nth(place.line?.checked_sub(1)? as usize)?
                .to_owned(),
        )
    }

    /// The variable or call, as the source has it.
    pub fn variable(&self, place: Option<&Place>, site: Site) -> String {
        let name = || {
            let line = &self.line(place?)?;
            let name = match site.kind() {
                Kind::Fetched => variables::called(line, site.column()),
                Kind::Returned | Kind::Operand => None,
                _ => variables::assigned(line, site.column()),
            };
            name.map(str::to_owned)
        };
        name().unwrap_or_else(|| "value".to_owned())
    }

    /// With the statement's stack and loops.
    pub fn at_statement(&self, rank: u32, statement: &Statement, what: String) -> Link {
        let mut stack = place::stack_at(self.program(), &statement.position);
        if let Some(place) = &statement.place {
            let is_own_frame = stack
                .first()
                .is_some_and(|it| it.function == place.function);
            stack.splice(..usize::from(is_own_frame), [place.clone()]);
        }
        Link {
            loops: (self.loops).around(self.program(), self.run, &statement.position),
            ..super::locate::link(rank, statement.event, stack, what)
        }
    }
}

/// Where the site's line starts in a block, if the block can hold the site.
fn start_in(spot: &Spot, site: Site) -> Option<Location> {
    site.may_be_in(&spot.function.name).then_some(())?;
    (spot.block().lines.iter().copied()).find(|it| site.may_be_on(it.line))
}

/// In columns. Of a block's extent on a line, the map has the start and the decision.
fn distance_in(program: &Program, node: Node, site: Site) -> Option<u32> {
    let spot = program.spot(node)?;
    let (start, block) = (start_in(&spot, site)?, spot.block());
    let decides = matches!(block.exit, Exit::Decide(_)) && block.exit_location.line == start.line;
    let end = if decides { block.exit_location } else { start };
    Some(site.distance_to(start.column..=end.column))
}

fn place_in(program: &Program, node: Node, site: Site) -> Option<Place> {
    let spot = program.spot(node)?;
    let location = start_in(&spot, site)?;
    let file = spot.module.files.get(location.file as usize)?;
    Some(Place {
        file: Some(file.name.clone()),
        path: Some(file.path.clone()),
        line: Some(location.line),
        ..Place::of_node(program, node)
    })
}
