//! Embeds the sources of the libraries, which must be compiled for the user's MPI and compilers,
//! and hashes all sources, so that one build never trusts what another has cached.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const CRATES: [&str; 5] = ["trace", "plan", "intercept", "llvm-pass", "gcc-plugin"];

/// Maps a file's name in the embedded workspace to its path in this checkout.
type Files = BTreeMap<PathBuf, PathBuf>;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for watched in CRATES
        .iter()
        .chain(&["src", "include", "Cargo.toml", "Cargo.lock"])
    {
        println!("cargo:rerun-if-changed={watched}");
    }

    let workspace = out.join("workspace.toml");
    fs::write(&workspace, workspace_manifest()?)?;
    let mut files = Files::from([
        ("Cargo.toml".into(), workspace),
        ("Cargo.lock".into(), fs::canonicalize("Cargo.lock")?),
    ]);
    for directory in CRATES {
        add_tree(Path::new(directory), &mut files)?;
    }

    let mut code = "const SOURCES: &[(&str, &[u8])] = &[\n".to_owned();
    for (name, path) in &files {
        writeln!(code, "({name:?}, include_bytes!({path:?})),")?;
    }
    writeln!(code, "];")?;
    for (constant, others) in [
        ("PASS", &["intercept", "gcc-plugin"][..]),
        ("PLUGIN", &["intercept", "llvm-pass"]),
        ("INTERCEPT", &["plan", "llvm-pass", "gcc-plugin"]),
    ] {
        let hash = hash_without(&files, others)?;
        writeln!(code, "const {constant}_HASH: &str = \"{hash:016x}\";")?;
    }
    fs::write(out.join("sources.rs"), code)?;

    add_tree(Path::new("src"), &mut files)?;
    let hash = hash_without(&files, &["intercept"])?;
    println!("cargo:rustc-env=SOURCE_HASH={hash:016x}");
    Ok(())
}

/// Our own manifest, without the root package.
fn workspace_manifest() -> io::Result<String> {
    let mut manifest = format!("[workspace]\nresolver = \"3\"\nmembers = {CRATES:?}\n");
    let mut is_shared = false;
    for line in fs::read_to_string("Cargo.toml")?.split_inclusive('\n') {
        if line.starts_with('[') {
            is_shared = line.starts_with("[workspace.") || line.starts_with("[profile.");
        }
        if is_shared {
            manifest.push_str(line);
        }
    }
    Ok(manifest)
}

fn add_tree(directory: &Path, files: &mut Files) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if path.is_dir() {
            add_tree(&path, files)?;
        } else {
            files.insert(path.clone(), path.canonicalize()?);
        }
    }
    Ok(())
}

fn hash_without(files: &Files, directories: &[&str]) -> io::Result<u64> {
    let mut hasher = DefaultHasher::new();
    // Machines of two architectures may share a home directory.
    env::var_os("TARGET").hash(&mut hasher);
    for (name, path) in files {
        if !directories.iter().any(|it| name.starts_with(it)) {
            (name, fs::read(path)?).hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}
