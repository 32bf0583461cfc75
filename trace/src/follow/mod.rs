//! Keeps a live run beside its original, so that a replay can look up its position there.
//!
//! While the live tokens equal the original's, so do the positions, and nothing is decoded. A call
//! of an edited function is walked in both streams, after which they are in step again. From any
//! other difference on, both streams are walked whole, and compared as the aligner does.

mod walkers;

use std::cell::LazyCell;
use std::sync::Arc;

use crate::position::{Key, LevelKind};
use crate::prefix;
use crate::program::{LoadedModule, Program};
use crate::stream::{Piece, Pieces};
use walkers::{Progress, Walkers, walk_call};

/// Loads the original's maps, which only a replay that departs needs.
pub type ModuleLoader = Box<dyn FnOnce() -> Vec<LoadedModule> + Send>;

/// Reads a source file of the original (0) or of the live run (1).
pub type SourceLoader = Box<dyn Fn(usize, &str) -> Option<String> + Send>;

/// Reads back all that was fed.
pub type PastLoader = Box<dyn Fn() -> Option<Arc<dyn Pieces>> + Send>;

pub struct Follower {
    pub sources: SourceLoader,
    original: Arc<dyn Pieces>,
    original_modules: LazyCell<Vec<LoadedModule>, ModuleLoader>,
    past: PastLoader,
    live_modules: Vec<LoadedModule>,
    /// Maps that the live run has registered and that the program lacks.
    new_maps: Vec<Vec<u8>>,
    /// Both come with the first byte that differs.
    program: Option<Arc<Program>>,
    walkers: Option<Walkers>,
    mode: Mode,
    /// How many bytes were fed.
    offset: u64,
    /// What the original has more of, in bytes and in MPI calls, where the runs were last in step.
    lead: [u64; 2],
    /// The original's piece that was last compared.
    piece: Piece,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    InStep,
    /// In the call of an edited function that has this key.
    InCall(Key),
    Parted,
}

impl Follower {
    pub fn new(
        original: Arc<dyn Pieces>,
        load_original_modules: ModuleLoader,
        past: PastLoader,
    ) -> Self {
        Self {
            sources: Box::new(|_, _| None),
            original,
            original_modules: LazyCell::new(load_original_modules),
            past,
            live_modules: Vec::new(),
            new_maps: Vec::new(),
            program: None,
            walkers: None,
            mode: Mode::InStep,
            offset: 0,
            lead: [0; 2],
            piece: Piece::default(),
        }
    }

    pub fn mode(&self) -> Mode {
        self.mode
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

    /// Takes the live stream's next bytes, which are whole tokens.
    pub fn feed(&mut self, bytes: &[u8]) {
        let (start, end) = (self.offset, self.offset + bytes.len() as u64);
        let is_same = self.program.is_none();
        if !is_same || self.pass(bytes, |_| false) < bytes.len() {
            let program = self.link();
            let piece = Piece {
                offset: start,
                bytes: Arc::new(bytes.to_vec()),
            };
            if self.mode != Mode::Parted && self.follow_in_step(&program, &piece).is_none() {
                let past = if is_same {
                    Some(self.original.clone())
                } else {
                    (self.past)()
                };
                self.walkers =
                    past.map(|it| Walkers::new(&program, self.original.clone(), it, start));
                self.mode = Mode::Parted;
            }
            if let Some(walkers) = self.walkers.as_mut().filter(|_| self.mode == Mode::Parted) {
                walkers.feed(piece);
                while walkers.live.offset() < end && walkers.live.run_on(u64::MAX) {}
            }
        }
        self.offset = end;
    }

    /// The index of the original's MPI call at the position of the live one whose token was fed
    /// last, and whose own index is `live_index`.
    pub fn original_call(&mut self, live_index: u64) -> Option<u64> {
        let in_step = live_index.wrapping_add(self.lead[1]);
        if self.mode == Mode::InStep {
            return Some(in_step);
        }
        let walkers = self.walkers.as_mut()?;
        let index = walkers.meet(LevelKind::Mpi)?.event().mark;
        Some(match self.mode {
            // There, the walkers count from the call's start.
            Mode::InCall(_) => in_step
                .wrapping_sub(walkers.live.event().mark)
                .wrapping_add(index),
            _ => index,
        })
    }

    /// The offset of the original's `SPAWN` token at the position of the one that was fed last.
    pub fn original_spawn(&mut self) -> Option<u64> {
        match self.mode {
            Mode::InStep => self.offset.wrapping_add(self.lead[0]),
            _ => self.walkers.as_mut()?.meet(LevelKind::Spawn)?.offset(),
        }
        .checked_sub(1)
    }

    /// `None` if the runs part.
    fn follow_in_step(&mut self, program: &Arc<Program>, piece: &Piece) -> Option<()> {
        let (twins, end) = (program.twins()?, piece.offset + piece.bytes.len() as u64);
        let original = &self.original;
        let none = || Walkers::new(program, original.clone(), original.clone(), 0);
        self.walkers.get_or_insert_with(none).feed(piece.clone());
        self.offset = piece.offset;
        loop {
            if let Mode::InCall(call) = self.mode {
                let Walkers { live, original, .. } = self.walkers.as_mut()?;
                match walk_call(live, call, end) {
                    Progress::Inside => return Some(()),
                    own => (own == Progress::Returned).then_some(())?,
                }
                (walk_call(original, call, u64::MAX) == Progress::Returned).then_some(())?;
                let calls = original.state().calls().wrapping_sub(live.state().calls());
                self.lead = [
                    original.offset().wrapping_sub(live.offset()),
                    self.lead[1].wrapping_add(calls),
                ];
                (self.offset, self.mode) = (live.offset(), Mode::InStep);
            }
            let rest = &piece.bytes[(self.offset - piece.offset) as usize..];
            let passed = self.pass(rest, |ids| twins.are_whole(ids));
            if passed == rest.len() {
                return Some(());
            }
            // Only the entries of two versions of one function may differ.
            let differing = self.offset + passed as u64;
            let theirs = differing
                .wrapping_add(self.lead[0])
                .checked_sub(self.piece.offset)?;
            let back = passed.min(theirs as usize).min(7);
            let bytes = [
                self.piece.bytes.get(theirs as usize - back..)?,
                &rest[passed - back..],
            ];
            let are_versions = |ids: [u64; 2]| {
                let [own, other] =
                    ids.map(|it| Some(program.functions[program.by_id(it)?.0 as usize].key));
                own.is_some() && own == other
            };
            let start =
                differing - (back - prefix::entries_around(bytes, back, are_versions)?) as u64;
            let call = self
                .walkers
                .as_mut()?
                .start_call([start.wrapping_add(self.lead[0]), start]);
            self.mode = Mode::InCall(call);
        }
    }

    /// How many of the bytes from `self.offset` on the original has too.
    fn pass(&mut self, bytes: &[u8], are_twins: impl Fn([u64; 2]) -> bool) -> usize {
        let mut passed = 0;
        while passed < bytes.len() {
            let offset = (self.offset + passed as u64).wrapping_add(self.lead[0]);
            if offset.wrapping_sub(self.piece.offset) >= self.piece.bytes.len() as u64 {
                let Ok(Some(piece)) = self.original.piece(offset) else {
                    break;
                };
                self.piece = piece;
            }
            let both = [
                &self.piece.bytes[(offset - self.piece.offset) as usize..],
                &bytes[passed..],
            ];
            let len = both[0].len().min(both[1].len());
            let same = match both[0][..len] == both[1][..len] {
                true => len,
                false => prefix::same(both, &are_twins),
            };
            passed += same;
            if same < len {
                break;
            }
        }
        passed
    }

    /// With every module that is known by now.
    fn link(&mut self) -> Arc<Program> {
        if let Some(program) = self.program.as_ref().filter(|_| self.new_maps.is_empty()) {
            return program.clone();
        }
        let decoded = (self.new_maps.drain(..)).flat_map(|map| LoadedModule::decode(&map));
        self.live_modules.extend(decoded);
        let program = Arc::new(Program::link_with(
            [&self.original_modules, &self.live_modules],
            &self.sources,
        ));
        self.walkers.iter_mut().for_each(|it| it.relink(&program));
        self.program.insert(program).clone()
    }
}
