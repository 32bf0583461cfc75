//! Finding an MPI installation, and the one that a command will use.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use object::read::elf::{Dyn, ElfFile64};

use super::{Language, launcher, tool};

const VARIABLE: &str = "PROVSCOPE_MPICC";
/// The default, and the names under which Debian installs both MPIs at once.
const WRAPPERS: [&str; 3] = ["mpicc", "mpicc.openmpi", "mpicc.mpich"];

pub struct Mpi {
    /// The C compiler wrapper.
    pub wrapper: PathBuf,
}

impl Mpi {
    /// The one to compile with.
    pub fn find() -> Result<Self> {
        let wrapper = tool::named_by(VARIABLE)?.or_else(|| which::which("mpicc").ok());
        let wrapper = wrapper.with_context(|| {
            format!(
                "no mpicc is on PATH; install an MPI (Debian, Ubuntu: libopenmpi-dev and \
                 openmpi-bin, or libmpich-dev and mpich), or name its wrapper in {VARIABLE}"
            )
        })?;
        Ok(Self { wrapper })
    }

    /// The installation whose library has this soname. A launcher among `programs` hints at it.
    pub fn providing(soname: &str, programs: &[PathBuf]) -> Result<Self> {
        let wrappers: Vec<_> = match tool::named_by(VARIABLE)? {
            Some(wrapper) => vec![wrapper],
            None => launcher::wrappers(programs)
                .chain(WRAPPERS.into_iter().flat_map(which::which))
                .collect(),
        };
        let mut all = wrappers.into_iter().map(|wrapper| Self { wrapper });
        all.find(|mpi| mpi.soname().is_ok_and(|own| own == soname))
            .with_context(|| {
                format!(
                    "the program uses {soname}, and the MPI compiler wrapper in {VARIABLE} or on \
                     PATH is missing or belongs to another MPI; set {VARIABLE} to the mpicc that \
                     the program was built with"
                )
            })
    }

    /// The flags that the wrapper adds to a compiler's.
    pub fn show(&self, language: Language) -> Result<Vec<String>> {
        let wrapper = match language {
            Language::C => self.wrapper.clone(),
            Language::Cxx => tool::sibling(&self.wrapper, "mpicxx"),
        };
        let words = shell_words::split(&tool::answer(Command::new(wrapper).arg("-show"))?)?;
        let flags = words.into_iter().skip_while(|word| !word.starts_with('-'));
        Ok(flags.collect())
    }

    /// The shared library that the wrapper links, with links resolved.
    pub fn library(&self) -> Result<PathBuf> {
        let flags = self.show(Language::C)?;
        let values = |prefix| {
            flags
                .iter()
                .filter_map(move |flag| flag.strip_prefix(prefix))
        };
        let files = values("-l").map(|name| format!("lib{name}.so"));
        for file in files.filter(|file| is_mpi_library(file)) {
            let found = match values("-L")
                .map(Path::new)
                .find(|at| at.join(&file).exists())
            {
                Some(directory) => directory.join(file),
                None => {
                    let question = format!("-print-file-name={file}");
                    let answer = tool::answer(Command::new(&self.wrapper).arg(question))?;
                    answer.trim_end().into()
                }
            };
            if let Ok(library) = found.canonicalize() {
                return Ok(library);
            }
        }
        bail!(
            "{} links no shared MPI library; install its development files (Debian, Ubuntu: \
             libopenmpi-dev or libmpich-dev), or name another wrapper in {VARIABLE}",
            self.wrapper.display()
        )
    }

    /// The name by which programs ask for the library, which stands for its ABI.
    pub fn soname(&self) -> Result<String> {
        let library = self.library()?;
        let bytes = object::ReadCache::new(std::fs::File::open(&library)?);
        let elf = ElfFile64::<object::Endianness, _>::parse(&bytes)?;
        let (endian, sections) = (elf.endian(), elf.elf_section_table());
        let (entries, names) = sections
            .dynamic(endian, &bytes)?
            .unwrap_or((&[], object::SectionIndex(0)));
        let entry = (entries
            .iter()
            .find(|entry| entry.tag(endian) == object::elf::DT_SONAME))
        .with_context(|| format!("{} has no soname", library.display()))?;
        let name = entry.string(endian, sections.strings(endian, &bytes, names)?)?;
        Ok(String::from_utf8_lossy(name).into_owned())
    }
}

/// The soname of the MPI that a command will use: the one that its program is linked with, or,
/// for a script or an interpreter, the one that the user names, the launcher's or the default.
pub fn soname_for(programs: &[PathBuf]) -> Result<String> {
    if let Some(soname) = programs.iter().find_map(|program| linked_mpi(program)) {
        return Ok(soname);
    }
    let launchers = || launcher::wrappers(programs).next();
    match tool::named_by(VARIABLE)?.or_else(launchers) {
        Some(wrapper) => Mpi { wrapper }.soname(),
        None => Mpi::find()?.soname(),
    }
}

/// `ldd` also sees an MPI that only one of the program's libraries asks for.
fn linked_mpi(program: &Path) -> Option<String> {
    let listing = tool::answer(Command::new("ldd").arg(program)).ok()?;
    let mut names = listing
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    names.find(|name| is_mpi_library(name)).map(str::to_owned)
}

fn is_mpi_library(name: &str) -> bool {
    name.starts_with("libmpi.so") || name.starts_with("libmpich.so")
}
