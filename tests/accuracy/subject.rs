//! The programs that faults are planted in.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::harness::{Lab, Mpi, PROVSCOPE, Ran, repo};

pub struct Subject {
    pub lab: Lab,
    /// The directory under which faults go.
    pub library_sources: String,
    pub dialect: &'static Dialect,
    /// For the compiler, and then for the linker.
    flags: [Vec<String>; 2],
    ranks: u32,
    pub has_values: bool,
    arguments: String,
    /// The words by which its lines of results are known.
    results: &'static [&'static str],
}

pub struct Dialect {
    /// Of the files that get faults.
    pub ending: &'static str,
    command: &'static str,
    driver: &'static str,
    /// How the driver ends MPI, and a harmless statement.
    finalize: &'static str,
    flush: &'static str,
}

const C: Dialect = Dialect {
    ending: ".c",
    command: "cc",
    driver: "driver.c",
    finalize: "MPI_Finalize",
    flush: "fflush(stdout)",
};
const FORTRAN: Dialect = Dialect {
    ending: ".F",
    command: "fc",
    driver: "driver.f90",
    finalize: "call MPI_Finalize",
    flush: "flush (6)",
};

fn real(path: &str) -> String {
    let real = std::env::var("REAL").expect("`make accuracy` sets REAL");
    format!("{real}/{path}")
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

fn lab_with_driver(dialect: &Dialect, path: impl AsRef<Path>) -> Lab {
    let lab = Lab::new(Mpi::OpenMpi).env("OMP_NUM_THREADS", "1");
    lab.write(dialect.driver, fs::read(path).unwrap());
    lab
}

impl Subject {
    /// Conjugate gradients, with algebraic multigrid.
    pub fn hypre() -> Self {
        Self::hypre_in(real("hypre-traced/src"))
    }

    pub fn hypre_with_values() -> Self {
        Self {
            has_values: true,
            ..Self::hypre_in(real("hypre-values/src"))
        }
    }

    fn hypre_in(root: String) -> Self {
        let parts = [
            "",
            "utilities",
            "hypre/include",
            "blas",
            "lapack",
            "examples",
        ];
        let includes = parts.map(|part| format!("-I{root}/{part}")).join(" ");
        let flags = [
            format!("-DHAVE_CONFIG_H {includes}"),
            format!("{root}/hypre/lib/libHYPRE.a -lm"),
        ];
        Self {
            has_values: false,
            dialect: &C,
            lab: lab_with_driver(&C, format!("{root}/examples/ex5.c")),
            flags: flags.map(|it| words(&it)),
            ranks: 2,
            arguments: "-solver 1".into(),
            results: &["Iterations", "Residual Norm"],
            library_sources: root,
        }
    }

    /// A stiff system of reactions and diffusion, solved by BDF and GMRES.
    pub fn cvode() -> Self {
        let root = real("sundials");
        let parts = ["include", "out/include", "src/sundials"];
        let libraries = [
            "cvode/libsundials_cvode.a",
            "nvector/parallel/libsundials_nvecparallel.a",
        ];
        let flags = [
            parts.map(|part| format!("-I{root}/{part}")).join(" "),
            libraries.map(|it| format!("{root}/out/src/{it}")).join(" ") + " -lm",
        ];
        Self {
            has_values: false,
            dialect: &C,
            lab: lab_with_driver(
                &C,
                format!("{root}/examples/cvode/parallel/cvDiurnal_kry_p.c"),
            ),
            flags: flags.map(|it| words(&it)),
            ranks: 4,
            arguments: String::new(),
            results: &["no. steps", "c1, c2"],
            library_sources: format!("{root}/src"),
        }
    }

    /// A sparse direct solver, whose ranks poll for work.
    pub fn mumps() -> Self {
        let root = real("mumps-traced");
        let libraries = "-ldmumps -lmumps_common -lpord -lscalapack-openmpi -llapack -lblas";
        let flags = [
            format!("-w -fallow-argument-mismatch -fPIC -Dpord -I{root}/include -I{root}/src"),
            format!("-L{root}/lib {libraries}"),
        ];
        Self {
            has_values: false,
            dialect: &FORTRAN,
            lab: lab_with_driver(&FORTRAN, repo("tests/real/poisson.f90")),
            flags: flags.map(|it| words(&it)),
            ranks: 2,
            arguments: "60 1".into(),
            results: &["Result:"],
            library_sources: format!("{root}/src"),
        }
    }

    /// An edit that runs after every fault.
    pub fn edit_driver(&self) {
        let Dialect {
            driver,
            finalize,
            flush,
            ..
        } = self.dialect;
        let text = fs::read_to_string(self.lab.path(driver)).unwrap();
        let (before, after) = text.rsplit_once(finalize).unwrap();
        self.lab
            .write(driver, format!("{before}{flush}; {finalize}{after}"));
    }

    /// An edited file is linked ahead of the library, whose own copy is then left out.
    pub fn build(&self, edited: Option<&str>) -> bool {
        let mut command = vec![
            PROVSCOPE,
            self.dialect.command,
            "-O2",
            "-g1",
            "-o",
            "app",
            self.dialect.driver,
        ];
        command.extend(
            edited
                .into_iter()
                .chain(self.has_values.then_some("--values")),
        );
        command.extend(self.flags.iter().flatten().map(String::as_str));
        self.lab.run_within(1800, &command).code == Some(0)
    }

    /// The lines of a file that store a `double`, as the compiler says by itself.
    pub fn floating_lines(&self, path: &str) -> BTreeSet<u32> {
        let start = [
            PROVSCOPE,
            "cc",
            "--include-function=none",
            "-S",
            "-emit-llvm",
            "-o-",
            path,
        ];
        let flags = self.flags[0].iter().map(String::as_str);
        let code = self
            .lab
            .run(&Vec::from_iter(start.into_iter().chain(flags)))
            .stdout;
        let places = BTreeMap::from_iter(code.lines().filter_map(|it| {
            let (id, place) = it.split_once(" = !DILocation(line: ")?;
            Some((id, place.split(',').next()?.parse::<u32>().ok()?))
        }));
        let stores = code.lines().filter(|it| it.starts_with("  store double"));
        stores
            .filter_map(|it| places.get(it.rsplit_once("!dbg ")?.1).copied())
            .collect()
    }

    pub fn compare(&self) -> Ran {
        let mpirun = self.lab.mpi.tool("mpirun");
        let [a, b] = ["good", "app"]
            .map(|it| format!("{mpirun} -n {} ./{it} {}", self.ranks, self.arguments));
        self.lab
            .provscope(&["compare", &a, &b, "--timeout=4", "-o", "out"])
    }

    pub fn launch(&self, arguments: &[&str]) -> Ran {
        let program = Vec::from_iter(
            ["./app"]
                .into_iter()
                .chain(self.arguments.split_whitespace()),
        );
        _ = fs::remove_dir_all(self.lab.path("b"));
        self.lab.launch(arguments, self.ranks, &program)
    }

    pub fn results(&self, ran: &Ran) -> String {
        let is_result = |line: &&str| self.results.iter().any(|word| line.contains(word));
        let mut lines = Vec::from_iter(ran.stdout.lines().filter(is_result));
        lines.sort_unstable();
        lines.concat()
    }
}
