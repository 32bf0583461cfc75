//! One pass over a thread's stream, noting each token that stitching cannot simply copy.

use super::marker::{self, Begin, Role, Share};
use crate::stream::{Ending, Pieces};
use crate::token;

/// A noted token. The bytes from its end to the next mark are its *run*.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub at: u64,
    pub what: What,
    /// The index in the call log of the stream's next MPI call, as it was before this token.
    pub calls: u64,
    /// Of a `Begin` or `Share`: the mark that ends it, which is the last if it never ended.
    pub end: usize,
    /// Where its run went in the stitched stream, once it has.
    pub stitched: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum What {
    /// No token: the start of the stream, or the end of a run of calls.
    Start,
    Spawn,
    Begin(Begin),
    Share(Share),
    Piece {
        first: u64,
        last: u64,
    },
    End,
    Shift,
    /// Its run starts with the first MPI call since the mark before.
    Calls,
    Resume {
        function: u64,
        word: u64,
    },
    /// The end of the stream.
    Stop,
}

pub(super) struct Index {
    /// From `Start` to `Stop`.
    pub marks: Vec<Mark>,
    pub ending: Ending,
    /// Whether there are tokens outside all strands.
    pub has_strays: bool,
}

impl Mark {
    pub fn run_start(&self) -> u64 {
        let tag = match self.what {
            What::Start | What::Calls | What::Stop => return self.at,
            What::Spawn => token::SPAWN,
            What::Begin(_) => token::BEGIN,
            What::Share(_) => token::SHARE,
            What::Piece { .. } => token::PIECE,
            What::End => token::END,
            What::Shift => token::CALL_SHIFT,
            What::Resume { .. } => token::RESUME,
        };
        self.at + token::len(tag) as u64
    }
}

#[derive(Default)]
struct Scanner {
    marks: Vec<Mark>,
    open: Vec<usize>,
    calls: u64,
    offset: u64,
    /// The offset of the latest `MPI_CALL`.
    last_call: u64,
    has_strays: bool,
}

impl Index {
    pub fn scan(stream: &dyn Pieces) -> Self {
        let mut scanner = Scanner::default();
        scanner.note(What::Start);
        let ending = match scanner.scan(stream) {
            Ok(()) => stream.ending().cloned().unwrap_or(Ending::Killed),
            Err(problem) => Ending::Broken(problem),
        };
        scanner.note(What::Stop);
        let stop = scanner.marks.len() - 1;
        for &open in &scanner.open {
            scanner.marks[open].end = stop;
        }
        Self {
            marks: scanner.marks,
            ending,
            has_strays: scanner.has_strays,
        }
    }

    /// The mark after this one in the same strand, past all that this one holds.
    pub fn skip(&self, mark: usize) -> usize {
        match self.marks[mark].what {
            What::Begin(_) | What::Share(_) => self.marks[mark].end,
            _ => mark + 1,
        }
    }

    /// Whether the strand or construct that this mark starts was seen to end.
    pub fn is_closed(&self, mark: usize) -> bool {
        self.marks[self.marks[mark].end].what == What::End
    }
}

impl Scanner {
    fn scan(&mut self, stream: &dyn Pieces) -> Result<(), String> {
        while let Some(piece) = stream.piece(self.offset)? {
            let mut rest = &piece.bytes[..];
            while !rest.is_empty() {
                let is_placed = self.has_strays || !self.open.is_empty();
                let len = match if is_placed { plain_prefix(rest) } else { 0 } {
                    0 => self.take(rest).ok_or_else(|| {
                        let (name, offset) = (stream.name(), self.offset);
                        format!("{name}, offset {offset}: a token is damaged or out of place")
                    })?,
                    len => len,
                };
                rest = &rest[len..];
                self.offset += len as u64;
            }
        }
        Ok(())
    }

    /// Gives the length of the token at the start of `bytes`.
    fn take(&mut self, bytes: &[u8]) -> Option<usize> {
        let tag = bytes[0];
        let len = Some(token::len(tag)).filter(|len| (1..=bytes.len()).contains(len))?;
        self.has_strays |= self.open.is_empty() && tag != token::BEGIN;
        let innermost = self.open.last().map(|&open| self.marks[open].what);
        let words = || marker::words(bytes);
        let signed = || token::signed(words().0);
        match tag {
            token::SPAWN => self.note(What::Spawn),
            token::BEGIN => self.open(What::Begin(Begin::decode(words().0, words().1))),
            token::SHARE if matches!(innermost, Some(What::Begin(begin)) if is_member(begin)) => {
                let share = [Share::Loop, Share::Single].get(usize::from(bytes[1]))?;
                self.open(What::Share(*share));
            }
            token::PIECE if innermost == Some(What::Share(Share::Loop)) => {
                let (first, last) = words();
                self.note(What::Piece { first, last });
            }
            token::SHARE | token::PIECE | token::CUT => return None,
            token::END => {
                let begun = self.open.pop()?;
                self.marks[begun].end = self.marks.len();
                self.note(What::End);
            }
            token::CALL_SHIFT => {
                self.note(What::Shift);
                self.calls = self.calls.wrapping_add_signed(signed());
            }
            token::CALL_MOVED => self.move_last_call(signed())?,
            token::MPI_CALL => {
                if self.marks.last()?.what != What::Calls {
                    self.note(What::Calls);
                }
                (self.calls, self.last_call) = (self.calls.wrapping_add(1), self.offset);
            }
            token::RESUME => {
                let (function, word) = words();
                self.note(What::Resume { function, word });
            }
            _ => {}
        }
        Some(len)
    }

    /// Gives the last call a run of its own, with another index.
    fn move_last_call(&mut self, by: i64) -> Option<()> {
        if self.marks.last()?.what == What::Calls {
            let here = std::mem::replace(&mut self.offset, self.last_call);
            self.calls = self.calls.wrapping_sub(1);
            self.note(What::Start);
            self.calls = self.calls.wrapping_add_signed(by);
            self.note(What::Calls);
            (self.offset, self.calls) = (here, self.calls.wrapping_add(1));
        } else {
            self.calls = self.calls.wrapping_add_signed(by);
        }
        self.note(What::Shift);
        Some(())
    }

    fn open(&mut self, what: What) {
        self.open.push(self.marks.len());
        self.note(what);
    }

    fn note(&mut self, what: What) {
        self.marks.push(Mark {
            at: self.offset,
            what,
            calls: self.calls,
            end: 0,
            stitched: 0,
        });
    }
}

fn is_member(begin: Begin) -> bool {
    matches!(begin.role, Role::Member { .. } | Role::Cancellable)
}

/// How many bytes at the start are whole tokens that need no mark.
fn plain_prefix(bytes: &[u8]) -> usize {
    let mut end = 0;
    loop {
        let len = match bytes.get(end) {
            Some(1..=token::LAST_SHORT_COUNT | &token::RETURNED) => 1,
            Some(&tag @ (token::ENTRY | token::COUNT)) => token::len(tag),
            _ => return end,
        };
        if end + len > bytes.len() {
            return end;
        }
        end += len;
    }
}
