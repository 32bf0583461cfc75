use std::collections::BTreeSet;
use std::fs;

use clap::CommandFactory;

use crate::harness::repo;

/// A new flag must be documented, and a documented one must not be removed.
#[test]
fn the_table_of_flags_is_what_the_commands_take() {
    let provscope = provscope::commands::Cli::command();
    let viewer = provscope::commands::view::Args::command();
    let page = fs::read_to_string(repo("docs/reference/commands.md")).unwrap();
    let mut taken = BTreeSet::new();
    for command in provscope.get_subcommands().chain([&viewer]) {
        let name = command.get_name();
        assert!(page.contains(name), "{name}");
        let flags = command
            .get_arguments()
            .filter(|it| !it.is_hide_set())
            .filter_map(clap::Arg::get_long);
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
        let commands = commands.filter(|name| !["cc", "c++", "fc"].contains(name));
        listed.extend(commands.map(|name| (name, flag.unwrap())));
    }
    assert_eq!(taken, listed);
}
