//! Runs the `console` blocks of the README and the guide, each page in a fresh copy of `exs/`.
//!
//! ```text
//! $ command          must exit 0, unless a status is given below it
//! a line of output   must be printed, after the lines above it
//! ...                stands for lines that are left out
//! ^C                 the command hangs, and is interrupted
//! [exit status 1]
//! ```

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Lab, Mpi, PROVSCOPE, Ran, repo, wait_until};
use crate::pages;

/// Without a terminal the viewer acts as `diff`, and each pair that the manual opens has diverged.
const VIEWER_STATUS: i32 = 1;

#[derive(Default)]
struct Step<'a> {
    command: &'a str,
    output: Vec<&'a str>,
    hangs: bool,
    status: i32,
}

fn steps(page: &str) -> Vec<Step<'_>> {
    let blocks = page.split("```console\n").skip(1);
    let mut steps: Vec<Step> = Vec::new();
    for line in blocks.flat_map(|block| block.lines().take_while(|line| *line != "```")) {
        if let Some(command) = line.strip_prefix("$ ") {
            let is_viewer = command.starts_with("provscope-tui ");
            steps.push(Step {
                command,
                status: if is_viewer { VIEWER_STATUS } else { 0 },
                ..Step::default()
            });
            continue;
        }
        let step = steps.last_mut().unwrap();
        match line.strip_prefix("[exit status ") {
            Some(status) => step.status = status.trim_end_matches(']').parse().unwrap(),
            None if line == "^C" => step.hangs = true,
            None if line == "..." => {}
            None => step.output.push(line),
        }
    }
    steps
}

/// A lab with the examples, in which `provscope`, `mpicc` and `mpirun` go by their plain names.
fn checkout() -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    let bin = lab.path("bin");
    fs::create_dir(&bin).unwrap();
    for tool in ["mpicc", "mpirun"] {
        symlink(which::which(lab.mpi.tool(tool)).unwrap(), bin.join(tool)).unwrap();
    }
    let binaries = Path::new(PROVSCOPE).parent().unwrap().display();
    let inherited = std::env::var("PATH").unwrap();
    let lab = lab.env("PATH", &format!("{}:{binaries}:{inherited}", bin.display()));
    lab.run(&["cp", "-r", repo("exs").to_str().unwrap(), "."])
        .succeeds();
    lab.library();
    lab
}

/// Runs the guide's one hanging job, and presses Ctrl-C once it is stuck.
fn interrupt(lab: &Lab, script: &str) -> Ran {
    let mut job = lab.command("timeout");
    let limit = crate::harness::RUN_SECONDS.to_string();
    job.args([
        "--foreground",
        "--kill-after=10",
        &limit,
        "sh",
        "-c",
        script,
    ]);
    let job = job.stdout(Stdio::piped()).spawn().unwrap();
    // Each of the three ranks has then begun its sixth call, from which it never returns.
    wait_until("the job is stuck", || {
        let info = lab.provscope(&["info", "exs/census/hung"]).stdout;
        let words = |line: &str| line.split_whitespace().eq(["MPI", "calls:", "18"]);
        info.lines().any(words)
    });
    kill_process(Pid::from_child(&job), Signal::INT).unwrap();
    let output = job.wait_with_output().unwrap();
    Ran {
        command: script.into(),
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::new(),
    }
}

fn follow(page: &Path) {
    let text = fs::read_to_string(page).unwrap();
    let steps = steps(&text);
    assert!(steps.len() >= 3, "{page:?} has no transcript");
    let lab = checkout();
    // Each command gets its own shell, so the commands that change the shell's state are repeated.
    let mut setup = String::new();
    for step in steps {
        let command = step.command;
        let ran = if step.hangs {
            interrupt(&lab, &format!("{setup}exec {command} 2>&1"))
        } else {
            lab.run(&["sh", "-c", &format!("{setup}{command} 2>&1")])
        };
        let ran = ran.exits(step.status);
        let mut printed = ran.stdout.lines();
        for line in step.output {
            assert!(printed.any(|found| found == line), "no `{line}` from {ran}");
        }
        if command.starts_with("cd ") || command.starts_with("export ") {
            setup += &format!("{command} && ");
        }
    }
}

#[test]
fn the_readme_works_as_shown() {
    follow(&repo("README.md"));
}

#[test]
fn every_page_of_the_guide_works_as_shown() {
    // `make install-test` runs the commands of that page, which take minutes.
    let pages = pages("guide").into_iter();
    for page in pages.filter(|page| !page.ends_with("install.md")) {
        follow(&page);
    }
}
