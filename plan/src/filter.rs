//! The user's choice of what to trace.

use std::ffi::CString;

use cpp_demangle::{DemangleOptions, Symbol};
use provscope_trace::hooks::{FILTERS, VALUES_FLAG};
use provscope_trace::source::{Language, fortran_name};

#[derive(Default)]
pub struct Filter {
    include: Patterns,
    exclude: Patterns,
    pub has_values: bool,
}

#[derive(Default)]
struct Patterns {
    functions: Vec<String>,
    files: Vec<String>,
}

impl Filter {
    pub fn from_environment() -> Self {
        let mut filter = Self::default();
        let flags = std::env::var_os(FILTERS).unwrap_or_default();
        for flag in flags.to_string_lossy().lines() {
            filter.has_values |= flag == VALUES_FLAG;
            let (list, pattern) = match flag.split_once('=') {
                Some(("--include-function", pattern)) => (&mut filter.include.functions, pattern),
                Some(("--exclude-function", pattern)) => (&mut filter.exclude.functions, pattern),
                Some(("--include-file", pattern)) => (&mut filter.include.files, pattern),
                Some(("--exclude-file", pattern)) => (&mut filter.exclude.files, pattern),
                _ => continue,
            };
            list.push(pattern.to_owned());
        }
        filter
    }

    /// `function` is a symbol, and `path` is where it is defined.
    pub fn allows(&self, function: &str, path: &str) -> bool {
        let included = self.include.is_empty() || self.include.matches(function, path);
        included && !self.exclude.matches(function, path)
    }
}

impl Patterns {
    fn is_empty(&self) -> bool {
        self.functions.is_empty() && self.files.is_empty()
    }

    fn matches(&self, function: &str, path: &str) -> bool {
        self.matches_file(path) || self.matches_name(function, path)
    }

    /// Clang reaches system headers through links and `..`, so the real path counts too.
    fn matches_file(&self, path: &str) -> bool {
        let matches = |path: &str| {
            let fits = |pattern| glob(pattern, path) || glob(&format!("*/{pattern}"), path);
            self.files.iter().map(String::as_str).any(fits)
        };
        let real = || std::fs::canonicalize(path).is_ok_and(|it| matches(&it.to_string_lossy()));
        !self.files.is_empty() && (matches(path) || real())
    }

    fn matches_name(&self, symbol: &str, path: &str) -> bool {
        if Language::of(path).is_fortran() {
            let name = fortran_name(symbol).to_lowercase();
            let mut spellings =
                [&name, name.rsplit(':').next().unwrap_or_default(), symbol].into_iter();
            return spellings.any(|name| {
                self.functions
                    .iter()
                    .any(|it| glob(it, name) || glob(&it.to_lowercase(), name))
            });
        }
        let name = (!self.functions.is_empty())
            .then(|| qualified_name(symbol))
            .flatten();
        let mut spellings = name.as_deref().into_iter().chain([symbol]);
        spellings.any(|name| self.functions.iter().any(|pattern| glob(pattern, name)))
    }
}

fn qualified_name(symbol: &str) -> Option<String> {
    let options = DemangleOptions::new().no_params().no_return_type();
    let mangled = symbol.starts_with("_Z").then_some(symbol)?;
    let parsed = Symbol::new(mangled).ok()?;
    parsed.demangle_with_options(&options).ok()
}

fn glob(pattern: &str, text: &str) -> bool {
    let (Ok(pattern), Ok(text)) = (CString::new(pattern), CString::new(text)) else {
        return false;
    };
    // SAFETY: both strings end with NUL and outlive the call.
    unsafe { libc::fnmatch(pattern.as_ptr(), text.as_ptr(), 0) == 0 }
}
