//! Finds an MPI installation, and tells which one a program uses.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use object::elf::DT_SONAME;
use object::read::elf::ElfFile64;

use provscope_trace::mpi_library::is_mpi_library;

use super::libraries::RECORDER;
use super::{Language, tool};

const VARIABLE: &str = "PROVSCOPE_MPICC";
/// The default, and the names under which Debian installs both MPIs at once.
const WRAPPERS: [&str; 3] = ["mpicc", "mpicc.openmpi", "mpicc.mpich"];

pub struct Mpi {
    /// The C compiler wrapper.
    pub wrapper: PathBuf,
}

impl Mpi {
    /// The one that the user names, or else the first of `hints`, or else the default.
    pub fn find(hints: &[PathBuf]) -> Result<Self> {
        let wrapper = (tool::named_by(VARIABLE)?.or_else(|| hints.first().cloned()))
            .or_else(|| which::which("mpicc").ok());
        let wrapper = wrapper.with_context(|| {
            format!(
                "no mpicc is on PATH; install an MPI (Debian, Ubuntu: libopenmpi-dev and \
                 openmpi-bin, or libmpich-dev and mpich), or name its wrapper in {VARIABLE}"
            )
        })?;
        Ok(Self { wrapper })
    }

    /// The installation whose library has this soname. The wrappers in `hints` are tried first.
    fn providing(soname: &str, hints: &[PathBuf]) -> Result<Self> {
        let wrappers: Vec<_> = match tool::named_by(VARIABLE)? {
            Some(wrapper) => vec![wrapper],
            None => (hints.iter().cloned())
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

    /// The recorder for this MPI, which is built on first use.
    pub fn recorder(&self) -> Result<PathBuf> {
        if let Some(path) = RECORDER.shipped(&self.soname()?) {
            return Ok(path);
        }
        let version = tool::file_name(&self.library()?);
        RECORDER.cached_or_built(&version, || Ok(self.wrapper.clone()))
    }

    /// The flags that the wrapper adds to a compiler's.
    pub fn flags(&self, language: Language) -> Result<Vec<String>> {
        let words = self.command_line(language)?.into_iter();
        Ok(words.skip_while(|word| !word.starts_with('-')).collect())
    }

    /// The compiler that the wrapper runs. A compiler cache may come before it.
    pub fn compiler(&self, language: Language) -> Result<String> {
        let words = self.command_line(language)?.into_iter();
        let last = words.take_while(|word| !word.starts_with('-')).last();
        last.context("the MPI's compiler wrapper names no compiler")
    }

    fn command_line(&self, language: Language) -> Result<Vec<String>> {
        let wrapper = match language {
            Language::C => self.wrapper.clone(),
            Language::Cxx => tool::sibling(&self.wrapper, "mpicxx"),
            Language::Fortran => tool::sibling(&self.wrapper, "mpif90"),
        };
        Ok(shell_words::split(&tool::output_of(
            Command::new(wrapper).arg("-show"),
        )?)?)
    }

    /// The shared library that the wrapper links, with links resolved.
    fn library(&self) -> Result<PathBuf> {
        let flags = self.flags(Language::C)?;
        let values = |prefix| flags.iter().filter_map(move |it| it.strip_prefix(prefix));
        let files = values("-l").map(|name| format!("lib{name}.so"));
        for file in files.filter(|file| is_mpi_library(file)) {
            let mut paths = values("-L").map(|directory| Path::new(directory).join(&file));
            let found = match paths.find(|path| path.exists()) {
                Some(path) => path,
                None => {
                    let flag = format!("-print-file-name={file}");
                    let path = tool::output_of(Command::new(&self.wrapper).arg(flag))?;
                    path.trim_end().into()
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

    /// The name by which programs ask for the library. It identifies the ABI.
    pub fn soname(&self) -> Result<String> {
        let library = self.library()?;
        let bytes = object::ReadCache::new(std::fs::File::open(&library)?);
        let elf = ElfFile64::<object::Endianness, _>::parse(&bytes)?;
        let table = elf.elf_dynamic_table()?;
        let entry = (table.iter().find(|entry| entry.tag == DT_SONAME))
            .with_context(|| format!("{} has no soname", library.display()))?;
        Ok(String::from_utf8_lossy(table.string(entry)?).into_owned())
    }
}

/// The recorder for the MPI with this soname. A shipped one needs no compiler wrapper, which
/// compute nodes may lack.
pub fn recorder_for(soname: &str, hints: &[PathBuf]) -> Result<PathBuf> {
    let built = || Mpi::providing(soname, hints)?.recorder();
    RECORDER.shipped(soname).map_or_else(built, Ok)
}

/// Each library that a program loads at its start, by its soname, and where the loader finds it.
pub fn libraries_of(program: &Path) -> Vec<(String, Option<PathBuf>)> {
    let listing = tool::output_of(Command::new("ldd").arg(program)).unwrap_or_default();
    let entries = listing
        .lines()
        .filter_map(|line| line.trim().split_once(" => "));
    let path = |found: &str| found.rsplit_once(" (0x").map(|(path, _)| path.into());
    (entries.map(|(name, found)| (name.to_owned(), path(found)))).collect()
}

/// The soname of a program's MPI, and the wrapper that is installed beside that library.
pub fn linked_with(program: &Path) -> Option<(String, Option<PathBuf>)> {
    let mut libraries = libraries_of(program).into_iter();
    let (soname, path) = libraries.find(|(name, _)| is_mpi_library(name))?;
    let wrapper = path.and_then(|path| Some(path.parent()?.with_file_name("bin/mpicc")));
    Some((soname, wrapper.filter(|wrapper| wrapper.exists())))
}
