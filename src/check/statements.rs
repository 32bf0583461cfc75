//! Finds the statement that made a value, and when it ran.

use provscope_trace::computed::{Kind, Mark, Site};
use provscope_trace::position::{Level, LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::walk::{RootOrder, Walker};

use super::locate::Locator;
use super::moments::{self, Moment, Turn};
use crate::findings::{Event, Link, Place, place, variables};

pub struct Statement {
    pub position: Vec<Level>,
    /// `None` in a parallel region whose statement is not known.
    pub place: Option<Place>,
    pub event: Event,
}

impl Locator<'_> {
    /// `calls` is how many MPI calls came before. In a team, the position is that of its region.
    pub fn statement(
        &self,
        rank: u32,
        (mark, turn): (Mark, Option<Turn>),
        in_team: bool,
        calls: u64,
    ) -> Option<Statement> {
        let (program, files) = (self.program(), self.run.rank_without_blocks(rank).files?);
        let blocks = std::sync::Arc::new(files.blocks(0).ok()?);
        let walker = Walker::new(program.clone(), blocks, RootOrder::AroundMain);
        let Moment {
            mut position,
            blocks,
            certain,
        } = moments::find(walker, mark, turn, in_team)?;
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
        if let Some(certain) = certain.filter(|it| *it < position.len()) {
            position.drain(certain..position.len() - 1);
        }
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

/// The site's line, if the block of this node can hold it.
fn place_in(program: &Program, node: Node, site: Site) -> Option<Place> {
    let spot = program.spot(node)?;
    let location = moments::start_in(&spot, site)?;
    let file = spot.module.files.get(location.file as usize)?;
    Some(Place {
        file: Some(file.name.clone()),
        path: Some(file.path.clone()),
        line: Some(location.line),
        ..Place::of_node(program, node)
    })
}
