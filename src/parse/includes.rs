//! The lines of a source that include another file.

use provscope_trace::source::Language;

pub struct Include<'a> {
    pub name: &'a str,
    /// If not, it is in angle brackets, and the compiler does not look beside the source.
    pub is_quoted: bool,
}

/// C's `#include` and Fortran's `include`, whether or not they lie under a false `#if`.
pub fn includes(text: &str, language: Language) -> impl Iterator<Item = Include<'_>> {
    text.lines().filter_map(move |line| include(line, language))
}

fn include(line: &str, language: Language) -> Option<Include<'_>> {
    let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
    let line =
        (line.strip_prefix('#').map(str::trim_start)).or(language.is_fortran().then_some(line))?;
    let (word, rest) = line.split_at_checked("include".len())?;
    word.eq_ignore_ascii_case("include").then_some(())?;
    let (opening, rest) = rest.trim_start().split_at_checked(1)?;
    let (closing, is_quoted) = match opening {
        "\"" | "'" => (opening, true),
        "<" => (">", false),
        _ => return None,
    };
    let (name, _) = rest.split_once(closing)?;
    Some(Include { name, is_quoted })
}
