//! What a report for people says, in order. Text, Markdown and HTML only set it.

use super::words;
use crate::align::findings::Ignored;
use crate::align::origins::{Link, Origin};
use crate::align::{Findings, Groups, Verdict, describe};
use crate::findings::RankSet;

/// Longer lists are cut, and say so. The JSON report has everything.
const ROWS: usize = 30;
const ORIGINS_IN_FULL: usize = 3;

pub(super) enum Part<'a> {
    Heading(String),
    Lines(Vec<String>),
    /// In order: where, and what.
    Steps(Vec<[String; 2]>),
    List(Vec<String>),
    /// The first row names the columns.
    Table(Vec<Vec<String>>),
    Source(&'a Link),
    /// Where along each rank's run the divergences lie.
    Picture,
}

pub(super) struct Outline<'a> {
    pub title: String,
    pub verdict: String,
    pub parts: Vec<Part<'a>>,
}

impl<'a> Outline<'a> {
    pub fn of(findings: &'a Findings) -> Self {
        let [first, second] = words::run_names(&findings.alignment);
        let mut outline = Self {
            title: format!("{first} against {second}"),
            verdict: words::verdict(findings),
            parts: Vec::new(),
        };
        outline.origins(findings);
        outline.stops(findings);
        outline.list("Missing or damaged", findings.damage.iter().cloned());
        outline.ranks(findings);
        outline.sites(findings);
        let changed = findings.changed.iter().map(|at| words::place(&at[1]));
        outline.list("Changed functions, compared by their calls alone", changed);
        outline.list("Ignored", ignored(findings).into_iter());
        outline.list("Notes", findings.notes.iter().cloned());
        outline
    }

    fn origins(&mut self, findings: &'a Findings) {
        let groups = alike(&findings.origins);
        let (in_full, rest) = groups.split_at(groups.len().min(ORIGINS_IN_FULL));
        for (index, (origin, ranks)) in in_full.iter().enumerate() {
            let lead = if index == 0 { "Likely" } else { "Another" };
            self.origin(findings, lead, origin, ranks);
        }
        let rows = rest.iter().map(|(origin, ranks)| {
            let (at, cause) = (&origin.at, words::cause(origin.cause).to_owned());
            let what = words::event(&findings.alignment, at);
            vec![ranks.brief(), words::place(at.shown_place()), cause, what]
        });
        self.table("More origins", &["Ranks", "Site", "Cause", "What"], rows);
    }

    fn origin(&mut self, findings: &Findings, lead: &str, origin: &'a Origin, ranks: &RankSet) {
        let alignment = &findings.alignment;
        let [location, what] = words::origin(alignment, origin);
        let mut lines = vec![format!("{}: {what}", words::cause(origin.cause))];
        if let Some((_, links)) = origin.at.position.split_last() {
            lines.push(format!("in {}", describe::chain(&alignment.program, links)));
        }
        let rival = |link| {
            format!(
                "{}: {}",
                words::event(alignment, link),
                words::location(link)
            )
        };
        lines.extend(origin.rivals.iter().map(rival));
        if ranks.len() > 1 {
            lines.push(format!("The same happens on {}.", ranks.named()));
        }
        lines.push(words::advice(origin).to_owned());
        if let Some(earlier) = origin.after.map(|at| &findings.origins[at]) {
            let (cause, place) = (words::cause(earlier.cause), words::location(&earlier.at));
            lines.push(format!("Earlier difference ({cause}): {place}"));
        }
        self.parts.extend([
            Part::Heading(format!("{lead} origin: {location}")),
            Part::Lines(lines),
            Part::Source(&origin.at),
        ]);
        let Some(symptom) = origin.chain.last() else {
            return;
        };
        let step = |link| [words::location(link), words::event(alignment, link)];
        let mut steps: Vec<_> = origin.chain.iter().map(step).collect();
        if origin.skipped > 0 {
            let gap = words::counted(origin.skipped as u64, "more step");
            steps.insert(steps.len() / 2, ["...".to_owned(), gap]);
        }
        self.parts.extend([
            Part::Lines(vec![format!("It reaches {}:", origin.reaches.named())]),
            Part::Steps(steps),
            Part::Source(symptom),
        ]);
    }

    fn stops(&mut self, findings: &Findings) {
        let names = words::run_names(&findings.alignment);
        let rows = (findings.stops.iter()).map(|stop| {
            vec![
                names[stop.side].clone(),
                stop.ranks.brief(),
                words::stop(stop),
            ]
        });
        self.table("Where ranks stopped", &["Run", "Ranks", "Last call"], rows);
    }

    fn ranks(&mut self, findings: &Findings) {
        if findings.verdict == Verdict::Identical {
            return;
        }
        let rows = findings.classes.iter().map(|class| {
            vec![
                class.ranks.brief(),
                words::number(class.ranks.len() as u64),
                words::first_divergence(findings, class.example),
                words::role(findings, class.example),
            ]
        });
        self.table(
            "Ranks",
            &["Ranks", "Count", "First divergence", "Cause"],
            rows,
        );
        if !findings.sites.is_empty() {
            self.parts.push(Part::Picture);
        }
    }

    fn sites(&mut self, findings: &Findings) {
        let rows = findings.sites.iter().map(|site| {
            let mark = if site.ignored { " (ignored)" } else { "" };
            vec![
                words::place(&site.place[0]),
                format!("{}{mark}", words::kind(site.kind)),
                words::number(site.count),
                site.ranks.brief(),
            ]
        });
        self.table("Sites", &["Site", "Kind", "Count", "Ranks"], rows);
    }

    fn table(
        &mut self,
        heading: &str,
        columns: &[&str],
        rows: impl ExactSizeIterator<Item = Vec<String>>,
    ) {
        let (count, columns) = (rows.len(), columns.iter().map(|name| name.to_string()));
        let table = [columns.collect()].into_iter().chain(rows.take(ROWS));
        self.section(heading, count, Part::Table(table.collect()));
    }

    fn list(&mut self, heading: &str, items: impl ExactSizeIterator<Item = String>) {
        self.section(heading, items.len(), Part::List(items.take(ROWS).collect()));
    }

    fn section(&mut self, heading: &str, count: usize, body: Part<'a>) {
        if count > 0 {
            self.parts.extend([Part::Heading(heading.to_owned()), body]);
        }
        if count > ROWS {
            let more = words::number((count - ROWS) as u64);
            let more = format!("and {more} more, which the JSON report lists");
            self.parts.push(Part::Lines(vec![more]));
        }
    }
}

/// The first origin of each site and cause, with all the ranks that have one there.
fn alike(origins: &[Origin]) -> Vec<(&Origin, RankSet)> {
    let mut groups = Groups::default();
    for origin in origins {
        let group = groups.entry((origin.cause, &origin.at.place));
        group.or_insert((origin, Vec::new())).1.push(origin.at.rank);
    }
    let group = |(origin, ranks): (_, Vec<u32>)| (origin, ranks.into_iter().collect());
    groups.into_values().map(group).collect()
}

fn ignored(findings: &Findings) -> Option<String> {
    (findings.ignored != Ignored::default()).then(|| {
        format!(
            "{} and {} at {}",
            words::counted(findings.ignored.divergences, "divergence"),
            words::counted(findings.ignored.messages, "differing message"),
            findings.ignore.join(", ")
        )
    })
}
