//! Block names, `function:kind:id`, and the numbers that stand for them in all traces of a pair.

use std::fmt;

use indexmap::IndexSet;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while1};
use nom::character::complete::u32;
use nom::combinator::{all_consuming, value};
use nom::{IResult, Parser};
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Entry,
    Neither,
    Exit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    pub function: &'a str,
    pub kind: Kind,
    pub id: u32,
}

impl Kind {
    /// The name of a function's block of this kind.
    pub fn name(self, function: &str, id: u32) -> Name<'_> {
        let kind = self;
        Name { function, kind, id }
    }
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        all_consuming(name).parse(text).ok().map(|(_, name)| name)
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self.kind {
            Kind::Entry => "entry",
            Kind::Neither => "neither",
            Kind::Exit => "exit",
        };
        write!(f, "{}:{kind}:{}", self.function, self.id)
    }
}

pub(super) fn name(input: &str) -> IResult<&str, Name<'_>> {
    let function = take_while1(|c: char| c != ':' && !c.is_control());
    let kind = alt((
        value(Kind::Entry, tag(":entry:")),
        value(Kind::Neither, tag(":neither:")),
        value(Kind::Exit, tag(":exit:")),
    ));
    ((function, kind, u32).map(|(function, kind, id)| Name { function, kind, id })).parse(input)
}

/// An index into [`Names::blocks`]. Threads race for these, so their order means nothing.
pub(super) type BlockId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Block {
    /// Into [`Names::functions`].
    pub function: u32,
    pub kind: Kind,
    pub id: u32,
}

#[derive(Default)]
pub(super) struct Names {
    pub functions: IndexSet<String, FxBuildHasher>,
    pub blocks: Vec<Block>,
    block_ids: FxHashMap<Block, BlockId>,
    /// The id in each function's entry line.
    entries: FxHashMap<u32, u32>,
}

impl Names {
    /// `None` for a second, different entry into one function.
    pub fn intern(&mut self, name: Name) -> Option<BlockId> {
        let function = self.functions.insert_full(name.function.to_owned()).0 as u32;
        let (kind, id) = (name.kind, name.id);
        if kind == Kind::Entry && *self.entries.entry(function).or_insert(id) != id {
            return None;
        }
        let block = Block { function, kind, id };
        Some(*self.block_ids.entry(block).or_insert_with(|| {
            self.blocks.push(block);
            self.blocks.len() as BlockId - 1
        }))
    }
}
