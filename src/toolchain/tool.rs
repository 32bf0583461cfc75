//! Finds other programs, and runs them for their output.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// What the command prints, if it succeeds.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output();
    let name = command.get_program().display();
    let output = output.with_context(|| format!("cannot run {name}"))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{name} failed: {stderr}");
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The program that an environment variable names, if it is set.
pub fn named_by(variable: &str) -> Result<Option<PathBuf>> {
    let name = std::env::var_os(variable).filter(|name| !name.is_empty());
    let found = name.map(|name| {
        which::which(&name).with_context(|| {
            let name = name.display();
            format!("{variable} is `{name}`, which is not a program; correct or unset it")
        })
    });
    found.transpose()
}

/// A tool of the same installation: `mpirun.mpich` and `mpicc` give `mpicc.mpich`.
pub fn sibling(tool: &Path, name: &str) -> PathBuf {
    (tool.with_file_name(name)).with_extension(tool.extension().unwrap_or_default())
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}
