//! One bit of one stored value is flipped in a random program, which prints where that was.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::json;

use crate::Case;
use crate::harness::Compiler;

const FUNCTIONS: usize = 3;

/// `@F` stands for a function, `@L` for the line, `@D` for the depth, and `@N` and `@M` for small numbers.
struct Syntax {
    file: &'static str,
    start: &'static str,
    function: [&'static str; 2],
    repeat: [&'static str; 2],
    branch: [&'static str; 2],
    call: &'static str,
    stores: [&'static str; 2],
    end: &'static str,
}

const C: Syntax = Syntax {
    file: "random.c",
    start: "#include <mpi.h>\n#include <stdio.h>\n#include <stdlib.h>
double x[8] = {1, 2, 3, 4, 5, 6, 7, 8}; float y[8];
static long stores, wanted, bit; static int depth, now[32], found[32], found_depth, found_line;
static double flip(double value, int line, int least) {
  union { double number; long bits; } it = {value};
  if (++stores != wanted) return value;
  for (int i = 0; i < depth; i++) found[i] = now[i];
  found_depth = depth, found_line = line, it.bits ^= 1L << (least + bit % (52 - least));
  return it.number;
}",
    function: ["void f@F(void) {", "}"],
    repeat: [
        "depth++; for (int i@D = 1; i@D <= @N; i@D++) {\nnow[depth - 1] = i@D;",
        "}\ndepth--;",
    ],
    branch: ["if ((stores + @N) % 3) {", "}"],
    call: "f@F();",
    stores: [
        "x[@N] = flip(x[@M] * 0.5 + 0.3, @L, 0);",
        "y[@N] = flip(y[@M] * 0.5f + 1, @L, 30);",
    ],
    end: "int main(int argc, char **argv) {
MPI_Init(&argc, &argv); wanted = atol(getenv(\"STORE\")), bit = atol(getenv(\"BIT\"));
f2(); MPI_Barrier(MPI_COMM_WORLD); f2();
printf(\"%ld %d\", stores, found_line);
for (int i = 0; i < found_depth; i++) printf(\" %d\", found[i]);
puts(\"\"); MPI_Finalize();\n}",
};

const FORTRAN: Syntax = Syntax {
    file: "random.f90",
    start: "module random
real(8) :: x(0:7) = [1, 2, 3, 4, 5, 6, 7, 8]; real :: y(0:7) = 0
integer :: stores = 0, wanted, bit, depth = 0, now(32), found(32), found_depth = 0, found_line = 0
contains
real(8) function flip(number, line, least)
real(8), value :: number; integer, value :: line, least
stores = stores + 1; flip = number
if (stores /= wanted) return
found = now; found_depth = depth; found_line = line
flip = transfer(ieor(transfer(number, 0_8), shiftl(1_8, least + mod(bit, 52 - least))), number)
end function",
    function: ["subroutine f@F()", "end subroutine"],
    repeat: [
        "depth = depth + 1\ndo i@D = 1, @N\nnow(depth) = i@D",
        "end do\ndepth = depth - 1",
    ],
    branch: ["if (mod(stores + @N, 3) /= 0) then", "end if"],
    call: "call f@F()",
    stores: [
        "x(@N) = flip(x(@M)/2 + 0.3d0, @L, 0)",
        "y(@N) = flip(dble(y(@M)/2 + 1), @L, 30)",
    ],
    end: "end module\nuse mpi\nuse random\ncharacter(20) :: text
call MPI_Init(i)
call get_environment_variable('STORE', text); read (text, *) wanted
call get_environment_variable('BIT', text); read (text, *) bit
call f2()\ncall MPI_Barrier(MPI_COMM_WORLD, i)\ncall f2()
print '(*(i0, 1x))', stores, found_line, found(:found_depth)
call MPI_Finalize(i)\nend",
};

struct Writer<'a> {
    syntax: &'a Syntax,
    rng: Rng,
    text: String,
}

impl Writer<'_> {
    fn line(&mut self, pattern: &str, function: usize, depth: usize) {
        let line = self.text.lines().count() + 1;
        let (n, m) = (self.rng.usize(2..6), self.rng.usize(..8));
        let fields = [
            ("@F", function),
            ("@D", depth),
            ("@L", line),
            ("@N", n),
            ("@M", m),
        ];
        let filled = (fields.iter()).fold(pattern.to_owned(), |text, it| {
            text.replace(it.0, &it.1.to_string())
        });
        writeln!(self.text, "{filled}").unwrap();
    }

    /// Each list of statements has a store, so that every loop is one in the compiler's eyes too.
    fn statements(&mut self, function: usize, depth: usize) {
        let syntax = self.syntax;
        for nth in 0..3 {
            match if nth == 1 || depth == 3 {
                0
            } else {
                self.rng.u32(..6)
            } {
                1 if function > 0 => self.line(syntax.call, function - 1, depth),
                kind @ 2..5 => {
                    let [open, close] = if kind == 2 {
                        syntax.branch
                    } else {
                        syntax.repeat
                    };
                    self.line(open, function, depth);
                    self.statements(function, depth + 1);
                    self.line(close, function, depth);
                }
                _ => {
                    let store = syntax.stores[self.rng.usize(..2)];
                    self.line(store, function, depth);
                }
            }
        }
    }
}

fn check(syntax: &Syntax, compiler: Compiler) {
    let mut deepest = 0;
    for seed in 0..std::env::var("SEEDS").map_or(3, |it| it.parse().unwrap()) {
        let mut writer = Writer {
            syntax,
            rng: Rng::with_seed(seed),
            text: format!("{}\n", syntax.start),
        };
        for function in 0..FUNCTIONS {
            writer.line(syntax.function[0], function, 0);
            writer.statements(function, 0);
            writer.line(syntax.function[1], function, 0);
        }
        writer.line(syntax.end, 0, 0);
        let mut case = Case::unbuilt(syntax.file, 1);
        case.lab = case.lab.with(compiler);
        let (source, level) = (
            case.lab.write(syntax.file, &writer.text),
            ["-O2", "-O0"][seed as usize % 2],
        );
        (case.lab).compile(
            source,
            "app",
            &[level, "--values", "--exclude-function=flip"],
        );
        let numbers = |job: &str| {
            let printed = case
                .lab
                .mpirun(1, &Vec::from_iter(job.split(' ')))
                .succeeds()
                .stdout;
            Vec::from_iter(
                printed
                    .split_whitespace()
                    .map(|it| it.parse::<u64>().unwrap()),
            )
        };
        let good = "env STORE=0 BIT=0 ./app";
        let (store, bit) = (writer.rng.u64(1..=numbers(good)[0]), writer.rng.u32(..52));
        let bad = format!("env STORE={store} BIT={bit} ./app");
        let (truth, report) = (numbers(&bad), case.compare([good, &bad], &[]).1);
        let origin = &report["origins"][0];
        assert_eq!(
            json!([origin["line"], origin["iterations"]]),
            json!([truth[1], truth[2..]]),
            "seed {seed}: {origin:#}"
        );
        assert_ne!(origin["values"][0]["a"], origin["values"][0]["b"]);
        deepest = deepest.max(truth.len() - 2);
    }
    assert!(deepest >= 2);
}

#[test]
fn the_report_gives_its_statement_and_iteration_under_clang() {
    check(&C, Compiler::Clang);
}

#[test]
fn the_report_gives_its_statement_and_iteration_under_gcc() {
    check(&C, Compiler::Gcc);
}

#[test]
fn the_report_gives_its_statement_and_iteration_in_fortran() {
    check(&FORTRAN, Compiler::Gcc);
}
