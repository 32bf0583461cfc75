//! What a log's ids stand for. Each is written out before the first call that uses it.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{CommId, FrameId, Peer};
use crate::rank::MAX_RANKS;
use crate::stream::{Pieces, Stream};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Definition {
    /// Numbered in order, from 0.
    Module(Module),
    /// Numbered in order, from 0.
    Site(Site),
    Communicator(Communicator),
    /// This thread makes calls. [`super::CallWriter`] writes these by itself.
    Thread(u32),
    /// Numbered in order, from 0.
    Frame(Frame),
}

/// An executable or shared library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    /// The GNU build id, which tells whether the file is still the one that ran. May be empty.
    pub build_id: Vec<u8>,
}

/// The user's call instruction, outside MPI's own language bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Site {
    /// An index into [`super::CallLog::modules`].
    pub module: u32,
    /// The address of the instruction's last byte in the ELF file, as DWARF counts.
    pub offset: u64,
}

/// One level of a stack.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frame {
    pub code: Code,
    /// An earlier frame.
    pub caller: Option<FrameId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Code {
    Native(Site),
    Python {
        file: String,
        function: String,
        line: u32,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Communicator {
    pub id: CommId,
    /// The group that this rank is in.
    pub members: Group,
    /// The other group of an intercommunicator, else empty.
    pub remote: Group,
    /// The neighbours in a topology, in the order of a neighbourhood collective's blocks.
    pub sources: Vec<Peer>,
    pub destinations: Vec<Peer>,
}

/// World ranks in the order of their ranks in a communicator, as arithmetic runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Group(pub(crate) Vec<RankRun>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RankRun {
    pub first: u32,
    pub step: i32,
    pub count: u32,
}

impl RankRun {
    fn at(&self, index: u32) -> u32 {
        let offset = (self.step as u32).wrapping_mul(index);
        self.first.wrapping_add(offset)
    }
}

impl Group {
    /// Stands for a member from another job.
    pub const OUTSIDER: u32 = u32::MAX;

    pub fn len(&self) -> usize {
        self.0.iter().map(|run| run.count as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> + '_ {
        (self.0.iter()).flat_map(|run| (0..run.count).map(|index| run.at(index)))
    }

    /// The world rank of the member with this rank in the communicator.
    #[inline]
    pub fn get(&self, mut local: u32) -> Option<u32> {
        for run in &self.0 {
            if local < run.count {
                return Some(run.at(local));
            }
            local -= run.count;
        }
        None
    }

    /// The rank in the communicator of the member with this world rank.
    pub fn position(&self, world: u32) -> Option<u32> {
        let mut before = 0;
        for run in &self.0 {
            let distance = world.wrapping_sub(run.first) as i32;
            let index = distance.checked_div(run.step).unwrap_or(0) as u32;
            if index < run.count && run.at(index) == world {
                return Some(before + index);
            }
            before += run.count;
        }
        None
    }
}

impl FromIterator<u32> for Group {
    fn from_iter<I: IntoIterator<Item = u32>>(ranks: I) -> Self {
        let mut runs = Vec::<RankRun>::new();
        for first in ranks {
            match runs.last_mut() {
                Some(run) if run.count == 1 => {
                    run.step = first.wrapping_sub(run.first) as i32;
                    run.count = 2;
                }
                Some(run) if run.at(run.count) == first => run.count += 1,
                _ => runs.push(RankRun {
                    first,
                    step: 0,
                    count: 1,
                }),
            }
        }
        Self(runs)
    }
}

#[derive(Default)]
pub(super) struct Definitions {
    pub modules: Vec<Module>,
    pub sites: Vec<Site>,
    pub communicators: FxHashMap<CommId, Communicator>,
    pub threads: Vec<u32>,
    pub frames: Vec<Frame>,
}

impl Definitions {
    /// Adds what `stream` holds, up to any damage.
    pub fn load(
        &mut self,
        stream: &Stream,
        decode: fn(&[u8]) -> Option<Definition>,
    ) -> Result<(), String> {
        for piece in stream.pieces() {
            let definition = decode(&piece?.bytes);
            (definition.and_then(|definition| self.add(definition)))
                .ok_or_else(|| format!("{}: a definition is damaged", stream.name()))?;
        }
        Ok(())
    }

    fn add(&mut self, definition: Definition) -> Option<()> {
        match definition {
            Definition::Module(module) => self.modules.push(module),
            Definition::Site(site) => {
                self.modules.get(site.module as usize)?;
                self.sites.push(site);
            }
            Definition::Communicator(comm) => {
                if comm.members.len().max(comm.remote.len()) > MAX_RANKS as usize {
                    return None;
                }
                self.communicators.insert(comm.id, comm);
            }
            Definition::Thread(thread) => self.threads.push(thread),
            Definition::Frame(frame) => {
                if let Code::Native(site) = frame.code {
                    self.modules.get(site.module as usize)?;
                }
                if let Some(caller) = frame.caller {
                    self.frames.get(caller.0 as usize)?;
                }
                self.frames.push(frame);
            }
        }
        Some(())
    }
}
