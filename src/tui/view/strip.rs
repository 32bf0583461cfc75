//! A rank's run as a line, with a mark wherever it diverges.

use crate::align::{Findings, Kind, SiteTally};
use crate::tui::paint::Text;
use crate::tui::{rank, theme};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    None,
    Noise,
    Divergence,
    Cursor,
}

pub struct Strip {
    marks: Vec<Mark>,
    length: u64,
}

impl Strip {
    /// Of the sites of a rank that are `wanted`.
    pub fn new(
        findings: &Findings,
        rank: u32,
        width: u16,
        wanted: impl Fn(&SiteTally) -> bool,
    ) -> Self {
        let aligned = &findings.alignment.ranks[rank as usize];
        let mut strip = Self {
            marks: vec![Mark::None; width.into()],
            length: aligned.length().max(1),
        };
        for site in aligned.sites.iter().filter(|site| wanted(site)) {
            let is_noise = site.kind == Kind::Poll || rank::is_ignored(findings, &site.place);
            let mark = if is_noise {
                Mark::Noise
            } else {
                Mark::Divergence
            };
            site.spread.marks().for_each(|at| strip.mark(at, mark));
        }
        strip
    }

    pub fn with_cursor(mut self, at: u64) -> Self {
        self.mark(at, Mark::Cursor);
        self
    }

    /// How far the runs have come at the start of a column.
    pub fn length_at(&self, column: u16) -> u64 {
        (u128::from(column) * u128::from(self.length) / self.marks.len() as u128) as u64
    }

    pub fn text(&self) -> Text {
        self.marks
            .iter()
            .fold(Text::default(), |text, mark| match mark {
                Mark::None => text.and("─", theme::RULE),
                Mark::Noise => text.and("·", theme::FAINT),
                Mark::Divergence => text.and("▮", theme::DIVERGES),
                Mark::Cursor => text.and("◆", theme::KEY),
            })
    }

    fn mark(&mut self, at: u64, mark: Mark) {
        let at = u128::from(at.min(self.length - 1));
        let column = at * self.marks.len() as u128 / u128::from(self.length);
        if let Some(old) = self.marks.get_mut(column as usize) {
            *old = mark.max(*old);
        }
    }
}
