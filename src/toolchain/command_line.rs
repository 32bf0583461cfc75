//! The command line behind `provscope cc`: a compiler, our part in it, and the MPI wrapper's flags.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, ensure};
use provscope_trace::hooks::{COMPILED, FILTERS, VALUES_FLAG};
use provscope_trace::source::WATCH_FILES;
use xxhash_rust::xxh3::xxh3_64;

use super::gcc::Gcc;
use super::{Clang, Compiler, Language, Mpi, search_path, watch_files};
use crate::os::cache;

const FILTER_FLAGS: [&str; 4] = [
    "--include-function",
    "--exclude-function",
    "--include-file",
    "--exclude-file",
];

/// These give the pass the same branches and calls at every level of optimisation.
const SAME_AT_EVERY_LEVEL: [&str; 5] = [
    // The pass recognises clang's clean-up switches by the name of their variable.
    "-fno-discard-value-names",
    // Lifetime markers would add a clean-up to every scope.
    "-Xclang",
    "-disable-lifetime-markers",
    // A destructor that only calls its base's would be replaced by that.
    "-Xclang",
    "-mno-constructor-aliases",
];

/// When optimising, glibc would turn some of its functions into macros and inline bodies.
const PLAIN_C_LIBRARY: [&str; 2] = ["-D__NO_INLINE__", "-D__NO_CTYPE"];

/// MPI's C++ bindings. Their library's constructors call the program's copies of these inline
/// functions if the optimiser left any, so they would be traced at some levels only.
const NEVER_TRACED: &str = "--exclude-file=ompi/mpi/cxx/*\n--exclude-file=mpicxx.h\n";

pub fn command(language: Language, arguments: Vec<OsString>) -> Result<Command> {
    let mut arguments = Vec::from_iter(arguments.into_iter().flat_map(with_filters_in_sight));
    // All that follows `--` is a file, so the MPI's flags go before it.
    let files = arguments.iter().position(|argument| argument == "--");
    let files = arguments.split_off(files.unwrap_or(arguments.len()));
    let (filters, arguments): (Vec<_>, Vec<_>) = arguments.into_iter().partition(is_filter);
    let filters = filter_lines(&filters)?;
    // A compiler cache does not see the environment, so the command line must differ too.
    let digest = xxh3_64(filters.as_bytes());
    let compiler = Compiler::find(language)?;
    let mut command = match &compiler {
        Compiler::Clang(clang) => with_pass(clang, language, digest)?,
        Compiler::Gcc(gcc) => with_plugin(gcc, language, digest, &arguments)?,
    };
    command.env(FILTERS, filters);
    command.envs(cache::compiled_sources().map(|directory| (COMPILED, directory)));
    command.args(
        arguments
            .iter()
            .filter_map(|it| with_true_paths(it, language)),
    );
    // Without an input file, as for `-v`, a library would make the compiler try to link.
    if arguments.iter().chain(&files).any(is_operand) {
        let mut flags = Mpi::find(&[])?.flags(language)?;
        // Some wrappers pass on the link-time optimisation that gcc built their MPI with.
        flags.retain(|flag| !flag.starts_with("-flto") && flag != "-ffat-lto-objects");
        // Only a program with watches needs these, so a cache that cannot be written is no error.
        match &compiler {
            Compiler::Gcc(gcc) if language == Language::Fortran => {
                flags.extend(watch_files::fortran_flags(gcc).into_iter().flatten());
            }
            _ => flags.extend(
                watch_files::directory()
                    .into_iter()
                    .flat_map(|it| [format!("-isystem{}", it.display()), "-ldl".into()]),
            ),
        }
        match compiler {
            Compiler::Clang(_) => command.args(without_warnings(flags.into_iter().map(Into::into))),
            Compiler::Gcc(_) => command.args(flags),
        };
    }
    command.args(files);
    Ok(command)
}

/// The user's own -g comes later, and wins.
fn with_pass(clang: &Clang, language: Language, digest: u64) -> Result<Command> {
    let mut command = Command::new(&clang.path);
    command.args((language == Language::Cxx).then_some("--driver-mode=g++"));
    let mut plugin = OsString::from("-fpass-plugin=");
    plugin.push(clang.pass()?);
    let ours = [plugin, format!("-frandom-seed={digest}").into()].into_iter();
    let lines = ["-gline-tables-only", "-grecord-command-line"].into_iter();
    // The pass reads from this which files were included.
    let lines = lines.chain(["-Xclang", "-debug-info-macro"]);
    let fixed = lines.chain(SAME_AT_EVERY_LEVEL).chain(PLAIN_C_LIBRARY);
    command.args(without_warnings(ours.chain(fixed.map(Into::into))));
    Ok(command)
}

fn with_plugin(
    gcc: &Gcc,
    language: Language,
    digest: u64,
    arguments: &[OsString],
) -> Result<Command> {
    let mut command = Command::new(&gcc.path);
    let mut plugin = OsString::from("-fplugin=");
    plugin.push(gcc.plugin()?);
    command
        .arg(plugin)
        .arg(format!("-fplugin-arg-libprovscope_plugin-filters={digest}"));
    command.args(search_path::for_gcc(arguments)).arg("-g1");
    command.args(
        PLAIN_C_LIBRARY
            .iter()
            .filter(|_| language != Language::Fortran),
    );
    Ok(command)
}

/// An `@file` with filters in it gives way to its words. Any other is left to the compiler.
fn with_filters_in_sight(argument: OsString) -> Vec<OsString> {
    let words = || {
        let text = std::fs::read_to_string(argument.to_str()?.strip_prefix('@')?).ok()?;
        let words = shell_words::split(
            text.trim_start_matches('\u{feff}')
                .replace('\r', " ")
                .as_str(),
        );
        Some(Vec::from_iter(words.ok()?.into_iter().map(OsString::from)))
    };
    (words().filter(|words| words.iter().any(is_filter))).unwrap_or_else(|| vec![argument])
}

/// A run finds its sources by the paths in the debug information, so only `__FILE__` is remapped.
fn with_true_paths(argument: &OsString, language: Language) -> Option<OsString> {
    match argument.to_str().and_then(|it| it.split_once('=')) {
        Some(("-ffile-prefix-map", map)) => {
            (language != Language::Fortran).then(|| format!("-fmacro-prefix-map={map}").into())
        }
        Some(("-fdebug-prefix-map" | "-fdebug-compilation-dir" | "-ffile-compilation-dir", _)) => {
            None
        }
        _ => Some(argument.clone()),
    }
}

/// Stops clang from warning that a step which only compiles, or only links, ignores these flags.
fn without_warnings(flags: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let [start, end] = ["--start-no-unused-arguments", "--end-no-unused-arguments"];
    [start.into()].into_iter().chain(flags).chain([end.into()])
}

fn is_operand(argument: &OsString) -> bool {
    argument == "-" || !argument.as_encoded_bytes().starts_with(b"-")
}

fn is_filter(argument: &OsString) -> bool {
    let argument = argument.to_string_lossy();
    argument == VALUES_FLAG
        || FILTER_FLAGS.contains(&argument.split('=').next().unwrap_or_default())
}

fn filter_lines(filters: &[OsString]) -> Result<String> {
    let mut lines = NEVER_TRACED.to_owned();
    lines.extend(WATCH_FILES.map(|name| format!("--exclude-file={name}\n")));
    for filter in filters.iter().map(|filter| filter.to_string_lossy()) {
        let (flag, pattern) = filter.split_once('=').unwrap_or((&filter, ""));
        ensure!(
            filter == VALUES_FLAG || !pattern.is_empty() && !pattern.contains('\n'),
            "{flag} needs a pattern on one line; write {flag}=PATTERN"
        );
        lines.extend([&filter, "\n"]);
    }
    Ok(lines)
}
