//! What to call the frames that stand for regions, tasks and threads.

use crate::map::Callee;
use crate::position::{Level, LevelKind};
use crate::program::Program;

/// A frame of threaded work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// A member of a team, by thread number. Member 0 also holds all the work that was shared out.
    Member(u64),
    /// Which callback of its creating call it is: `taskloop` makes several.
    Task(u64),
    /// The user's part of a task.
    TaskBody,
    /// The function of a plain thread.
    Thread,
}

impl Label {
    pub fn of(program: &Program, level: &Level) -> Option<Self> {
        if level.kind != LevelKind::Frame {
            return None;
        }
        let name = &program.function(level.function).name;
        if name.starts_with(".omp_task_entry.") {
            return Some(Self::Task(level.key.count));
        }
        let caller = program.spot(level.node)?;
        match &caller.call()?.callee {
            Callee::Open(call) if is_fork(call) => Some(Self::Member(level.key.count)),
            Callee::Open(call)
                if call.starts_with("GOMP_task") && name.contains(".omp_outlined") =>
            {
                Some(Self::Task(level.key.count))
            }
            Callee::Open(call) if call == "pthread_create" || call.contains("_M_start_thread") => {
                Some(Self::Thread)
            }
            Callee::Known(_) if caller.function.name.starts_with(".omp_task_entry.") => {
                Some(Self::TaskBody)
            }
            _ => None,
        }
    }
}

/// Whether a call to this function of a runtime's starts a parallel region.
pub fn is_fork(callee: &str) -> bool {
    callee == "__kmpc_fork_call" || callee.starts_with("GOMP_parallel")
}
