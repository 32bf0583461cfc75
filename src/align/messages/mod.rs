//! Which of a rank's messages differ between the runs.

mod difference;

use provscope_trace::calls::CallLog;
use provscope_trace::stream::Ending;
use serde::{Deserialize, Serialize};

use super::RankAlignment;

pub use difference::{Difference, Direction, How, Message};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Differences {
    pub count: u64,
    pub first: Option<Difference>,
}

pub(super) fn compare(logs: [&CallLog; 2], result: &mut RankAlignment) {
    let [mut first, mut second] = logs.map(CallLog::cursor);
    for index in 0..logs[0].len().max(logs[1].len()) {
        match [first.get(index), second.get(index)] {
            [Ok(Some(a)), Ok(Some(b))] => {
                if a.started != b.started || a.completed != b.completed {
                    result.messages.count += 1;
                    result.messages.first.get_or_insert(Difference {
                        how: How::Asked,
                        messages: [a, b].map(|call| Some(Message::of_call(index, call.function))),
                    });
                }
            }
            [Err(problem), _] => return result.met(0, Ending::Broken(problem)),
            [_, Err(problem)] => return result.met(1, Ending::Broken(problem)),
            _ => return result.messages.count += 1,
        }
    }
}
