//! Where a compiler looked for headers, from its command line to the debug information and back.

use std::ffi::OsString;

/// GCC records a plugin's arguments, but not these flags. The plugin ignores this one.
const FOR_GCC: &str = "-fplugin-arg-libprovscope_plugin-headers=";

const DIRECTORY_FLAGS: [&str; 2] = ["-I", "-iquote"];

/// Names a header that no source does.
const HEADER_FLAG: &str = "-include";

#[derive(Default)]
pub struct SearchPath {
    pub directories: Vec<String>,
    pub headers: Vec<String>,
}

impl SearchPath {
    /// From the command line that a compiler put in its debug information.
    pub fn recorded(producer: &str) -> Self {
        let producer = producer.replace(FOR_GCC, "").replace("\\ ", "\0");
        let mut found = Self::default();
        for (flag, path) in flags(producer.split(' ')) {
            let list = match flag {
                HEADER_FLAG => &mut found.headers,
                _ => &mut found.directories,
            };
            list.push(path.replace('\0', " "));
        }
        found
    }
}

/// The arguments that make GCC record what clang does unasked, with spaces escaped as clang's are.
pub(super) fn for_gcc(arguments: &[OsString]) -> Vec<String> {
    let flags = flags(arguments.iter().filter_map(|it| it.to_str()));
    Vec::from_iter(flags.map(|(flag, path)| format!("{FOR_GCC}{flag}{}", path.replace(' ', "\\ "))))
}

/// Each flag with its path, which is the rest of its word or else the next.
fn flags<'a>(
    mut words: impl Iterator<Item = &'a str>,
) -> impl Iterator<Item = (&'static str, &'a str)> {
    std::iter::from_fn(move || {
        let (flag, rest) = words.find_map(|word| {
            let mut all = DIRECTORY_FLAGS.into_iter().chain([HEADER_FLAG]);
            all.find_map(|flag| Some((flag, word.strip_prefix(flag)?)))
        })?;
        Some((flag, if rest.is_empty() { words.next()? } else { rest }))
    })
}
