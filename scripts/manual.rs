//! Writes man pages and shell completions under the `share` directory that it is given.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

fn main() -> Result<()> {
    let share = PathBuf::from(std::env::args_os().nth(1).context("usage: manual SHARE")?);
    let directory = |name| fs::create_dir_all(share.join(name)).map(|()| share.join(name));
    for mut command in [
        provscope::commands::Cli::command(),
        provscope::commands::view::Args::command(),
    ] {
        let name = command.get_name().to_owned();
        clap_mangen::generate_to(command.clone(), directory("man/man1")?)?;
        for (shell, place, file) in [
            (Shell::Bash, "bash-completion/completions", name.clone()),
            (Shell::Zsh, "zsh/site-functions", format!("_{name}")),
            (
                Shell::Fish,
                "fish/vendor_completions.d",
                format!("{name}.fish"),
            ),
        ] {
            let mut out = fs::File::create(directory(place)?.join(file))?;
            clap_complete::generate(shell, &mut command, &name, &mut out);
        }
    }
    Ok(())
}
