//! Keeps each source as it was compiled, so that an old build can be recorded after an edit.

use std::fs;
use std::path::Path;

use provscope_trace::hooks::{COMPILED, compiled_name};
use provscope_trace::map::SourceFile;
use provscope_trace::source::is_system;

/// A failure only costs a later run its copy, so it must not fail the build.
pub fn keep(files: &[SourceFile]) {
    let Some(directory) = std::env::var_os(COMPILED) else {
        return;
    };
    for file in files.iter().filter(|file| !is_system(&file.path)) {
        let copy = file
            .md5
            .map(|md5| Path::new(&directory).join(compiled_name(md5)));
        if let Some(copy) = copy.filter(|copy| !copy.exists()) {
            let draft = copy.with_extension(std::process::id().to_string());
            let saved = fs::copy(&file.path, &draft).and_then(|_| fs::rename(&draft, copy));
            _ = saved.or_else(|_| fs::remove_file(draft));
        }
    }
}
