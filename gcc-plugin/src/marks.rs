//! Notes that are put into the code before GCC expands OpenMP, and taken out again afterwards.
//!
//! A static schedule becomes plain arithmetic, with nothing to recognise it by. So each construct
//! is marked while it is still a statement, and whatever later stands between the marks is GCC's:
//!
//! ```text
//! Loop  <finds a chunk>  Body  the user's code  Onward  <next chunk, reduction, barrier>  Done
//! ```

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use crate::fortran;
use crate::gimple::build::constant;
use crate::gimple::early::{Side, Visit, walk};
use crate::gimple::{self, Function, Statement, StatementFacts, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    /// Its value is the first one of the loop's variable.
    Loop,
    Sections,
    Single,
    /// A construct whose expansion we cannot read.
    Unknown,
    /// Its value grows from one section to the next.
    Body,
    Onward,
    Done,
    /// An atomic update begins, which may have to try again.
    Atomic,
    AtomicDone,
    /// A reduction's atomic update begins. The order of these must be recorded.
    Turn,
    TurnDone,
}

impl Mark {
    /// A mark is a call to this function, with its kind and a value.
    pub const NAME: &str = "provscope.mark";
    const ALL: [Self; 11] = [
        Self::Loop,
        Self::Sections,
        Self::Single,
        Self::Unknown,
        Self::Body,
        Self::Onward,
        Self::Done,
        Self::Atomic,
        Self::AtomicDone,
        Self::Turn,
        Self::TurnDone,
    ];

    pub fn of(statement: &StatementFacts) -> Option<Self> {
        let is_mark = statement.callee?.facts().symbol.get() == Self::NAME;
        let kind = statement.operands[0].filter(|_| is_mark)?;
        Some(Self::ALL[kind.number() as usize])
    }

    fn add(self, visit: &Visit, of: Statement, side: Side, value: Value) {
        visit.add_call(of, side, Self::NAME, self as u64, value);
    }

    fn add_beside(self, visit: &Visit, side: Side) {
        self.add(visit, visit.statement.handle, side, constant(0));
    }
}

thread_local! {
    /// The atomic statements that the user wrote in the current function.
    static USERS_ATOMICS: RefCell<FxHashSet<Statement>> = RefCell::default();
}

#[unsafe(no_mangle)]
extern "C" fn provscope_before_openmp() {
    if gimple::is_fortran() {
        fortran::move_misplaced();
    }
    let (mut bodies, mut atomics) = (0, FxHashSet::default());
    walk(&mut |visit| {
        let own = visit.statement.handle;
        let mut mark_body = |of| {
            bodies += 1;
            Mark::Body.add(&visit, of, Side::First, constant(bodies));
            Mark::Onward.add(&visit, of, Side::Last, constant(0));
        };
        match &*visit.statement.kind.get() {
            "gimple_omp_for" => match own.loop_facts() {
                facts if !facts.is_shared => return,
                facts if !facts.is_plain => {
                    return Mark::Unknown.add(&visit, own, Side::Setup, constant(0));
                }
                facts => {
                    own.keep_chunk_test();
                    Mark::Loop.add(&visit, own, Side::Setup, facts.first);
                    mark_body(facts.innermost);
                }
            },
            "gimple_omp_single" => {
                Mark::Single.add_beside(&visit, Side::Before);
                mark_body(own);
            }
            "gimple_omp_sections" => Mark::Sections.add_beside(&visit, Side::Before),
            "gimple_omp_section" => return mark_body(own),
            "gimple_omp_parallel" => return own.keep_apart_from_loop(),
            "gimple_omp_atomic_load" | "gimple_omp_atomic_store" => return atomics.extend([own]),
            _ => return,
        }
        Mark::Done.add_beside(&visit, Side::After);
    });
    USERS_ATOMICS.set(atomics);
}

#[unsafe(no_mangle)]
extern "C" fn provscope_after_openmp() {
    let users = USERS_ATOMICS.take();
    walk(&mut |visit| {
        let callee = visit
            .statement
            .callee
            .map(Function::symbol)
            .unwrap_or_default();
        let (side, marks) = match &*visit.statement.kind.get() {
            // A combiner's branches depend on which thread came before.
            _ if callee == "GOMP_atomic_start" => (Side::Before, [Mark::Atomic; 2]),
            _ if callee == "GOMP_atomic_end" => (Side::After, [Mark::AtomicDone; 2]),
            "gimple_omp_atomic_load" => (Side::Before, [Mark::Turn, Mark::Atomic]),
            "gimple_omp_atomic_store" => (Side::After, [Mark::TurnDone, Mark::AtomicDone]),
            _ => return,
        };
        marks[usize::from(users.contains(&visit.statement.handle))].add_beside(&visit, side);
    });
}
