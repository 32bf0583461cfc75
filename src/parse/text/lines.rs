//! The lines of a text file as people hand it over: with CRLF, a byte-order mark, blank lines, or
//! no final newline.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use provscope_trace::format::open_plain;
use provscope_trace::stream::Ending;

/// A line longer than this is refused.
const MAX_LINE_LEN: usize = 16 << 20;
const BUFFER_LEN: usize = 128 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// How much of a bad line a message shows.
const QUOTED_LEN: usize = 60;

/// How a file ends, from what reading it gave: why a cut last line was dropped, or other damage.
pub(super) fn ending(read: &Result<Option<String>, String>) -> Ending {
    match read {
        Ok(None) => Ending::Closed,
        Ok(Some(_)) => Ending::Killed,
        Err(problem) => Ending::Broken(problem.clone()),
    }
}

/// Every error is a whole message, with the file and line.
pub(super) struct Lines {
    name: String,
    reader: BufReader<File>,
    line: Vec<u8>,
    number: u64,
}

impl Lines {
    /// Opens a file of a run.
    pub fn open(path: &Path) -> Result<Self, String> {
        Self::new(path, open_plain(path))
    }

    pub fn new(path: &Path, opened: std::io::Result<File>) -> Result<Self, String> {
        let name = path.display().to_string();
        let file = opened.map_err(|cause| format!("{name}: {cause}"))?;
        Ok(Self {
            name,
            reader: BufReader::with_capacity(BUFFER_LEN, file),
            line: Vec::new(),
            number: 0,
        })
    }

    /// Goes to the next line that is not blank. False at the end.
    pub fn advance(&mut self) -> Result<bool, String> {
        loop {
            self.line.clear();
            self.number += 1;
            let mut limited = self.reader.by_ref().take(MAX_LINE_LEN as u64 + 1);
            match limited.read_until(b'\n', &mut self.line) {
                Ok(0) => return Ok(false),
                Ok(..=MAX_LINE_LEN) if self.bytes().is_empty() => {}
                Ok(..=MAX_LINE_LEN) => return Ok(true),
                Ok(_) => {
                    let limit = MAX_LINE_LEN >> 20;
                    return Err(self.locate(format!("it is longer than the limit of {limit} MiB")));
                }
                Err(cause) => return Err(self.locate(cause)),
            }
        }
    }

    /// The current line, without the space around it.
    pub fn bytes(&self) -> &[u8] {
        let unmarked = self.line.strip_prefix(BYTE_ORDER_MARK);
        unmarked.unwrap_or(&self.line).trim_ascii()
    }

    /// The same, or nothing if it is not UTF-8.
    pub fn text(&self) -> &str {
        str::from_utf8(self.bytes()).unwrap_or_default()
    }

    pub fn has_newline(&self) -> bool {
        self.line.ends_with(b"\n")
    }

    /// Whether the line could have been cut off by a kill. Control characters point to other damage.
    pub fn may_be_cut(&self) -> bool {
        !self.bytes().iter().any(u8::is_ascii_control)
    }

    /// Lets `scan` take whole lines straight from the buffer. It gives how many bytes and lines
    /// it took, and this gives the bytes.
    pub fn take_buffered(&mut self, scan: impl FnOnce(&[u8]) -> (usize, u64)) -> usize {
        let (bytes, lines) = scan(self.reader.buffer());
        self.reader.consume(bytes);
        self.number += lines;
        bytes
    }

    pub fn locate(&self, cause: impl Display) -> String {
        format!("{}, line {}: {cause}", self.name, self.number)
    }

    /// A message about the current line that quotes it.
    pub fn reject(&self, cause: impl Display) -> String {
        let cause: &dyn Display = match self.text() {
            "" => &"is not UTF-8",
            text if text.contains('\r') => &"has CR line ends, and only LF and CRLF are read",
            _ => &cause,
        };
        let (start, rest) = (self.bytes()).split_at(self.bytes().len().min(QUOTED_LEN));
        let more = if rest.is_empty() { "" } else { "..." };
        let start = String::from_utf8_lossy(start);
        self.locate(format!("`{start}{more}` {cause}"))
    }
}
