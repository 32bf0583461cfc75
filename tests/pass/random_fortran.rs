//! Random Fortran programs. Statements for which gfortran makes branches of its own are strewn in,
//! with sizes that differ between runs. The oracle does not know of them.

use fastrand::Rng;

use crate::oracle::{Action, Condition, FUEL, Graph, MULTIPLIER, Program};
use crate::writer::{COUNTERS, FUNCTIONS, MAX_DEPTH, Writer};

const NO_DECISIONS: [&str; 10] = [
    "w = [(real(k), k = 0, int(mod(s, 7_8)))]",
    "x = maxval(w) + sum(w, mask = w > 2)",
    "where (w > mod(s, 3_8)) w = -w",
    "k = merge(1, size(w), any(w < 0)) + minloc(w, 1)",
    "w = w(size(w):1:-1) + min(x, 1.0)",
    "write (word, '(i20)') s",
    "word = trim(adjustl(word)) // 'x'",
    "deallocate (w); allocate (w(mod(s, 5_8) + 1), source = 1.0)",
    "x = x + &\n dot_product(w, w)",
    "forall (k = 1:size(w), w(k) > 1) w(k) = 0",
];

pub fn generate(seed: u64) -> (String, Program) {
    let rng = Rng::with_seed(seed);
    let mut fortran = Fortran(Writer {
        rng,
        is_for_gcc: true,
        ..Writer::default()
    });
    let start = "module random\ninteger(8) :: s, input\ninteger :: fuel, k\nreal :: x = 0\n\
                 real, allocatable :: w(:)\ncharacter(24) :: word = ''\nprivate :: f5\ncontains";
    fortran.0.line(start);
    let functions = (0..FUNCTIONS)
        .map(|index| fortran.subroutine(index))
        .collect();
    let mut writer = fortran.0;
    writer.line("subroutine all");
    (0..FUNCTIONS).for_each(|index| _ = writer.line(&format!("fuel = {FUEL}; call f{index}")));
    writer.line("end subroutine\nend module\nuse random\ncall get_command_argument(1, word)");
    writer.line("read (word, *) input\ns = input\nw = [1.0]\ncall all\nprint '(i0)', s\nend");
    let (table, goes_by_lines) = (Vec::new(), true);
    (
        writer.text,
        Program {
            functions,
            table,
            goes_by_lines,
        },
    )
}

struct Fortran(Writer);

impl Fortran {
    fn subroutine(&mut self, index: usize) -> Graph {
        let writer = &mut self.0;
        (writer.function, writer.counters) = (index, 0);
        writer.here = writer.node();
        writer.line(&format!("recursive subroutine f{index}"));
        self.statements(0);
        self.0.line("end subroutine");
        self.0.finish()
    }

    /// It ends with a statement, so that a jump to its end is a decision.
    fn statements(&mut self, depth: u32) {
        self.stir();
        let most = if depth == 0 { 6 } else { 3 };
        for _ in 0..self.0.rng.u32(most / 2..=most) {
            let simple = depth >= MAX_DEPTH || self.0.counters + 1 >= COUNTERS;
            match self.0.rng.u32(..if simple { 7 } else { 15 }) {
                0 | 1 => self.no_decision(),
                2..=4 => self.escape(),
                5 | 6 => self.call(),
                7 | 8 => self.branch(depth + 1),
                9 => self.select(depth + 1),
                10 => self.counting_loop(None),
                11 | 12 => self.counting_loop(Some(depth + 1)),
                13 => self.testing_loop(depth + 1),
                _ => self.block(depth + 1),
            }
        }
        self.stir();
    }

    fn stir(&mut self) {
        let constant = self.0.rng.u32(..);
        let (action, value) = match self.0.rng.u32(..8) {
            0 => (Action::Reset(constant), format!("{constant}_8")),
            1 => (Action::AddInput, "s + input * 2654435769_8".into()),
            _ => (
                Action::Stir(constant),
                format!("s * {MULTIPLIER} + {constant}_8"),
            ),
        };
        self.0
            .act(action, &format!("s = iand({value}, 4294967295_8)"));
    }

    fn no_decision(&mut self) {
        let statement = NO_DECISIONS[self.0.rng.usize(..NO_DECISIONS.len())];
        self.0.line(statement);
    }

    /// Writes `before (test) after`, and goes on where the test holds. Gives the other node.
    fn decide(&mut self, [before, after]: [&str; 2], test: Condition) -> usize {
        let writer = &mut self.0;
        let line = writer.line(&format!("{before} ({}) {after}", text(&test)));
        let [yes, no] = [writer.node(), writer.node()];
        writer.end(Action::Branch(test), line, &[yes, no]);
        writer.here = yes;
        no
    }

    fn escape(&mut self) {
        let writer = &mut self.0;
        let level = writer.rng.usize(..writer.breaks.len().max(1));
        let name = writer.labels.get(level).map(|number| format!("l{number}"));
        let (text, target) = match (writer.rng.u32(..5), name) {
            (0 | 1, Some(name)) => (format!("cycle {name}"), writer.continues[level]),
            (2 | 3, Some(name)) => (format!("exit {name}"), writer.breaks[level]),
            (4, _) => ("return".into(), writer.node()),
            _ => return,
        };
        let test = self.0.condition(5);
        let after = self.decide(["if", &text], test);
        self.0.jump(target);
        self.0.here = after;
    }

    fn call(&mut self) {
        let callee = self.0.rng.usize(..FUNCTIONS);
        self.0.act(Action::Burn, "fuel = fuel - 1");
        let after = self.decide(["if", &format!("call f{callee}")], Condition::HasFuel);
        self.0.end(Action::Call(callee), 0, &[after]);
        self.0.here = after;
    }

    fn branch(&mut self, depth: u32) {
        let after = self.0.node();
        for start in ["if", "else if"].into_iter().take(self.0.rng.usize(1..=2)) {
            let test = self.0.condition(2);
            let otherwise = self.decide([start, "then"], test);
            self.statements(depth);
            self.0.jump(after);
            self.0.here = otherwise;
        }
        self.0.line("else");
        self.statements(depth);
        self.0.line("end if");
        self.0.fall_into(after);
    }

    fn select(&mut self, depth: u32) {
        let line = self.0.line("select case (mod(ishft(s, -12), 4_8))");
        let [zero, default, one, after] = [(); 4].map(|()| self.0.node());
        self.0.end(Action::Switch, line, &[default, zero, one]);
        for (start, label) in [
            (zero, "case (0)"),
            (default, "case default"),
            (one, "case (1)"),
        ] {
            self.0.line(label);
            self.0.here = start;
            if self.0.rng.bool() {
                self.statements(depth)
            } else {
                self.stir()
            }
            self.0.jump(after);
        }
        self.0.line("end select");
        self.0.here = after;
    }

    /// Without a depth, the body decides at most whether to leave, so the plugin counts the loop.
    /// With a step, gfortran tests before the first iteration and at the end of each.
    fn counting_loop(&mut self, depth: Option<u32>) {
        let writer = &mut self.0;
        let (counter, has_step) = (writer.counters, writer.rng.bool());
        let most = if depth.is_none() && writer.rng.bool() {
            400
        } else {
            4
        };
        writer.act(
            Action::StartCounter { counter, most },
            &format!("n{counter} = mod(ishft(s, -10), {most}_8)"),
        );
        let range = if has_step {
            format!("2 * n{counter}, 1, -2")
        } else {
            format!("1, n{counter}")
        };
        let name = self.name_loop();
        let writer = &mut self.0;
        let line = writer.line(&format!("{name}: do i{counter} = {range}"));
        let [header, body, step, after] = [(); 4].map(|()| writer.node());
        let test = || Action::Branch(Condition::Below(counter));
        writer.fall_into(header);
        writer.end(test(), line, &[body, after]);
        writer.here = body;
        self.loop_body(depth, step, after);
        let writer = &mut self.0;
        writer.fall_into(step);
        writer.act(Action::Count(counter), &format!("end do {name}"));
        match has_step {
            true => writer.end(test(), line, &[body, after]),
            false => writer.jump(header),
        }
        writer.here = after;
    }

    fn testing_loop(&mut self, depth: u32) {
        let (name, header) = (self.name_loop(), self.0.node());
        let test = Condition::Both(self.0.condition(2).into(), Condition::HasFuel.into());
        self.0.fall_into(header);
        let after = self.decide([&format!("{name}: do while"), ""], test);
        self.0.act(Action::Burn, "fuel = fuel - 1");
        self.loop_body(Some(depth), header, after);
        self.0.line(&format!("end do {name}"));
        self.0.jump(header);
        self.0.here = after;
    }

    fn name_loop(&mut self) -> String {
        let writer = &mut self.0;
        writer.labels.push(writer.counters);
        writer.counters += 1;
        format!("l{}", writer.counters - 1)
    }

    fn loop_body(&mut self, depth: Option<u32>, again: usize, after: usize) {
        self.0.continues.push(again);
        self.0.breaks.push(after);
        match depth {
            Some(depth) => self.statements(depth),
            None => {
                self.stir();
                for _ in 0..self.0.rng.u32(..3) {
                    let test = self.0.bits(200);
                    let next = self.decide(["if", "exit"], test);
                    self.0.jump(after);
                    self.0.here = next;
                }
            }
        }
        self.0.continues.pop();
        self.0.breaks.pop();
        self.0.labels.pop();
    }

    /// Every way out of it frees an array, which decides nothing.
    fn block(&mut self, depth: u32) {
        self.0.line("block\nreal, allocatable :: held(:)\nheld = w");
        self.statements(depth);
        self.0.line("end block");
    }
}

fn text(condition: &Condition) -> String {
    match condition {
        Condition::Bits { shift, one_in } => format!("mod(ishft(s, -{shift}), {one_in}_8) == 0"),
        Condition::HasFuel => "fuel > 0".into(),
        Condition::Both(first, second) => format!("({} .and. {})", text(first), text(second)),
        Condition::Either(first, second) => format!("({} .or. {})", text(first), text(second)),
        Condition::Fuel | Condition::Below(_) => unreachable!("Fortran has no text for it"),
    }
}
