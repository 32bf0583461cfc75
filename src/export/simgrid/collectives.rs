//! The collectives that the replayer has actions for: blocking ones of all ranks.

use itertools::Itertools;
use provscope_trace::calls::{Class, Collective, Communicator, Flow, Function, Group};

use super::actions::{BYTE, MAX_COUNT, elements};

/// One member's share in a collective.
pub struct Share<'a> {
    pub function: Function,
    pub comm: &'a Communicator,
    pub collective: &'a Collective,
    /// The bytes of its result.
    pub result: u64,
}

impl Share<'_> {
    /// The bytes that it puts in.
    pub fn contribution(&self) -> u64 {
        self.collective.contribution.bytes.unwrap_or(0)
    }

    /// Its bytes for each member, or none if the function has no such counts here.
    pub fn sent(&self) -> &[u64] {
        self.collective.shares.as_ref().map_or(&[], |it| &it.sent)
    }

    pub fn received(&self) -> &[u64] {
        let shares = self.collective.shares.as_ref();
        shares.map_or(&[], |it| &it.received)
    }

    /// The replayer's own action, if it has one for this.
    pub fn action(&self, world: &Group) -> Option<String> {
        use Function::*;
        let size = world.len() as u32;
        if self.comm.members != *world {
            return None;
        }
        let root = self.collective.root.rank().unwrap_or(0);
        let [given, got] = [self.contribution(), self.result].map(|bytes| bytes.min(MAX_COUNT));
        let (whole, datatype) = elements(self.contribution().max(self.result));
        let list = |counts: &[u64]| {
            let count = |rank: usize| counts.get(rank).map_or(0, |&bytes| bytes.min(MAX_COUNT));
            (0..size as usize).map(count).join(" ")
        };
        let (sent, received) = (|| list(self.sent()), || list(self.received()));
        let each = (self.contribution() / u64::from(size)).min(MAX_COUNT);
        Some(match self.function {
            Bcast => format!("bcast {whole} {root} {datatype}"),
            Reduce => format!("reduce {whole} 0 {root} {datatype}"),
            Allreduce => format!("allreduce {whole} 0 {datatype}"),
            Scan => format!("scan {whole} 0 {datatype}"),
            Exscan => format!("exscan {whole} 0 {datatype}"),
            Gather => format!("gather {given} {given} {root} {BYTE} {BYTE}"),
            Scatter => format!("scatter {got} {got} {root} {BYTE} {BYTE}"),
            Allgather => format!("allgather {given} {given} {BYTE} {BYTE}"),
            Alltoall => format!("alltoall {each} {each} {BYTE} {BYTE}"),
            Gatherv => format!("gatherv {given} {} {root} {BYTE} {BYTE}", received()),
            Scatterv => format!("scatterv {} {got} {root} {BYTE} {BYTE}", sent()),
            Allgatherv => format!("allgatherv {given} {} {BYTE} {BYTE}", received()),
            Alltoallv | Alltoallw => {
                let (sent, received) = (sent(), received());
                format!("alltoallv {given} {sent} {got} {received} {BYTE} {BYTE}")
            }
            ReduceScatter => format!("reducescatter {} 0 {BYTE}", received()),
            ReduceScatterBlock => {
                format!("reducescatter {} 0 {BYTE}", list(&vec![got; size as usize]))
            }
            function if function.class() == Class::Collective(Flow::None) => "barrier".to_owned(),
            _ => return None,
        })
    }
}
