//! ProvScopeMPI's text runs. Those under `runs/` were written by that tool, from `runs/programs/`.

#[path = "../harness/mod.rs"]
mod harness;

mod frames;
mod input;
mod logs;
mod loops;
mod random;
mod samples;

use std::fs;
use std::path::{Path, PathBuf};

use provscope::align::{Alignment, Kind};
use provscope::os::progress::Progress;
use provscope::parse;

use harness::{Lab, Mpi, Ran};

const SIDES: [&str; 2] = ["run_orig", "run_replay"];

/// Aligns the two runs in `folder`.
fn align(folder: &Path) -> anyhow::Result<Alignment> {
    let progress = Progress::default();
    let [first, second] = SIDES.map(|side| folder.join(side));
    Alignment::new(
        parse::open_pair([&first, &second], None, &progress)?,
        &progress,
    )
}

/// A pair of runs in a scratch directory, to be changed.
struct Pair(Lab);

impl Pair {
    fn copy_of(sample: &str) -> Self {
        let lab = Lab::new(Mpi::OpenMpi);
        for side in SIDES {
            for file in fs::read_dir(samples::sample(sample).join(side)).unwrap() {
                let file = file.unwrap();
                lab.write(
                    &format!("{side}/{}", file.file_name().display()),
                    fs::read(file.path()).unwrap(),
                );
            }
        }
        Self(lab)
    }

    /// One rank, whose lines are given with spaces between them, and `f:3` for `f:neither:3`.
    fn of_traces(traces: [&str; 2]) -> Self {
        let lab = Lab::new(Mpi::OpenMpi);
        for (side, trace) in SIDES.into_iter().zip(traces) {
            let line = |block: &str| match block.matches(':').count() {
                1 => block.replace(':', ":neither:") + "\n",
                _ => format!("{block}\n"),
            };
            lab.write(
                &format!("{side}/.record0.tr"),
                trace.split_whitespace().map(line).collect::<String>(),
            );
        }
        Self(lab)
    }

    /// The files of both runs, in order.
    fn files(&self) -> Vec<PathBuf> {
        let listed = SIDES
            .into_iter()
            .flat_map(|side| fs::read_dir(self.0.path(side)).unwrap());
        let mut files: Vec<_> = listed.map(|file| file.unwrap().path()).collect();
        files.sort_unstable();
        files
    }

    fn edit(&self, file: impl AsRef<Path>, change: impl FnOnce(&str) -> String) {
        let path = self.0.path(file);
        fs::write(&path, change(&fs::read_to_string(&path).unwrap())).unwrap();
    }

    fn remove(&self, file: impl AsRef<Path>) {
        fs::remove_file(self.0.path(file)).unwrap();
    }

    fn align(&self) -> Alignment {
        align(&self.0.path("")).unwrap()
    }

    /// Rank 0's sites, each with its count.
    fn sites(&self) -> Vec<(Kind, String, u64)> {
        let sites = self.align().ranks.remove(0).sites.into_iter();
        sites
            .map(|site| (site.kind, site.place[0].block.clone().unwrap(), site.count))
            .collect()
    }

    fn diff(&self, flags: &[&str]) -> Ran {
        self.0
            .provscope(&[&["diff", SIDES[0], SIDES[1]], flags].concat())
    }

    fn report(&self) -> serde_json::Value {
        self.0.diff(SIDES[0], SIDES[1])
    }
}
