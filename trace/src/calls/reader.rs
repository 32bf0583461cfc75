use std::io;
use std::path::Path;
use std::sync::Arc;

use super::definitions::Definitions;
use super::{Call, CommId, Communicator, DEFINITIONS, Entry, Module, Site, SiteId, record};
use crate::layout;
use crate::stream::{Ending, Pieces, Stream};

/// A call log opened for reading. Clones share it, and its one open file.
#[derive(Clone)]
pub struct CallLog(Arc<Shared>);

struct Shared {
    stream: Stream,
    definitions: Definitions,
    len: u64,
    ending: Ending,
}

impl CallLog {
    /// Opens the log in a rank's directory. Damage is no error here: it shows in
    /// [`Self::ending`], or when the damaged part is read.
    pub fn open(rank: &Path) -> io::Result<Self> {
        let calls = Stream::open(&rank.join(layout::CALLS), record::whole_prefix)?;
        let definitions = Stream::open(&rank.join(DEFINITIONS), |_| 0)?;
        Ok(Self::new(calls, &definitions))
    }

    pub(super) fn new(stream: Stream, defining: &Stream) -> Self {
        let mut ending = stream.ending().cloned().unwrap_or(Ending::Killed);
        let mut definitions = Definitions::default();
        match (definitions.load(defining), defining.ending()) {
            (Err(problem), _) => ending = Ending::Broken(problem),
            (_, Some(cut)) if ending == Ending::Closed => ending = cut.clone(),
            _ => {}
        }
        let mut last = Vec::new();
        if let Err(problem) = read_chunk(&stream, u64::MAX, &mut last) {
            ending = Ending::Broken(problem);
        }
        let last_mark = stream.find_mark(u64::MAX).map_or(0, |(_, mark)| mark);
        let len = last.last().map_or(last_mark, |entry| entry.indices().end);
        Self(Arc::new(Shared {
            stream,
            definitions,
            len,
            ending,
        }))
    }

    /// The number of calls, an unfinished last one included.
    pub fn len(&self) -> u64 {
        self.0.len
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn ending(&self) -> &Ending {
        &self.0.ending
    }

    pub fn modules(&self) -> &[Module] {
        &self.0.definitions.modules
    }

    pub fn sites(&self) -> &[Site] {
        &self.0.definitions.sites
    }

    /// A site's module and offset.
    pub fn site(&self, id: SiteId) -> Option<(&Module, u64)> {
        let site = self.sites().get(id.0 as usize)?;
        Some((&self.modules()[site.module as usize], site.offset))
    }

    pub fn communicator(&self, id: CommId) -> Option<&Communicator> {
        self.0.definitions.communicators.get(&id)
    }

    /// The threads that made calls, in the order of their first.
    pub fn threads(&self) -> &[u32] {
        &self.0.definitions.threads
    }

    /// All calls in order, with repeats folded. It stops after yielding what is damaged.
    pub fn entries(&self) -> Entries {
        self.entries_from(0)
    }

    /// The same, from the entry that holds `index`.
    pub fn entries_from(&self, index: u64) -> Entries {
        Entries {
            log: self.clone(),
            next: index,
            chunk: Vec::new().into_iter(),
        }
    }

    pub fn cursor(&self) -> Cursor {
        Cursor {
            log: self.clone(),
            chunk: Vec::new(),
            at: 0,
        }
    }

    /// Fills `entries` with the chunk that holds `index`, and says which of them does.
    fn load(&self, index: u64, entries: &mut Vec<Entry>) -> Result<usize, String> {
        read_chunk(&self.0.stream, index, entries)?;
        find(entries, index).ok_or_else(|| {
            let name = self.0.stream.name();
            format!("{name}: call {index} is missing")
        })
    }
}

fn read_chunk(stream: &Stream, index: u64, entries: &mut Vec<Entry>) -> Result<(), String> {
    entries.clear();
    if let Some((offset, first)) = stream.find_mark(index)
        && let Some(piece) = stream.piece(offset)?
        && record::decode(&piece.bytes, first, entries).is_none()
    {
        entries.clear();
        let name = stream.name();
        return Err(format!("{name}: the calls from {first} on are damaged"));
    }
    Ok(())
}

fn find(entries: &[Entry], index: u64) -> Option<usize> {
    let at = entries.partition_point(|entry| entry.indices().end <= index);
    entries.get(at)?.indices().contains(&index).then_some(at)
}

pub struct Entries {
    log: CallLog,
    next: u64,
    chunk: std::vec::IntoIter<Entry>,
}

impl Iterator for Entries {
    type Item = Result<Entry, String>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.chunk.len() == 0 && self.next < self.log.len() {
            let mut entries = Vec::new();
            match self.log.load(self.next, &mut entries) {
                Ok(at) => drop(entries.drain(..at)),
                Err(problem) => {
                    self.next = u64::MAX;
                    return Some(Err(problem));
                }
            }
            self.chunk = entries.into_iter();
        }
        let entry = self.chunk.next()?;
        self.next = entry.indices().end;
        Some(Ok(entry))
    }
}

/// Random access. It keeps one chunk decoded, about a thousand calls.
#[derive(Clone)]
pub struct Cursor {
    log: CallLog,
    chunk: Vec<Entry>,
    at: usize,
}

impl Cursor {
    pub fn log(&self) -> &CallLog {
        &self.log
    }

    /// The call with this index, `None` past the end, or what is damaged there.
    #[inline]
    pub fn get(&mut self, index: u64) -> Result<Option<&Call>, String> {
        Ok(self.entry(index)?.map(|entry| entry.call(index)))
    }

    /// The entry that holds the call with this index.
    #[inline]
    pub fn entry(&mut self, index: u64) -> Result<Option<&Entry>, String> {
        if index >= self.log.len() {
            return Ok(None);
        }
        let holds =
            |at: &usize| (self.chunk.get(*at)).is_some_and(|e| e.indices().contains(&index));
        let near = [self.at, self.at + 1].into_iter().find(holds);
        self.at = match near.or_else(|| find(&self.chunk, index)) {
            Some(at) => at,
            None => self.log.load(index, &mut self.chunk)?,
        };
        Ok(Some(&self.chunk[self.at]))
    }
}
