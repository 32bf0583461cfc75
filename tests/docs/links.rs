use std::fs;
use std::path::{Path, PathBuf};

use crate::harness::repo;
use crate::pages;

fn manual() -> Vec<PathBuf> {
    ["guide", "reference", "internals"].map(pages).concat()
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let prose = page.split("```").step_by(2).flat_map(str::lines);
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase();
        let title = title.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        title.replace(' ', "-")
    };
    prose
        .filter(|line| line.starts_with('#'))
        .map(anchor)
        .collect()
}

fn resolves(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        file => page.with_file_name(file),
    };
    match anchor {
        "" => target.exists(),
        _ => fs::read_to_string(target).is_ok_and(|text| anchors(&text).contains(&anchor.into())),
    }
}

#[test]
fn every_relative_link_leads_to_a_file_or_heading() {
    let others = [
        "README.md",
        "CHANGELOG.md",
        "ARCHITECTURE.md",
        "exs/README.md",
    ]
    .map(repo);
    let mut broken = Vec::new();
    for page in manual().into_iter().chain(others) {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1);
        let links = links.filter_map(|rest| rest.split(')').next());
        let links = links.filter(|link| !link.contains("://") && !resolves(&page, link));
        broken.extend(links.map(|link| format!("{link} in {}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn a_missing_file_or_heading_does_not_resolve() {
    let readme = repo("README.md");
    assert!(resolves(&readme, "docs/reference/limits.md#damaged-runs"));
    assert!(!resolves(&readme, "docs/reference/limits.md#damaged"));
    assert!(!resolves(&readme, "docs/limits.md"));
    assert_eq!(anchors("# A `b`, c\n```sh\n# comment\n```\n"), ["a-b-c"]);
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(repo("README.md")).unwrap();
    for page in manual() {
        let link = page.strip_prefix(repo("")).unwrap().display();
        assert!(readme.contains(&format!("({link})")), "{link}");
    }
}
