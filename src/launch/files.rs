//! Hashes the files that a job read and wrote, and copies those that are short texts.
//!
//! The ranks only note what they open. So each file is read once, and not in the user's process.

use std::fs;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use provscope_trace::format::{self, RunReader, layout};
use provscope_trace::surroundings::{File, Role};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::uses::{Left, Used};
use crate::os::output::{say, write_bytes};

const MAX_COPY: u64 = 1 << 20;
const MAX_COPIES: u64 = 64 << 20;
/// A larger input is known by its size and time, since the job may have read only a little of it.
const MAX_HASHED_INPUT: u64 = 1 << 30;

/// An interpreter's input is its source, so nothing is copied without `copy_sources`.
pub fn of(run: &RunReader, uses: Vec<Used>, copy_sources: bool) -> Result<Vec<File>> {
    let (mut files, mut copied, own) = (Vec::new(), 0, run.path.canonicalize()?);
    for used in uses {
        let path = &used.path;
        let file = |role, hash| File {
            name: used.name.clone(),
            path: path.to_string_lossy().into_owned(),
            role,
            rank: used.rank,
            hash,
        };
        if used.is_changed_input {
            say(&format!(
                "the job changed its own input, {}",
                path.display()
            ));
            files.push(file(Role::Input, None));
        }
        let (role, start, len) = match used.left {
            Left::Input(state) if state.0 > MAX_HASHED_INPUT => {
                let hash = xxh3_64(format!("{state:?}").as_bytes());
                files.push(file(Role::Input, Some(hash)));
                continue;
            }
            Left::Input((len, _)) => (Role::Input, 0, len),
            Left::Output { start, len } => (Role::Output, start, len),
            Left::LostOutput => {
                files.push(file(Role::Output, None));
                continue;
            }
            Left::Nothing => continue,
        };
        let may_copy =
            copy_sources && !is_hidden(path, &own) && len <= MAX_COPY && copied < MAX_COPIES;
        let Ok((hash, text)) = read(path, start, may_copy) else {
            files.extend((role == Role::Output).then(|| file(role, None)));
            continue;
        };
        let file = file(role, Some(hash));
        if may_copy && !text.contains(&0) {
            copied += text.len() as u64;
            fs::create_dir_all(layout::sources(&run.path))?;
            write_bytes(
                &layout::source(&run.path, &file.path),
                &format::encode_file(&text),
            )?;
        }
        files.push(file);
    }
    Ok(files)
}

/// Keys and passwords are kept in hidden files and folders. Those that hold the `run` do not count.
fn is_hidden(path: &Path, run: &Path) -> bool {
    let apart = path.ancestors().take_while(|it| !run.starts_with(it));
    (apart.filter_map(Path::file_name)).any(|name| name.as_bytes().starts_with(b"."))
}

/// The hash of a file from `start` on, and those bytes if they are to be kept.
fn read(path: &Path, start: u64, keeps: bool) -> io::Result<(u64, Vec<u8>)> {
    let mut file = BufReader::with_capacity(1 << 20, fs::File::open(path)?);
    file.seek(SeekFrom::Start(start))?;
    let (mut hasher, mut kept) = (Xxh3Default::new(), Vec::new());
    while let piece @ [_, ..] = file.fill_buf()? {
        hasher.update(piece);
        kept.extend_from_slice(if keeps { piece } else { &[] });
        let len = piece.len();
        file.consume(len);
    }
    Ok((hasher.digest(), kept))
}
