//! Each of the navigator's answers against single steps from the start.

use std::sync::Arc;
use std::time::Instant;

use fastrand::Rng;
use provscope::align::{Alignment, Presence, Target};
use provscope::navigate::{Navigator, Query, Step};
use provscope::os::progress::Progress;
use provscope_trace::calls::Function;
use provscope_trace::map::{Callee, Exit};
use provscope_trace::merge::{CheckpointList, Merge};
use provscope_trace::position::{self, Level, LevelKind, Node, Position};
use provscope_trace::token;
use provscope_trace::walk::{Walker, Watch};
use rustc_hash::FxHashSet;

use crate::cases::{align, for_each_case};
use crate::deep::write_pair;
use crate::moves::{check_moves, position_of, walkers};
use crate::synthetic::{block, function, module};

/// Enough to tell an event of the merge from all others.
#[derive(Debug, PartialEq)]
struct Event {
    presence: Presence,
    blocks: [u64; 2],
    depth: usize,
    last: Level,
    /// The second run's, which may be of another build.
    second_node: Option<Node>,
    parts: bool,
}

struct Check<'a> {
    alignment: &'a Alignment,
    navigator: Navigator,
    events: Vec<Event>,
    /// Some events' indices and positions, in random order.
    samples: Vec<(usize, Vec<Level>)>,
    seed: u64,
}

impl<'a> Check<'a> {
    fn all(alignment: &'a Alignment, samples: u64, seed: u64) {
        let mut rng = Rng::with_seed(seed);
        let mut check = Self {
            alignment,
            navigator: Navigator::new(alignment, 0).unwrap(),
            events: Vec::new(),
            samples: Vec::new(),
            seed,
        };
        check.step_through(&mut rng, alignment.ranks[0].length() / samples + 1);
        for (index, position) in std::mem::take(&mut check.samples) {
            check.seeks(index, &position, rng.usize(1..=position.len()));
            check.searches(index, &position, &mut rng);
            check.marks(&position[..rng.usize(..position.len())]);
        }
        check.divergences_and_calls(&mut rng);
    }

    fn step_through(&mut self, rng: &mut Rng, rarity: u64) {
        let (mut merge, _) = Merge::start(walkers(self.alignment));
        while let Some(leader) = merge.leader() {
            if rng.u64(..rarity) == 0 {
                self.samples.push((self.events.len(), position_of(leader)));
            }
            self.events.push(Event {
                presence: merge.presence(),
                blocks: [0, 1].map(|side| merge.walker(side).state().blocks_before()),
                depth: leader.state().stack().len(),
                last: leader.event(),
                second_node: merge
                    .presence()
                    .includes(1)
                    .then(|| merge.walker(1).event().node),
                parts: merge.step().is_some(),
            });
        }
        rng.shuffle(&mut self.samples);
    }

    #[track_caller]
    fn expect(&self, step: Option<Step>, index: Option<usize>) {
        let found = step.and_then(|step| {
            Some(Event {
                presence: step.presence,
                blocks: step.blocks,
                last: step.position().last()?,
                second_node: step.positions[1].last().map(|event| event.node),
                depth: step.position().len() - 1,
                parts: step.parting.is_some(),
            })
        });
        let expected = index.and_then(|index| self.events.get(index));
        assert_eq!(found.as_ref(), expected, "seed {}", self.seed);
    }

    fn seeks(&mut self, index: usize, position: &[Level], outer: usize) {
        let at = Target::at(&position.into());
        let step = self.navigator.seek(&at);
        assert_eq!(step.position().to_vec(), position, "seed {}", self.seed);
        self.expect(Some(step), Some(index));
        let step = self.navigator.before(&at);
        self.expect(step, index.checked_sub(1));

        let around = &position[..outer];
        let (mut merge, mut end) = (Merge::start(walkers(self.alignment)).0, 0);
        let is_past = |leader: &Walker| {
            let own = (0..outer).map(|depth| leader.level(depth).key);
            own.gt(position::keys(around))
        };
        while end < index || merge.leader().is_some_and(|leader| !is_past(leader)) {
            merge.step();
            end += 1;
        }
        let step = self.navigator.seek(&Target::after(&around.into()));
        self.expect(Some(step), Some(end));
    }

    fn searches(&mut self, index: usize, position: &[Level], rng: &mut Rng) {
        let node = self.events[rng.usize(..self.events.len())].last.node;
        let sought = Query {
            blocks: Watch::new(&self.alignment.program, [node]),
            calls: Vec::from_iter(rng.bool().then_some(Function::Barrier)),
        };
        let (at, progress) = (Target::at(&position.into()), &Progress::default());
        let after = self.navigator.find_after(&at, &sought, progress).unwrap();
        let before = self.navigator.find_before(&at, &sought, progress).unwrap();
        let matches = |index: &usize| {
            let Event {
                last, second_node, ..
            } = self.events[*index];
            sought.matches(&last)
                || second_node.is_some_and(|node| sought.matches(&Level { node, ..last }))
        };
        self.expect(after, (index..self.events.len()).find(matches));
        self.expect(before, (0..index).rfind(matches));
    }

    fn marks(&mut self, levels: &[Level]) {
        if levels.is_empty() {
            return;
        }
        let mut coverage = self.navigator.coverage(&Position::from(levels));
        while !coverage.is_complete() {
            self.navigator.cover(&mut coverage, Instant::now());
        }
        let expected = walkers(self.alignment).map(|walker| executed_in(walker, levels));
        assert_eq!(coverage.nodes, expected, "seed {}", self.seed);
    }

    fn divergences_and_calls(&mut self, rng: &mut Rng) {
        let mut some = |events: &[Event], wanted: &dyn Fn(&Event) -> bool| {
            let all = (0..events.len()).filter(|index| wanted(&events[*index]));
            rng.choose_multiple(all.zip(0..).collect::<Vec<_>>(), 10)
        };
        for (index, ordinal) in some(&self.events, &|event| event.parts) {
            let step = self.navigator.divergence(ordinal);
            self.expect(step, Some(index));
        }
        for side in 0..2 {
            let is_call = |it: &Event| it.presence.includes(side) && it.last.kind == LevelKind::Mpi;
            for (index, call) in some(&self.events, &is_call) {
                let step = self.navigator.call(side, call);
                self.expect(step, Some(index));
            }
        }
    }
}

/// The instruction that a call or iteration is at, given the levels inside it.
fn node_at(inner: &[Level], event: Level) -> Node {
    let callee = inner.iter().find(|level| level.kind == LevelKind::Frame);
    callee.unwrap_or(&event).node
}

fn executed_in(mut walker: Walker, levels: &[Level]) -> FxHashSet<Node> {
    let mut nodes = FxHashSet::default();
    while walker.step() {
        let split = walker.state().stack().split_at_checked(levels.len());
        // From the innermost, which nearly always differs.
        let is_same = |(own, other): (&Level, &Level)| own.key == other.key;
        match split.filter(|(around, _)| around.iter().zip(levels).rev().all(is_same)) {
            Some((_, inner)) => _ = nodes.insert(node_at(inner, walker.event())),
            None if nodes.is_empty() => {}
            None => break,
        }
    }
    nodes
}

/// These runs are too short for checkpoints of their own. One move in `rarity` gets one, and some
/// are thinned out again.
fn dense_checkpoints(alignment: &Alignment, rarity: u32, rng: &mut Rng) -> CheckpointList {
    let (mut merge, mut list) = (
        Merge::start(walkers(alignment)).0,
        CheckpointList::default(),
    );
    while merge.leader().is_some() {
        if rng.u32(..rarity) == 0 {
            list.extend_to(&mut merge);
        }
        merge.advance(rng.u64(1..20));
    }
    list.extend_to(&mut merge);
    (0..rng.u8(..3)).for_each(|_| list.thin());
    list
}

#[test]
fn the_navigator_lands_where_stepping_does() {
    for_each_case(60, |mut case| {
        if case.rng.u8(..4) > 0 {
            let list = dense_checkpoints(&case.alignment, 3, &mut case.rng);
            Arc::get_mut(&mut case.alignment).unwrap().ranks[0].checkpoints = Arc::new(list);
        }
        Check::all(&case.alignment, 15, case.seed);
    });
}

#[test]
fn an_interval_has_all_that_stepping_executes() {
    for_each_case(100, |mut case| {
        let list = dense_checkpoints(&case.alignment, 3, &mut case.rng);
        for (side, mut walker) in walkers(&case.alignment).into_iter().enumerate() {
            walker.step();
            for (checkpoint, intervals) in list.checkpoints().iter().zip(list.intervals()) {
                let end = checkpoint.walkers[side].position(&case.alignment.program);
                let start = walker.state().clone();
                while end != Some(position_of(&walker)[..].into()) && walker.step() {
                    for depth in 1..=start.depth() {
                        let Some(nodes) = intervals[side].executed_at(depth) else {
                            break;
                        };
                        let [then, now] = [&start, walker.state()].map(|state| {
                            node_at(&state.stack()[depth..], state.event(walker.program()))
                        });
                        assert!(now == then || nodes.contains(&now), "seed {}", case.seed);
                    }
                }
            }
        }
    });
}

/// Deep enough for checkpoints to share parts of their stacks, and for walkers to leave those packed.
#[test]
fn it_does_so_from_stored_checkpoints_in_a_deep_recursion() {
    const CALL: u32 = 0;
    const RETURN: u32 = 1;
    // `void main() { while (...) main(); }`
    let blocks = vec![
        block(1, &[], Exit::Jump(1)),
        block(2, &[], Exit::Decide(vec![2, 3])),
        block(3, &[Callee::Known(0)], Exit::Jump(1)),
        block(4, &[], Exit::Return),
    ];
    let module = module(vec![function("main", blocks, &[(1, 3, false)])]);
    let directory = write_pair(&module, |side, tokens| {
        let mut rng = Rng::with_seed(side);
        let mut decisions = Vec::new();
        for rarity in [2, 20, 1000, 1000] {
            let depth = rng.usize(400..1200);
            decisions.extend(vec![CALL; depth]);
            for _ in 0..depth {
                decisions.extend([CALL, RETURN].repeat((rng.u32(..rarity) == 0).into()));
                decisions.push(RETURN);
            }
        }
        (decisions.into_iter().chain([RETURN])).for_each(|it| token::push_decision(tokens, it));
    });
    let mut alignment = Arc::into_inner(align(directory.path())).unwrap();
    let list = dense_checkpoints(&alignment, 100, &mut Rng::with_seed(0));
    assert!(list.checkpoints().len() > 4);
    alignment.ranks[0].checkpoints = Arc::new(list);
    alignment.ranks =
        postcard::from_bytes(&postcard::to_stdvec(&alignment.ranks).unwrap()).unwrap();
    Check::all(&alignment, 12, 0);
    for seed in 0..4 {
        check_moves(walkers(&alignment), &mut Rng::with_seed(seed), seed);
    }
    let ([mut walker, _], rank) = (walkers(&alignment), &alignment.ranks[0]);
    for checkpoint in rank.checkpoints.checkpoints() {
        walker.restore(&checkpoint.walkers[0]);
        while walker.run_on(u64::MAX) {}
        assert_eq!(walker.state().ended(), Some(&rank.endings[0]));
        assert_eq!(walker.state().blocks(), rank.blocks.unwrap()[0]);
    }
}

#[test]
fn it_finds_calls_that_threads_logged_in_any_order() {
    const CALLS: u64 = 200;
    let blocks = vec![
        block(1, &[], Exit::Jump(1)),
        block(2, &[Callee::Indirect], Exit::Decide(vec![1, 2])),
        block(3, &[], Exit::Return),
    ];
    let module = module(vec![function("main", blocks, &[(1, 2, false)])]);
    let mut indices = Vec::from_iter(0..CALLS);
    Rng::with_seed(0).shuffle(&mut indices);
    let directory = write_pair(&module, |_, tokens| {
        let mut next = 0;
        for (&index, iteration) in indices.iter().zip(1..) {
            token::push(tokens, token::CALL_SHIFT, index.wrapping_sub(next));
            token::push(tokens, token::MPI_CALL, Function::Barrier.code().into());
            tokens.push(token::RETURNED);
            token::push_decision(tokens, (iteration == CALLS).into());
            next = index + 1;
        }
    });
    let mut navigator = Navigator::new(&align(directory.path()), 0).unwrap();
    for (&index, iteration) in indices.iter().zip(1..) {
        navigator.seek(&Target::default());
        let step = navigator.call(0, index).unwrap();
        assert!(position::iterations(&step.position().to_vec()).eq([iteration]));
    }
}
