//! How a binary was built, by its own account: its compilers, their flags and its sources.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

use addr2line::gimli::{self, EndianSlice, NativeEndian};
use object::{Object, ObjectSection};
use provscope_trace::source::is_system;

use crate::toolchain::SearchPath;

/// How the flags start that can change a result.
const TELLING: [&str; 6] = ["-O", "-f", "-m", "-D", "-U", "-std"];

#[derive(Default)]
pub struct Build {
    pub compilers: BTreeSet<String>,
    pub flags: BTreeSet<String>,
    /// By where the compiler looked for their headers.
    pub sources: BTreeMap<SearchPath, BTreeSet<String>>,
}

type Bytes<'a> = EndianSlice<'a, NativeEndian>;

/// Empty as far as the binary is stripped or unreadable.
pub fn of(binary: &Path) -> Build {
    let mut build = Build::default();
    let mut read = || {
        let bytes = object::ReadCache::new(File::open(binary).ok()?);
        let file = object::File::parse(&bytes).ok()?;
        let section = |name| file.section_by_name(name)?.uncompressed_data().ok();
        let comment = section(".comment").unwrap_or_default();
        let comments = String::from_utf8_lossy(&comment).into_owned();
        let compilers = comments
            .split('\0')
            .filter(|it| !it.is_empty() && !it.starts_with("Linker"));
        build.compilers.extend(compilers.map(str::to_owned));
        let wanted =
            |id: gimli::SectionId| !id.name().contains("loc") && !id.name().contains("macro");
        let load = |id| {
            Ok::<_, ()>(
                wanted(id)
                    .then(|| section(id.name()))
                    .flatten()
                    .unwrap_or_default(),
            )
        };
        let sections = gimli::DwarfSections::<Cow<[u8]>>::load(load).ok()?;
        let dwarf = sections.borrow(|bytes| EndianSlice::new(bytes, NativeEndian));
        let mut units = dwarf.units();
        while let Some(header) = units.next().ok()? {
            build.add(dwarf.unit(header).ok()?.unit_ref(&dwarf));
        }
        Some(())
    };
    read();
    build
}

impl Build {
    fn add(&mut self, unit: gimli::UnitRef<Bytes>) -> Option<()> {
        let text = |value| Some(unit.attr_string(value).ok()?.to_string_lossy().into_owned());
        let producer = unit
            .entries()
            .next_dfs()
            .ok()??
            .attr_value(gimli::DW_AT_producer);
        // Clang writes these flags as two words.
        let producer = producer
            .and_then(text)
            .unwrap_or_default()
            .replace("-D ", "-D")
            .replace("-U ", "-U");
        let is_telling =
            |word: &&str| TELLING.iter().any(|it| word.starts_with(it)) && !word.contains('/');
        let flags = producer.split(' ').filter(is_telling);
        self.flags.extend(
            flags
                .filter(|it| !it.starts_with("-frandom-seed") && !it.starts_with("-fplugin"))
                .map(str::to_owned),
        );

        let header = unit.line_program.as_ref()?.header();
        let base = unit
            .comp_dir
            .map(|it| it.to_string_lossy().into_owned())
            .unwrap_or_default();
        let search = SearchPath::recorded(&producer, base.as_ref());
        let sources = self.sources.entry(search).or_default();
        for file in header.file_names() {
            let directory = file
                .directory(header)
                .filter(|_| file.directory_index() != 0)
                .and_then(text);
            let path = Path::new(&base)
                .join(directory.unwrap_or_default())
                .join(text(file.path_name())?);
            let name = path.to_string_lossy();
            if !is_system(&name) {
                sources.insert(name.into_owned());
            }
        }
        Some(())
    }
}
