//! Restored walkers, whose outer levels stay packed, against walkers that were never restored.

use fastrand::Rng;
use provscope_trace::calls::Function;
use provscope_trace::map::{Callee, Exit, Module};
use provscope_trace::stream::Ending;
use provscope_trace::token;

use crate::cases::align;
use crate::deep::write_builds;
use crate::moves::{check_moves, walkers};
use crate::synthetic::{block, function, function_id, module};

const CALL: u32 = 0;
const CALL_OUT: u32 = 1;
const LOOP: u32 = 2;
const RETURN: u32 = 3;
const THROW: u32 = 4;

/// `main` does one of those five things after another. Its counted loop has two exits.
fn program(leaf: u32) -> Module {
    let main = vec![
        block(1, &[], Exit::Jump(1)),
        block(2, &[], Exit::Decide(vec![2, 3, 4, 6, 7])),
        block(3, &[Callee::Known(0)], Exit::Jump(1)),
        block(4, &[Callee::Indirect], Exit::Jump(1)),
        block(5, &[], Exit::Decide(vec![5, 1, 1])),
        block(6, &[Callee::Known(leaf)], Exit::Jump(4)),
        block(7, &[], Exit::Return),
        block(8, &[], Exit::Abandon),
    ];
    let main = function("main", main, &[(1, 6, false), (4, 6, true)]);
    let [f, g] = ["f", "g"].map(|name| function(name, vec![block(9, &[], Exit::Return)], &[]));
    module(vec![main, f, g])
}

/// Writes the tokens of a run of that program.
struct Run<'a> {
    tokens: &'a mut Vec<u8>,
    main: u64,
    /// Where each frame began, and whether untraced code called it.
    frames: Vec<(u64, bool)>,
    rng: Rng,
}

impl Run<'_> {
    fn decide(&mut self, choice: u32) {
        token::push_decision(self.tokens, choice);
    }

    fn offset(&self) -> u64 {
        self.tokens.len() as u64
    }

    fn call(&mut self, is_callback: bool) {
        self.decide(if is_callback { CALL_OUT } else { CALL });
        if is_callback {
            token::push(self.tokens, token::ENTRY, self.main);
        }
        self.frames.push((self.offset(), is_callback));
    }

    fn close_frames(&mut self, depth: usize) {
        if self.frames[depth].1 {
            self.tokens.push(token::RETURNED);
        }
        self.frames.truncate(depth);
    }

    /// Now and then a counted loop, whose count depends on the `side`, or an MPI call.
    fn work(&mut self, side: u64) {
        let choice = self.rng.u8(..40);
        if choice < 4 {
            self.decide(LOOP);
            token::push_count(self.tokens, self.rng.u64(1..12) + side * self.rng.u64(..2));
            if choice == 0 {
                token::push(self.tokens, token::CALL_SHIFT, 1);
            }
            self.decide((choice % 2).into());
        } else if choice == 4 {
            self.decide(CALL_OUT);
            token::push(
                self.tokens,
                token::MPI_CALL,
                Function::Barrier.code().into(),
            );
            self.tokens.push(token::RETURNED);
        }
    }

    /// Goes deeper than a walker unpacks, and comes back in one of four ways.
    fn dive(&mut self, side: u64, way_back: usize) {
        let depth = self.frames.len();
        for nth in 0..self.rng.usize(300..600) {
            self.call(nth == 0);
            self.work(side);
        }
        match way_back {
            0 => {
                while self.frames.len() > depth {
                    self.work(side);
                    self.decide(RETURN);
                    self.close_frames(self.frames.len() - 1);
                }
            }
            1 => {
                let distance = self.offset() - self.frames[depth - 1].0;
                token::push(self.tokens, token::RESUME, self.main);
                self.tokens
                    .extend((distance << token::RESUME_BLOCK_BITS | 1).to_le_bytes());
                self.frames.truncate(depth);
            }
            2 => {
                let distance = self.offset() - self.frames[depth].0 + 1;
                token::push(self.tokens, token::CUT, distance);
                self.close_frames(depth);
            }
            _ => {
                self.decide(THROW);
                self.close_frames(depth);
            }
        }
    }
}

#[test]
fn packed_stacks_meet_counted_loops_and_unusual_tokens() {
    for (seed, leaves) in (0..).zip([[1, 1], [1, 2]]) {
        let builds = leaves.map(program);
        let directory = write_builds(builds.each_ref(), |side, tokens| {
            let mut run = Run {
                main: function_id(&builds[side as usize], 0),
                frames: vec![(tokens.len() as u64, false)],
                tokens,
                rng: Rng::with_seed(seed),
            };
            (0..4).for_each(|way_back| run.dive(side, way_back));
            run.decide(RETURN);
        });
        let alignment = align(directory.path());
        check_moves(walkers(&alignment), &mut Rng::with_seed(seed), seed);

        // Restored at every event, so each token finds it packed.
        let [mut plain, _] = walkers(&alignment);
        let mut restored = plain.clone();
        while plain.step() {
            let here = restored.snapshot();
            restored.restore(&here);
            restored.step();
            let [own, other] = [&plain, &restored].map(|it| {
                let state = it.state();
                (
                    it.event(),
                    it.level(state.depth().saturating_sub(1)),
                    state.depth(),
                    state.blocks(),
                    state.calls(),
                )
            });
            assert_eq!(own, other);
        }
        let endings = (plain.state().ended(), restored.step());
        assert_eq!(endings, (Some(&Ending::Closed), false));
    }
}
