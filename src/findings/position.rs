//! A moment of a rank as text, which reports print and `debug --at` reads.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use provscope_trace::identity::base_name;
use serde::{Deserialize, Serialize};

use super::{Event, Iteration, Link, Place};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Position {
    /// `main.c:40/cg.c:140@17,3`: the first time on a line, under these callers and in these iterations.
    Line {
        /// Each with its file's base name, the outermost first.
        lines: Vec<(String, u32)>,
        iterations: Option<Vec<u64>>,
    },
    /// `call:12`: before the MPI call with this index, which the text counts from 1.
    Call(u64),
    End,
}

impl Position {
    /// `stack` has the innermost first.
    pub fn on_line(stack: &[Place], loops: &[Iteration]) -> Option<Self> {
        let lines = lines(stack);
        (!lines.is_empty()).then(|| Self::Line {
            lines,
            iterations: Some(loops.iter().map(|it| it.number).collect())
                .filter(|it: &Vec<_>| !it.is_empty()),
        })
    }

    pub fn of(link: &Link) -> Option<Self> {
        match (link.call, link.anchor.event) {
            (Some(index), _) | (_, Event::Call(index)) => Some(Self::Call(index)),
            (_, Event::End) => Some(Self::End),
            _ => Self::on_line(&link.stack, &link.loops),
        }
    }

    /// The command that stops there. `job` must be quoted for a shell.
    pub fn command(&self, run: &str, rank: u32, job: &str) -> String {
        let words = [
            "provscope",
            "debug",
            run,
            "--rank",
            &rank.to_string(),
            "--at",
            &self.to_string(),
        ];
        format!("{} -- {job}", shell_words::join(words))
    }
}

/// The user's own frames, the outermost first.
pub fn lines(stack: &[Place]) -> Vec<(String, u32)> {
    let own = stack.iter().rev().filter(|it| it.is_users());
    own.filter_map(|it| Some((base_name(it.file.as_ref()?).to_owned(), it.line?)))
        .collect()
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line { lines, iterations } => {
                let lines = lines.iter().map(|(file, line)| format!("{file}:{line}"));
                write!(f, "{}", lines.format("/"))?;
                iterations
                    .iter()
                    .try_for_each(|it| write!(f, "@{}", it.iter().format(",")))
            }
            Self::Call(index) => write!(f, "call:{}", index + 1),
            Self::End => f.write_str("end"),
        }
    }
}

impl FromStr for Position {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            if let Some(number) = text.strip_prefix("call:") {
                return Some(Self::Call(number.parse::<u64>().ok()?.checked_sub(1)?));
            }
            let (lines, iterations) = text
                .rsplit_once('@')
                .map_or((text, None), |it| (it.0, Some(it.1)));
            // What has no line is a directory.
            let lines = lines.split('/').filter_map(|it| it.rsplit_once(':'));
            let lines: Vec<_> = lines
                .map(|(file, line)| Some((file.to_owned(), line.parse().ok()?)))
                .collect::<Option<_>>()?;
            let numbers = iterations.map(|it| it.split(',').map(|it| it.trim().parse()).collect());
            (!lines.is_empty()).then_some(Self::Line {
                lines,
                iterations: numbers.transpose().ok()?,
            })
        };
        let end = (text == "end").then_some(Self::End);
        end.or_else(parse)
            .ok_or("write FILE:LINE, FILE:LINE@17,3 for some iterations, call:N or end")
    }
}
