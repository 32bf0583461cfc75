//! Random C programs.

use fastrand::Rng;

use crate::harness::Compiler;
use crate::oracle::{Action, Condition, FOREIGN_TARGETS, FUEL, Graph, MULTIPLIER, Program};
use crate::writer::{COUNTERS, FUNCTIONS, MAX_DEPTH, Writer};

const LABELS: usize = 3;

pub fn generate(seed: u64, compiler: Compiler) -> (String, Program) {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        is_for_gcc: compiler == Compiler::Gcc,
        ..Writer::default()
    };
    writer.line("#include <sched.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>");
    writer.line(&format!(
        "static unsigned s, input; static int fuel = {FUEL};"
    ));
    writer.line("static void release(int *held) { *held = 0; }");
    for index in 0..FUNCTIONS {
        let linkage = ["static", "static", "extern", "__attribute__((noinline))"];
        let linkage = linkage[writer.rng.usize(..linkage.len())];
        writer.line(&format!("{linkage} int f{index}(void);"));
    }
    let table: Vec<_> = (0..3).map(|_| writer.rng.usize(..FUNCTIONS)).collect();
    let names = table.iter().map(|index| format!("f{index}"));
    let names: Vec<_> = names.chain(FOREIGN_TARGETS.map(String::from)).collect();
    writer.line(&format!("int (*table[])(void) = {{{}}};", names.join(", ")));
    let functions = (0..FUNCTIONS).map(|index| writer.function(index)).collect();
    writer.line("int main(int count, char **words) {\ninput = s = atoi(words[1]);");
    (0..FUNCTIONS).for_each(|index| _ = writer.line(&format!("fuel = {FUEL}; f{index}();")));
    writer.line("printf(\"%u\\n\", s);\n}");
    let goes_by_lines = compiler == Compiler::Gcc;
    (
        writer.text,
        Program {
            functions,
            table,
            goes_by_lines,
        },
    )
}

impl Writer {
    fn function(&mut self, index: usize) -> Graph {
        (self.function, self.counters) = (index, 0);
        self.here = self.node();
        // C forbids a `goto` into a scope with a clean-up, so a function has one or the other.
        let labels = if self.rng.bool() { LABELS } else { 0 };
        self.labels = (0..labels).map(|_| self.node()).collect();
        self.unplaced = (0..labels).collect();
        self.line(&format!("int f{index}(void) {{"));
        self.line(&format!(
            "unsigned i[{COUNTERS}] = {{0}}, n[{COUNTERS}] = {{0}};"
        ));
        self.statements(0);
        while !self.unplaced.is_empty() {
            self.label();
        }
        self.line("return 0;\n}");
        self.finish()
    }

    fn statements(&mut self, depth: u32) {
        self.stir();
        let most = if depth == 0 { 6 } else { 3 };
        for _ in 0..self.rng.u32(most / 2..=most) {
            let simple = depth >= MAX_DEPTH || self.counters + 1 >= COUNTERS;
            match self.rng.u32(..if simple { 7 } else { 15 }) {
                0 => self.stir(),
                1 | 2 => self.escape(),
                3 | 4 => self.call(),
                5 | 6 => self.label(),
                7 | 8 => self.branch(depth + 1),
                9 => self.switch(depth + 1),
                10 => self.counting_loop(None),
                11 => self.counting_loop(Some(depth + 1)),
                12 => self.testing_loop(depth + 1),
                _ => self.scope(depth + 1),
            }
        }
    }

    fn stir(&mut self) {
        let constant = self.rng.u32(..);
        match self.rng.u32(..8) {
            0 => self.act(Action::Reset(constant), &format!("s = {constant}u;")),
            1 => self.act(Action::AddInput, "s += input * 0x9e3779b9u;"),
            _ => self.act(
                Action::Stir(constant),
                &format!("s = s * {MULTIPLIER}u + {constant}u;"),
            ),
        }
    }

    /// Writes `before (test) after`, whose decisions lead to `outcomes`: if true, if false.
    fn decide(&mut self, [before, after]: [&str; 2], test: &Condition, outcomes: [usize; 2]) {
        let line = self.line(&format!("{before}{}{after}", text(test)));
        self.lower(test, line, outcomes);
    }

    fn lower(&mut self, test: &Condition, line: u32, [yes, no]: [usize; 2]) {
        let middle = self.node();
        let burns = matches!(test, Condition::Both(_, last) if matches!(**last, Condition::Fuel));
        let is_split = burns || !self.is_for_gcc;
        let (first, outcomes, second) = match test {
            Condition::Both(first, second) if is_split => (first, [middle, no], second),
            Condition::Either(first, second) if is_split => (first, [yes, middle], second),
            _ => return self.end(Action::Branch(test.clone()), line, &[yes, no]),
        };
        self.lower(first, line, outcomes);
        self.here = middle;
        self.lower(second, line, [yes, no]);
    }

    fn guarded(&mut self, test: &Condition, body: impl FnOnce(&mut Self)) {
        let [then, after] = [self.node(), self.node()];
        self.decide(["if (", ") {"], test, [then, after]);
        self.here = then;
        body(self);
        self.line("}");
        self.fall_into(after);
    }

    fn escape(&mut self) {
        let label = self.rng.usize(..LABELS);
        let (text, target) = match self.rng.u32(..5) {
            0 => ("continue;".into(), self.continues.last().copied()),
            1 | 2 => (format!("goto l{label};"), self.labels.get(label).copied()),
            3 => ("break;".into(), self.breaks.last().copied()),
            _ => ("return 1;".into(), Some(self.node())),
        };
        let Some(target) = target else { return };
        let test = self.condition(5).with_fuel();
        self.guarded(&test, |writer| {
            // What comes before the jump is outside the loop that it leaves.
            let test = writer.condition(2);
            writer.guarded(&test, Self::stir);
            writer.line(&text);
            writer.jump(target);
        });
    }

    fn call(&mut self) {
        let callee = self.rng.usize(..FUNCTIONS);
        let (action, text) = match self.rng.u32(..3) {
            0 => (Action::CallThroughTable, "table[(s >> 20) % 5]();".into()),
            _ => (Action::Call(callee), format!("f{callee}();")),
        };
        match action {
            Action::Call(_) if callee > self.function + 1 => self.act(action, &text),
            _ => self.guarded(&Condition::Fuel, |it| it.act(action, &text)),
        }
    }

    fn label(&mut self) {
        if let Some(label) = self.unplaced.pop() {
            self.line(&format!("l{label}:"));
            self.fall_into(self.labels[label]);
            self.stir();
        }
    }

    fn branch(&mut self, depth: u32) {
        let test = self.condition(2);
        let [then, otherwise, after] = [self.node(), self.node(), self.node()];
        self.decide(["if (", ") {"], &test, [then, otherwise]);
        for (start, close) in [(then, "} else {"), (otherwise, "}")] {
            self.here = start;
            self.statements(depth);
            self.line(close);
            self.jump(after);
        }
        self.here = after;
    }

    fn switch(&mut self, depth: u32) {
        let line = self.line("switch ((s >> 12) % 4) {");
        let [default, zero, one, after] = [(); 4].map(|()| self.node());
        self.end(Action::Switch, line, &[default, zero, one]);
        self.breaks.push(after);
        for (start, label) in [(zero, "case 0:"), (default, "default:"), (one, "case 1:")] {
            self.line(label);
            self.fall_into(start);
            self.statements(depth);
            if self.rng.bool() {
                self.line("break;");
                self.jump(after);
            }
        }
        self.breaks.pop();
        self.line("}");
        self.fall_into(after);
    }

    /// Without a depth, the body decides at most whether to leave, so the pass counts the loop.
    fn counting_loop(&mut self, depth: Option<u32>) {
        let counter = self.counters;
        self.counters += 1;
        let most = if depth.is_none() && self.rng.bool() {
            400
        } else {
            5
        };
        let start = format!("i[{counter}] = 0, n[{counter}] = (s >> 10) % {most};");
        self.act(Action::StartCounter { counter, most }, &start);
        let [header, body, step, after] = [(); 4].map(|()| self.node());
        self.fall_into(header);
        let test = Condition::Below(counter);
        let test = if depth.is_some() {
            test.with_fuel()
        } else {
            test
        };
        let increment = format!("; i[{counter}]++) {{");
        self.decide(["for (; ", &increment], &test, [body, after]);
        self.here = body;
        match depth {
            Some(depth) => self.loop_body(depth, step, after),
            None => self.plain_body(after),
        }
        self.fall_into(step);
        self.act(Action::Count(counter), "}");
        self.jump(header);
        self.here = after;
    }

    fn plain_body(&mut self, after: usize) {
        self.stir();
        for _ in 0..self.rng.u32(..3) {
            let test = self.bits(200);
            self.guarded(&test, |writer| {
                writer.line("break;");
                writer.jump(after);
            });
        }
    }

    fn testing_loop(&mut self, depth: u32) {
        let test = self.condition(2).with_fuel();
        let [header, body, after] = [(); 3].map(|()| self.node());
        if self.rng.bool() {
            self.fall_into(header);
            self.decide(["while (", ") {"], &test, [body, after]);
            self.here = body;
            self.loop_body(depth, header, after);
            self.line("}");
            self.jump(header);
        } else {
            self.line("do {");
            self.fall_into(body);
            self.loop_body(depth, header, after);
            self.fall_into(header);
            self.decide(["} while (", ");"], &test, [body, after]);
        }
        self.here = after;
    }

    fn loop_body(&mut self, depth: u32, again: usize, after: usize) {
        self.continues.push(again);
        self.breaks.push(after);
        self.statements(depth);
        self.continues.pop();
        self.breaks.pop();
    }

    /// The clean-up decides nothing, so the oracle does not know of it.
    fn scope(&mut self, depth: u32) {
        if self.labels.is_empty() {
            self.line("{ int held __attribute__((cleanup(release)));");
            self.statements(depth);
            self.line("}");
        }
    }
}

fn text(condition: &Condition) -> String {
    match condition {
        Condition::Bits { shift, one_in } => format!("(s >> {shift}) % {one_in} == 0"),
        Condition::Fuel => "fuel-- > 0".into(),
        Condition::HasFuel => "fuel > 0".into(),
        Condition::Below(counter) => format!("i[{counter}] < n[{counter}]"),
        Condition::Both(first, second) => format!("({} && {})", text(first), text(second)),
        Condition::Either(first, second) => format!("({} || {})", text(first), text(second)),
    }
}
