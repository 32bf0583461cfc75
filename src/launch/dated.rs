//! Saves the results that a program names by the date, since a replay has the original's date.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result};
use provscope_trace::format::RunReader;
use provscope_trace::surroundings::Role;

use crate::os::output::say;

const YEAR: i64 = 31_556_952;
const DAY: i64 = 86_400;

pub fn save(original: &Path) -> Result<()> {
    let files = RunReader::open(original)?
        .surroundings()?
        .unwrap_or_default()
        .files;
    let here = std::env::current_dir()?;
    for file in files.iter().filter(|it| it.role == Role::Output) {
        let (path, copy) = (Path::new(&file.path), format!("{}.original", file.path));
        let name = path.strip_prefix(&here).unwrap_or(Path::new(&file.name));
        let found = path.symlink_metadata().ok().filter(fs::Metadata::is_file);
        if found.is_some_and(|it| is_dated(&name.to_string_lossy(), it.mtime()))
            && !Path::new(&copy).exists()
        {
            let save = || {
                let mut to = File::create_new(&copy)?;
                to.set_permissions(path.metadata()?.permissions())?;
                io::copy(&mut File::open(path)?, &mut to)
            };
            save().with_context(|| format!("cannot write {copy}"))?;
            say(&format!(
                "the replay may write over a file that is named by the date; saved {copy}"
            ));
        }
    }
    Ok(())
}

/// Whether a name has the year or the first digits of the Unix time, as they were around `time`.
fn is_dated(name: &str, time: i64) -> bool {
    let marks = |time: i64| [1970 + time / YEAR, time / 100_000];
    let mut marks = [time - DAY, time, time + DAY].into_iter().flat_map(marks);
    marks.any(|mark| name.contains(&mark.to_string()))
}
