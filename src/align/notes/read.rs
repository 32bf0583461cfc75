//! A rank's notes, sorted by kind.

use std::collections::BTreeMap;

use provscope_trace::calls::FrameId;
use provscope_trace::computed::{Digest, Logged};
use provscope_trace::format::section;
use provscope_trace::identity::base_name;
use provscope_trace::notes::{Note, What};
use provscope_trace::watch::Share;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Readings;
use crate::findings::QuotedLine;
use crate::parse::Rank;

#[derive(Default)]
pub struct Notes {
    pub lines: Vec<Line>,
    /// Each with how many MPI calls came before it.
    pub steps: Vec<(u64, i64)>,
    pub watches: Vec<Watch>,
    /// These three also have how many MPI calls came before.
    pub digests: Vec<(u64, Digest)>,
    pub not_finite: Vec<(u64, Logged)>,
    pub on_lines: Vec<(u64, Logged)>,
    pub logged: Vec<Logged>,
    pub(super) readings: Vec<Readings>,
    /// The hash of each that was set, and its value if that is a number.
    pub(super) variables: BTreeMap<String, (Option<u64>, Option<String>)>,
    /// The build id of each, by the name of its file.
    pub(super) libraries: BTreeMap<String, Vec<u8>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub text: String,
    /// How many MPI calls came before it.
    pub calls: u64,
    pub stack: Option<FrameId>,
    pub to_stderr: bool,
}

pub struct Watch {
    pub name: String,
    pub step: Option<i64>,
    pub calls: u64,
    pub stack: Option<FrameId>,
    pub share: Share,
}

impl Notes {
    /// `None` if the rank's format has no notes. The error says what is damaged.
    pub fn of(rank: &Rank) -> Result<Option<Self>, String> {
        let Some(mut records) = rank.records(section::NOTES) else {
            return Ok(None);
        };
        let (mut notes, mut threaded) = (Self::default(), Vec::new());
        while let Some(Note { calls, stack, what }) = records.next_record()? {
            let mut print = |text, to_stderr| {
                notes.lines.push(Line {
                    text,
                    calls,
                    stack,
                    to_stderr,
                })
            };
            match what {
                What::Printed {
                    text,
                    by_main_thread,
                    to_stderr,
                } => {
                    print(escaped(text), to_stderr);
                    threaded.extend(
                        (!by_main_thread && threaded.last() != Some(&calls)).then_some(calls),
                    );
                }
                What::PrintedMore(hash) => {
                    print(format!("(more output, with the hash {hash:x})"), false)
                }
                What::Time(_, time) => notes.read(calls, stack, &time.to_le_bytes()),
                What::Drew(_, bytes) => notes.read(calls, stack, bytes),
                What::Variable { name, hash, number } => {
                    notes
                        .variables
                        .insert(escaped(name), (hash, number.map(str::to_owned)));
                }
                What::Library { path, build_id } => {
                    notes
                        .libraries
                        .insert(base_name(path).to_owned(), build_id.to_vec());
                }
                What::Step(step) => notes.steps.push((calls, step)),
                What::Watched(name, share) => notes.watches.push(Watch {
                    name: escaped(name),
                    step: notes.steps.last().map(|it| it.1),
                    calls,
                    stack,
                    share,
                }),
                What::Digest(digest) => notes.digests.push((calls, digest)),
                What::NotFinite(value) => notes.not_finite.push((calls, value)),
                What::OnLine(value) => notes.on_lines.push((calls, value)),
                What::Logged(value) => notes.logged.push(value),
                What::Opened(_)
                | What::Joined(_)
                | What::Live(..)
                | What::Argument(..)
                | What::SendChanged(_) => {}
            }
        }
        // Threads print in any order.
        for lines in notes.lines.chunk_by_mut(|a, b| a.calls == b.calls) {
            if threaded.binary_search(&lines[0].calls).is_ok() {
                lines.sort_by(|a, b| a.text.cmp(&b.text));
            }
        }
        Ok(Some(notes))
    }

    /// The last line with a word in it that was printed before so many MPI calls had begun.
    pub fn last_line(&self, calls: u64) -> Option<String> {
        let before = self.lines.iter().take_while(|line| line.calls < calls);
        let line = before
            .filter(|line| line.text.contains(char::is_alphanumeric))
            .last()?;
        Some(QuotedLine::new(0, 0, line.text.trim()).text)
    }

    fn read(&mut self, calls: u64, stack: Option<FrameId>, value: &[u8]) {
        let mut readings = self.readings.pop_if(|last| last.calls == calls);
        let readings = readings.get_or_insert(Readings {
            calls,
            count: 0,
            stack,
            digest: 0,
        });
        readings.count = readings.count.saturating_add(1);
        readings.digest = xxh3_64_with_seed(value, readings.digest);
        self.readings.push(*readings);
    }
}

/// Bytes that are no text must still differ where they did.
pub fn escaped(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    chunks
        .map(|it| format!("{}{}", it.valid(), it.invalid().escape_ascii()))
        .collect()
}
