//! Where the odd rank left the others.
//!
//! Ranks of one program are runs of it too, but they also differ by design. So only their *common
//! path* is compared: the collectives of them all, and the calls that all had made equally often
//! by the last collective that they finished together. Failing that, the calls that are new since
//! then count too, if they show a rank leave a loop that most others never get out of.

use std::cmp::Reverse;

use itertools::Itertools;
use provscope_trace::calls::{Call, CallLog, Entry, Function, Operation};
use provscope_trace::merge::{Kind, Merge, Presence};
use provscope_trace::position::LevelKind;
use rustc_hash::FxHashMap;

use super::keys::Keys;
use super::locate::{self, Locator};
use super::shares::Context;
use super::survey::{Job, everyone};
use crate::findings::{Event, Fault, Link, Place, RankSet, place};

/// Of the calls since that collective, only so many are compared.
const MAX_CALLS: usize = 1 << 21;

/// One of the ranks that are compared.
struct Witness<'a> {
    rank: u32,
    log: &'a CallLog,
    keys: Keys<'a>,
    /// How often it made each call, up to the last collective of all.
    counts: FxHashMap<u64, u64>,
    /// Its calls since: the index, the key, and whether it is a collective of all.
    recent: Vec<(u64, u64, bool)>,
}

/// Moves a fault to where its odd rank left the others, and says whether it did. `ranks` starts
/// with the likeliest. The ranks are known to disagree on the collective that is `disputed`.
pub fn lead_with(
    fault: &mut Fault,
    job: &Job,
    locator: &Locator,
    ranks: &[u32],
    disputed: Option<(Context, u64)>,
) -> bool {
    let is_plain = |rank: &&u32| job.rank(**rank).is_whole && !job.rank(**rank).has_threads;
    let logs = ranks
        .iter()
        .filter(is_plain)
        .filter_map(|rank| Some((*rank, locator.log(*rank)?)))
        .collect_vec();
    let found = witnesses(&logs, disputed).and_then(|witnesses| {
        let mut tries = [false, true].into_iter();
        tries.find_map(|with_new| find(&logs, &witnesses, locator, with_new))
    });
    let Some((odd, usual, at)) = found else {
        return false;
    };
    if disputed.is_some() && (odd.first() != Some(fault.at.rank()) || at.anchor == fault.at.anchor)
    {
        return false;
    }
    locate::move_to(fault, at);
    fault.beside = Some(usual);
    if disputed.is_none() {
        fault.ranks = odd;
    }
    true
}

/// The odd ranks, a usual one, and where the first of the odd ones left.
fn find(
    logs: &[(u32, CallLog)],
    witnesses: &[Witness],
    locator: &Locator,
    with_new: bool,
) -> Option<(RankSet, u32, Link)> {
    let is_common = |key: u64, is_of_all: bool| {
        let mut counts = witnesses.iter().map(|it| it.counts.get(&key));
        counts
            .all_equal_value()
            .is_ok_and(|count| count.is_some() || is_of_all || with_new)
    };
    let paths = witnesses
        .iter()
        .map(|it| {
            it.recent
                .iter()
                .filter(|it| is_common(it.1, it.2))
                .collect_vec()
        })
        .collect_vec();
    let votes = |step: usize| {
        (0..)
            .zip(&paths)
            .filter_map(move |(at, path)| Some((at, path.get(step)?.1)))
    };
    let mut steps = (0..).take_while(|step| votes(*step).count() > 1);
    let step = steps.find(|step| !votes(*step).map(|it| it.1).all_equal())?;
    let groups = RankSet::group(votes(step));
    let visits = |key: &u64| {
        witnesses[0].counts.get(key).copied().unwrap_or(0)
            + paths[0].iter().take(step).filter(|it| it.1 == *key).count() as u64
    };
    let (odd_key, odd) = groups
        .iter()
        .min_by_key(|(key, group)| (group.len(), visits(key), group.first()))?;
    let (usual_key, usual) = groups
        .iter()
        .filter(|it| it.1 != odd)
        .max_by_key(|(_, group)| (group.len(), Reverse(group.first())))?;
    let catches_up = |at: &u32| {
        paths[*at as usize][step..]
            .iter()
            .any(|it| it.1 == *odd_key)
    };
    if with_new
        && (visits(usual_key) == 0 || 2 * usual.iter().filter(catches_up).count() >= usual.len())
    {
        return None;
    }
    let ranks =
        |group: &RankSet| RankSet::from_iter(group.iter().map(|at| witnesses[at as usize].rank));
    let pair = [odd.first()?, usual.first()?]
        .map(|at| (&witnesses[at as usize], paths[at as usize][step].0));
    let [own, theirs] = pair.map(|(it, index)| locator.name(it.rank, index));
    let (rank, other) = (pair[0].0.rank, pair[1].0.rank);
    let what = format!(
        "rank {rank} left the others' path here: it went on to {own}, and rank {other} to {theirs}"
    );
    let mut link = locator.at_call(rank, pair[0].1, what);
    let of_all =
        |it: &Witness, call: &Call| is_common(it.keys.of(call), is_of_all(it.log, call, logs));
    if let Some(branch) = branch(locator, pair, &of_all) {
        link = Link {
            what: link.what,
            ..branch
        };
    }
    Some((ranks(odd), other, link))
}

fn is_of_all(log: &CallLog, call: &Call, all: &[(u32, CallLog)]) -> bool {
    match call.started.first() {
        Some(Operation::Collective(share)) => {
            let members = everyone(log, share.comm);
            all.iter()
                .all(|(rank, _)| members.position(*rank).is_some())
        }
        _ => call.function == Function::Finalize,
    }
}

fn witnesses(
    logs: &[(u32, CallLog)],
    disputed: Option<(Context, u64)>,
) -> Option<Vec<Witness<'_>>> {
    let mut all = Vec::from_iter(logs.iter().map(|(rank, log)| Witness {
        rank: *rank,
        log,
        keys: Keys::new(log),
        counts: FxHashMap::default(),
        recent: Vec::new(),
    }));
    // For each rank, its finished collectives of all: which it is, and the index of its call.
    let lists = all
        .iter()
        .map(|it| {
            let (mut list, mut is_disputed) = (Vec::new(), false);
            _ = it.log.scan(|entry| {
                if let Entry::Call(index, call) = entry
                    && let Some(Operation::Collective(share)) = call.started.first()
                {
                    is_disputed |= disputed.is_some_and(|(context, sequence)| {
                        !context.is_access
                            && (context.comm, sequence) == (share.comm, share.sequence)
                    });
                    if call.finished && !is_disputed && is_of_all(it.log, call, logs) {
                        list.push(((share.comm, share.sequence, it.keys.of(call)), *index));
                    }
                }
            });
            list
        })
        .collect_vec();
    let shortest = lists.iter().map(Vec::len).min()?;
    let together = (0..shortest).rfind(|at| lists.iter().map(|list| list[*at].0).all_equal());
    for (witness, list) in all.iter_mut().zip(&lists) {
        let start = together.map_or(0, |at| list[at].1);
        _ = witness.log.scan(|entry| match entry {
            Entry::Call(_, call) if call.is_empty_poll() || call.function.is_clock() => {}
            Entry::Call(index, call) if *index <= start => {
                *witness.counts.entry(witness.keys.of(call)).or_default() += 1
            }
            Entry::Call(index, call) if witness.recent.len() < MAX_CALLS => witness.recent.push((
                *index,
                witness.keys.of(call),
                is_of_all(witness.log, call, logs),
            )),
            _ => {}
        });
    }
    Some(all)
}

/// The divergence that put two ranks out of step on their common path, before these two calls.
fn branch(
    locator: &Locator,
    pair: [(&Witness, u64); 2],
    is_common: &dyn Fn(&Witness, &Call) -> bool,
) -> Option<Link> {
    let [first, second] = pair.map(|(it, _)| locator.walker(it.rank, u64::MAX));
    let (mut merge, mut divergence) = Merge::start([first?, second?]);
    let mut cursors = pair.map(|(it, _)| it.log.cursor());
    let (mut latest, mut cause, mut lead) = (None, None, 0i64);
    loop {
        if let Some(found) = divergence {
            latest = (found.kind != Kind::End).then(|| {
                (
                    found.site[0],
                    merge.divergences() - 1,
                    merge.parted_at().to_vec(),
                )
            });
        }
        let (presence, side) = (merge.presence(), merge.presence().leader()?);
        let event = merge.walker(side).event();
        if event.kind == LevelKind::Mpi {
            if is_common(pair[side].0, cursors[side].get(event.mark).ok()??) {
                match presence {
                    Presence::Only(side) => {
                        lead += [1, -1][side];
                        cause = cause.or_else(|| latest.clone());
                    }
                    _ if lead == 0 => cause = None,
                    _ => {}
                }
            }
            if (0..2).any(|side| {
                presence.includes(side) && merge.walker(side).event().mark >= pair[side].1
            }) {
                break;
            }
        }
        divergence = merge.advance(u64::MAX);
    }
    let ((node, ordinal, position), program) = (cause?, locator.program());
    let mut stack = place::stack_at(program, &position);
    *stack.first_mut()? = Place::of_node(program, node);
    let mut link = locate::link(
        pair[0].0.rank,
        Event::Divergence(ordinal),
        stack,
        String::new(),
    );
    link.loops = locator.loops.around(program, locator.run, &position);
    Some(link)
}
