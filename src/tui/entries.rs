//! The rows of the Overview: first the story, and then what stands behind it.

use itertools::Itertools;
use ratatui::style::Style;

use super::paint::Text;
use super::rows::{self, class_cells};
use super::stack::Stack;
use super::theme;
use crate::findings::words::quote::Quote;
use crate::findings::words::story::{self, About, Row};
use crate::findings::{
    Anchor, Compared, Event, Fault, FaultKind, Findings, GapKind, Link, Origin, Place, Reason,
    words,
};

/// Where Enter leads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Way {
    #[default]
    Nowhere,
    Event(Anchor),
    /// The class of ranks with this index.
    Class(usize),
    Change(usize),
    /// What this rank printed.
    Output(u32),
    /// This row of Sites.
    Site(usize),
    /// The source pane, zoomed.
    Source,
    Caveats,
}

#[derive(Default)]
pub struct Entry {
    /// The heading of the section that it begins.
    pub title: Option<String>,
    /// Only the story has labels.
    pub label: &'static str,
    pub lines: Vec<Text>,
    pub quotes: Vec<Quote>,
    /// Whether its line is cut, and not wrapped.
    pub is_brief: bool,
    /// In each run's own source.
    pub places: Vec<Place>,
    pub stack: Stack,
    pub way: Way,
    /// See [`Link::id`].
    pub link: Option<usize>,
}

#[derive(Default)]
pub struct Entries {
    pub all: Vec<Entry>,
    /// How many are the story.
    pub story: usize,
    /// The one to select first.
    pub answer: usize,
}

impl Entry {
    fn new(text: Text) -> Self {
        Self {
            lines: vec![text],
            ..Self::default()
        }
    }

    fn plain(sentence: impl AsRef<str>, style: Style) -> Self {
        Self::new(Text::new(sentence, style))
    }

    fn labelled(self, label: &'static str) -> Self {
        Self { label, ..self }
    }

    fn to(self, way: Way) -> Self {
        Self { way, ..self }
    }

    fn at(self, places: &[Place]) -> Self {
        Self {
            places: places.to_vec(),
            stack: Stack::of_places(places),
            ..self
        }
    }

    fn about(self, link: &Link) -> Self {
        Self {
            places: link.places.clone(),
            stack: Stack::of_link(link),
            way: Way::Event(link.anchor),
            link: link.id,
            ..self
        }
    }

    fn of_link(lead: &str, link: &Link) -> Self {
        let text = Text::new(lead, theme::FAINT).and(words::location(link), theme::STRONG);
        Self::new(text.and(format!(": {}", link.what), theme::PLAIN)).about(link)
    }

    fn with_values(mut self, link: &Link) -> Self {
        self.lines.extend(link.values.first().map(rows::value));
        self
    }

    pub fn text(&self) -> String {
        let lines = self.lines.iter().map(Text::plain);
        let quotes = self.quotes.iter().map(Quote::to_string);
        format!("{} {}", self.label, lines.chain(quotes).join(" "))
    }
}

impl Entries {
    pub fn of(findings: &Findings, with_caveats: bool) -> Self {
        let mut entries = Self::default();
        match findings.origins.first() {
            Some(origin) => entries.lead(findings, origin),
            None => entries
                .all
                .push(Entry::new(rows::verdict(findings)).to(Way::Class(0))),
        }
        let mut rows = story::rows(findings);
        let is_hang = |it: &&Fault| {
            matches!(it.kind, FaultKind::Deadlock | FaultKind::CollectiveMismatch)
                && findings
                    .stacks
                    .as_ref()
                    .is_some_and(|(run, _)| *run == it.at.anchor.side.run)
        };
        if let Some(fault) = findings.faults.first().filter(is_hang) {
            entries.hang(findings, fault);
            rows.retain(|row| match row.about {
                About::Link(link) => *link != fault.at,
                about => !matches!(about, About::Ending),
            });
        }
        entries
            .all
            .extend(rows.into_iter().filter_map(|row| of_row(findings, row)));
        entries.caveats(findings, with_caveats);
        entries.details(findings);
        entries
    }

    /// For the start of the runs alone, whose ends tell nothing.
    pub fn of_start(findings: &Findings, origin: Option<&Origin>) -> Self {
        let mut entries = Self::default();
        let warning = match origin {
            Some(origin) => {
                entries.lead(findings, origin);
                "This is from the start of the runs, and may change. The rest is being compared."
            }
            None => "No difference so far. The rest of the runs is being compared.",
        };
        let changes = story::rows(findings)
            .into_iter()
            .filter(|it| matches!(it.about, About::Changes(_)));
        entries
            .all
            .extend(changes.filter_map(|row| of_row(findings, row)));
        entries.all.push(Entry::plain(warning, theme::DIFFERS));
        entries.story = entries.all.len();
        entries
    }

    pub fn position(&self, way: Way) -> Option<usize> {
        self.all.iter().position(|it| it.way == way)
    }

    fn lead(&mut self, findings: &Findings, origin: &Origin) {
        let mut lead = "Likely origin: ";
        if let Some(headline) = story::cause_headline(findings) {
            let change = origin.change.map(|at| &findings.story.changes[at]);
            let places = change.map(|it| vec![it.old_place.clone(), it.place.clone()]);
            let places = origin.culprit.clone().or(places).unwrap_or_default();
            self.all.push(Entry {
                quotes: change.map_or(Vec::new(), |it| story::quoted(&it.lines)),
                ..Entry::plain(headline, theme::DIVERGES)
                    .at(&places)
                    .to(origin.change.map_or(Way::Source, Way::Change))
            });
            lead = "It first shows: ";
        }
        for (heading, at) in story::other_edits(findings) {
            let change = &findings.story.changes[at];
            self.all.push(Entry {
                quotes: story::quoted(&change.lines),
                ..Entry::plain(heading, theme::DIVERGES)
                    .at(&[change.old_place.clone(), change.place.clone()])
                    .to(Way::Change(at))
            });
        }
        self.answer = self.all.len();
        let at = &origin.at;
        let mut entry =
            Entry::new(Text::new(lead, theme::DIVERGES).and(words::location(at), theme::STRONG));
        let what = Text::new(format!("  {}: ", words::cause(origin.cause)), theme::FAINT);
        entry.lines.push(what.and(&at.what, theme::PLAIN));
        entry.lines.extend(
            at.values
                .first()
                .map(|it| Text::new("  ", theme::PLAIN).join(rows::value(it))),
        );
        self.all.push(entry.about(at));
        for send in &origin.competing {
            let text = Text::new(
                format!("{}: ", send.what),
                theme::SIDES[send.anchor.side.run],
            );
            let entry = Entry::new(text.and(words::location(send), theme::STRONG));
            self.all.push(entry.about(send).labelled("race"));
        }
    }

    /// It comes before the first difference, whose place may be that of the good run.
    fn hang(&mut self, findings: &Findings, fault: &Fault) {
        let run = &findings.runs[fault.at.anchor.side.run].name;
        let heading = Text::new(
            format!("{} in {run}: ", words::check::kind(fault.kind)),
            theme::DIVERGES,
        );
        let mut entry = Entry::new(heading.and(words::location(&fault.at), theme::STRONG));
        entry
            .lines
            .push(Text::new(format!("  {}", fault.at.what), theme::PLAIN));
        self.all.insert(self.answer, entry.about(&fault.at));
        self.answer +=
            usize::from(findings.compared == Compared::Blocks && !findings.origins.is_empty());
    }

    fn caveats(&mut self, findings: &Findings, is_open: bool) {
        let damage = words::damage(findings)
            .into_iter()
            .map(|it| (it, theme::DIFFERS));
        let others = words::ignored(findings).map(|it| format!("ignored: {it}"));
        let others = others.into_iter().chain(words::notes(findings));
        let all = damage
            .chain(others.map(|it| (it, theme::PLAIN)))
            .collect_vec();
        if let Some((first, _)) = all.first() {
            let handle = if is_open { "▾" } else { "▸" };
            let mut text = Text::new(format!("{handle} {} ", all.len()), theme::KEY);
            let kinds = findings
                .open_gaps()
                .map(|gap| gap.kind.name())
                .unique()
                .join(", ");
            if findings
                .gaps
                .iter()
                .any(|gap| gap.kind.is_damage() && gap.kind != GapKind::Unfinished)
            {
                text = text.and(
                    "part of a run is missing or damaged, and was not compared",
                    theme::DIFFERS,
                );
            } else if !kinds.is_empty() {
                text = text.and(format!("not all was compared: {kinds}"), theme::DIFFERS);
            } else if !is_open {
                text = text.and(first, theme::FAINT);
            }
            self.all.push(Entry {
                is_brief: true,
                ..Entry::new(text).labelled("caveats").to(Way::Caveats)
            });
        }
        self.story = self.all.len();
        let shown = all.into_iter().filter(|_| is_open);
        self.all
            .extend(shown.map(|(text, style)| Entry::plain(text, style).labelled(" ")));
    }

    fn details(&mut self, findings: &Findings) {
        if let Some((run, stacks)) = &findings.stacks {
            let row = |(text, row): (Text, &crate::findings::StackRow)| Entry {
                is_brief: true,
                stack: Stack::of_run(*run, &row.place),
                ..Entry::new(text).to(Way::Event(
                    Event::End.on(*run, row.ranks.first().unwrap_or(0)),
                ))
            };
            let title = format!("WHERE THE RANKS OF {} ARE", findings.runs[*run].name);
            self.section(
                &title,
                rows::stack_tree(stacks).into_iter().zip(stacks).map(row),
            );
        }
        let stops = findings.stops.iter().map(|stop| {
            let run = format!("{} ", findings.runs[stop.run].name);
            let text =
                Text::new(run, theme::SIDES[stop.run]).and(stop.ranks.named(), theme::STRONG);
            let entry = Entry::new(text.and(format!(": {}", words::stop(stop)), theme::PLAIN));
            let place = stop
                .own_end
                .as_ref()
                .or(stop.last_call.as_ref())
                .map(|it| it.1.clone());
            Entry {
                stack: Stack::of_run(stop.run, &place.clone().unwrap_or_default()),
                places: Vec::from_iter(place),
                ..entry.to(Way::Event(
                    Event::End.on(stop.run, stop.ranks.first().unwrap_or(0)),
                ))
            }
        });
        self.section("WHERE RANKS STOPPED", stops);
        let advice = findings
            .origin_groups
            .first()
            .map(|it| &it.advice)
            .filter(|it| !it.is_empty());
        self.section(
            "",
            advice.map(|it| Entry::plain(it, theme::FAINT)).into_iter(),
        );
        self.section(
            "",
            (0..findings.classes.len()).map(|at| class(findings, at)),
        );
        let count = findings.origin_groups.len();
        for (number, group) in (1..).zip(&findings.origin_groups) {
            let origin = &findings.origins[group.origin];
            let (cause, reaches) = (words::cause(origin.cause), origin.reaches.named());
            let mut entries = vec![Entry::of_link("", &origin.at).with_values(&origin.at)];
            entries.extend(
                origin
                    .competing
                    .iter()
                    .map(|link| Entry::of_link("race: ", link)),
            );
            entries.extend(words::alike(&group.ranks).map(|it| Entry::plain(it, theme::PLAIN)));
            entries.extend(origin.steps().map(|step| match step {
                Some(link) => Entry::of_link("→ ", link),
                None => Entry::plain(format!("… {}", words::skipped(origin)), theme::PLAIN),
            }));
            self.section(
                &format!("ORIGIN {number} of {count}: {cause}, reaches {reaches}"),
                entries.into_iter(),
            );
        }
        let changed = findings.changed.iter().zip(findings.changed_places());
        let changed = changed.map(|(versions, place)| {
            Entry::plain(words::place(place), theme::PLAIN)
                .at(versions)
                .to(Way::Source)
        });
        self.section("EDITED FUNCTIONS", changed);
    }

    fn section(&mut self, title: &str, entries: impl Iterator<Item = Entry>) {
        let start = self.all.len();
        self.all.extend(entries);
        if let Some(first) = self.all.get_mut(start) {
            first.title = Some(title.to_owned());
        }
    }
}

/// The gaps are among the caveats.
fn of_row(findings: &Findings, row: Row) -> Option<Entry> {
    let lines = row
        .lines
        .iter()
        .map(|it| Text::new(it, theme::PLAIN))
        .collect();
    let mut entry = Entry {
        label: row.label,
        lines,
        quotes: row.quotes,
        ..Entry::default()
    };
    Some(match row.about {
        About::Changes(first) => entry.to(Way::Change(first)),
        About::Link(link) => {
            entry.lines[0] = Text::new(&row.lines[0], theme::STRONG);
            entry.about(link).with_values(link)
        }
        About::Growth(growth) => {
            if growth.count > 1 {
                let calls = words::counted(growth.count, "call");
                entry.lines = vec![
                    rows::chart(growth.first, &growth.chart)
                        .and(format!("  over {calls}"), theme::PLAIN),
                ];
            }
            let is_lead = findings
                .origins
                .first()
                .is_some_and(|it| it.at.anchor == growth.anchor);
            if growth.count > 1 && !is_lead {
                let (function, place, most) =
                    (&growth.function, &growth.place, story::size(growth.largest));
                entry.lines.push(Text::new(
                    format!("{most} at most, in {function} at {place}"),
                    theme::PLAIN,
                ));
            }
            let own = findings
                .story
                .growths
                .iter()
                .position(|it| it.anchor == growth.anchor);
            let way = own.map_or(Way::Event(growth.anchor), |at| {
                Way::Site(findings.sites.len() + at)
            });
            entry.at(std::slice::from_ref(&growth.place)).to(way)
        }
        About::Output(output) => entry
            .at(&output.places)
            .to(output.rank.map_or(Way::Source, Way::Output)),
        About::Ending => {
            let stop = findings
                .stops
                .iter()
                .min_by_key(|it| !it.waits_for.is_empty());
            let (run, rank) = stop.map_or((1, None), |it| (it.run, it.ranks.first()));
            entry.to(Way::Event(Event::End.on(run, rank.unwrap_or(0))))
        }
        About::Noise => {
            let site = findings.sites.iter().position(|it| it.noise.is_some());
            let has_lines = findings
                .noise
                .iter()
                .any(|it| it.count.outputs > 0 && it.reason != Reason::Poll);
            let output = has_lines.then_some(Way::Output(0));
            entry.to(site.map(Way::Site).or(output).unwrap_or(Way::Class(0)))
        }
        About::Gaps => return None,
        About::Nothing => entry,
    })
}

fn class(findings: &Findings, index: usize) -> Entry {
    let class = &findings.classes[index];
    let rank = class.first().unwrap_or(0);
    let origin = findings.origin_on(rank).map(|origin| &origin.at.places);
    let first = findings.ranks[rank as usize].first.as_ref();
    let places = origin.or(first.map(|first| &findings.sites[first.site].places));
    let text = class_cells(findings, class).map(|it| it.plain()).join(" ");
    Entry::plain(text, theme::PLAIN)
        .at(places.map_or(&[], |it| it))
        .to(Way::Class(index))
}
