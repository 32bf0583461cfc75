//! Records and replays the schedule of a program's threads, and cuts their streams into strands.
//!
//! A strand is one piece of threaded work: a team member's part, a task, or a plain thread. It has
//! a name that does not depend on which thread runs it. A region or thread that the main thread's
//! serial code begins is a root, and is found in the original by its position. Everything under a
//! root is found by name.
//!
//! ```text
//! strand            what a thread is working on
//! region, pthread   where strands begin
//! sharing, turns    loop chunks and `single`; critical sections, locks and reductions
//! calls, mutexes    MPI calls from threads, and their order
//! task, taskloop    one task's life under libomp, and loops cut into tasks
//! gomp_task         the same under libgomp
//! tasks, scheduler  which thread runs which task; family has a strand's children
//! original          loads the schedule that is forced
//! monitor           the waits that forcing needs, and their release
//! ```

pub mod calls;
pub mod family;
pub mod gomp_task;
mod monitor;
pub mod mutexes;
mod original;
pub mod pthread;
pub mod region;
pub mod scheduler;
pub mod sharing;
pub mod strand;
pub mod task;
pub mod taskloop;
pub mod tasks;
pub mod turns;
