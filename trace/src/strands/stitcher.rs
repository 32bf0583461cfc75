//! Copies strands in pedigree order. The work to do is a stack of its own: tasks nest deeply.

use super::index::What;
use super::marker::{self, Begin, Role, Share, Spawn};
use super::output::Output;
use super::sharing::{Part, Team, UNLIKE, Work};
use super::source::{Place, Source};
use crate::stream::Ending;
use crate::token::{self, RESUME_BLOCK_BITS};

/// A strand, or a part of one, that is being copied.
#[derive(Clone, Copy, Default)]
struct Strand {
    /// The mark whose run comes next.
    at: Place,
    /// Its first mark, and the one after its last run.
    start: usize,
    end: usize,
    thread: Option<u16>,
    kind: Kind,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Main,
    /// Of the innermost team, with how many constructs it has met.
    Member {
        leads: bool,
        constructs: usize,
    },
    Task,
    Thread,
    /// A chunk's last token leaves the loop, and is dropped if another chunk is to follow.
    Part {
        first: u64,
        followed: bool,
    },
}

enum Step {
    Copy(Strand),
    LeaveTeam,
    /// The record has nothing for what comes next.
    Stop,
}

struct Stitcher {
    source: Source,
    output: Output,
    steps: Vec<Step>,
    teams: Vec<Team>,
    placed: usize,
}

pub(super) fn run(source: Source) -> (Output, Ending) {
    let main = Strand {
        end: source.index(0).marks.len() - 1,
        ..Strand::default()
    };
    let mut stitcher = Stitcher {
        source,
        output: Output::default(),
        steps: vec![Step::Copy(main)],
        teams: Vec::new(),
        placed: 0,
    };
    let ending = match stitcher.take_steps() {
        Ok(()) => stitcher.final_ending(),
        Err(ending) => ending,
    };
    (stitcher.output, ending)
}

impl Stitcher {
    fn take_steps(&mut self) -> Result<(), Ending> {
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Copy(strand) => self.copy(strand)?,
                Step::LeaveTeam => drop(self.teams.pop()),
                Step::Stop => return Err(self.stop()),
            }
        }
        Ok(())
    }

    /// A strand that has no end is one that the process died in, or else a stream is lost.
    fn stop(&self) -> Ending {
        let lost = "the record of a thread's work is missing, or the process exited during it";
        match self.source.index(0).ending {
            _ if let Some(damage) = self.source.damage() => damage,
            Ending::Closed => self.source.problem(lost),
            _ => Ending::Killed,
        }
    }

    /// What was left out must not pass for compared.
    fn final_ending(&self) -> Ending {
        let unplaced = self.source.has_strays() || self.placed < self.source.strand_count();
        (self.source.damage()).unwrap_or_else(|| match self.source.index(0).ending.clone() {
            Ending::Closed if unplaced => self.source.problem(
                "threads ran traced code that has no pedigree (OpenMP teams or target, a runtime \
                 that is not followed, or a thread that MPI started)",
            ),
            ending => ending,
        })
    }

    /// Copies one run, and plans what follows it.
    fn copy(&mut self, mut strand: Strand) -> Result<(), Ending> {
        let next = Place {
            mark: strand.at.mark + 1,
            ..strand.at
        };
        let (mark, following) = (self.source.mark(strand.at), self.source.mark(next));
        let is_last = next.mark >= strand.end;
        match strand.kind {
            Kind::Part { first, .. }
                if strand.at.mark == strand.start && mark.what != What::Share(Share::Single) =>
            {
                self.output.iterations_run_by(strand.thread, first + 1);
            }
            _ => self.output.run_by(strand.thread),
        }
        if mark.what == What::Calls {
            self.output.expect_calls(mark.calls, following.calls);
        }
        self.source.note_stitched(strand.at, self.output.offset());
        let followed = matches!(strand.kind, Kind::Part { followed: true, .. });
        let dropped = u64::from(is_last && followed && following.what != What::Stop);
        let run = (mark.run_start(), following.at.saturating_sub(dropped));
        (self.source).read(next.stream, run, |tokens| self.output.write(tokens))?;
        if is_last {
            return self.finish(strand, following.what == What::Stop);
        }
        strand.at = next;
        self.pass(strand, following.what)
    }

    fn finish(&mut self, strand: Strand, at_stop: bool) -> Result<(), Ending> {
        match strand.kind {
            Kind::Thread => {
                let first = &self.source.index(strand.at.stream).marks[strand.start];
                let distance = self.output.offset() - first.stitched;
                (self.output).write(&token::word(token::CUT, distance).to_le_bytes());
            }
            Kind::Member { .. } | Kind::Task | Kind::Part { .. } if at_stop => {
                return Err(self.stop());
            }
            _ => {}
        }
        Ok(())
    }

    /// Handles the token at the strand's mark, then lets the strand go on.
    fn pass(&mut self, mut strand: Strand, what: What) -> Result<(), Ending> {
        let index = self.source.index(strand.at.stream);
        let (here, closed) = (strand.at, index.is_closed(strand.at.mark));
        let mut inserted = Vec::new();
        match what {
            What::Spawn => inserted = self.spawned(here)?,
            What::Resume { function, word } => self.resume(&strand, function, word),
            What::Begin(_) => strand.at.mark = index.skip(here.mark),
            What::Share(share) => {
                strand.at.mark = index.skip(here.mark);
                inserted = self.shared(&mut strand.kind, share)?;
            }
            _ => {}
        }
        self.steps.push(match what {
            What::Begin(_) | What::Share(_) if !closed => Step::Stop,
            _ => Step::Copy(strand),
        });
        self.steps.extend(inserted.into_iter().rev());
        Ok(())
    }

    fn spawned(&mut self, at: Place) -> Result<Vec<Step>, Ending> {
        let children = self.source.children(Spawn {
            stream: at.stream,
            offset: self.source.mark(at).at,
        });
        let Some(&first) = children.first() else {
            return Ok(vec![Step::Stop]);
        };
        let size = match first.0.role {
            Role::Member { size } => size,
            Role::Task | Role::Thread => {
                self.placed += 1;
                return Ok(vec![Step::Copy(self.strand(first))]);
            }
            Role::Cancellable => {
                let problem = "parallel regions cannot be aligned while OMP_CANCELLATION is set";
                return Err(self.source.problem(problem));
            }
        };
        let in_order = children.iter().zip(0..size);
        let present = in_order.take_while(|((begin, _), number)| begin.thread == *number);
        let mut steps: Vec<_> = present
            .map(|(child, _)| Step::Copy(self.strand(*child)))
            .collect();
        self.placed += steps.len();
        let whole = steps.len() == usize::from(size);
        steps.push(if whole { Step::LeaveTeam } else { Step::Stop });
        let members = children.iter().map(|&(begin, place)| {
            let mark = place.mark + 1;
            (begin.thread, Place { mark, ..place })
        });
        self.teams.push(Team {
            members: members.collect(),
            whole,
            idle: Vec::new(),
        });
        Ok(steps)
    }

    fn strand(&self, (begin, at): (Begin, Place)) -> Strand {
        let kind = match begin.role {
            Role::Member { .. } | Role::Cancellable => Kind::Member {
                leads: begin.thread == 0,
                constructs: 0,
            },
            Role::Task => Kind::Task,
            Role::Thread => Kind::Thread,
        };
        Strand {
            at,
            start: at.mark,
            end: self.source.mark(at).end,
            thread: Some(begin.thread).filter(|_| kind != Kind::Thread),
            kind,
        }
    }

    fn shared(&mut self, kind: &mut Kind, share: Share) -> Result<Vec<Step>, Ending> {
        let (Kind::Member { leads, constructs }, Some(team)) = (kind, self.teams.last_mut()) else {
            return Err(self.source.problem(UNLIKE));
        };
        *constructs += 1;
        if !*leads {
            let idle = team.idle.get(*constructs - 1);
            self.output
                .write(idle.ok_or_else(|| self.source.problem(UNLIKE))?);
            return Ok(Vec::new());
        }
        let mut steps = Vec::new();
        match team.gather(share, &mut self.source)? {
            Work::Nothing(tokens) => self.output.write(&tokens),
            Work::Counted(parts, headers, exit) => {
                self.output
                    .iterations_run_by(parts.first().map(|part| part.thread), 1);
                self.output.write_count(headers);
                self.output.write(&exit);
                for part in parts {
                    (self.output).iterations_run_by(Some(part.thread), part.first + 1);
                }
            }
            Work::Parts(parts) => {
                let numbered = parts.iter().zip(1..);
                steps.extend(numbered.map(|(part, number)| copy_of(part, number < parts.len())));
            }
            Work::Unfinished(parts) => {
                steps.extend(parts.iter().map(|part| copy_of(part, true)));
                steps.push(Step::Stop);
            }
        }
        Ok(steps)
    }

    /// Writes a `RESUME` token, whose distance to its frame's start has changed by stitching.
    fn resume(&mut self, strand: &Strand, function: u64, word: u64) {
        let marks = &self.source.index(strand.at.stream).marks[strand.start..=strand.at.mark];
        let token_at = marks[marks.len() - 1].at;
        let frame = token_at.saturating_sub(word >> RESUME_BLOCK_BITS);
        // A frame from before a chunk is the one that holds its loop, whichever member's it was.
        let stitched = match marks[..marks.partition_point(|mark| mark.at < frame)].last() {
            Some(mark) => mark.stitched + frame.saturating_sub(mark.run_start()),
            None => marks[0].stitched,
        };
        let distance = self.output.offset().saturating_sub(stitched);
        let word = distance << RESUME_BLOCK_BITS | word & ((1 << RESUME_BLOCK_BITS) - 1);
        (self.output).write(&marker::two_words(token::RESUME, function, word));
    }
}

fn copy_of(part: &Part, followed: bool) -> Step {
    Step::Copy(Strand {
        at: part.start,
        start: part.start.mark,
        end: part.end,
        thread: Some(part.thread),
        kind: Kind::Part {
            first: part.first,
            followed,
        },
    })
}
