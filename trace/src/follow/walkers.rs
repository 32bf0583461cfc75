//! A walker on the live stream, and one on the original's that comes to meet it.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::merge;
use crate::position::{Key, LevelKind};
use crate::program::Program;
use crate::stream::{Ending, Piece, Pieces};
use crate::walk::{RootOrder, Walker};

pub struct Walkers {
    source: Arc<LiveSource>,
    pub live: Walker,
    pub original: Walker,
}

/// What came before a point, then the bytes last fed.
struct LiveSource {
    past: Arc<dyn Pieces>,
    past_end: u64,
    latest: Mutex<Piece>,
}

/// How far a walker has come through the one call that it was started on.
#[derive(PartialEq)]
pub enum Progress {
    Inside,
    Returned,
    /// It has left in another way, as by an exception.
    Lost,
}

impl Walkers {
    /// At the start of both streams. `past` has the live one's bytes up to `past_end`.
    pub fn new(
        program: &Arc<Program>,
        original: Arc<dyn Pieces>,
        past: Arc<dyn Pieces>,
        past_end: u64,
    ) -> Self {
        let latest = Mutex::default();
        let source = Arc::new(LiveSource {
            past,
            past_end,
            latest,
        });
        let walker = |stream| Walker::new(program.clone(), stream, RootOrder::AroundMain);
        let (mut original, live) = (walker(original), walker(source.clone()));
        original.step();
        Self {
            source,
            live,
            original,
        }
    }

    pub fn relink(&mut self, program: &Arc<Program>) {
        self.live.relink(program.clone());
        self.original.relink(program.clone());
    }

    pub fn feed(&mut self, piece: Piece) {
        *self.source.latest() = piece;
    }

    /// Puts both on the first block of the calls that begin at these offsets, and gives their key.
    pub fn start_call(&mut self, [original, live]: [u64; 2]) -> Key {
        for (walker, offset) in [(&mut self.original, original), (&mut self.live, live)] {
            walker.restart_at(offset);
            walker.step();
        }
        self.live.key(0)
    }

    /// The original's walker at the live one's position, if that is an event of this kind that the
    /// original has too.
    pub fn meet(&mut self, kind: LevelKind) -> Option<&Walker> {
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

/// Walks through the call with this key, until it ends or the walker has read up to `end`.
pub fn walk_call(walker: &mut Walker, call: Key, end: u64) -> Progress {
    loop {
        let (state, outermost) = (walker.state(), walker.level(0));
        match outermost.kind {
            _ if state.ended().is_some() => return Progress::Lost,
            LevelKind::Return
                if (outermost.key.point, outermost.key.count) == (call.point, call.count) =>
            {
                return Progress::Returned;
            }
            _ if outermost.key != call => return Progress::Lost,
            _ if walker.offset() >= end => return Progress::Inside,
            _ => _ = walker.leave(0, false, u64::MAX),
        }
    }
}

impl LiveSource {
    fn latest(&self) -> MutexGuard<'_, Piece> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pieces for LiveSource {
    fn piece(&self, offset: u64) -> Result<Option<Piece>, String> {
        if offset >= self.past_end {
            let latest = self.latest();
            let unread = offset < latest.offset + latest.bytes.len() as u64;
            return Ok(unread.then(|| latest.clone()));
        }
        Ok(self.past.piece(offset)?.map(|mut piece| {
            let shared = (self.past_end - piece.offset).min(piece.bytes.len() as u64);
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
