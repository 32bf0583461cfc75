//! The lines of a source that include another file.

#[derive(Clone, Copy)]
pub enum IncludeKind {
    /// `#include "name"`
    Quoted,
    /// `#include <name>`
    Angled,
    /// `include 'name'`
    Fortran,
}

/// Each name, whether or not it lies under a false `#if`.
pub fn includes(text: &str, is_fortran: bool) -> impl Iterator<Item = (&str, IncludeKind)> {
    text.lines().filter_map(move |it| include(it, is_fortran))
}

fn include(line: &str, is_fortran: bool) -> Option<(&str, IncludeKind)> {
    let line = line.trim_start_matches(['\u{feff}', ' ', '\t']);
    let directive = line.strip_prefix('#').map(str::trim_start);
    let line = directive.or(is_fortran.then_some(line))?;
    let (word, rest) = line.split_at_checked("include".len())?;
    word.eq_ignore_ascii_case("include").then_some(())?;
    let (opening, rest) = rest.trim_start().split_at_checked(1)?;
    let (closing, kind) = match (opening, directive) {
        ("\"" | "'", None) => (opening, IncludeKind::Fortran),
        ("\"", _) => (opening, IncludeKind::Quoted),
        ("<", Some(_)) => (">", IncludeKind::Angled),
        _ => return None,
    };
    Some((rest.split_once(closing)?.0, kind))
}
