//! How far apart the numbers of one call are along the run, as bars on a scale of logarithms.

use itertools::Itertools;

use crate::findings::Growth;
use crate::findings::words::story::{heights, size};

const LABEL_WIDTH: usize = 90;
const BAR_WIDTH: usize = 24;
const HEIGHT: f32 = 100.0;
/// Room for the highest bar's label.
const MARGIN: f32 = 8.0;

/// `caption` is HTML.
pub(super) fn figure(growth: &Growth, caption: &str) -> String {
    let bars = heights(&growth.chart).zip(&growth.chart).enumerate();
    let bars =
        Vec::from_iter(bars.filter_map(|(at, (height, it))| Some((at, height? * HEIGHT, *it))));
    let width = growth.chart.len() * BAR_WIDTH;
    let mut drawing =
        format!("<rect class=\"run\" x=\"{LABEL_WIDTH}\" width=\"{width}\" height=\"100%\"/>");
    for (at, height, relative) in &bars {
        drawing += &format!(
            "<rect class=\"bar\" x=\"{}\" y=\"{:.0}\" width=\"{}\" height=\"{height:.0}\"><title>{}</title></rect>\n",
            LABEL_WIDTH + at * BAR_WIDTH + 1,
            MARGIN + HEIGHT - height,
            BAR_WIDTH - 2,
            size((*relative).into())
        );
    }
    let ends = bars.iter().minmax_by_key(|it| it.2).into_option();
    let ends = ends.into_iter().flat_map(|(low, high)| [high, low]);
    for (_, height, relative) in ends.dedup_by(|high, low| high.1 - low.1 < 1.5 * MARGIN) {
        let (x, y) = (LABEL_WIDTH - 8, MARGIN + HEIGHT - height + 4.0);
        drawing += &format!(
            "<text x=\"{x}\" y=\"{y:.0}\">{}</text>",
            size((*relative).into())
        );
    }
    format!(
        "<figure class=\"picture\"><svg role=\"img\" aria-label=\"The difference along the run\" \
         viewBox=\"0 0 {} {}\">{drawing}</svg><figcaption>{caption}.</figcaption></figure>",
        LABEL_WIDTH + width,
        MARGIN + HEIGHT
    )
}
