//! The three files of one rank.

use std::io::Write;

use anyhow::Result;
use provscope_trace::calls::{Cursor, Function, OpId};
use rustc_hash::FxHashMap;

use super::log::Context;
use super::senders::Senders;
use super::trace;
use crate::export::sorter::Sorter;
use crate::export::summary::Summary;

pub struct RankFiles<'a, W> {
    pub rank: u32,
    pub trace: &'a mut W,
    pub log: &'a mut W,
    /// The entries of `callLocations`, by the function's code.
    pub locations: &'a mut Sorter,
    /// The `at` of each function's latest entry. Calls after one line have one position.
    pub located: FxHashMap<Function, i64>,
    pub calls: Option<Cursor>,
    pub senders: &'a Senders,
    pub receives: FxHashMap<OpId, u64>,
    pub summary: &'a Summary,
}

impl<W: Write> trace::Reader for RankFiles<'_, W> {
    fn line(&mut self, block: &str, count: u64) -> Result<()> {
        self.trace.write_all(block.as_bytes())?;
        Ok(writeln!(self.trace, ":{count}")?)
    }

    fn mpi_call(&mut self, index: u64, lines: u64, position: &dyn Fn() -> String) -> Result<()> {
        let Some(call) = self.calls.as_mut().and_then(|calls| calls.get(index).ok()?) else {
            return Ok(());
        };
        let sender = |op| match self.receives.get(&op) {
            Some(&id) => self.senders.position(id),
            None => Ok(String::new()),
        };
        let at = lines as i64 - 1;
        let lines = Context {
            index,
            call,
            at,
            sender: &sender,
        }
        .lines()?;
        let summary = self.summary;
        if lines.is_empty() {
            summary.count("calls that the log has no line for", call.function);
        } else if lines[0].0 != call.function {
            summary.count("calls logged as a similar function", call.function);
        }
        for (function, fields) in lines {
            writeln!(self.log, "{function}|{}|{fields}", self.rank)?;
            if self.located.insert(function, at) != Some(at) {
                let position = serde_json::Value::from(position());
                let entry = format_args!("{position}: {at}");
                self.locations.push(function.code().into(), entry)?;
            }
        }
        Ok(())
    }
}

/// `{ "MPI_Recv": { position: at } }`, or `null` if there is no call.
pub fn write_locations(locations: Sorter, out: &mut impl Write) -> Result<()> {
    let mut open = None;
    locations.drain(|code, entry| {
        let name = Function::from_code(code as u16).map_or("", Function::name);
        match open.replace(code) {
            None => write!(out, "{{\n    \"{name}\": {{")?,
            Some(same) if same == code => write!(out, ",")?,
            Some(_) => write!(out, "\n    }},\n    \"{name}\": {{")?,
        }
        write!(out, "\n        ")?;
        Ok(out.write_all(entry)?)
    })?;
    let end = if open.is_some() { "\n    }\n}" } else { "null" };
    Ok(writeln!(out, "{end}")?)
}
