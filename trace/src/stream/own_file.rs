//! A file that the recorder writes from inside a program which knows nothing of it.
//!
//! The program may close any descriptor and get its number back for a file of its own, and it may
//! run under a limit on file size. So every use checks both first.

use std::fs::{File, Metadata};
use std::io::{self, IoSlice, Write};
use std::mem::ManuallyDrop;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::{Resource, getrlimit};

/// Its clones append to one file, each write as a whole.
#[derive(Clone)]
pub struct OwnFile(Arc<Mutex<Open>>);

struct Open {
    path: PathBuf,
    identity: (u64, u64),
    /// Closed only while it is still ours.
    file: ManuallyDrop<File>,
}

impl OwnFile {
    /// Fails if the file exists.
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = open(path, true)?;
        let (path, identity) = (path.to_owned(), identity(&file.metadata()?));
        let file = ManuallyDrop::new(file);
        Ok(Self(Arc::new(Mutex::new(Open {
            path,
            identity,
            file,
        }))))
    }

    fn lock(&self) -> MutexGuard<'_, Open> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets `work` use the file, and make it `growth` bytes longer.
    pub fn with<T>(
        &self,
        growth: usize,
        work: impl FnOnce(&File) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut own = self.lock();
        let len = match own.len() {
            Some(len) => len,
            None => {
                own.file = ManuallyDrop::new(open(&own.path, false)?);
                own.len()
                    .ok_or_else(|| io::Error::other("its file was replaced"))?
            }
        };
        // Past the limit, the kernel would kill the program with SIGXFSZ.
        match getrlimit(Resource::Fsize).current {
            Some(limit) if len + growth as u64 > limit => Err(rustix::io::Errno::FBIG.into()),
            _ => work(&own.file),
        }
    }

    /// Whether `path` leads to this file. Another process may have taken its name.
    pub fn is_at(&self, path: &Path) -> bool {
        (path.metadata()).is_ok_and(|found| identity(&found) == self.lock().identity)
    }

    pub fn moved_to(&self, path: PathBuf) {
        self.lock().path = path;
    }

    pub fn clones(&self) -> usize {
        Arc::strong_count(&self.0)
    }
}

impl Write for OwnFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, parts: &[IoSlice]) -> io::Result<usize> {
        let len = parts.iter().map(|part| part.len()).sum();
        self.with(len, |file| Ok(rustix::io::writev(file, parts)?))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with(0, check_written)
    }
}

impl Open {
    /// `None` if the descriptor is no longer ours.
    fn len(&self) -> Option<u64> {
        let found = self.file.metadata().ok()?;
        (identity(&found) == self.identity).then_some(found.len())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        if self.len().is_some() {
            // SAFETY: the field is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) };
        }
    }
}

fn open(path: &Path, is_new: bool) -> io::Result<File> {
    let file = (File::options().read(true).append(true).create_new(is_new)).open(path)?;
    // A program that has closed a standard stream must not find our file in its place.
    Ok(rustix::io::fcntl_dupfd_cloexec(file, 3)?.into())
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Reports the errors that a network file system holds back until `close`, such as a full quota.
pub fn check_written(file: &File) -> io::Result<()> {
    // SAFETY: the copy of the descriptor is ours to close.
    match unsafe { libc::close(file.try_clone()?.into_raw_fd()) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
