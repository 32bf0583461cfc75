//! The time budget of one frame. Work that does not fit is left to the next, so keys never wait.

use std::time::{Duration, Instant};

const BUDGET: Duration = Duration::from_millis(5);

pub struct Frame {
    /// False once anything is left to the next.
    pub is_settled: bool,
    pub has_worked: bool,
    pub deadline: Instant,
}

impl Frame {
    /// A key's own work counts towards the frame that answers it.
    pub fn new(key_pressed: Option<Instant>) -> Self {
        Self {
            is_settled: true,
            has_worked: key_pressed.is_some(),
            deadline: key_pressed.unwrap_or_else(Instant::now) + BUDGET,
        }
    }

    /// Whether to do one more piece of work now. Every frame has time for one, so that the screen
    /// fills even on the slowest machine.
    pub fn has_time(&mut self) -> bool {
        let has_time = !self.has_worked || Instant::now() < self.deadline;
        self.is_settled &= has_time;
        has_time
    }

    /// Does pieces of work until one says that all is done, or there is no more time.
    pub fn work(&mut self, mut piece: impl FnMut() -> bool) {
        while self.has_time() {
            self.has_worked = true;
            if piece() {
                break;
            }
        }
    }
}
