//! The files, variables and libraries that the program uses. `record` reads the files afterwards.

use std::hash::{BuildHasher, Hash};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use provscope_trace::notes::{Access, MAX_TEXT, Opened, What, modified};
use rustc_hash::{FxBuildHasher, FxHashSet};
use xxhash_rust::xxh3::xxh3_64;

use crate::session::Session;
use crate::sys::loader::{each_loaded, in_signal_handler};

/// The system's own files, which are neither input nor results.
const SYSTEM_PATHS: [&str; 7] = [
    "/proc/",
    "/sys/",
    "/dev/",
    "/etc/",
    "/run/",
    "/usr/lib/",
    "/var/cache/",
];
const SYSTEM_PARTS: [&str; 2] = ["/__pycache__", "/lib/python3"];
/// Launchers and provscope set these anew for each job.
const JOB_VARIABLES: [&str; 14] = [
    "OMPI_",
    "OPAL_",
    "ORTE_",
    "PRTE_",
    "PMI",
    "HYDRA_",
    "MPI_LOCAL",
    "SLURM",
    "PALS_",
    "FLUX_",
    "JSM_",
    "PBS_",
    "PROVSCOPE_",
    "LD_PRELOAD",
];

static SEEN: Mutex<FxHashSet<u64>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));

fn is_new(key: impl Hash) -> bool {
    SEEN.lock().insert(FxBuildHasher.hash_one(key))
}

/// A regular file, with its size and time at one moment.
pub struct Found {
    pub path: PathBuf,
    pub size: u64,
    modified: i64,
}

impl Found {
    pub fn is_noted(&self, access: Access) -> bool {
        SEEN.lock()
            .contains(&FxBuildHasher.hash_one((&self.path, access)))
    }

    pub fn note_once(&self, name: &[u8], access: Access) {
        if is_new((&self.path, access)) {
            self.note(name, access);
        }
    }

    pub fn note(&self, name: &[u8], access: Access) {
        let opened = Opened {
            name,
            path: self.path.as_os_str().as_bytes(),
            access,
            size: self.size,
            modified: self.modified,
        };
        super::add(None, What::Opened(opened));
    }
}

/// The file that the program calls `name`, if it is an input or a result. `link` leads to it.
pub fn find(name: &[u8], link: &Path) -> Option<Found> {
    if name == b"/dev/stdout" || name == b"/dev/stderr" {
        super::HAS_LOST.store(true, Relaxed);
        return None;
    }
    (!in_signal_handler()).then_some(())?;
    let (now, path) = (link.metadata().ok()?, link.canonicalize().ok()?);
    (now.is_file() && is_users(&path)).then_some(())?;
    Some(Found {
        path,
        size: now.len(),
        modified: modified(&now),
    })
}

/// Notes that the program has made or removed `link`, which it calls `name`.
pub fn named(name: &[u8], link: &Path) -> Option<()> {
    (!in_signal_handler()).then_some(())?;
    let link = std::path::absolute(link).ok()?;
    let found = Found {
        path: link.parent()?.canonicalize().ok()?.join(link.file_name()?),
        size: 0,
        modified: 0,
    };
    is_users(&found.path).then(|| found.note_once(name, Access::Named))
}

fn is_users(path: &Path) -> bool {
    let text = path.to_string_lossy();
    path.as_os_str().len() <= MAX_TEXT
        && !SYSTEM_PATHS.iter().any(|it| text.starts_with(it))
        && !SYSTEM_PARTS.iter().any(|it| text.contains(it))
}

pub fn variable(name: &[u8], value: Option<&[u8]>) {
    let is_jobs = JOB_VARIABLES
        .iter()
        .any(|it| name.starts_with(it.as_bytes()));
    if !is_jobs && name.len() <= MAX_TEXT && is_new(name) {
        // A long row of digits may be a secret.
        let is_number =
            |text: &&str| text.len() <= 10 && text.parse::<f64>().is_ok_and(f64::is_finite);
        let number = value
            .and_then(|it| str::from_utf8(it).ok())
            .filter(is_number);
        let hash = value.map(xxh3_64);
        super::add(None, What::Variable { name, hash, number });
    }
}

pub(super) fn libraries(session: &Session) {
    let mut modules = Vec::new();
    each_loaded(&mut |loaded| {
        if session.rank() == 0 && loaded.path().contains(&b'/') {
            modules.push(loaded.module());
        }
    });
    for module in modules
        .iter()
        .filter(|it| it.path.len() + it.build_id.len() <= MAX_TEXT)
    {
        let (path, build_id) = (&module.path[..], &module.build_id[..]);
        super::add(None, What::Library { path, build_id });
    }
}
