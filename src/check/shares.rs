//! What the members of a collective must agree on, as one of them gave it.

use provscope_trace::calls::{
    CallLog, Collective, CommId, Entry, Function, Group, Operation, Operator, Outcome,
};
use provscope_trace::matching::Matched;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Collectives that come in one order: those of a communicator, or of its files and windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Context {
    pub comm: CommId,
    pub is_access: bool,
}

#[derive(Clone, Copy, Hash)]
pub struct Kind {
    pub function: Function,
    pub root: Option<u32>,
    pub operator: Option<Operator>,
    /// A digest of the array of counts, where all must give the same.
    pub counts: Option<u64>,
}

/// From which rank to which, and how many bytes.
pub type Flow = (u32, u32, u64);

pub struct Share {
    pub context: Context,
    pub sequence: u64,
    pub call: u64,
    pub time: u64,
    pub kind: Kind,
    /// The bytes of one member's block, where all have the same.
    pub size: Option<u64>,
    /// What it sends and what it expects, where blocks have their own sizes.
    pub flows: Option<[Vec<Flow>; 2]>,
    /// What it gives itself and expects of itself, if those differ.
    pub uneven: Option<(u64, u64)>,
}

/// Takes one rank's calls in order.
pub struct Shares<'a> {
    log: &'a CallLog,
    rank: u32,
    /// The collective calls on files and windows that are still to come.
    joined: &'a [(u64, CommId)],
    counts: FxHashMap<CommId, u64>,
    latest_joined: Option<(u64, Context, u64)>,
}

impl<'a> Shares<'a> {
    pub fn new(log: &'a CallLog, rank: u32, joined: &'a [(u64, CommId)]) -> Self {
        // The notes of several threads do not tell their calls apart.
        let joined = if log.threads().len() > 1 { &[] } else { joined };
        Self {
            log,
            rank,
            joined,
            counts: FxHashMap::default(),
            latest_joined: None,
        }
    }

    #[inline]
    pub fn of(&mut self, matched: &Matched) -> impl Iterator<Item = Share> + use<> {
        let mut shares = SmallVec::<[Share; 1]>::new();
        let Entry::Call(index, call) = matched.entry else {
            return shares.into_iter();
        };
        let plain = |context, sequence, function| Share {
            context,
            sequence,
            call: *index,
            time: call.time.unwrap_or_default().start,
            kind: Kind {
                function,
                root: None,
                operator: None,
                counts: None,
            },
            size: None,
            flows: None,
            uneven: None,
        };
        while let Some(((at, comm), rest)) =
            self.joined.split_first().filter(|((at, _), _)| at <= index)
        {
            let (context, count) = (
                Context {
                    comm: *comm,
                    is_access: true,
                },
                self.counts.entry(*comm).or_default(),
            );
            shares.push(plain(context, *count, call.function));
            (self.joined, self.latest_joined) = (rest, Some((*at, context, *count)));
            *count += 1;
        }
        for (operation, started) in call.started.iter().zip(&matched.started) {
            let Operation::Collective(given) = operation else {
                continue;
            };
            let mut share = plain(
                Context {
                    comm: given.comm,
                    is_access: false,
                },
                given.sequence,
                call.function_of(operation),
            );
            if let Some(comm) = self
                .log
                .communicator(given.comm)
                .filter(|it| it.remote.is_empty())
            {
                let result = match started.outcome {
                    Some(Outcome::Result(payload)) => payload.bytes,
                    _ => None,
                };
                (share.kind.root, share.kind.operator) = (given.root.rank(), given.operator);
                measure(&mut share, given, result, (self.rank, &comm.members));
            }
            shares.push(share);
        }
        shares.into_iter()
    }

    /// If the latest collective on a file or window is the call with this index.
    pub fn joined_at(&self, index: u64) -> Option<(Context, u64)> {
        self.latest_joined
            .filter(|it| it.0 == index)
            .map(|(_, context, sequence)| (context, sequence))
    }
}

/// `result` is the size of what it got, once it has completed.
fn measure(
    share: &mut Share,
    given: &Collective,
    result: Option<u64>,
    (rank, members): (u32, &Group),
) -> Option<()> {
    use Function::*;
    let (own, count) = (given.contribution.bytes?, members.len() as u64);
    let (root, varied) = (share.kind.root, given.shares.as_deref());
    let is_root = root == Some(rank);
    let each = |bytes: u64| bytes.checked_div(count);
    let to_all = || {
        Some(
            members
                .iter()
                .zip(&varied?.sent)
                .map(|(to, bytes)| (rank, to, *bytes))
                .collect::<Vec<_>>(),
        )
    };
    let from_all = || {
        Some(
            members
                .iter()
                .zip(&varied?.received)
                .map(|(from, bytes)| (from, rank, *bytes))
                .collect::<Vec<_>>(),
        )
    };
    let counts = || {
        Some(std::hash::BuildHasher::hash_one(
            &rustc_hash::FxBuildHasher,
            &varied?.received,
        ))
    };
    let mut expected = None;
    match share.kind.function {
        Bcast | Ibcast | BcastInit => share.size = if is_root { Some(own) } else { result },
        Gather | Igather | GatherInit => {
            (share.size, expected) = (Some(own), result.filter(|_| is_root).and_then(each))
        }
        Allgather | Iallgather | AllgatherInit => {
            (share.size, expected) = (Some(own), result.and_then(each))
        }
        Scatter | Iscatter | ScatterInit if !is_root => share.size = result,
        Scatter | Iscatter | ScatterInit => (share.size, expected) = (each(own), result),
        Alltoall | Ialltoall | AlltoallInit => {
            (share.size, expected) = (each(own), result.and_then(each))
        }
        Gatherv | Igatherv | GathervInit => {
            share.flows = Some([vec![(rank, root?, own)], from_all().unwrap_or_default()])
        }
        Scatterv | Iscatterv | ScattervInit => {
            share.flows = Some([to_all().unwrap_or_default(), vec![(root?, rank, result?)]])
        }
        Alltoallv | Ialltoallv | AlltoallvInit | Alltoallw | Ialltoallw | AlltoallwInit => {
            share.flows = Some([to_all()?, from_all()?])
        }
        Allgatherv | Iallgatherv | AllgathervInit => {
            share.kind.counts = counts();
            share.uneven = Some((
                own,
                *varied?.received.get(members.position(rank)? as usize)?,
            ))
            .filter(|(a, b)| a != b);
        }
        function if function.is_reduction() => {
            (share.size, share.kind.counts) = (Some(own), counts())
        }
        _ => {}
    }
    share.uneven = share
        .uneven
        .or(share.size.zip(expected).filter(|(a, b)| a != b));
    Some(())
}
