//! Runs the manual's commands, and follows its links.

#[path = "../harness/mod.rs"]
mod harness;

use std::fs;
use std::path::{Path, PathBuf};

use harness::{Lab, Mpi, PROVSCOPE, repo};

/// Each `$ ` line of a page's `console` blocks, with the lines that it is shown to print.
fn transcript(page: &str) -> Vec<(&str, Vec<&str>)> {
    let blocks = page.split("```console\n").skip(1);
    let mut commands: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in blocks.flat_map(|block| block.lines().take_while(|line| *line != "```")) {
        match line.strip_prefix("$ ") {
            Some(command) => commands.push((command, Vec::new())),
            None if line == "..." => {}
            None => commands.last_mut().unwrap().1.push(line),
        }
    }
    commands
}

fn follow(page: &str) {
    let binaries = Path::new(PROVSCOPE).parent().unwrap().display();
    let lab = Lab::new(Mpi::OpenMpi);
    let path = format!(
        "{}:{binaries}:{}",
        lab.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let lab = lab.env("PATH", &path);
    fs::create_dir(lab.path("bin")).unwrap();
    let mpirun = which::which(lab.mpi.tool("mpirun")).unwrap();
    std::os::unix::fs::symlink(mpirun, lab.path("bin/mpirun")).unwrap();
    lab.run(&["cp", "-r", repo("exs").to_str().unwrap(), "."])
        .succeeds();
    lab.library();

    let text = fs::read_to_string(repo(page)).unwrap();
    let commands = transcript(&text);
    assert!(commands.len() > 3, "{page} has no transcript");
    let mut directory = ".";
    for (command, shown) in commands {
        directory = command.strip_prefix("cd ").unwrap_or(directory);
        let line = format!(
            "cd {directory} && {} 2>&1",
            if command.starts_with("cd ") {
                "true"
            } else {
                command
            }
        );
        let ran = lab.run(&["sh", "-c", &line]);
        let status = i32::from(ran.stdout.contains("Verdict: diverged"));
        let ran = ran.exits(status);
        let mut printed = ran.stdout.lines();
        for line in shown {
            assert!(printed.any(|found| found == line), "no `{line}` from {ran}");
        }
    }
}

#[test]
fn the_readme_works_as_shown() {
    follow("README.md");
}

#[test]
fn the_tutorial_works_as_shown() {
    follow("docs/tutorial.md");
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_lists_every_page() {
    let docs = fs::read_dir(repo("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let docs: Vec<PathBuf> = docs
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .collect();
    let readme = fs::read_to_string(repo("README.md")).unwrap();
    for page in &docs {
        assert!(
            readme.contains(&format!("(docs/{})", page.file_name().unwrap().display())),
            "{page:?}"
        );
    }
    for page in docs
        .into_iter()
        .chain(["README.md", "ARCHITECTURE.md", "exs/README.md"].map(repo))
    {
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for link in links.filter(|link| !link.contains("://")) {
            assert!(
                page.with_file_name(link).exists() || link.is_empty(),
                "{link} in {page:?}"
            );
        }
    }
}
