//! The same call in two finished runs.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{base_name, build_of, has_build};
use crate::calls::{Call, CallLog, SiteId};
use crate::symbols::Symbol;

/// How the sites of a rebuilt module are told apart.
#[derive(Clone, Copy, PartialEq)]
enum Precision {
    Line,
    /// The source was edited, so lines may have moved.
    Function,
    /// A run has no debug information, and inlining may have moved calls between functions.
    Nothing,
}

/// Gives each call of two logs a number, which is equal for the same call.
pub struct CallKeys {
    by_site: [Vec<u64>; 2],
    /// False if some sites of rebuilt modules may share a number.
    pub tell_sites_apart: bool,
}

impl CallKeys {
    /// `symbol` looks up a site of one of the two runs, and `source` reads one of its source files.
    pub fn new<'a>(
        logs: [&CallLog; 2],
        symbol: impl Fn(usize, SiteId) -> Option<&'a Symbol>,
        source: impl Fn(usize, &str) -> Option<String>,
    ) -> Self {
        let address = |side: usize, site| {
            let (module, offset) = logs[side].site(site)?;
            has_build(logs[1 - side].modules(), module)
                .then(|| FxBuildHasher.hash_one((build_of(module), offset)))
        };
        let sites = |side: usize| (0..logs[side].sites().len() as u32).map(SiteId);
        let rebuilt = [0, 1].map(|side| {
            let rebuilt = sites(side).filter(|site| address(side, *site).is_none());
            Vec::from_iter(rebuilt.map(|site| symbol(side, site)))
        });
        let precision = precision(&rebuilt, source);
        let by_source = |symbol: &Symbol| match precision {
            Precision::Line => {
                FxBuildHasher.hash_one((symbol.file.as_deref().map(base_name), symbol.line))
            }
            Precision::Function => FxBuildHasher.hash_one(&symbol.function),
            Precision::Nothing => 0,
        };
        let key = |side, site| address(side, site).or_else(|| symbol(side, site).map(by_source));
        let keys = |side| sites(side).map(move |site| key(side, site).unwrap_or(0));
        Self {
            by_site: [0, 1].map(|side| keys(side).collect()),
            tell_sites_apart: precision == Precision::Line || rebuilt.iter().any(Vec::is_empty),
        }
    }

    #[inline]
    pub fn of(&self, side: usize, call: &Call) -> u64 {
        let site = (call.site).and_then(|site| self.by_site[side].get(site.0 as usize));
        FxBuildHasher.hash_one((call.function.code(), site.copied().unwrap_or(0)))
    }
}

fn precision(
    symbols: &[Vec<Option<&Symbol>>; 2],
    source: impl Fn(usize, &str) -> Option<String>,
) -> Precision {
    let has_line = |symbol: &Option<&Symbol>| symbol.is_some_and(|symbol| symbol.line.is_some());
    if !symbols.iter().flatten().all(has_line) {
        return Precision::Nothing;
    }
    let sources = [0, 1].map(|side| -> Option<FxHashSet<_>> {
        let symbols = symbols[side].iter().flatten();
        let paths = FxHashSet::from_iter(symbols.filter_map(|symbol| symbol.file.as_deref()));
        let read = |path| Some((base_name(path), source(side, path)?));
        paths.into_iter().map(read).collect()
    });
    match sources {
        [Some(first), Some(second)] if first == second => Precision::Line,
        _ => Precision::Function,
    }
}
