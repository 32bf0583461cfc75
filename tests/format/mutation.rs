//! Edits a checked-in pair of runs and puts it through every reader. The fuzzer uses this too.
//!
//! Checksums are made right again after an edit, as a stranger could, or nothing behind them
//! would ever be reached.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use provscope::align::{Alignment, Findings, Navigator, Target};
use provscope::parse;
use provscope::progress::Progress;
use provscope::report::{self, Format};
use provscope_trace::map::Module;
use provscope_trace::stream::{ChunkWriter, Ending, Pieces, Stream};

/// Which file, which change, where (two bytes), and a byte.
pub const EDIT_LEN: usize = 5;

const PAIRS: [(&str, [&str; 2]); 6] = [
    ("tests/format/format-1/plain", ["a", "b"]),
    ("tests/format/format-1/threaded", ["a", "b"]),
    ("tests/format/format-1/killed", ["a", "b"]),
    ("tests/format/format-1/calls-only", ["a", "b"]),
    ("tests/text/runs/every-call", ["run_orig", "run_replay"]),
    ("tests/text/runs/shapes", ["run_replay", "run_orig"]),
];

/// The first byte of `input` picks a pair, and the rest are edits to its second run.
pub fn compare_edited(repository: &Path, input: &[u8]) -> Result<()> {
    let (pair, edits) = input.split_first().unwrap_or((&0, &[]));
    let (pair, [first, second]) = PAIRS[usize::from(*pair) % PAIRS.len()];
    let scratch = tempfile::tempdir()?;
    let edited = scratch.path().join("edited");
    let files = copy(&repository.join(pair).join(second), &edited)?;
    let mut map_edits = Vec::new();
    for &[file, how, high, low, byte] in edits.as_chunks::<EDIT_LEN>().0 {
        let edit = Edit {
            how,
            at: u16::from_be_bytes([high, low]).into(),
            byte,
        };
        match &files[usize::from(file) % files.len()] {
            map if map.extension().is_some_and(|ending| ending == "map") => map_edits.push(edit),
            file => edit.apply_to_file(file)?,
        }
    }

    let progress = Progress::default();
    let mut runs = parse::open_pair(
        [&repository.join(pair).join(first), &edited],
        None,
        &progress,
    )?;
    // A map keeps its name, so that the streams still refer to it.
    for module in runs.iter_mut().filter_map(|run| run.modules.first_mut()) {
        let mut bytes = module.map.encode();
        map_edits.iter().for_each(|edit| edit.apply(&mut bytes));
        module.map = Arc::new(Module::decode(&bytes).map_err(anyhow::Error::msg)?);
    }
    let alignment = Arc::new(Alignment::new(runs, &progress)?);
    for mut navigator in (0..3).filter_map(|rank| Navigator::new(&alignment, rank)) {
        navigator.divergence(0);
        navigator.before(&Target::end());
    }
    let findings = Findings::new(&alignment, &[]);
    let save = |format| report::save(&findings, format, &scratch.path().join("report"));
    [Format::Text, Format::Json, Format::Html]
        .into_iter()
        .try_for_each(save)
}

/// Gives the files of the copy, in a fixed order.
fn copy(from: &Path, to: &Path) -> Result<Vec<PathBuf>> {
    if from.is_file() {
        fs::write(to, fs::read(from)?)?;
        return Ok(vec![to.to_owned()]);
    }
    fs::create_dir(to)?;
    let mut files = Vec::new();
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        files.extend(copy(&from.join(&name), &to.join(&name))?);
    }
    files.sort();
    Ok(files)
}

struct Edit {
    how: u8,
    at: usize,
    byte: u8,
}

impl Edit {
    fn apply(&self, bytes: &mut Vec<u8>) {
        let used = bytes
            .iter()
            .rposition(|&byte| byte != 0)
            .map_or(0, |last| last + 1);
        let at = self.at % used.max(1);
        let run = at..used.min(at + usize::from(self.byte % 32));
        match self.how % 8 {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, self.byte),
            2 => drop(bytes.drain(run)),
            3 => drop(bytes.splice(at..at, bytes[run].to_vec())),
            4 => bytes[run].fill(0xFF),
            _ => bytes
                .iter_mut()
                .skip(at)
                .take(1)
                .for_each(|old| *old = self.byte),
        }
    }

    fn apply_to_file(&self, file: &Path) -> Result<()> {
        let stream = Stream::open(file, |_| 0)?;
        let mut chunks = Vec::new();
        let mut offset = 0;
        while let Ok(Some(piece)) = stream.piece(offset) {
            offset += piece.bytes.len() as u64;
            chunks.push(piece.bytes.to_vec());
        }
        if chunks.is_empty() {
            let mut bytes = fs::read(file)?;
            self.apply(&mut bytes);
            return Ok(fs::write(file, bytes)?);
        }
        let chosen = usize::from(self.how / 8) % chunks.len();
        self.apply(&mut chunks[chosen]);
        let mut writer = ChunkWriter::new(File::create(file)?);
        chunks
            .iter()
            .try_for_each(|chunk| writer.append(chunk, 0))?;
        if stream.ending() == Some(&Ending::Closed) {
            writer.close()?;
        }
        Ok(())
    }
}
