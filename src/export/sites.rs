//! Where a rank's calls were made, looked up once for each site.

use provscope_trace::calls::{Call, SiteId};
use provscope_trace::identity::base_name;

use super::source::SourceRank;
use crate::findings::Place;

/// A call site as formats with a file and a line want it.
pub struct Site {
    pub place: Place,
    /// A base name, or without debug information `module+0xoffset`. Never empty.
    pub file: String,
    /// 0 if unknown.
    pub line: u32,
}

pub struct Sites {
    known: Vec<Site>,
    unknown: Site,
}

impl Sites {
    /// `clean` makes a file's name safe for the format.
    pub fn new(rank: &SourceRank, clean: fn(&str) -> String) -> Self {
        let site = |place: Place| {
            let source = place.file.as_deref().map(base_name).zip(place.line);
            let named = source.or(place.block.as_deref().map(|block| (block, 0)));
            let (file, line) = named
                .filter(|(file, _)| !file.is_empty())
                .unwrap_or(("?", 0));
            Site {
                file: clean(file),
                line,
                place,
            }
        };
        let run = rank.source.run;
        let places = rank.record.calls.iter().flat_map(|log| {
            (0..log.sites().len() as u32).map(move |id| Place::of_site(run, log, Some(SiteId(id))))
        });
        Self {
            known: places.map(site).collect(),
            unknown: site(Place::default()),
        }
    }

    pub fn of(&self, call: &Call) -> &Site {
        let known = call.site.and_then(|site| self.known.get(site.0 as usize));
        known.unwrap_or(&self.unknown)
    }
}
