//! Keeps a live run beside its original, so that a replay can look up its position there.
//!
//! While the live bytes equal the original's, the n-th MPI call is the original's n-th and nothing
//! is decoded. From the first difference on, both streams are walked and their positions compared
//! as the aligner does.

use std::cell::LazyCell;
use std::cmp::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::merge;
use crate::position::LevelKind;
use crate::program::{LoadedModule, Program};
use crate::stream::{Ending, Piece, Pieces};
use crate::walk::{RootOrder, Walker};

/// Loads the original's maps, which only a replay that departs needs.
pub type ModuleLoader = Box<dyn FnOnce() -> Vec<LoadedModule> + Send>;

/// Reads a source file of the original (0) or of the live run (1).
pub type SourceLoader = Box<dyn Fn(usize, &str) -> Option<String> + Send>;

pub struct Follower {
    pub sources: SourceLoader,
    original: Arc<dyn Pieces>,
    original_modules: LazyCell<Vec<LoadedModule>, ModuleLoader>,
    live_modules: Vec<LoadedModule>,
    /// Maps that the live run has registered and that no walker knows yet.
    new_maps: Vec<Vec<u8>>,
    /// How many bytes were fed.
    offset: u64,
    /// The original's piece that was last compared.
    piece: Piece,
    diverged: Option<Diverged>,
}

/// Exists once the live bytes have differed.
struct Diverged {
    source: Arc<LiveSource>,
    live: Walker,
    original: Walker,
}

/// The original's bytes as far as they were the same, then the bytes last fed.
struct LiveSource {
    original: Arc<dyn Pieces>,
    parted_at: u64,
    latest: Mutex<Piece>,
}

impl Follower {
    pub fn new(original: Arc<dyn Pieces>, load_original_modules: ModuleLoader) -> Self {
        Self {
            sources: Box::new(|_, _| None),
            original,
            original_modules: LazyCell::new(load_original_modules),
            live_modules: Vec::new(),
            new_maps: Vec::new(),
            offset: 0,
            piece: Piece::default(),
            diverged: None,
        }
    }

    /// Takes the encoded map of a module of the live run, before any of its tokens are fed.
    pub fn add_module(&mut self, map: &[u8]) {
        self.new_maps.push(map.to_vec());
    }

    /// Takes those of `bytes`, which start at `offset` in the live stream, that were not fed yet.
    pub fn feed_from(&mut self, offset: u64, bytes: &[u8]) {
        let known = self.offset.checked_sub(offset);
        if let Some(fresh) = known.and_then(|known| bytes.get(known as usize..)) {
            self.feed(fresh);
        }
    }

    /// Whether every byte so far was the original's.
    pub fn is_same(&self) -> bool {
        self.diverged.is_none()
    }

    /// Takes the live stream's next bytes, which are whole tokens.
    pub fn feed(&mut self, bytes: &[u8]) {
        if self.diverged.is_some() || !self.original_continues_with(bytes) {
            let piece = Piece {
                offset: self.offset,
                bytes: Arc::new(bytes.to_vec()),
            };
            let end = self.offset + bytes.len() as u64;
            let diverged = self.walkers();
            *diverged.source.latest() = piece;
            while diverged.live.offset() < end && diverged.live.run_on(u64::MAX) {}
        }
        self.offset += bytes.len() as u64;
    }

    /// The index of the original's MPI call at the position of the live one whose token was fed
    /// last, and whose own index is `live_index`.
    pub fn original_call(&mut self, live_index: u64) -> Option<u64> {
        match self.diverged.as_mut() {
            Some(diverged) => Some(diverged.meet(LevelKind::Mpi)?.event().mark),
            None => Some(live_index),
        }
    }

    /// The offset of the original's `SPAWN` token at the position of the one that was fed last.
    pub fn original_spawn(&mut self) -> Option<u64> {
        match self.diverged.as_mut() {
            Some(diverged) => diverged.meet(LevelKind::Spawn)?.offset(),
            None => self.offset,
        }
        .checked_sub(1)
    }

    fn original_continues_with(&mut self, mut bytes: &[u8]) -> bool {
        let mut offset = self.offset;
        while !bytes.is_empty() {
            if offset >= self.piece.offset + self.piece.bytes.len() as u64 {
                let Ok(Some(piece)) = self.original.piece(offset) else {
                    return false;
                };
                self.piece = piece;
            }
            let expected = &self.piece.bytes[(offset - self.piece.offset) as usize..];
            let len = expected.len().min(bytes.len());
            if expected[..len] != bytes[..len] {
                return false;
            }
            (bytes, offset) = (&bytes[len..], offset + len as u64);
        }
        true
    }

    /// The two walkers, with every module that is known by now.
    fn walkers(&mut self) -> &mut Diverged {
        let stale = !self.new_maps.is_empty();
        let decoded = (self.new_maps.drain(..)).flat_map(|map| LoadedModule::decode(&map));
        self.live_modules.extend(decoded);
        let link = || {
            Arc::new(Program::link_with(
                [&self.original_modules, &self.live_modules],
                &self.sources,
            ))
        };
        if let Some(diverged) = self.diverged.as_mut().filter(|_| stale) {
            let program = link();
            diverged.live.relink(program.clone());
            diverged.original.relink(program);
        }
        self.diverged.get_or_insert_with(|| {
            let program = link();
            let source = Arc::new(LiveSource {
                original: self.original.clone(),
                parted_at: self.offset,
                latest: Mutex::default(),
            });
            let walker = |stream| Walker::new(program.clone(), stream, RootOrder::AroundMain);
            let (mut original, live) = (walker(self.original.clone()), walker(source.clone()));
            original.step();
            Diverged {
                live,
                original,
                source,
            }
        })
    }
}

impl Diverged {
    /// The original's walker at the live one's position, if that is an event of this kind that the
    /// original has too.
    fn meet(&mut self, kind: LevelKind) -> Option<&Walker> {
        let Self { live, original, .. } = self;
        if live.state().ended().is_some() || live.event().kind != kind {
            return None;
        }
        let mut common = 0;
        while original.state().ended().is_none() {
            common = common.min(original.take_untouched());
            match merge::order(original, live, &mut common) {
                Ordering::Less => merge::catch_up(original, live.key(common), common, u64::MAX),
                Ordering::Equal => return Some(original),
                Ordering::Greater => break,
            };
        }
        None
    }
}

impl LiveSource {
    fn latest(&self) -> MutexGuard<'_, Piece> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pieces for LiveSource {
    fn piece(&self, offset: u64) -> Result<Option<Piece>, String> {
        if offset >= self.parted_at {
            let latest = self.latest();
            let unread = offset < latest.offset + latest.bytes.len() as u64;
            return Ok(unread.then(|| latest.clone()));
        }
        Ok(self.original.piece(offset)?.map(|mut piece| {
            let shared = (self.parted_at - piece.offset).min(piece.bytes.len() as u64);
            Arc::make_mut(&mut piece.bytes).truncate(shared as usize);
            piece
        }))
    }

    fn end(&self) -> u64 {
        u64::MAX
    }

    fn ending(&self) -> Option<&Ending> {
        None
    }

    fn name(&self) -> &str {
        "the live run"
    }
}
