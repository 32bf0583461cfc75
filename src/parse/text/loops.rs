//! `loops.dot`, read by lines: names are unquoted whatever they hold, so it is not always DOT.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, anyhow};
use nom::branch::alt;
use nom::bytes::complete::{tag, take_till1, take_until1};
use nom::character::complete::{char, space0, space1};
use nom::combinator::{all_consuming, opt, rest, value};
use nom::multi::many1;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};
use rustc_hash::FxHashMap;

use super::files::LOOPS;
use super::lines::Lines;
use super::names::{self, Kind, Name};

/// A loop's header, then its direct members. An inner loop's header is one of those.
pub(super) type Members = Vec<(Kind, u32)>;

/// The loops of each function. Which is inside which follows from their members.
#[derive(Default, PartialEq)]
pub(super) struct Loops(pub FxHashMap<String, Vec<Members>>);

#[derive(Clone)]
enum Line<'a> {
    Open(&'a str),
    Loop(Vec<Name<'a>>),
    /// The root, or an edge.
    Other,
    Close,
}

fn line(input: &str) -> IResult<&str, Line<'_>> {
    let function = take_till1(|c| c == '{').map(|name: &str| name.trim().trim_matches('"'));
    let label = alt((
        many1(terminated(names::name, tag("\\l"))).map(Line::Loop),
        value(Line::Other, tag("root")),
    ));
    let node = (take_until1("[label=\""), tag("[label=\""));
    all_consuming(alt((
        delimited((tag("digraph"), space1), function, char('{')).map(Line::Open),
        delimited(node, label, (tag("\"]"), space0, opt(char(';')))),
        value(Line::Other, preceded(take_until1("->"), rest)),
        value(Line::Close, char('}')),
    )))
    .parse(input)
}

impl Loops {
    /// Reads a file that the user named.
    pub fn named(path: &Path) -> Result<Self> {
        Self::read(Lines::new(path, File::open(path)))
    }

    /// Reads the file in a run or its parent, if there is one.
    pub fn in_directory(directory: &Path) -> Result<Option<Self>> {
        let path = directory.join(LOOPS);
        let loops = (path.exists().then(|| Self::read(Lines::open(&path)))).transpose()?;
        Ok(loops.filter(|loops| !loops.0.is_empty()))
    }

    fn read(lines: Result<Lines, String>) -> Result<Self> {
        let remedy = "name a whole loops.dot with --loops, or remove it to have loops inferred";
        let loops = lines.and_then(Self::parse);
        loops.map_err(|problem| anyhow!("{problem}; {remedy}"))
    }

    fn parse(mut lines: Lines) -> Result<Self, String> {
        let mut loops = Self::default();
        let mut open: Option<(String, Vec<Members>)> = None;
        while lines.advance()? {
            match (line(lines.text()).map(|(_, line)| line), &mut open) {
                (Ok(Line::Open(function)), None) => open = Some((function.into(), Vec::new())),
                (Ok(Line::Loop(members)), Some((function, found))) => {
                    if members.iter().any(|member| member.function != function) {
                        return Err(lines.reject(format!("lists a block outside {function}")));
                    }
                    found.push(members.iter().map(|name| (name.kind, name.id)).collect());
                }
                (Ok(Line::Other), Some(_)) => {}
                (Ok(Line::Close), Some(_)) => loops.0.extend(open.take()),
                (_, None) => return Err(lines.reject("is not `digraph FUNCTION{`")),
                (_, Some(_)) => return Err(lines.reject("is not a loop, an edge or `}`")),
            }
        }
        match open {
            Some((function, _)) => Err(lines.locate(format!("the file ends inside {function}"))),
            None => Ok(loops),
        }
    }
}
