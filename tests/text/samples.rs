//! Each sample pair against its `expected.json`, which a separate brute-force program computed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use provscope::align::{Alignment, Kind};
use provscope_trace::position;
use serde_json::{Value, json};

use crate::align;
use crate::harness::repo;

pub const SAMPLES: [&str; 4] = ["input-change", "message-race", "shapes", "every-call"];

pub fn sample(name: &str) -> PathBuf {
    repo("tests/text/runs").join(name)
}

pub fn expected(folder: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap()
}

/// In the form of `expected.json`.
pub fn summary(alignment: &Alignment) -> Value {
    let ranks = alignment.ranks.iter().enumerate().map(|(number, rank)| {
        let mut sites = BTreeMap::<_, u64>::new();
        for site in &rank.sites {
            *sites
                .entry(site.place[0].block.clone().unwrap())
                .or_default() += site.count;
        }
        let first = rank.sites.first().map(|site| {
            let iterations: Vec<_> = position::iterations(&site.first.position).collect();
            json!({ "block": site.place[0].block, "iterations": iterations })
        });
        json!({
            "rank": number, "blocks": rank.blocks, "aligned": rank.aligned,
            "divergences": rank.divergences, "first": first, "sites": sites,
        })
    });
    json!({ "ranks": ranks.collect::<Vec<_>>() })
}

#[test]
fn every_sample_gives_its_expected_counts_and_sites() {
    for folder in SAMPLES.map(sample) {
        assert_eq!(
            summary(&align(&folder).unwrap()),
            expected(&folder),
            "{folder:?}"
        );
    }
}

#[test]
fn waiting_longer_for_a_message_is_polling_noise() {
    let alignment = align(&sample("every-call")).unwrap();
    let kinds: Vec<_> = alignment.ranks[0]
        .sites
        .iter()
        .map(|site| site.kind)
        .collect();
    assert_eq!(kinds, [Kind::Poll; 2]);
}

#[test]
fn a_race_is_put_down_to_message_order() {
    let report = crate::Pair::copy_of("message-race").report();
    assert_eq!(report["origins"][0]["cause"], "message-order", "{report}");
}
