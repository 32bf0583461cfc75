//! The findings as the rows of the Overview and of Sites.

use super::paint::Text;
use super::theme;
use crate::findings::place::readable;
use crate::findings::{Anchor, Event, Findings, Link, Place, RankSet, Reason, Role, Site, words};

/// A row of the Overview. The first ones are the findings' classes, in their order.
#[derive(Default)]
pub struct Entry {
    /// The heading of the section that it begins.
    pub title: Option<String>,
    pub text: Text,
    /// In each run's own source.
    pub places: Vec<Place>,
    /// Where it opens.
    pub anchor: Option<Anchor>,
    /// See [`Link::id`].
    pub link: Option<usize>,
}

impl Entry {
    fn new(text: Text) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    fn plain(sentence: String) -> Self {
        Self::new(Text::new(sentence, theme::PLAIN))
    }

    fn of_link(lead: &str, link: &Link) -> Self {
        let text = Text::new(lead, theme::FAINT).and(words::location(link), theme::STRONG);
        Self {
            places: link.places.clone(),
            anchor: Some(link.anchor),
            link: link.id,
            ..Self::new(text.and(format!(": {}", link.what), theme::PLAIN))
        }
    }
}

pub fn entries(findings: &Findings) -> Vec<Entry> {
    let mut all = Vec::from_iter(findings.classes.iter().map(|it| class(findings, it)));
    let mut section = |title: &str, mut entries: Vec<Entry>| {
        if let Some(first) = entries.first_mut() {
            first.title = Some(title.to_owned());
        }
        all.extend(entries);
    };
    let warning = |sentence| Entry::new(Text::new(sentence, theme::DIFFERS));
    let damage = words::damage(findings).into_iter().map(warning);
    section("NOT COMPARED", damage.collect());
    let count = findings.origin_groups.len();
    for (number, group) in (1..).zip(&findings.origin_groups) {
        let origin = &findings.origins[group.origin];
        let (cause, reaches) = (words::cause(origin.cause), origin.reaches.named());
        let mut entries = vec![Entry::of_link("", &origin.at)];
        let race = |link| Entry::of_link("race: ", link);
        entries.extend(origin.competing.iter().map(race));
        entries.extend(words::alike(group).map(Entry::plain));
        entries.extend(origin.steps().map(|step| match step {
            Some(link) => Entry::of_link("→ ", link),
            None => Entry::plain(format!("… {}", words::skipped(origin))),
        }));
        let title = format!("ORIGIN {number} of {count}: {cause}, reaches {reaches}");
        section(&title, entries);
    }
    let rows = words::story::rows(findings)
        .into_iter()
        .filter(|(label, _)| !["ended", "gaps"].contains(label));
    let rows = rows.flat_map(|(label, lines)| {
        let labels = [format!("{label}: ")]
            .into_iter()
            .chain(std::iter::repeat("  ".to_owned()));
        labels
            .zip(lines)
            .map(|(label, line)| Entry::new(Text::new(label, theme::FAINT).and(line, theme::PLAIN)))
    });
    section("WHAT ELSE DIFFERS", rows.collect());
    let stops = findings.stops.iter().map(|stop| {
        let run = format!("{} ", findings.runs[stop.run].name);
        let text = Text::new(run, theme::SIDES[stop.run]).and(stop.ranks.named(), theme::STRONG);
        Entry {
            places: Vec::from_iter(stop.last_call.iter().map(|(_, place)| place.clone())),
            anchor: (stop.ranks.first()).map(|rank| Event::End.on(stop.run, rank)),
            ..Entry::new(text.and(format!(": {}", words::stop(stop)), theme::PLAIN))
        }
    });
    section("WHERE RANKS STOPPED", stops.collect());
    let changed = findings.changed.iter().zip(findings.changed_places());
    let changed = changed.map(|(versions, place)| Entry {
        places: versions.clone(),
        ..Entry::plain(words::place(place))
    });
    let changed = changed.collect();
    section("EDITED FUNCTIONS", changed);
    let ignored = words::ignored(findings).into_iter().map(Entry::plain);
    section("IGNORED", ignored.collect());
    let notes = words::notes(findings).into_iter().map(Entry::plain);
    section("NOTES", notes.collect());
    all
}

fn class(findings: &Findings, class: &RankSet) -> Entry {
    let rank = class.first().unwrap_or(0);
    let origin = findings.origin_on(rank).map(|origin| &origin.at.places);
    let first = findings.ranks[rank as usize].first.as_ref();
    let places = origin.or(first.map(|first| &findings.sites[first.site].places));
    Entry {
        places: places.cloned().unwrap_or_default(),
        ..Entry::plain(class_cells(findings, class).map(|it| it.plain()).join(" "))
    }
}

pub fn class_cells(findings: &Findings, class: &RankSet) -> [Text; 4] {
    let rank = class.first().unwrap_or(0);
    let finding = &findings.ranks[rank as usize];
    let first = match finding.first {
        Some(_) => theme::PLAIN,
        None => theme::verdict(finding.verdict),
    };
    let role = theme::difference(matches!(finding.role, Role::Origin(_)));
    [
        Text::new(class.brief(), theme::STRONG),
        Text::new(format!("{:>5}", class.len()), theme::PLAIN),
        Text::new(words::first_divergence(findings, rank), first),
        Text::new(words::role(findings, rank), role),
    ]
}

pub fn verdict(findings: &Findings) -> Text {
    Text::new(words::verdict(findings), theme::verdict(findings.verdict))
}

pub fn site_cells(site: &Site) -> [Text; 5] {
    let is_noise = site.noise.is_some();
    let cell = |text: &str, style| Text::new(text, if is_noise { theme::FAINT } else { style });
    let function = site.places[0].function.as_deref().map(readable);
    let kind = match site.noise {
        Some(Reason::Ignored) => "ignored",
        _ => words::kind(site.kind),
    };
    let count = match site.count {
        ..1_000_000 => words::number(site.count),
        _ => brief(site.count),
    };
    [
        cell(&short_name(&site.places[0]), theme::STRONG),
        cell(&function.unwrap_or_default(), theme::PLAIN),
        cell(kind, theme::DIFFERS),
        cell(&format!("{count:>7}"), theme::PLAIN),
        cell(&site.ranks.brief(), theme::PLAIN),
    ]
}

/// The rank on which to show a site: the `current` one if it diverges there.
pub fn example_of(site: &Site, current: u32) -> u32 {
    let first = site.ranks.first().filter(|_| !site.ranks.contains(current));
    first.unwrap_or(current)
}

/// `cg.c:140`, or a block's name without its function, which is in sight anyway.
pub fn short_name(place: &Place) -> String {
    let (name, function) = (place.to_string(), place.function.as_deref());
    let rest = function.and_then(|function| name.strip_prefix(function)?.strip_prefix(':'));
    rest.unwrap_or(&name).to_owned()
}

/// `812`, `40k`, `1.2G`.
pub fn brief(count: u64) -> String {
    let thousands = count.max(1).ilog10() / 3;
    let scaled = count as f64 / 1000f64.powi(thousands as i32);
    match ["", "k", "M", "G", "T", "P", "E"][thousands as usize] {
        "" => count.to_string(),
        unit if scaled < 9.95 => format!("{scaled:.1}{unit}"),
        unit => format!("{scaled:.0}{unit}"),
    }
}
