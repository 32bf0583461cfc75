//! Random programs, and an interpreter that gives a run's tokens and, by its own means, the
//! position of every event. The graphs are wilder than a compiler's: irreducible loops, wide
//! switches, callbacks, recursion.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;
use provscope_trace::calls::Function as MpiFunction;
use provscope_trace::map::{Callee, Exit, Function, Loop, Module, arrange};
use provscope_trace::token;

use crate::synthetic;

/// Functions from this one on decide nothing and call nothing, so counted loops may call them.
const FIRST_LEAF: u32 = 5;
const FUNCTIONS: u32 = 7;
const MAX_CALL_DEPTH: usize = 5;
pub const LONGEST_SHORT: u64 = token::MAX_SHORT_COUNT as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    Loop {
        header: u32,
        iteration: u64,
    },
    Frame {
        block: u32,
        call: usize,
        nth: u64,
        callee: u32,
    },
    Block(u32),
    Return {
        block: u32,
        call: usize,
        nth: u64,
    },
    Mpi {
        block: u32,
        call: usize,
        nth: u64,
    },
}

pub fn random_module(rng: &mut Rng) -> Module {
    synthetic::module(
        (0..FUNCTIONS)
            .map(|index| random_function(rng, index))
            .collect(),
    )
}

/// Changes what another build may, and no function's shape: a line, callees, what is counted.
pub fn rebuild(module: &mut Module, rng: &mut Rng) {
    module.functions[0].location.line += 1;
    for function in &mut module.functions {
        for site in function.blocks.iter_mut().flat_map(|it| &mut it.calls) {
            if matches!(site.callee, Callee::Known(FIRST_LEAF..)) && rng.bool() {
                site.callee = random_leaf(rng);
            }
        }
        (function.loops.iter_mut()).for_each(|found| found.counted &= rng.u8(..8) > 0);
    }
}

/// Edits about half of the functions. Their counted loops stay so.
pub fn add_calls(module: &mut Module, rng: &mut Rng) {
    for (function, index) in module.functions.iter_mut().zip(0..FUNCTIONS - 1) {
        let callee = match index {
            FIRST_LEAF.. => Callee::Known(index + 1),
            _ => random_leaf(rng),
        };
        let block = rng.usize(..function.blocks.len());
        if rng.bool() {
            let added = synthetic::block(99, &[callee], Exit::Return).calls;
            function.blocks[block].calls.extend(added);
        }
    }
}

fn random_leaf(rng: &mut Rng) -> Callee {
    Callee::Known(rng.u32(FIRST_LEAF..FUNCTIONS))
}

fn random_function(rng: &mut Rng, index: u32) -> Function {
    let is_leaf = index >= FIRST_LEAF;
    let count = if is_leaf {
        rng.u32(1..3)
    } else {
        rng.u32(3..10)
    };
    // The first successor always leads on to the return, so that a run can be made to end.
    let successors = |block: u32| {
        let extra = if is_leaf {
            0
        } else {
            [0, 0, 1, 1, 1, 2, 300][rng.usize(..7)]
        };
        let others: Vec<_> = (0..extra).map(|_| rng.u32(1..count)).collect();
        if block + 1 == count {
            Vec::new()
        } else {
            [vec![block + 1], others].concat()
        }
    };
    let graph: Vec<Vec<u32>> = (0..count).map(successors).collect();
    let arranged = arrange(&graph, &[0]);
    let renumber = |old: &u32| {
        arranged
            .order
            .iter()
            .position(|block| block == old)
            .unwrap() as u32
    };
    let blocks = arranged.order.iter().map(|&old| {
        let exit = match graph[old as usize].iter().map(renumber).collect::<Vec<_>>() {
            none if none.is_empty() => Exit::Return,
            one if one.len() == 1 => Exit::Jump(one[0]),
            many => Exit::Decide(many),
        };
        let calls = if is_leaf {
            0
        } else {
            [0, 0, 1, 2][rng.usize(..4)]
        };
        let callee = |_| match rng.u32(..4) {
            0 => Callee::Indirect,
            1 => random_leaf(rng),
            _ => Callee::Known(rng.u32(index + 1..FUNCTIONS)),
        };
        synthetic::block(
            100 * index + old + 1,
            &(0..calls).map(callee).collect::<Vec<_>>(),
            exit,
        )
    });
    let name = if index == 0 {
        "main".into()
    } else {
        format!("f{index}")
    };
    let mut function = synthetic::function(&name, blocks.collect(), &[]);
    let counted = |found: &Loop| Loop {
        counted: can_count(&function, found, &arranged.loops),
        ..*found
    };
    function.loops = arranged.loops.iter().map(counted).collect();
    // By chance alone, hardly any would have two calls for another build to change.
    for found in function.loops.iter().filter(|found| found.counted) {
        let callees = Vec::from_iter((0..rng.u8(..4)).map(|_| random_leaf(rng)));
        let added = synthetic::block(98, &callees, Exit::Return).calls;
        function.blocks[found.header as usize].calls.extend(added);
    }
    function
}

fn can_count(function: &Function, found: &Loop, all: &[Loop]) -> bool {
    let is_innermost = all
        .iter()
        .all(|other| other == found || !found.contains(other.header));
    is_innermost
        && (0..).zip(&function.blocks).all(|(index, block)| {
            let mut inside = block
                .exit
                .successors()
                .iter()
                .filter(|&&to| found.contains(to));
            let silent = |callee: &Callee| matches!(callee, Callee::Known(FIRST_LEAF..));
            match found.contains(index) {
                true => inside.count() == 1 && block.calls.iter().all(|call| silent(&call.callee)),
                false => inside.all(|&to| to == found.header),
            }
        })
}

/// One run. Decisions follow from the position, so two runs agree except where `variant` strikes.
pub struct Execution<'a> {
    pub modules: &'a [Module],
    /// Of the innermost frame. Only a callback can be in another.
    module: &'a Module,
    variant: u64,
    /// One decision in this many depends on the variant.
    rarity: u64,
    /// Most choices depend on the block alone, and MPI is seldom called, so that tokens repeat.
    has_habits: bool,
    chain: Vec<Link>,
    pub tokens: Vec<u8>,
    pub events: Vec<Vec<Link>>,
    /// Of the counted loops.
    pub counts: Vec<u64>,
}

impl<'a> Execution<'a> {
    pub fn of(modules: &'a [Module], variant: u64, rarity: u64) -> Self {
        Self::with(modules, variant, rarity, false)
    }

    pub fn with(modules: &'a [Module], variant: u64, rarity: u64, has_habits: bool) -> Self {
        let mut run = Self {
            modules,
            module: &modules[0],
            variant,
            rarity,
            has_habits,
            chain: Vec::new(),
            tokens: Vec::new(),
            events: Vec::new(),
            counts: Vec::new(),
        };
        run.call(0, 0, 0, 0, true);
        run
    }

    pub fn mpi_calls(&self) -> impl Iterator<Item = &Vec<Link>> {
        self.events
            .iter()
            .filter(|event| matches!(event.last(), Some(Link::Mpi { .. })))
    }

    fn pick(&self, what: impl Hash, choices: usize) -> usize {
        let mut hasher = DefaultHasher::new();
        (&self.chain, &what).hash(&mut hasher);
        if hasher.finish().is_multiple_of(self.rarity) {
            self.variant.hash(&mut hasher);
        } else if self.has_habits && hasher.finish() % 29 > 1 {
            hasher = DefaultHasher::new();
            what.hash(&mut hasher);
        }
        let exhausted = self.events.len() > if self.has_habits { 8000 } else { 1500 };
        if exhausted {
            0
        } else {
            (hasher.finish() >> 32) as usize % choices
        }
    }

    fn event(&mut self, last: Link) {
        self.events.push([&self.chain[..], &[last]].concat());
    }

    fn call(&mut self, block: u32, call: usize, nth: u64, callee: u32, announced: bool) {
        if announced {
            token::push(
                &mut self.tokens,
                token::ENTRY,
                synthetic::function_id(self.module, callee),
            );
        }
        let depth = self.chain.len();
        self.chain.push(Link::Frame {
            block,
            call,
            nth,
            callee,
        });
        let function = &self.module.functions[callee as usize];
        let mut next = Some(0);
        while let Some(block) = next {
            self.go_to(function, depth + 1, block);
            next = self.run_block(function, block);
        }
        self.chain.truncate(depth);
        self.event(Link::Return { block, call, nth });
    }

    /// Rebuilds the frame's loop links for `block`.
    fn go_to(&mut self, function: &Function, first_loop: usize, block: u32) {
        let before = self.chain.split_off(first_loop);
        for found in function.loops.iter().filter(|found| found.contains(block)) {
            let so_far = before.iter().find_map(|link| match *link {
                Link::Loop { header, iteration } if header == found.header => Some(iteration),
                _ => None,
            });
            let iteration = so_far.unwrap_or(0) + u64::from(block == found.header);
            self.chain.push(Link::Loop {
                header: found.header,
                iteration,
            });
        }
        self.event(Link::Block(block));
    }

    fn run_block(&mut self, function: &Function, index: u32) -> Option<u32> {
        let block = &function.blocks[index as usize];
        for (call, site) in block.calls.iter().enumerate() {
            match site.callee {
                Callee::Known(callee) => self.call(index, call, 0, callee, false),
                _ => self.call_unknown_code(index, call),
            }
        }
        let Exit::Decide(choices) = &block.exit else {
            return block.exit.successors().first().copied();
        };
        let counted = function
            .loops
            .iter()
            .find(|found| found.counted && found.contains(index));
        let stay = counted.and_then(|found| choices.iter().position(|&to| found.contains(to)));
        let stay = stay.filter(|_| match self.iteration() {
            ..32 => self.pick((index, "stay"), 8) > 0,
            // The few loops that come so far end about where a count outgrows its byte.
            iteration => iteration < LONGEST_SHORT,
        });
        let choice = stay.unwrap_or_else(|| self.pick(index, choices.len()));
        match counted {
            None => token::push_decision(&mut self.tokens, choice as u32),
            Some(found) if found.contains(choices[choice]) => {}
            Some(found) => self.leave_counted(function, found, (index, choice)),
        }
        Some(choices[choice])
    }

    fn iteration(&self) -> u64 {
        let Some(&Link::Loop { iteration, .. }) = self.chain.last() else {
            unreachable!()
        };
        iteration
    }

    fn leave_counted(&mut self, function: &Function, found: &Loop, way_out: (u32, usize)) {
        let count = self.iteration();
        self.counts.push(count);
        // A small count may come in the long form too.
        match count % 4 {
            2 => token::push(&mut self.tokens, token::COUNT, count),
            _ => token::push_count(&mut self.tokens, count),
        }
        let ways = (found.header..found.end).flat_map(|block| {
            let targets = function.blocks[block as usize]
                .exit
                .successors()
                .iter()
                .enumerate();
            targets
                .filter(|(_, to)| !found.contains(**to))
                .map(move |(choice, _)| (block, choice))
        });
        if ways.clone().count() > 1 {
            let number = ways.clone().position(|way| way == way_out).unwrap();
            token::push_decision(&mut self.tokens, number as u32);
        }
    }

    fn call_unknown_code(&mut self, block: u32, call: usize) {
        let frames = self
            .chain
            .iter()
            .filter(|link| matches!(link, Link::Frame { .. }));
        let callbacks = if frames.count() < MAX_CALL_DEPTH {
            self.pick((block, call), 3)
        } else {
            0
        };
        for nth in 0..callbacks as u64 {
            let picked = self.pick((block, call, nth), FUNCTIONS as usize + 3) as u32;
            let avoids_mpi = self.has_habits && !self.events.len().is_multiple_of(50);
            let function = 1 + picked % (FUNCTIONS - 1);
            match if avoids_mpi { function } else { picked } {
                callee @ 1..FUNCTIONS => {
                    let module = &self.modules[self.pick((block, nth), self.modules.len())];
                    let own = std::mem::replace(&mut self.module, module);
                    self.call(block, call, nth, callee, true);
                    self.module = own;
                }
                _ => {
                    token::push(
                        &mut self.tokens,
                        token::MPI_CALL,
                        MpiFunction::Barrier.code().into(),
                    );
                    self.event(Link::Mpi { block, call, nth });
                }
            }
        }
        self.tokens.push(token::RETURNED);
    }
}
