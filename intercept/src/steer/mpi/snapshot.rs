//! Describes a waiting rank for the judge.

use provscope_trace::calls::Peer;
use rustc_hash::FxHashSet;

use super::collectives;
use super::control::Waiting;
use super::receives::{Posting, Request, can_repost, posted};
use super::state::State;
use crate::policy::Policy;
use crate::policy::snapshot::{Agreement, Constraint, Gain, Release, Snapshot};
use crate::record::requests::{Key, Work};

/// `None` if the rank waits for something that needs no other rank's program.
pub fn take(state: &State) -> Option<Snapshot> {
    let control = &state.control;
    let mut snapshot = Snapshot {
        posted: control.polled.clone(),
        agreement: state.policy.agreement(),
        doubtful: control.waits.is_empty() || control.concurrent,
        ..Snapshot::default()
    };
    if state.session.used_uncontrolled() {
        snapshot.agreement = snapshot.agreement.max(Agreement::Unchecked);
    }
    let mut awaited = FxHashSet::<Key>::default();
    for (id, waiting) in &control.waits {
        awaited.extend(describe_wait(state, *id, waiting, &mut snapshot));
    }
    let mut open = (state.requests).keys_where(|request| request.is_open() && !control.is_in_mpi());
    open.sort_unstable_by_key(|key| state.requests[*key].steering.order);
    let waits = std::mem::take(&mut snapshot.constraints);
    for key in open {
        let request = &state.requests[key];
        describe_request(key, request, awaited.contains(&key), &mut snapshot)?;
    }
    snapshot.constraints.extend(waits);
    snapshot.traffic = control.traffic.clone();
    Some(snapshot)
}

/// Gives the requests that it waits for.
fn describe_wait<'a>(state: &State, id: u64, wait: &'a Waiting, into: &mut Snapshot) -> &'a [Key] {
    let mut constrain = |release, gain, wanted| {
        let guessed = matches!(release, Release::Barrier(_));
        into.constraints.push(Constraint {
            release,
            gain,
            wanted,
            awaited: true,
            guessed,
        });
    };
    match wait {
        Waiting::Requests(keys) => return keys,
        Waiting::Chosen {
            chosen,
            others,
            is_poll,
        } => {
            let wanted = chosen.iter().find_map(|key| posted(&state.requests[*key]));
            let wanted = wanted.map_or(Peer::Null, |posted| posted.peer);
            if (chosen.iter().chain(others)).any(|key| state.requests[*key].settled) {
                constrain(Release::Wait(id), Gain::Request, wanted);
            } else if *is_poll {
                constrain(Release::Wait(id), Gain::EmptyPoll, wanted);
            }
            // What a poll without requests waits for shows in no count.
            into.doubtful |= chosen.is_empty();
            return chosen;
        }
        Waiting::Probe {
            posted,
            effective,
            forced,
            is_poll,
        } => {
            if *forced {
                constrain(Release::Wait(id), Gain::Message(*posted), effective.peer);
            }
            if *forced && *is_poll {
                constrain(Release::Wait(id), Gain::EmptyPoll, effective.peer);
            }
            into.posted.push(*effective);
        }
        Waiting::Barrier(collective) => {
            if !collective.needs_all {
                constrain(Release::Barrier(id), Gain::Entry, Peer::Null);
            }
            into.collectives.push(*collective);
        }
        Waiting::InMpi(collective) => {
            into.doubtful |= collective.is_none_or(|collective| !collective.needs_all);
            into.collectives.extend(collective);
        }
    }
    &[]
}

/// `None` if it is awaited and will complete by itself.
fn describe_request(key: Key, request: &Request, awaited: bool, into: &mut Snapshot) -> Option<()> {
    match &request.work {
        Work::Claimed(_) if awaited => return None,
        Work::Send(_) if request.steering.cancel_ignored => into.constraints.push(Constraint {
            release: Release::Cancel(key),
            gain: Gain::Request,
            wanted: Peer::Null,
            awaited,
            guessed: false,
        }),
        Work::Claimed(_) | Work::Foreign | Work::Send(_) => {}
        Work::Partitioned(_) => into.doubtful = true,
        Work::Collective(share, function) => {
            let collective = collectives::describe(share, *function);
            into.collectives.push(collective);
            into.doubtful |= !collective.needs_all || share.comm.has_outsiders;
        }
        Work::Receive(receive) => {
            let (posted, steering) = (posted(request), &request.steering);
            into.posted.extend(posted);
            let (release, gain) = if steering.cancel_ignored {
                (Release::Cancel(key), Gain::Request)
            } else if steering.posting != Posting::AsGiven && can_repost(request) {
                (Release::Receive(key), Gain::Message(receive.envelope()))
            } else {
                return Some(());
            };
            into.constraints.push(Constraint {
                release,
                gain,
                wanted: posted.map_or(Peer::Null, |posted| posted.peer),
                awaited,
                guessed: steering.posting == Posting::Withheld,
            });
        }
    }
    Some(())
}
