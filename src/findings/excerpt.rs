//! A few lines of source around a link, as each run recorded them.

use super::{Excerpt, Link, Place, QuotedLine};
use crate::parse::Run;

const CONTEXT: u32 = 4;

/// From each run that has a copy of the file. In place of a mere wrapper, its caller is shown.
pub fn around(runs: &[Run], link: &Link) -> Vec<Excerpt> {
    let excerpt = |(run, place): (usize, &Place)| {
        let site = place.line?;
        let source = runs[run].source(place.path.as_ref()?).ok()?;
        let near = |(number, _): &(u32, &str)| number.abs_diff(site) <= CONTEXT;
        let lines = (1..).zip(source.lines()).filter(near);
        let lines = lines.map(|(number, text)| (number, QuotedLine::new(run, number, text).text));
        let lines = Vec::from_iter(lines);
        (!lines.is_empty()).then(|| Excerpt {
            run,
            place: place.clone(),
            lines,
        })
    };
    let of_caller = |caller| [1, 0].into_iter().find_map(|run| excerpt((run, caller)));
    match link.caller.as_ref().and_then(of_caller) {
        Some(excerpt) => vec![excerpt],
        None => link.places.iter().enumerate().filter_map(excerpt).collect(),
    }
}
