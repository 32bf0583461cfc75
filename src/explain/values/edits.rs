//! Tells several edits apart by the values that their own lines computed.

use provscope_trace::computed::{Kind, Logged, MAX_ON_LINE, Site};

use crate::align::Alignment;
use crate::check::locate::Locator;
use crate::findings::Place;
use crate::navigate::lines::blocks_on;

/// An edit's lines that have code, in each run.
pub(super) struct EditedLines {
    sites: [Vec<Site>; 2],
    function: Option<String>,
}

/// One for each edit.
pub(super) fn lines(alignment: &Alignment, locators: &[Locator; 2]) -> Vec<EditedLines> {
    let stretches = alignment.changes.stretches();
    let mut all = Vec::from_iter(stretches[0].iter().map(|_| EditedLines {
        sites: Default::default(),
        function: None,
    }));
    for (side, program) in locators.iter().map(Locator::program).enumerate() {
        for (start, edits) in blocks_on(program, &stretches[side]) {
            let Some(spot) = program.spot(start) else {
                continue;
            };
            for edit in edits {
                let lines = spot
                    .block()
                    .lines
                    .iter()
                    .filter(|it| stretches[side][edit].1.contains(&it.line));
                let sites = lines.map(|it| {
                    Site::new(&spot.function.name, (it.line, 0), Kind::Stored, false, None).line()
                });
                let new = Vec::from_iter(sites.filter(|it| !all[edit].sites[side].contains(it)));
                all[edit].sites[side].extend(new);
                all[edit].function = Some(spot.function.name.clone());
            }
        }
    }
    all
}

impl EditedLines {
    pub fn sites(&self, side: usize) -> impl Iterator<Item = Site> {
        self.sites[side].iter().copied()
    }

    /// In each run.
    pub fn places(&self, edit: &crate::align::Edit) -> Vec<Place> {
        Vec::from_iter((0..2).map(|side| Place {
            function: self.function.clone(),
            ..Place::in_file(&edit.paths[side], edit.lines[side])
        }))
    }

    /// The index in the first run's log of the first value that the edit changed, or of a store
    /// that it dropped. An edit that only adds or moves values has changed none.
    pub fn first_change(&self, logs: [&[Logged]; 2]) -> Option<usize> {
        let [old, new] = [0, 1].map(|side| {
            let is_own = |it: &(usize, &Logged)| self.sites[side].contains(&it.1.mark.site.line());
            Vec::from_iter(logs[side].iter().enumerate().filter(is_own))
        });
        if new.is_empty() {
            return old
                .iter()
                .find(|it| it.1.mark.site.is_digested())
                .map(|it| it.0);
        }
        (old.len() == new.len() || old.len().min(new.len()) >= MAX_ON_LINE).then_some(())?;
        old.iter()
            .zip(&new)
            .find(|(a, b)| a.1.bits != b.1.bits)
            .map(|it| it.0.0)
    }
}
