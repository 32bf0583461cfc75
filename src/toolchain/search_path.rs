//! Where a compiler looked for headers, from its command line to the debug information and back.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// GCC records a plugin's arguments, but not these flags. The plugin ignores this one.
const FOR_GCC: &str = "-fplugin-arg-libprovscope_plugin-headers=";

/// GCC hands on all its arguments in one variable, which Linux holds to 128 KiB.
const MAX_LEN_FOR_GCC: usize = 32 << 10;

const FLAGS: [&str; 5] = ["-I", "-iquote", "-isystem", "-include", "-imacros"];

#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SearchPath {
    /// Where the compiler ran.
    pub base: PathBuf,
    /// The headers that a flag includes.
    pub forced: Vec<String>,
    for_quotes: Vec<PathBuf>,
    for_all: Vec<PathBuf>,
}

impl SearchPath {
    /// From the command line that a compiler put in its debug information. Plain GCC's has none.
    pub fn recorded(producer: &str, base: &Path) -> Self {
        let producer = producer.replace(FOR_GCC, "").replace("\\ ", "\0");
        let mut found = Self {
            base: base.to_owned(),
            ..Self::default()
        };
        let mut system = Vec::new();
        for (flag, path) in flags(producer.split(' ')) {
            let path = path.replace('\0', " ");
            match flag {
                "-I" => found.for_all.push(base.join(path)),
                "-iquote" => found.for_quotes.push(base.join(path)),
                "-isystem" => system.push(base.join(path)),
                _ => found.forced.push(path),
            }
        }
        // A directory that has both flags is searched as a system's is, after the others.
        found.for_all.sort_by_key(|it| system.contains(it));
        found
    }

    /// In the compiler's order.
    pub fn directories(&self, is_quoted: bool) -> impl Iterator<Item = &PathBuf> {
        (self.for_quotes.iter().filter(move |_| is_quoted)).chain(&self.for_all)
    }
}

/// The arguments that make GCC record what clang does unasked, with spaces escaped as clang's are.
pub(super) fn for_gcc(arguments: &[OsString]) -> Vec<String> {
    let flags = flags(arguments.iter().filter_map(|it| it.to_str()));
    let flags = flags.map(|(flag, path)| format!("{FOR_GCC}{flag}{}", path.replace(' ', "\\ ")));
    let fits = |all: &Vec<String>| all.iter().map(String::len).sum::<usize>() <= MAX_LEN_FOR_GCC;
    Some(flags.collect()).filter(fits).unwrap_or_default()
}

/// Each flag with its path, which is the rest of its word or else the next.
fn flags<'a>(
    words: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = (&'static str, &'a str)> {
    // CMake names a precompiled header with `-Xclang -include -Xclang PATH`.
    let mut words = words.filter(|it| !matches!(*it, "-Xclang" | "-include-pch"));
    std::iter::from_fn(move || {
        let (flag, rest) = words.find_map(|word| {
            (FLAGS.into_iter()).find_map(|flag| Some((flag, word.strip_prefix(flag)?)))
        })?;
        Some((flag, if rest.is_empty() { words.next()? } else { rest }))
    })
}
