//! Gives a fault its place, stack, loops and source.

use std::sync::{Arc, OnceLock};

use provscope_trace::calls::{Call, CallLog, Entry};
use provscope_trace::program::Program;
use provscope_trace::walk::{RootOrder, Walker};

use super::keys::Keys;
use crate::align::notes::Notes;
use crate::align::{Located, seeker_of};
use crate::findings::loops::LoopNames;
use crate::findings::{
    Event, Fault, FaultKind, Iteration, Link, Place, QuotedLine, excerpt, place, words,
};
use crate::parse::Run;

/// An endless loop may have left more decisions than can be walked within seconds.
const MAX_STREAM_AT_END: u64 = 1 << 28;
const MAX_LAST_WORDS: usize = 2;

pub struct Locator<'a> {
    pub run: &'a Run,
    program: OnceLock<Arc<Program>>,
    pub loops: LoopNames,
}

impl<'a> Locator<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self {
            run,
            program: OnceLock::new(),
            loops: LoopNames::default(),
        }
    }

    pub fn log(&self, rank: u32) -> Option<CallLog> {
        self.run.rank_without_blocks(rank).calls
    }

    /// A call and its stack.
    pub fn call(&self, rank: u32, index: u64) -> Option<(Call, Vec<Place>)> {
        let log = self.log(rank)?;
        let call = log.cursor().get(index).ok()??.clone();
        let stack = place::stack_of(self.run, &log, (call.site, call.stack));
        Some((call, stack))
    }

    pub fn at_call(&self, rank: u32, index: u64, what: String) -> Link {
        let stack = self.call(rank, index).map(|(_, stack)| stack);
        link(rank, Event::Call(index), stack.unwrap_or_default(), what)
    }

    /// `MPI_Send at halo.c:12`.
    pub fn name(&self, rank: u32, index: u64) -> String {
        let named =
            |(call, stack): (Call, Vec<Place>)| format!("{} at {}", call.function, own(&stack));
        self.call(rank, index).map_or("a call".to_owned(), named)
    }

    pub fn program(&self) -> &Arc<Program> {
        let modules = &self.run.modules[..];
        self.program
            .get_or_init(|| Program::link_with([modules; 2], &|_, _| None).into())
    }

    /// `None` without block traces.
    pub fn walker(&self, rank: u32, longest: u64) -> Option<Walker> {
        (!self.run.modules.is_empty()).then_some(())?;
        let blocks = self
            .run
            .rank(rank)
            .blocks
            .filter(|it| provscope_trace::stream::Pieces::end(&**it) <= longest)?;
        let order = if self.run.traces_main {
            RootOrder::ByName
        } else {
            RootOrder::AsRun
        };
        Some(Walker::new(self.program().clone(), blocks as _, order))
    }

    /// Adds its loops, or else which call from its place it is.
    pub fn add_loops(&self, at: &mut Link) {
        let (rank, event) = (at.rank(), at.anchor.event);
        let (calls, longest) = match event {
            Event::Call(index) => (index, u64::MAX),
            _ => (u64::MAX, MAX_STREAM_AT_END),
        };
        if let Some(walker) = self.walker(rank, longest) {
            let Located([position, _]) =
                Located::find(&mut seeker_of([walker.clone(), walker]), 0, event);
            at.loops = self.loops.around(self.program(), self.run, &position);
            if at.stack.is_empty() {
                at.stack = place::stack_at(self.program(), &position);
                at.places = vec![own(&at.stack)];
            }
        } else if let Some(number @ 2..) = self.visits(rank, calls) {
            at.loops = vec![Iteration {
                number,
                variable: Some("call".to_owned()),
                line: None,
            }];
        }
    }

    /// Adds when it happened, and what was printed last.
    pub fn add_context(&self, fault: &mut Fault) {
        let (rank, event) = (fault.at.rank(), fault.at.anchor.event);
        let calls = match event {
            Event::Call(index) => index,
            Event::End => u64::MAX,
            Event::Divergence(_) | Event::Block { .. } => return,
        };
        self.add_loops(&mut fault.at);
        let opened = self.run.rank_without_blocks(rank);
        let (Ok(Some(mut notes)), Some(log)) = (Notes::of(&opened), opened.calls) else {
            return;
        };
        // A runtime's last words say why it stops, and then go on with a backtrace.
        let last_words = notes.lines.extract_if(.., |it| {
            it.to_stderr && it.calls.saturating_add(1) >= log.len()
        });
        let last_words = Vec::from_iter(
            last_words.filter(|it| it.stack.is_some() && !it.text.trim().is_empty()),
        );
        let said = last_words
            .iter()
            .filter(|_| fault.kind == FaultKind::Crash)
            .take(MAX_LAST_WORDS);
        fault.details.extend(
            said.map(|it| format!("it said: {}", QuotedLine::new(0, 0, it.text.trim()).text)),
        );
        let printed = notes.last_line(calls.saturating_add(1));
        fault
            .details
            .extend(printed.map(|line| format!("after it printed: {line}")));
    }

    pub fn add_excerpt(&self, fault: &mut Fault) {
        fault.at.excerpts = excerpt::around(std::slice::from_ref(self.run), &fault.at);
    }

    /// How often a rank has made a call with the same stack, up to and with this one.
    pub fn visits(&self, rank: u32, index: u64) -> Option<u64> {
        let log = self.log(rank)?;
        let (keys, mut count) = (Keys::new(&log), 0);
        let key = keys.of(log.cursor().get(index).ok()??);
        _ = log.scan(|entry| {
            count += u64::from(
                matches!(entry, Entry::Call(at, call) if *at <= index && keys.of(call) == key),
            );
        });
        Some(count)
    }
}

/// The innermost frame in the user's code.
pub fn own(stack: &[Place]) -> Place {
    place::users(stack).cloned().unwrap_or_default()
}

pub fn link(rank: u32, event: Event, stack: Vec<Place>, what: String) -> Link {
    let places = vec![own(&stack)];
    Link {
        stack,
        ..Link::new(event.on(0, rank), what, places)
    }
}

/// Moves a fault to its cause. What it said before becomes its first detail.
pub fn move_to(fault: &mut Fault, cause: Link) {
    let symptom = std::mem::replace(&mut fault.at, cause);
    let told = match symptom.what.contains(&symptom.place().to_string()) {
        true => symptom.what,
        false => format!("{}: {}", words::location(&symptom), symptom.what),
    };
    fault.details.insert(0, told);
}
