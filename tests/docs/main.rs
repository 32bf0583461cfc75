//! Runs the manual's commands, and follows its links.

#[path = "../harness/mod.rs"]
mod harness;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clap::CommandFactory;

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
        if let Some(next) = command.strip_prefix("cd ") {
            directory = next;
            continue;
        }
        let line = format!("cd {directory} && {command} 2>&1");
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
    follow("docs/guide/tutorial.md");
}

#[test]
fn every_link_leads_to_a_file_or_heading_and_the_readme_lists_every_page() {
    let docs: Vec<PathBuf> = ["guide", "reference", "internals"]
        .iter()
        .flat_map(|part| fs::read_dir(repo("docs").join(part)).unwrap())
        .map(|entry| entry.unwrap().path())
        .collect();
    let readme = fs::read_to_string(repo("README.md")).unwrap();
    for page in &docs {
        let link = page.strip_prefix(repo("")).unwrap().display();
        assert!(readme.contains(&format!("({link})")), "{page:?}");
    }
    for page in docs
        .into_iter()
        .chain(["README.md", "ARCHITECTURE.md", "exs/README.md"].map(repo))
    {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1);
        let links = links.filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            assert!(leads_somewhere(&page, link), "{link} in {page:?}");
        }
    }
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        file => page.with_file_name(file),
    };
    let is_heading = |line: &str| {
        let title = line.trim_start_matches('#').trim().to_lowercase();
        let title = title.replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "");
        line.starts_with('#') && title.replace(' ', "-") == anchor
    };
    match anchor {
        "" => target.exists(),
        _ => fs::read_to_string(target).is_ok_and(|text| text.lines().any(is_heading)),
    }
}

/// Both ways, so that no flag is added unseen, and none that was promised goes.
#[test]
fn the_table_of_flags_is_what_the_commands_take() {
    let provscope = provscope::commands::Cli::command();
    let viewer = provscope::commands::view::Args::command();
    let page = fs::read_to_string(repo("docs/reference/commands.md")).unwrap();
    let mut taken = BTreeSet::new();
    for command in provscope.get_subcommands().chain([&viewer]) {
        let name = command.get_name();
        assert!(page.contains(name), "{name}");
        let flags = command.get_arguments().filter_map(clap::Arg::get_long);
        taken.extend(flags.map(|flag| (name, flag)));
    }
    let mut listed = BTreeSet::new();
    for row in page.lines().filter(|line| line.starts_with("| `-")) {
        let cells: Vec<_> = row.split('|').collect();
        let flag = cells[1]
            .split("--")
            .nth(1)
            .unwrap()
            .split([' ', '`'])
            .next();
        let commands = cells[2].split('`').skip(1).step_by(2);
        // The compilers take any argument, and pick their filters out themselves.
        let commands = commands.filter(|name| !["cc", "c++"].contains(name));
        listed.extend(commands.map(|name| (name, flag.unwrap())));
    }
    assert_eq!(taken, listed);
}
