//! The lines of one rank's trace.

use std::fmt;
use std::io::{self, Write};

/// The replayer's codes of two datatypes.
pub const BYTE: u8 = 6;
const DOUBLE: u8 = 0;
/// A larger count wraps around in the replayer.
pub const MAX_COUNT: u64 = i32::MAX as u64;

/// One end of a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transfer {
    pub is_send: bool,
    pub peer: u32,
    pub tag: u32,
    /// Of a receive, at least as many as are sent.
    pub bytes: u64,
}

/// A count and a datatype that make at least this many bytes, up to 16 GiB.
pub fn elements(bytes: u64) -> (u64, u8) {
    match bytes <= MAX_COUNT {
        true => (bytes, BYTE),
        false => (bytes.div_ceil(8).min(MAX_COUNT), DOUBLE),
    }
}

pub struct Actions<'a> {
    pub rank: u32,
    pub out: &'a mut dyn Write,
}

impl Actions<'_> {
    pub fn line(&mut self, action: impl fmt::Display) -> io::Result<()> {
        writeln!(self.out, "{} {action}", self.rank)
    }

    pub fn block(&mut self, transfer: &Transfer) -> io::Result<()> {
        self.transfer(if transfer.is_send { "send" } else { "recv" }, transfer)
    }

    pub fn post(&mut self, transfer: &Transfer) -> io::Result<()> {
        self.transfer(if transfer.is_send { "isend" } else { "irecv" }, transfer)
    }

    /// Waits for the oldest request with the transfer's source, destination and tag.
    pub fn wait(&mut self, transfer: &Transfer) -> io::Result<()> {
        let (from, to) = match transfer.is_send {
            true => (self.rank, transfer.peer),
            false => (transfer.peer, self.rank),
        };
        self.line(format_args!("wait {from} {to} {}", transfer.tag))
    }

    /// Does the transfers side by side, until all are over.
    pub fn exchange(&mut self, transfers: &[Transfer]) -> io::Result<()> {
        let Some((last, others)) = transfers.split_last() else {
            return Ok(());
        };
        others.iter().try_for_each(|transfer| self.post(transfer))?;
        self.block(last)?;
        others.iter().try_for_each(|transfer| self.wait(transfer))
    }

    fn transfer(&mut self, action: &str, transfer: &Transfer) -> io::Result<()> {
        let (Transfer { peer, tag, .. }, (count, datatype)) = (transfer, elements(transfer.bytes));
        self.line(format_args!("{action} {peer} {tag} {count} {datatype}"))
    }
}
