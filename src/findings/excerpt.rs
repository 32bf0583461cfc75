//! A few lines of source around a link, as each run recorded them.

use super::{Excerpt, Place, QuotedLine};
use crate::parse::Run;

const CONTEXT: u32 = 4;

/// From each run that has a copy of the file.
pub fn around(runs: &[Run], places: &[Place]) -> Vec<Excerpt> {
    let excerpt = |(run, place): (usize, &Place)| {
        let site = place.line?;
        let source = runs[run].source(place.path.as_ref()?).ok()?;
        let near = |(number, _): &(u32, &str)| number.abs_diff(site) <= CONTEXT;
        let lines = (1..).zip(source.lines()).filter(near);
        let lines = lines.map(|(number, text)| (number, QuotedLine::new(run, number, text).text));
        let lines = Vec::from_iter(lines);
        (!lines.is_empty()).then_some(Excerpt { run, lines })
    };
    places.iter().enumerate().filter_map(excerpt).collect()
}
