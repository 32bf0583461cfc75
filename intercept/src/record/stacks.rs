//! Stacks, as chains of frames that the log defines once.

use std::ops::ControlFlow;

use parking_lot::Mutex;
use provscope_trace::calls::{CallLog, Code, Definition, Frame, FrameId, Module, Site};
use provscope_trace::identity::base_name;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::session::{self, Session};
use crate::sys::loader::{StackFrame, locate, walk_frames};

/// Past this, as in a wide recursion, a new stack is not recorded.
const MAX_FRAMES_IN_ALL: usize = 1 << 18;
/// A program prints and reads its clocks through these.
const LANGUAGES: [&str; 4] = ["libstdc++", "libc++", "libgfortran", "libc.so"];

static DEFINED: Mutex<Defined> = Mutex::new(Defined {
    modules: Vec::new(),
    addresses: FxHashMap::with_hasher(FxBuildHasher),
    frames: FxHashMap::with_hasher(FxBuildHasher),
});

struct Defined {
    modules: Vec<Module>,
    /// With whether each is in a language's own library.
    addresses: FxHashMap<usize, Option<(Site, bool)>>,
    frames: FxHashMap<Frame, FrameId>,
}

/// The frames from the one that a call returns to at `address`, outwards.
pub fn walk_from(address: usize) -> Vec<StackFrame> {
    let mut frames = Vec::new();
    walk_frames(&mut |frame| {
        if frame.address == address || !frames.is_empty() {
            frames.push(frame);
        }
        match frames.len() < CallLog::MAX_FRAMES {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    });
    frames
}

/// The stack of a call into the C library, from the program's own frame outwards.
pub fn of_caller(address: usize) -> Option<FrameId> {
    let session = session::get()?;
    let frames = walk_from(address).into_iter();
    let sites = frames.filter_map(|frame| look_up(frame.address, session));
    let own = sites.skip_while(|(_, is_languages)| *is_languages);
    define(own.map(|(site, _)| Code::Native(site)).collect(), session)
}

/// The call instruction before a return address. `None` if it is in no file.
pub fn site_of(address: usize, session: &Session) -> Option<Site> {
    look_up(address, session).map(|(site, _)| site)
}

fn look_up(address: usize, session: &Session) -> Option<(Site, bool)> {
    if let Some(known) = DEFINED.lock().addresses.get(&address) {
        return *known;
    }
    let located = locate(address - 1);
    let defined = &mut *DEFINED.lock();
    let found = located.map(|(module, offset)| {
        let is_languages = LANGUAGES
            .iter()
            .any(|it| base_name(&module.path).starts_with(it));
        let known = defined.modules.iter().position(|known| *known == module);
        let module = known.unwrap_or_else(|| {
            session.log(|log| log.define(&Definition::Module(module.clone())));
            defined.modules.push(module);
            defined.modules.len() - 1
        }) as u32;
        (Site { module, offset }, is_languages)
    });
    defined.addresses.insert(address, found);
    found
}

/// `codes` is innermost first.
pub fn define(codes: Vec<Code>, session: &Session) -> Option<FrameId> {
    let frames = &mut DEFINED.lock().frames;
    let mut caller = None;
    for code in codes.into_iter().rev() {
        let (frame, next) = (Frame { code, caller }, frames.len());
        caller = Some(match frames.get(&frame) {
            Some(known) => *known,
            None if next >= MAX_FRAMES_IN_ALL => return None,
            None => {
                session.log(|log| log.define(&Definition::Frame(frame.clone())));
                *frames.entry(frame).or_insert(FrameId(next as u32))
            }
        });
    }
    caller
}
