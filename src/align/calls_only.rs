//! Aligns a rank by its MPI calls alone.

use provscope_trace::calls::CallLog;

use super::RankAlignment;
use crate::parse::Run;

pub(super) fn align(_runs: &[Run; 2], _logs: [&CallLog; 2], _result: &mut RankAlignment) {}
