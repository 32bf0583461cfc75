//! Drives the real compiler, launcher and commands, in a scratch directory and under time limits.
//!
//! ```text
//! let lab = Lab::new(Mpi::OpenMpi);
//! lab.compile("exs/sample/sample.c", "app", &["-O2"]);
//! lab.record("a", 3, &["./app", "old.in"]).succeeds();
//! lab.replay("a", "b", 3, &["./app", "new.in"]).succeeds();
//! assert_eq!(lab.diff("a", "b")["verdict"], "diverged");
//! ```
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod runs;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const PROVSCOPE: &str = env!("CARGO_BIN_EXE_provscope");
pub const PROVSCOPE_TUI: &str = env!("CARGO_BIN_EXE_provscope-tui");

/// Only a hang takes this long, even on a busy machine.
pub const RUN_SECONDS: u32 = 300;
/// The first command may have to build the libraries, or wait for another test that does.
const BUILD_SECONDS: u32 = 1800;

/// Makes a debug build of provscope use the libraries of a release build.
const RELEASE_LIBRARIES: &str = "PROVSCOPE_INTERNAL_RELEASE_LIBRARIES";

/// Keeps every test, and whatever it starts, out of the user's own cache.
#[used]
#[unsafe(link_section = ".init_array")]
static OWN_CACHE: extern "C" fn() = {
    extern "C" fn set() {
        let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/cache");
        // SAFETY: this runs before `main`, so there is no other thread.
        unsafe { std::env::set_var("XDG_CACHE_HOME", cache) };
    }
    set
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mpi {
    OpenMpi,
    Mpich,
}

impl Mpi {
    pub const BOTH: [Self; 2] = [Self::OpenMpi, Self::Mpich];

    fn name(self) -> &'static str {
        match self {
            Self::OpenMpi => "openmpi",
            Self::Mpich => "mpich",
        }
    }

    /// This MPI's `mpicc`, `mpicxx`, `mpif90` or `mpirun`: Debian's, or that of `make cluster-test`.
    pub fn tool(self, name: &str) -> String {
        let mpi = self.name();
        match std::env::var("NEW_MPIS") {
            Ok(directory) => format!("{directory}/{mpi}/bin/{name}"),
            Err(_) => format!("{name}.{mpi}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Clang,
    Gcc,
}

impl Compiler {
    pub const BOTH: [Self; 2] = [Self::Clang, Self::Gcc];
}

/// A path in the repository.
pub fn repo(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The flag that lets the compiler fuse a product and a sum, if this machine can run that.
pub fn fma() -> Option<&'static str> {
    let cpu = std::fs::read_to_string("/proc/cpuinfo").unwrap();
    match std::env::consts::ARCH {
        "x86_64" if cpu.contains(" fma ") => Some("-mfma"),
        "aarch64" => Some("-O2"),
        _ => {
            skipped("the processor has no fused multiply-add");
            None
        }
    }
}

/// Says that the calling test cannot check what it is for on this machine. Call it, then return.
pub fn skipped(reason: &str) {
    let thread = std::thread::current();
    let line = format!("\nSKIPPED {}: {reason}\n", thread.name().unwrap_or("test"));
    // libtest hides what `eprintln!` prints in a test that passes, but not a direct write.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Returns once `event` has happened. A hang fails the test.
#[track_caller]
pub fn wait_until(event: &str, mut has_happened: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(RUN_SECONDS.into());
    while !has_happened() {
        assert!(Instant::now() < deadline, "gave up waiting until {event}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The user's choice, or the version that `make test` installs OpenMP for, or else the default.
fn clang() -> String {
    let installed = || which::which("clang-19").map(|_| "clang-19".to_owned());
    (std::env::var("PROVSCOPE_CLANG").or_else(|_| installed())).unwrap_or_default()
}

/// A scratch directory in which commands run. A failing test leaves it behind.
pub struct Lab {
    pub mpi: Mpi,
    pub compiler: Compiler,
    directory: TempDir,
    environment: Vec<(String, String)>,
}

impl Lab {
    pub fn new(mpi: Mpi) -> Self {
        let directory = TempDir::with_prefix_in("lab-", env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut lab = Self {
            mpi,
            compiler: Compiler::Clang,
            directory,
            environment: Vec::new(),
        };
        // conda-forge's wrappers would look for its own compilers, which also add the rpath.
        if let Ok(directory) = std::env::var("NEW_MPIS") {
            lab = lab.env("LD_RUN_PATH", &format!("{directory}/{}/lib", mpi.name()));
        }
        for (language, compiler) in [("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran")] {
            lab = (lab.env(&format!("OMPI_{language}"), compiler))
                .env(&format!("MPICH_{language}"), compiler);
        }
        lab.env("PROVSCOPE_MPICC", &mpi.tool("mpicc"))
            .env("PROVSCOPE_CLANG", &clang())
            .env("OMPI_ALLOW_RUN_AS_ROOT", "1")
            .env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
            .env("OMPI_MCA_rmaps_base_oversubscribe", "1")
            .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
            .env("OMPI_MCA_hwloc_base_binding_policy", "none")
            .env("OMPI_MCA_mpi_yield_when_idle", "1")
            // Probing for devices and fast networks is most of the time that a small job takes.
            .env("HWLOC_COMPONENTS", "-linuxio,-pci")
            .env("HWLOC_PLUGINS_PATH", "/dev/null")
            .env("OMPI_MCA_pml", "ob1")
            .env("OMPI_MCA_btl", "self,vader")
            .env("OMPI_MCA_btl_vader_single_copy_mechanism", "none")
            .env("OMP_WAIT_POLICY", "passive")
    }

    /// Sets a variable for every later command.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// Makes later commands use the optimised pass and recorder that users get.
    pub fn with_release_libraries(self) -> Self {
        self.env(RELEASE_LIBRARIES, "1")
    }

    /// Makes `provscope cc` and `c++` use this compiler.
    pub fn with(mut self, compiler: Compiler) -> Self {
        self.compiler = compiler;
        match compiler {
            Compiler::Clang => self,
            Compiler::Gcc => {
                // `make cluster-test` names a newer one.
                let start = std::env::var("NEW_GCC").unwrap_or_default();
                let tools = [("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran")];
                tools.iter().fold(self, |lab, (language, tool)| {
                    lab.env(&format!("PROVSCOPE_{language}"), &format!("{start}{tool}"))
                })
            }
        }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A command with the lab's directory and environment, and no time limit.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.directory.path())
            .stdin(Stdio::null());
        // Open MPI's jobs race to create and remove a session directory that they share.
        command.env("OMPI_MCA_orte_tmpdir_base", self.directory.path());
        command.envs(self.environment.iter().cloned());
        command
    }

    /// Runs any command. A hang fails the test.
    pub fn run(&self, words: &[&str]) -> Ran {
        self.run_within(RUN_SECONDS, words)
    }

    pub fn run_within(&self, seconds: u32, words: &[&str]) -> Ran {
        let mut command = self.command("timeout");
        command.args(["--kill-after=10", &seconds.to_string()]);
        let start = Instant::now();
        let output = command.args(words).output().unwrap();
        let ran = Ran {
            command: words.join(" "),
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        };
        // The status alone would not tell a hang from provscope's own `--timeout`.
        let has_hung = ran.code == Some(124) && start.elapsed().as_secs() >= seconds.into();
        assert!(!has_hung, "over {seconds} s: {ran}");
        ran
    }

    pub fn provscope(&self, arguments: &[&str]) -> Ran {
        self.run(&[&[PROVSCOPE], arguments].concat())
    }

    /// Builds `output` with block tracing. `source` is absolute or in the repository.
    pub fn compile(&self, source: impl AsRef<Path>, output: &str, flags: &[&str]) {
        let language = match source.as_ref().extension().unwrap().to_str() {
            Some("c") => "cc",
            Some("f" | "f90" | "F90") => "fc",
            _ => "c++",
        };
        // GCC then verifies the code that the plugin made.
        let checks = (self.compiler == Compiler::Gcc || language == "fc").then_some("-fchecking");
        let flags = Vec::from_iter(flags.iter().copied().chain(checks));
        self.build(&[PROVSCOPE, language], source.as_ref(), output, &flags);
    }

    /// Builds `output` with the MPI's own wrapper for C, C++ or Fortran.
    pub fn compile_plain(&self, source: impl AsRef<Path>, output: &str, flags: &[&str]) {
        let wrapper = match source.as_ref().extension().unwrap().to_str() {
            Some("c") => "mpicc",
            Some("f" | "f90" | "F90") => "mpif90",
            _ => "mpicxx",
        };
        self.build(&[&self.mpi.tool(wrapper)], source.as_ref(), output, flags);
    }

    fn build(&self, compiler: &[&str], source: &Path, output: &str, flags: &[&str]) {
        let source = repo(source);
        let files = [source.to_str().unwrap(), "-o", output];
        self.run_within(BUILD_SECONDS, &[compiler, &files, flags].concat())
            .succeeds();
    }

    /// Runs `program` under mpirun, without provscope.
    pub fn mpirun(&self, ranks: u32, program: &[&str]) -> Ran {
        self.under_mpirun(&[], ranks, program)
    }

    /// Records `program` under mpirun, replacing any run of that name.
    pub fn record(&self, run: &str, ranks: u32, program: &[&str]) -> Ran {
        self.launch(&["record", "--force", "-o", run], ranks, program)
    }

    pub fn replay(&self, original: &str, run: &str, ranks: u32, program: &[&str]) -> Ran {
        self.launch(&["replay", original, "--force", "-o", run], ranks, program)
    }

    /// `provscope ARGUMENTS -- mpirun -n RANKS PROGRAM`.
    pub fn launch(&self, arguments: &[&str], ranks: u32, program: &[&str]) -> Ran {
        self.library();
        self.under_mpirun(&[&[PROVSCOPE], arguments, &["--"]].concat(), ranks, program)
    }

    fn under_mpirun(&self, before: &[&str], ranks: u32, program: &[&str]) -> Ran {
        let mpirun = [&self.mpi.tool("mpirun"), "-n", &ranks.to_string()];
        self.run(&[before, &mpirun, program].concat())
    }

    /// The library to preload, built if need be.
    pub fn library(&self) -> PathBuf {
        static BUILT: [[OnceLock<PathBuf>; 2]; 2] = [const { [const { OnceLock::new() }; 2] }; 2];
        let is_release = self.environment.iter().any(|it| it.0 == RELEASE_LIBRARIES);
        let build = || {
            let setup = self.run_within(BUILD_SECONDS, &[PROVSCOPE, "setup"]);
            let line = setup
                .stdout
                .lines()
                .find_map(|line| line.strip_prefix("library"));
            line.unwrap_or_else(|| panic!("{setup}")).trim().into()
        };
        let built = &BUILT[self.mpi as usize][usize::from(is_release)];
        built.get_or_init(build).clone()
    }

    /// The JSON report.
    pub fn diff(&self, a: &str, b: &str) -> serde_json::Value {
        self.diff_with(a, b, &[])
    }

    pub fn diff_with(&self, a: &str, b: &str, flags: &[&str]) -> serde_json::Value {
        let ran = self.provscope(&[&["diff", a, b, "--format", "json"], flags].concat());
        serde_json::from_str(&ran.stdout).unwrap_or_else(|error| panic!("{error}: {ran}"))
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("kept {}", self.directory.path().display());
            self.directory.disable_cleanup(true);
        }
    }
}

/// A finished command.
#[derive(Debug)]
pub struct Ran {
    pub command: String,
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// On standard output.
    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(
            self.stdout.contains(words),
            "expected `{words}` from {self}"
        );
        self
    }

    /// Checks that stderr has these words.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.stderr.contains(words),
            "expected `{words}` from {self}"
        );
        self
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "`{}`, status {:?}", self.command, self.code)?;
        write!(f, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr)
    }
}

/// The number of the one line of `source` that holds `marker`.
#[track_caller]
pub fn line_of(source: impl AsRef<Path>, marker: &str) -> u32 {
    let text = fs::read_to_string(repo(source)).unwrap();
    let numbered = text.lines().zip(1..);
    let found: Vec<_> = numbered.filter(|(line, _)| line.contains(marker)).collect();
    assert_eq!(found.len(), 1, "lines with `{marker}`");
    found[0].1
}

#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no `{words}` in\n{text}");
}
