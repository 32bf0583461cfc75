//! Loops that end near the end of a strip give the same results and values at every level.

use std::fmt::Write;

use crate::harness::{Compiler, fma};
use crate::support::{lab, output, record};

const BOUNDS: [&str; 10] = [
    "2", "17", "511", "512", "513", "1023", "1024", "1026", "2048", "n",
];
const BODIES: [&str; 5] = [
    "u[i] = a[i] * a[i + 1] + 1;",
    "u[i] = a[i] + 1, u[i + 3000] = a[i] * 2;",
    "sums[0] += a[i] * a[i + 1];",
    "sums[0] += a[2 * i], sums[1] += a[2 * i + 1];",
    "*single -= (float)i * 2, u[i] = a[i];",
];

/// All its numbers are small integers, so nothing is rounded.
fn program() -> String {
    let (mut source, mut calls) = (String::new(), String::new());
    for (number, (bound, body)) in itertools::iproduct!(BOUNDS, BODIES).enumerate() {
        writeln!(
            source,
            "__attribute__((noinline)) void loop{number}(int n, double *restrict u, const double *restrict a,
                                                         double *restrict sums, float *restrict single) {{
               for (int i = 0; i < {bound}; i++) {body}
             }}"
        )
        .unwrap();
        writeln!(calls, "loop{number}(2050, u, a, sums, &single), show();").unwrap();
    }
    format!(
        r#"#include <mpi.h>
           #include <stdio.h>
           static double u[6000], a[6000], sums[2];
           static float single;
           {source}
           static void show(void) {{
             double total = 0;
             for (int i = 0; i < 6000; i++) total += u[i], u[i] = 0;
             printf("%.0f %.0f %.0f %.0f\n", total, sums[0], sums[1], single);
             single = 0;
           }}
           int main(int argc, char **argv) {{
             MPI_Init(&argc, &argv);
             for (int i = 0; i < 6000; i++) a[i] = i % 7 + 1;
             {calls}
             return MPI_Finalize();
           }}"#
    )
}

#[test]
fn gcc_keeps_the_bounds_and_sums_of_loops_with_values() {
    let Some(fma) = fma() else { return };
    let lab = lab().with(Compiler::Gcc);
    let source = lab.write("loops.c", program());
    lab.compile_plain(&source, "plain", &[]);
    let expected = output(&lab, "plain", 0);
    for level in ["O0", "Os", "O2", "O3"] {
        let flags = [&format!("-{level}"), "--values", fma, "-fchecking"];
        lab.compile(&source, level, &flags);
        assert_eq!(record(&lab, level, 0).succeeds().stdout, expected);
        let report = lab.diff("O0.0", &format!("{level}.0"));
        assert_eq!(report["verdict"], "identical", "{report:#}");
    }
}
