//! Places in a program. Their text comes from the run, so whoever shows it must escape it.

use std::fmt;

use cpp_demangle::{DemangleOptions, Symbol};
use provscope_trace::calls::{Call, CallLog, Code, FrameId, Module, SiteId};
use provscope_trace::identity::base_name;
use provscope_trace::position::{FunctionIndex, Level, LevelKind, Node};
use provscope_trace::program::Program;
use provscope_trace::samples::Address;
use provscope_trace::source::{FORTRAN_MAIN, Language, fortran_name, is_system};
use provscope_trace::symbols;
use serde::{Deserialize, Serialize};

use crate::parse::Run;

/// How the names of the libraries start that come with a compiler or the system.
const RUNTIMES: [&str; 14] = [
    "ld-linux",
    "linux-vdso",
    "libc.",
    "libm.",
    "libmvec.",
    "libpthread",
    "libgcc_s",
    "libstdc++",
    "libc++",
    "libgfortran",
    "libgomp",
    "libomp",
    "libiomp",
    "libpython",
];

/// A place in a program, with as much as is known about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    /// The linkage name. [`Self::function_name`] gives the one to show.
    pub function: Option<String>,
    /// `function:kind:number`, or for a call site without a block, `module+0xoffset`.
    pub block: Option<String>,
    /// As the compiler was given it.
    pub file: Option<String>,
    /// What to ask [`Run::source`] for.
    pub path: Option<String>,
    pub line: Option<u32>,
}

impl Place {
    pub fn of_node(program: &Program, node: Node) -> Self {
        let Some(spot) = program.spot(node) else {
            return Self::default();
        };
        let location = spot.location();
        Self {
            function: Some(spot.function.name.clone()),
            block: Some(spot.block_name()),
            file: location.map(|(file, _)| file.name.clone()),
            path: location.map(|(file, _)| file.path.clone()),
            line: location.map(|(_, location)| location.line),
        }
    }

    /// As its author wrote it.
    pub fn function_name(&self) -> Option<String> {
        let symbol = self.function.as_deref()?;
        Some(match self.is_fortran() {
            true => fortran_name(without_region(symbol)),
            false => readable(symbol),
        })
    }

    fn is_fortran(&self) -> bool {
        (self.path.as_deref()).is_some_and(|path| Language::of(path).is_fortran())
    }

    pub fn in_file(path: &str, line: u32) -> Self {
        Self {
            file: Some(path.to_owned()),
            path: Some(path.to_owned()),
            line: Some(line),
            ..Self::default()
        }
    }

    /// Where the user's code made a call. For a traced rank, its position says more.
    pub fn of_call(run: &Run, log: &CallLog, call: &Call) -> Self {
        Self::of_caller(run, log, (call.site, call.stack))
    }

    pub fn of_caller(run: &Run, log: &CallLog, caller: Caller) -> Self {
        let mut frames = frames(run, log, caller);
        let innermost = frames.next().unwrap_or_default();
        match innermost.is_users() {
            true => innermost,
            false => frames.find(Self::is_users).unwrap_or(innermost),
        }
    }

    /// The call instruction itself.
    pub fn of_site(run: &Run, log: &CallLog, site: Option<SiteId>) -> Self {
        frames(run, log, (site, None)).next().unwrap_or_default()
    }

    /// The name of the shared library that it is in.
    fn library(&self) -> Option<&str> {
        let (module, _) = self.block.as_deref()?.rsplit_once("+0x")?;
        module.contains(".so").then_some(module)
    }

    pub fn is_users(&self) -> bool {
        self.line.is_some() && self.path.as_deref().is_some_and(|path| !is_system(path))
    }
}

/// A call's site, and its stack if that was recorded.
pub type Caller = (Option<SiteId>, Option<FrameId>);

/// The place of an instruction, and those of the calls that were inlined to get there.
fn of_address(run: &Run, module: &str, offset: u64) -> Vec<Place> {
    let unknown = symbols::Symbol::default();
    let symbols = run.symbol_at(module, offset).unwrap_or(&unknown);
    Vec::from_iter(symbols.with_callers().map(|symbol| Place {
        function: symbol.function.clone(),
        block: Some(format!("{}+{offset:#x}", base_name(module))),
        file: symbol.file.clone(),
        path: symbol.file.clone(),
        line: symbol.line,
    }))
}

/// Innermost first, with the calls that were inlined.
fn frames<'a>(
    run: &'a Run,
    log: &'a CallLog,
    (site, stack): Caller,
) -> impl Iterator<Item = Place> + 'a {
    let native = |(module, offset): (&Module, u64)| of_address(run, &module.path, offset);
    let alone = site
        .filter(|_| stack.is_none())
        .and_then(|site| log.site(site));
    let recorded = log.stack(stack).flat_map(move |frame| match &frame.code {
        Code::Native(site) => native((&log.modules()[site.module as usize], site.offset)),
        Code::Python {
            file,
            function,
            line,
        } => vec![Place {
            function: Some(function.clone()),
            ..Place::in_file(file, *line)
        }],
    });
    alone.into_iter().flat_map(native).chain(recorded)
}

/// A recorded stack, without the C library's start-up at its end.
pub fn stack_of(run: &Run, log: &CallLog, caller: Caller) -> Vec<Place> {
    without_start_up(frames(run, log, caller).collect())
}

/// The same for a sample.
pub fn stack_of_sample(run: &Run, frames: &[Address]) -> Vec<Place> {
    let places = frames
        .iter()
        .flat_map(|it| of_address(run, it.module, it.offset));
    without_start_up(places.collect())
}

fn without_start_up(mut stack: Vec<Place>) -> Vec<Place> {
    let is_start = |it: &Place| it.library().is_some_and(|it| it.starts_with("libc.so"));
    let end = stack
        .iter()
        .rposition(|it| !is_start(it) && it.function.as_deref() != Some("_start"));
    stack.truncate(end.map_or(1, |at| at + 1));
    // gfortran wraps the main program in a `main` of its own.
    let is_fortrans = |it: &mut Place| it.function.as_deref() == Some("main") && it.is_fortran();
    if stack.len() > 1 {
        stack.pop_if(is_fortrans);
    }
    stack
}

/// The stack of a position, innermost first.
pub fn stack_at(program: &Program, position: &[Level]) -> Vec<Place> {
    let mut levels = position.iter().rev();
    let event = levels.next();
    let levels = event
        .into_iter()
        .chain(levels.filter(|it| it.kind == LevelKind::Frame));
    let places = levels.map(|level| Place::of_node(program, level.node));
    places
        .filter(|it| it.block.is_some())
        .take(CallLog::MAX_FRAMES)
        .collect()
}

/// The innermost frame in the user's own code. Without lines, that may be in a library, since some
/// programs are little else. It is then outside MPI, and in no language's runtime.
pub fn users(stack: &[Place]) -> Option<&Place> {
    // The libraries of MPI's bindings count too.
    let is_mpi = |name: &str| name.starts_with("libmpi") || name.starts_with("libprovscope");
    let in_mpi = (stack.iter()).rposition(|it| it.library().is_some_and(is_mpi));
    let may_be_users = |(at, frame): &(usize, &Place)| {
        frame.library().is_none_or(|name| {
            Some(*at) > in_mpi && !RUNTIMES.iter().any(|start| name.starts_with(start))
        })
    };
    (stack.iter().find(|frame| frame.is_users()))
        .or_else(|| Some(stack.iter().enumerate().find(may_be_users)?.1))
        .or(stack.first())
}

/// Where the function around a call was called, if it is named after that call.
pub fn wrapper_caller<'a>(stack: &'a [Place], call: &str) -> Option<&'a Place> {
    let own = users(stack)?;
    let called = call.trim_start_matches("MPI_").to_lowercase();
    own.function
        .as_ref()?
        .to_lowercase()
        .contains(&called)
        .then_some(())?;
    stack
        .iter()
        .skip_while(|frame| *frame != own)
        .nth(1)
        .filter(|it| it.is_users())
}

/// `halo.c:88`, or else the block.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.file, self.line, &self.block) {
            (Some(file), Some(line), _) => f.pad(&format!("{}:{line}", base_name(file))),
            (_, _, Some(block)) => f.pad(block),
            _ => f.pad("an unknown place"),
        }
    }
}

/// As its author wrote it.
pub fn function_name(program: &Program, function: FunctionIndex) -> String {
    let entry = Place::of_node(program, program.entry(function));
    entry.function_name().unwrap_or_default()
}

/// Compilers move the body of a parallel region into a function named after the one that has it.
fn without_region(symbol: &str) -> &str {
    let ends = [".omp_outlined", "._omp_fn"]
        .iter()
        .filter_map(|it| symbol.find(it));
    &symbol[..ends.min().unwrap_or(symbol.len())]
}

/// A linkage name as its author wrote it, without parameters or template arguments.
fn readable(linkage_name: &str) -> String {
    let linkage_name = without_region(linkage_name);
    let is_in_module = linkage_name.contains("_MOD_") && linkage_name.starts_with("__");
    if is_in_module || linkage_name.starts_with(FORTRAN_MAIN) {
        return fortran_name(linkage_name);
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    // Without the prefix, a C function such as `f` would be read as the type `float`.
    let symbol = linkage_name
        .starts_with("_Z")
        .then(|| Symbol::new(linkage_name).ok())
        .flatten();
    match symbol.and_then(|symbol| symbol.demangle_with_options(&options).ok()) {
        Some(name) => without_template_arguments(&name.replace("(anonymous namespace)::", "")),
        None => linkage_name.to_owned(),
    }
}

fn without_template_arguments(name: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0);
    for c in name.chars() {
        let in_operator = short
            .trim_end_matches(['<', '>', '-', '='])
            .ends_with("operator");
        match c {
            '<' if depth > 0 || !in_operator => depth += 1,
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => short.push(c),
            _ => {}
        }
    }
    short.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::{Place, readable, users};

    #[test]
    fn without_lines_the_users_frame_is_the_first_outside_the_runtimes() {
        for (modules, expected) in [
            ("liblammps.so.0 liblammps.so.0 lmp", 0),
            ("libc.so.6 libstdc++.so.6 liblammps.so.0 lmp", 2),
            (
                "libucp.so.0 libmpi.so.40 libprovscope.so libHYPRE.so app",
                3,
            ),
            ("app libmpi.so.40 libprovscope.so app", 0),
            ("libprovscope.so libmpi_mpifh.so.40 app", 2),
            ("libm.so.6 app", 1),
            ("libc.so.6 libgomp.so.1", 0),
        ] {
            let stack = Vec::from_iter(modules.split(' ').zip(0..).map(|(module, at)| Place {
                block: Some(format!("{module}+0x{at}")),
                ..Place::default()
            }));
            assert_eq!(users(&stack), Some(&stack[expected]), "{modules}");
        }
    }

    #[test]
    fn names_are_demangled_and_shortened() {
        assert_eq!(
            readable("_ZNSt6vectorIdSaIdEE9push_backERKd"),
            "std::vector::push_back"
        );
        assert_eq!(readable("_ZN12_GLOBAL__N_14stepEi"), "step");
        assert_eq!(readable("_ZN4GridIiElsEi"), "Grid::operator<<");
        assert_eq!(readable("f"), "f");
        assert_eq!(readable("__comm_MOD_halo"), "comm::halo");
        assert_eq!(readable("_Z5solvei.omp_outlined.1"), "solve");
    }
}
