use super::*;
use crate::calls::{Call, CallLog, Definition, Function, Site, SiteId};
use crate::symbols::Symbol;
use crate::tests::log_of;

fn module(path: &str, build_id: &[u8]) -> Module {
    let (path, build_id) = (path.to_owned(), build_id.to_vec());
    Module { path, build_id }
}

/// A log with a barrier from each of these offsets in turn, none of which comes twice.
fn barriers(module: &Module, offsets: &[u64]) -> (CallLog, Vec<Call>) {
    let mut definitions = vec![Definition::Module(module.clone())];
    let mut calls = Vec::new();
    for (site, &offset) in (0..).zip(offsets) {
        definitions.push(Definition::Site(Site { module: 0, offset }));
        calls.push(Call::new(Function::Barrier));
        calls[site as usize].site = Some(SiteId(site));
    }
    (log_of(&definitions, &calls), calls)
}

/// The original's call for each of the second run's, as a replay and as a comparison find it.
fn counterparts(modules: [&Module; 2], offsets: [&[u64]; 2]) -> [Vec<Option<u64>>; 2] {
    let [(old_log, old), (new_log, new)] = [0, 1].map(|at| barriers(modules[at], offsets[at]));
    let (mut live, mut cursor) = (Counterparts::default(), old_log.cursor());
    let replayed = (0..).zip(&new).map(|(index, call)| {
        let address = |site| new_log.site(site).unwrap();
        let (caller, loaded) = ((call.site, call.function), || vec![modules[1].clone()]);
        live.find(&mut cursor, caller, index, address, loaded)
    });
    // The n-th site of either build is on line n.
    let symbols = [1, 2, 3].map(|line| Symbol {
        inlined_into: Vec::new(),
        line: Some(line),
        ..Symbol::default()
    });
    let symbol = |_, site: SiteId| symbols.get(site.0 as usize);
    let keys = CallKeys::new([&old_log, &new_log], symbol, |_, _| None);
    let compared = new.iter().map(|call| {
        let same = old
            .iter()
            .position(|old| keys.of(0, old) == keys.of(1, call));
        same.map(|index| index as u64)
    });
    [replayed.collect(), compared.collect()]
}

#[test]
fn in_one_build_a_site_is_its_address() {
    for build_id in [&b"id"[..], b""] {
        let modules = [&module("/a/app", build_id), &module("/b/app", build_id)];
        for found in counterparts(modules, [&[10, 20], &[20, 30, 10]]) {
            assert_eq!(found, [Some(1), None, Some(0)]);
        }
    }
}

#[test]
fn in_another_build_addresses_mean_nothing() {
    for modules in [
        [&module("app", b"old"), &module("app", b"new")],
        [&module("old", b""), &module("new", b"")],
    ] {
        for found in counterparts(modules, [&[10, 20], &[20, 10, 30]]) {
            assert_eq!(found, [Some(0), Some(1), None]);
        }
    }
}

#[test]
fn threads_may_interleave_but_none_may_swap_two_calls() {
    let mut order = ThreadOrder::default();
    let calls = [(0, 0), (7, 3), (0, 1), (0, 5), (0, 4)];
    let admitted = calls.map(|(thread, counterpart)| order.admits(thread, counterpart));
    assert_eq!(admitted, [true, true, true, true, false]);
}
