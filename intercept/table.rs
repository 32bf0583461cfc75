//! Reads `functions.txt`, for the build script and for the test that checks it.

use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Recorded,
    Harmless,
    Gap,
}

/// The first pattern that matches decides. A function that none matches is a gap.
pub fn class(function: &str) -> Class {
    let name = function.strip_suffix("_c").unwrap_or(function);
    let name = name.strip_prefix("MPI_").unwrap_or(name);
    let lines = include_str!("functions.txt").lines();
    let mut class = Class::Gap;
    for word in lines
        .filter(|line| !line.starts_with('#'))
        .flat_map(str::split_whitespace)
    {
        match (word, word.split_once('*')) {
            ("[recorded]", _) => class = Class::Recorded,
            ("[harmless]", _) => class = Class::Harmless,
            ("[gap]", _) => class = Class::Gap,
            (_, Some((start, end))) if name.starts_with(start) && name.ends_with(end) => {
                return class;
            }
            _ if word == name => return class,
            _ => {}
        }
    }
    Class::Gap
}

/// The functions of MPI's C interface in a listing by `nm`. Names in capitals are Fortran's.
pub fn functions_in(listing: &str) -> BTreeSet<String> {
    let functions = listing.lines().filter_map(|line| {
        let [_, "T" | "W", name] = line.split([' ', '@']).take(3).collect::<Vec<_>>()[..] else {
            return None;
        };
        let rest = name.strip_prefix("MPI_").or(name.strip_prefix("MPIX_"))?;
        rest.contains(char::is_lowercase).then(|| name.to_owned())
    });
    functions.collect()
}
