//! Which of a rank's messages differ between the runs.

use provscope_trace::calls::CallLog;
use serde::{Deserialize, Serialize};

use super::RankAlignment;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Differences {}

pub(super) fn compare(_logs: [&CallLog; 2], _result: &mut RankAlignment) {}
