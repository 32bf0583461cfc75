//! Runs far deeper than a thread's stack: nothing may recurse on the trace.

use provscope::align::Kind;
use provscope::navigate::Navigator;
use provscope_trace::map::{Exit, Module};
use provscope_trace::stream::Ending;
use provscope_trace::token;
use tempfile::TempDir;

use crate::cases::align;
use crate::recursion;
use crate::synthetic::{block, function, function_id, module, write_rank};

pub fn write_pair(module: &Module, tokens: impl FnMut(u64, &mut Vec<u8>)) -> TempDir {
    write_builds([module; 2], tokens)
}

pub fn write_builds(modules: [&Module; 2], mut tokens: impl FnMut(u64, &mut Vec<u8>)) -> TempDir {
    let directory = TempDir::new().unwrap();
    for (name, side) in [("a", 0), ("b", 1)] {
        let (module, mut bytes) = (modules[side as usize], Vec::new());
        token::push(&mut bytes, token::ENTRY, function_id(module, 0));
        tokens(side, &mut bytes);
        write_rank(
            &directory.path().join(name),
            module,
            [0, 1],
            &bytes,
            1 << 18,
            [],
        );
    }
    directory
}

#[test]
fn recursion_100_000_deep_diverges_at_its_bottom() {
    let directory = write_pair(&recursion::program(), |side, tokens| {
        recursion::dive(tokens, 100_000 + side as usize, 1, false)
    });
    let alignment = align(directory.path());
    let [site] = &alignment.ranks[0].sites[..] else {
        panic!("one site")
    };
    assert_eq!(
        (site.kind, site.count, site.place[0].line),
        (Kind::Branch, 1, Some(10))
    );
    assert_eq!(site.first.position.len(), 100_004);
    let step = Navigator::new(&alignment, 0)
        .unwrap()
        .divergence(0)
        .unwrap();
    assert_eq!(step.position().to_vec(), site.first.position);
}

#[test]
fn a_call_index_below_zero_is_damage() {
    let module = module(vec![function(
        "main",
        vec![
            block(1, &[], Exit::Decide(vec![1, 1])),
            block(2, &[], Exit::Return),
        ],
        &[],
    )]);
    let directory = write_pair(&module, |_, bytes| {
        token::push(bytes, token::CALL_SHIFT, u64::MAX);
        token::push_decision(bytes, 0);
    });
    let endings = &align(directory.path()).ranks[0].endings;
    assert!(
        matches!(endings, [Ending::Broken(_), Ending::Broken(_)]),
        "{endings:?}"
    );
}
