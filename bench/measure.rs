//! Times commands in turn, so that a slow minute on the machine falls on all of them alike.

use std::fmt;
use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use crate::harness::Lab;

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    pub seconds: f64,
    /// The peak resident memory of the largest process.
    pub megabytes: f64,
}

impl Cost {
    pub fn over(self, baseline: Self) -> f64 {
        self.seconds / baseline.seconds
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.2} s, {:.0} MB", self.seconds, self.megabytes)
    }
}

pub fn row(what: impl fmt::Display, baseline: impl fmt::Display, measured: impl fmt::Display) {
    println!("| {what} | {baseline} | {measured} |");
}

pub fn rounds() -> usize {
    std::env::var("ROUNDS").map_or(5, |rounds| rounds.parse().expect("ROUNDS is a number"))
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// What a command cost in each round.
pub struct Series(Vec<Cost>);

impl Series {
    pub fn median(&self) -> Cost {
        Cost {
            seconds: median(self.0.iter().map(|cost| cost.seconds)),
            megabytes: median(self.0.iter().map(|cost| cost.megabytes)),
        }
    }

    /// Compares round by round, since the machine's speed drifts.
    pub fn over(&self, baseline: &Self) -> Ratio {
        let pairs = self.0.iter().zip(&baseline.0);
        let ratios = pairs.map(|(cost, baseline)| cost.over(*baseline));
        Ratio {
            median: median(ratios.clone()),
            least: ratios.clone().fold(f64::MAX, f64::min),
            most: ratios.fold(0.0, f64::max),
            of_fastest: self.fastest() / baseline.fastest(),
        }
    }

    fn fastest(&self) -> f64 {
        let seconds = self.0.iter().map(|cost| cost.seconds);
        seconds.fold(f64::MAX, f64::min)
    }
}

pub struct Ratio {
    pub median: f64,
    least: f64,
    most: f64,
    /// Of each command's fastest round, which the machine disturbed least.
    of_fastest: f64,
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{:.2}x ({:.2} to {:.2}; fastest {:.2})",
            self.median, self.least, self.most, self.of_fastest
        )
    }
}

/// Runs the shell commands in turn, each after `prepare`, which is not timed. They must not depend
/// on one another, since every second round goes backwards: no command always follows the same one.
pub fn in_rounds<const N: usize>(
    lab: &Lab,
    rounds: usize,
    prepare: &str,
    commands: [&str; N],
) -> [Series; N] {
    let mut series = commands.map(|_| Series(Vec::new()));
    let mut order = Vec::from_iter(0..N);
    for _ in 0..rounds {
        for &index in &order {
            once(lab, prepare);
            series[index].0.push(once(lab, commands[index]));
        }
        order.reverse();
    }
    series
}

/// The median cost of each shell command.
pub fn interleaved<const N: usize>(lab: &Lab, commands: [&str; N]) -> [Cost; N] {
    in_rounds(lab, rounds(), ":", commands).map(|series| series.median())
}

/// Runs a shell command, and leaves what it printed in the file `output`.
pub fn once(lab: &Lab, command: &str) -> Cost {
    let output = File::create(lab.path("output")).unwrap();
    let mut shell = lab.command("timeout");
    shell.args([
        "900",
        "/usr/bin/time",
        "-qf%M",
        "-opeak",
        "sh",
        "-ec",
        command,
    ]);
    shell.stdout(output.try_clone().unwrap()).stderr(output);
    let started = Instant::now();
    let status = shell.status().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    assert!(status.success(), "`{command}`: {status}\n{}", printed(lab));
    let kilobytes: f64 = fs::read_to_string(lab.path("peak"))
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    Cost {
        seconds,
        megabytes: kilobytes / 1024.0,
    }
}

pub fn printed(lab: &Lab) -> String {
    String::from_utf8_lossy(&fs::read(lab.path("output")).unwrap()).into_owned()
}

pub fn bytes_under(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|entry| bytes_under(&entry.unwrap().path()))
            .sum(),
        Err(_) => path.metadata().unwrap().len(),
    }
}

/// Each run's blocks, over all ranks.
pub fn blocks(report: &serde_json::Value) -> [u64; 2] {
    let ranks = report["ranks"].as_array().unwrap();
    [0, 1].map(|side| {
        ranks
            .iter()
            .map(|rank| rank["blocks"][side].as_u64().unwrap())
            .sum()
    })
}
