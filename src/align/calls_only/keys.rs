//! What makes a call the same call in another run, when there are no blocks to tell.

use std::hash::BuildHasher;

use provscope_trace::calls::{Call, CallLog, Module, SiteId};
use provscope_trace::manifest::Symbol;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::parse::Run;
use provscope_trace::identity::base_name;

/// How call sites are told apart in a module that was rebuilt between the runs.
#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Line,
    /// The source was edited, so lines may have moved.
    Function,
    /// A run has no debug information, and inlining may have moved calls between functions.
    Nothing,
}

pub(super) struct Keys {
    by_site: [Vec<u64>; 2],
    precision: Precision,
}

/// Where it was loaded from, and at what address, does not matter.
pub(super) fn identity(module: &Module) -> &[u8] {
    match module.build_id.is_empty() {
        true => base_name(&module.path).as_bytes(),
        false => &module.build_id,
    }
}

pub(super) fn site_ids(log: &CallLog) -> impl Iterator<Item = SiteId> + use<> {
    (0..log.sites().len() as u32).map(SiteId)
}

impl Keys {
    pub fn new(runs: &[Run; 2], logs: [&CallLog; 2]) -> Self {
        let address = |side: usize, site| {
            let (module, offset) = logs[side].site(site)?;
            let mut others = logs[1 - side].modules().iter();
            (others.any(|other| identity(other) == identity(module)))
                .then(|| FxBuildHasher.hash_one((identity(module), offset)))
        };
        let rebuilt = [0, 1].map(|side| {
            let sites = site_ids(logs[side]).filter(|site| address(side, *site).is_none());
            let symbols = sites.map(|site| runs[side].symbol(logs[side], site));
            symbols.collect::<Vec<_>>()
        });
        let precision = precision(runs, &rebuilt);
        let by_source = |symbol: &Symbol| match precision {
            Precision::Line => FxBuildHasher.hash_one((file_name(symbol), symbol.line)),
            Precision::Function => FxBuildHasher.hash_one(&symbol.function),
            Precision::Nothing => 0,
        };
        let by_site = [0, 1].map(|side| {
            let symbol = |site| runs[side].symbol(logs[side], site);
            let key = |site| address(side, site).or_else(|| symbol(site).map(by_source));
            site_ids(logs[side])
                .map(|site| key(site).unwrap_or(0))
                .collect()
        });
        let is_rebuilt = rebuilt.iter().all(|sites| !sites.is_empty());
        Self {
            by_site,
            precision: if is_rebuilt {
                precision
            } else {
                Precision::Line
            },
        }
    }

    pub fn of(&self, side: usize, call: &Call) -> u64 {
        let site = call
            .site
            .and_then(|site| self.by_site[side].get(site.0 as usize));
        FxBuildHasher.hash_one((call.function.code(), site.copied().unwrap_or(0)))
    }

    pub fn tell_sites_apart(&self) -> bool {
        self.precision == Precision::Line
    }
}

pub(super) fn file_name(symbol: &Symbol) -> Option<&str> {
    symbol.file.as_deref().map(base_name)
}

fn precision(runs: &[Run; 2], symbols: &[Vec<Option<&Symbol>>; 2]) -> Precision {
    let has_line = |symbol: &Option<&Symbol>| symbol.is_some_and(|symbol| symbol.line.is_some());
    if !symbols.iter().flatten().all(has_line) {
        return Precision::Nothing;
    }
    let sources = [0, 1].map(|side| {
        let paths = symbols[side].iter().flatten();
        let paths: FxHashSet<_> = paths.filter_map(|symbol| symbol.file.as_deref()).collect();
        let source = |path| Some((base_name(path), runs[side].source(path).ok()?));
        paths
            .into_iter()
            .map(source)
            .collect::<Option<FxHashSet<_>>>()
    });
    match sources {
        [Some(first), Some(second)] if first == second => Precision::Line,
        _ => Precision::Function,
    }
}
