//! Small crates that show what each rule rejects, and what it lets pass.

use crate::rules::{banned_imports, circles, scattered_impls, upward_imports};
use crate::source::Crate;

fn parse(files: &[(&str, &str)]) -> Crate {
    Crate::parse(&|name| Some(files.iter().find(|file| file.0 == name)?.1.to_owned()))
}

/// Two layers, with `code` in the lower one.
fn layers_with(code: &str) -> Crate {
    parse(&[
        ("lib.rs", "mod high; mod low; pub use high::Top as Lifted;"),
        (
            "high.rs",
            "pub use crate::low::Base; pub struct Top; macro_rules! shout { () => {} }",
        ),
        ("low/mod.rs", "mod inner; pub struct Base;"),
        ("low/inner.rs", code),
    ])
}

#[test]
fn an_upward_import_is_found_however_it_is_written() {
    for code in [
        "use crate::high::Top;",
        "use crate::{low::Base, high::{self}};",
        "use crate::high::*;",
        "use super::super::high::Top as Other;",
        "pub use crate::high::Top;",
        "use crate::Lifted;",
        "use crate::high::Base;",
        "fn f() { use crate::high::Top; }",
        "fn f(_: Vec<crate::high::Top>) {}",
        "fn f() { println!(\"{:?}\", [crate::high::Top]); }",
        "fn f() { shout!(); }",
        "macro_rules! m { () => { $crate::high::Top } }",
        "macro_rules! m { () => { use crate::{high::Top}; } }",
        "mod inline { use super::super::super::high::Top; }",
    ] {
        let faults = upward_imports(&layers_with(code), &["high", "low"]);
        let is_expected =
            |it: &String| it.starts_with("low/inner.rs") && it.ends_with("up to high");
        assert!(
            matches!(&faults[..], [only] if is_expected(only)),
            "{code}: {faults:?}"
        );
    }
}

#[test]
fn what_only_looks_like_an_upward_import_passes() {
    for code in [
        "use super::Base;",
        "use crate::low; fn f(low: u8) -> u8 { low }",
        "/// See [`crate::high::Top`].\npub(crate) fn f(high: u8) -> &'static str { \"crate::high\" }",
        "#[cfg(test)] mod tests { use crate::high::Top; }",
        "use anyhow::anyhow; fn f() { anyhow!(\"\"); }",
    ] {
        let faults = upward_imports(&layers_with(code), &["high", "low"]);
        assert!(faults.is_empty(), "{code}: {faults:?}");
    }
}

#[test]
fn a_module_in_no_layer_is_found() {
    assert_eq!(
        upward_imports(&layers_with(""), &["low"]),
        ["high is in no layer"]
    );
}

#[test]
fn a_banned_import_is_found_behind_a_re_export_too() {
    let faults = |code| {
        let source = parse(&[
            ("lib.rs", "mod policy; mod record; mod sys;"),
            ("policy.rs", code),
            (
                "record.rs",
                "pub use crate::sys::Handle; pub use mpi_sys as c; pub struct Call;",
            ),
            ("sys.rs", "pub struct Handle;"),
        ]);
        banned_imports(&source, "policy", &["mpi_sys", "sys"]).len()
    };
    assert_eq!(
        faults("use crate::record::Call; fn f(sys: u8) -> u8 { sys }"),
        0
    );
    assert_eq!(faults("use crate::sys::Handle;"), 1);
    assert_eq!(faults("use crate::record::Handle;"), 1);
    assert_eq!(faults("fn f(_: mpi_sys::MPI_Comm) {}"), 1);
    assert_eq!(faults("fn f(_: crate::record::c::MPI_Comm) {}"), 1);
}

/// The members of each circle, when `additions` are made to a folder with two subfolders.
fn circles_with(additions: &[(&str, &str)]) -> Vec<String> {
    let files = [
        ("lib.rs", "mod a; mod b;"),
        ("b.rs", "pub struct B;"),
        (
            "a/mod.rs",
            "mod file; mod x; mod y; pub use {file::File, x::X, y::*}; pub struct A;",
        ),
        ("a/file.rs", "pub struct File;"),
        ("a/x/mod.rs", "mod deep; pub struct X;"),
        ("a/x/deep.rs", ""),
        ("a/y/mod.rs", "mod deep; pub struct Y;"),
        ("a/y/deep.rs", ""),
    ];
    let source = Crate::parse(&|name| {
        let parts = files.iter().chain(additions).filter(|file| file.0 == name);
        Some(parts.map(|file| file.1).collect()).filter(|_| files.iter().any(|it| it.0 == name))
    });
    let members = |fault: String| fault.lines().next().unwrap().replace("a circle joins ", "");
    circles(&source).into_iter().map(members).collect()
}

#[test]
fn a_circle_across_folders_is_found_at_any_depth() {
    let top = [
        ("a/x/deep.rs", "use crate::b::B;"),
        ("b.rs", "use crate::a::File;"),
    ];
    assert_eq!(circles_with(&top), ["a/, b/"]);
    let siblings = [
        ("a/x/deep.rs", "use crate::a::Y;"),
        ("a/y/deep.rs", "use crate::a::X;"),
    ];
    assert_eq!(circles_with(&siblings), ["a/x/, a/y/"]);
    let parent = [
        ("a/x/mod.rs", "use super::A;"),
        ("a/mod.rs", "fn f(_: X) {}"),
    ];
    assert_eq!(circles_with(&parent), ["a/mod.rs, a/x/"]);
    let three = [
        ("a/file.rs", "use super::X;"),
        ("a/x/mod.rs", "use super::Y;"),
        ("a/y/mod.rs", "use super::File;"),
    ];
    assert_eq!(circles_with(&three), ["a/file.rs, a/x/, a/y/"]);
}

#[test]
fn re_exports_and_circles_within_one_folder_pass() {
    for additions in [
        &[("a/x/mod.rs", "use super::A;")][..],
        &[
            ("a/x/mod.rs", "use super::File;"),
            ("a/mod.rs", "fn f(_: X) {}"),
        ],
        &[
            ("a/file.rs", "use super::A;"),
            ("a/mod.rs", "fn f(_: File) {}"),
        ],
    ] {
        assert_eq!(circles_with(additions), [""; 0], "{additions:?}");
    }
}

#[test]
fn an_impl_outside_its_types_module_is_found() {
    let faults = |code| scattered_impls(&layers_with(code));
    let expected = ["low/inner.rs: impl Base belongs in low/mod.rs"];
    assert_eq!(faults("use super::Base; impl Base {}"), expected);
    assert_eq!(faults("use super::*; impl<'a> Base<'a> {}"), expected);
    assert_eq!(
        faults("impl Drop for super::Base {} struct Own; impl Own {}"),
        [""; 0]
    );
}
