//! Source text as a compiler sees it, so that an edit of comments or spacing is no edit.

use rustc_hash::FxHashMap;

/// The header and the module through which a program names its steps and arrays.
pub const WATCH_FILES: [&str; 2] = ["provscope.h", "provscope.f90"];

/// Another MPI is a changed library, and no edit.
pub const MPI_HEADERS: [&str; 2] = ["mpi.h", "mpif.h"];

/// Whether a file came with the compiler or a library, and so is not where the user would look.
pub fn is_system(path: &str) -> bool {
    let prefixes = ["/usr/include/", "/usr/lib/", "/usr/local/include/"];
    let parts = [
        "/include/c++/",
        "/lib/python3",
        "/lib/clang/",
        "/lib/gcc/",
        "/sysroot/usr/include/",
        "<frozen ",
    ];
    let is_ours = WATCH_FILES
        .iter()
        .any(|it| path.rsplit('/').next() == Some(it));
    is_ours
        || prefixes.iter().any(|it| path.starts_with(it))
        || parts.iter().any(|it| path.contains(it))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Fortran,
    FixedFortran,
    Python,
}

impl Language {
    pub fn of(path: &str) -> Self {
        let ending = path.rsplit('.').next().unwrap_or_default();
        match ending.to_ascii_lowercase().as_str() {
            "f" | "for" | "ftn" | "f77" => Self::FixedFortran,
            "f90" | "f95" | "f03" | "f08" => Self::Fortran,
            "py" => Self::Python,
            _ => Self::C,
        }
    }

    pub fn is_fortran(self) -> bool {
        matches!(self, Self::Fortran | Self::FixedFortran)
    }

    /// Each line without its comments, and without the spaces that lie outside strings.
    pub fn code_lines(self, text: &str) -> Vec<String> {
        let mut in_comment = false;
        let lines = text.trim_start_matches('\u{feff}').lines();
        lines.map(|line| self.code(line, &mut in_comment)).collect()
    }

    fn code(self, line: &str, in_comment: &mut bool) -> String {
        let (mut code, mut quote) = (String::new(), None);
        if self == Self::FixedFortran && line.starts_with(['c', 'C', '*']) {
            return code;
        }
        let mut chars = line.chars().peekable();
        while let Some(c) = chars.next() {
            match (c, quote, self) {
                _ if *in_comment => *in_comment = c != '*' || chars.next_if_eq(&'/').is_none(),
                ('\\', Some(_), Self::C | Self::Python) => {
                    code.push(c);
                    code.extend(chars.next());
                }
                (_, Some(open), _) => {
                    code.push(c);
                    quote = quote.filter(|_| c != open);
                }
                ('/', _, Self::C) if chars.peek() == Some(&'/') => break,
                ('/', _, Self::C) if chars.next_if_eq(&'*').is_some() => *in_comment = true,
                ('#', _, Self::Python) => break,
                // OpenMP's directives look like comments.
                ('!', _, Self::Fortran | Self::FixedFortran) if chars.peek() != Some(&'$') => break,
                _ if c.is_whitespace() => {}
                _ => {
                    code.push(c);
                    quote = ['"', '\''].contains(&c).then_some(c);
                }
            }
        }
        if self == Self::Python && !code.is_empty() {
            code.insert_str(0, &line[..line.len() - line.trim_start().len()]);
        }
        code
    }

    /// For each line, the number of the first line of its statement.
    fn first_lines(self, text: &str) -> Vec<u32> {
        let (mut start, mut goes_on) = (1, false);
        let first = |((raw, code), number): ((&str, String), u32)| {
            if code.is_empty() {
                return number;
            }
            match self {
                Self::Fortran if goes_on => {}
                Self::FixedFortran if is_continuation(raw) => {}
                _ => start = number,
            }
            goes_on = code.ends_with('&');
            start
        };
        let lines = text.lines().zip(self.code_lines(text));
        lines.zip(1..).map(first).collect()
    }
}

/// Finds the first line of a continued Fortran statement, where gfortran names the last.
#[derive(Default)]
pub struct StatementStarts(FxHashMap<String, Vec<u32>>);

impl StatementStarts {
    pub fn of(&mut self, path: &str, line: u32) -> u32 {
        let language = Language::of(path);
        if language.is_fortran() && !self.0.contains_key(path) {
            let text = std::fs::read(path).unwrap_or_default();
            let starts = language.first_lines(&String::from_utf8_lossy(&text));
            self.0.insert(path.to_owned(), starts);
        }
        let starts = self.0.get(path).zip(line.checked_sub(1));
        *(starts.and_then(|(starts, at)| starts.get(at as usize))).unwrap_or(&line)
    }
}

/// In a map, a Fortran main program has this before its name.
pub const FORTRAN_MAIN: &str = "MAIN__.";

/// A symbol of gfortran's as the source has it: `__comm_MOD_halo` is `comm::halo`.
pub fn fortran_name(symbol: &str) -> String {
    let in_module = symbol
        .strip_prefix("__")
        .and_then(|it| it.split_once("_MOD_"));
    match in_module {
        Some((module, name)) => format!("{module}::{name}"),
        None if symbol == "MAIN__" => "main".to_owned(),
        None => {
            // The code of a procedure with `entry` statements is in `master.0.name`.
            let entries = symbol
                .strip_prefix("master.")
                .and_then(|it| it.rsplit('.').next());
            let plain = entries
                .or(symbol.strip_prefix(FORTRAN_MAIN))
                .or(symbol.strip_suffix('_'));
            plain.unwrap_or(symbol).to_owned()
        }
    }
}

fn is_continuation(line: &str) -> bool {
    (line.strip_prefix("     ")).is_some_and(|rest| !rest.starts_with([' ', '0']))
}

#[cfg(test)]
mod tests {
    use super::Language::*;

    #[test]
    fn comments_and_spaces_go_and_strings_stay() {
        let c = "a = 1; /* one\r\n two */ b = \"// \\\" c\"; // three\n";
        assert_eq!(C.code_lines(c), ["a=1;", "b=\"// \\\" c\";"]);
        let fortran = "x = '!' ! one\n!$omp do\n";
        assert_eq!(Fortran.code_lines(fortran), ["x='!'", "!$ompdo"]);
        assert_eq!(FixedFortran.code_lines("c one\n  x = 1"), ["", "x=1"]);
        assert_eq!(Python.code_lines("  x = 1 # one\n  # two"), ["  x=1", ""]);
    }

    #[test]
    fn a_continued_statement_starts_at_its_first_line() {
        let free = "x = 1\ncall f(a, & ! one\n! two\n  b, &\n  c)\ny = 2";
        assert_eq!(Fortran.first_lines(free), [1, 2, 3, 2, 2, 6]);
        let fixed = "      x = 1\n      call f(a,\n     >   b)";
        assert_eq!(FixedFortran.first_lines(fixed), [1, 2, 2]);
    }
}
