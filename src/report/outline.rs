//! What a report for people says, in order. Text, Markdown and HTML only format it.

use itertools::chain;

use crate::findings::words::check;
use crate::findings::words::quote::Quote;
use crate::findings::words::story::{self, Row};
use crate::findings::{
    Checked, Compared, Fault, Findings, Growth, Link, Origin, OriginGroup, Reason, StackRow,
    Verdict, words,
};

/// Longer lists are cut, and say so. The JSON report has everything.
const ROWS: usize = 30;

pub(super) enum Part<'a> {
    Heading(String),
    Lines(Vec<String>),
    /// In order: where, and what.
    Steps(Vec<[String; 2]>),
    List(Vec<String>),
    /// The first row names the columns.
    Table(Vec<Vec<String>>),
    Source(&'a Link),
    /// Lines of a diff.
    Quote(Vec<Quote>),
    Story(Vec<Row<'a>>),
    /// How far apart the numbers of one call are along the run.
    Chart(&'a Growth),
    /// Each change but the leading one, with its lines.
    Changes(Vec<(String, Vec<Quote>)>),
    /// Where along each rank's run the divergences lie.
    Picture(&'a Findings),
}

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Same,
    Unsure,
    Apart,
}

pub(super) struct Outline<'a> {
    pub title: String,
    pub verdict: String,
    pub tone: Tone,
    /// The one line that says most.
    pub headline: Option<String>,
    pub exit_status: u8,
    pub run_names: Vec<&'a str>,
    pub parts: Vec<Part<'a>>,
}

impl<'a> Outline<'a> {
    pub fn of(findings: &'a Findings) -> Self {
        let mut outline = Self {
            title: words::title(findings),
            verdict: words::verdict(findings),
            tone: match findings.verdict {
                Verdict::Identical | Verdict::Equivalent => Tone::Same,
                Verdict::ValuesDiffer | Verdict::MessagesDiffer | Verdict::Incomplete => {
                    Tone::Unsure
                }
                Verdict::Diverged => Tone::Apart,
            },
            headline: story::headline(findings),
            exit_status: findings.exit_status(),
            run_names: findings.runs.iter().map(|run| run.name.as_str()).collect(),
            parts: Vec::new(),
        };
        outline.story(findings);
        outline.changes(findings);
        outline.origins(findings);
        if let Some((run, rows)) = &findings.stacks {
            let name = &findings.runs[*run].name;
            outline.stacks(&format!("Where the ranks of {name} are"), rows);
        }
        outline.stops(findings);
        outline.list("Missing or damaged", words::damage(findings).into_iter());
        outline.ranks(findings);
        outline.sites(findings);
        let changed = findings.changed_places().map(words::place);
        outline.list("Functions whose control flow was edited", changed);
        outline.list("Ignored", words::ignored(findings).into_iter());
        outline.list("Notes", words::notes(findings).into_iter());
        outline.list("To stop there in gdb", findings.story.debug.iter().cloned());
        outline
    }

    pub fn of_check(checked: &'a Checked) -> Self {
        let mut outline = Self {
            title: check::title(checked),
            verdict: check::verdict(checked),
            tone: [Tone::Same, Tone::Apart, Tone::Unsure][usize::from(checked.exit_status())],
            headline: checked.faults.first().map(check::heading),
            exit_status: checked.exit_status(),
            run_names: vec![&checked.name],
            parts: Vec::new(),
        };
        let (in_full, rest) = checked
            .faults
            .split_at(checked.faults.len().min(Fault::IN_FULL));
        for fault in in_full {
            outline.parts.extend([
                Part::Heading(check::heading(fault)),
                Part::Lines(check::lines(fault)),
                Part::Source(&fault.at),
            ]);
        }
        outline.stacks("Where the ranks are", &checked.stacks);
        let brief = |fault: &Fault| format!("{}: {}", check::heading(fault), fault.at.what);
        outline.list("More findings", rest.iter().map(brief));
        outline.list("Hints", checked.hints.iter().map(brief));
        outline.list("Gaps", checked.gaps.iter().map(|gap| gap.what.clone()));
        outline
    }

    /// All that most readers need, in one screen.
    fn story(&mut self, findings: &'a Findings) {
        (self.parts).extend(story::cause_headline(findings).map(Part::Heading));
        let quote = |at: usize| {
            let lines = story::quoted(&findings.story.changes[at].lines);
            (!lines.is_empty()).then_some(Part::Quote(lines))
        };
        self.parts.extend(findings.leading_change().and_then(quote));
        for (heading, at) in story::other_edits(findings) {
            self.parts.push(Part::Heading(heading));
            self.parts.extend(quote(at));
        }
        if let Some((heading, group)) =
            story::origin_heading(findings).zip(findings.origin_groups.first())
        {
            self.origin(findings, heading, group);
        }
        let rows = Some(story::rows(findings)).filter(|rows| !rows.is_empty());
        self.parts.extend(rows.map(Part::Story));
        let growth = findings.story.growth.as_ref().filter(|it| it.count > 1);
        self.parts.extend(growth.map(Part::Chart));
    }

    fn changes(&mut self, findings: &Findings) {
        let quoted = story::other_edits(findings).map(|(_, at)| at);
        let quoted = Vec::from_iter(quoted.chain(findings.leading_change()));
        let others = findings.story.changes.iter().enumerate();
        let others = others.filter(|(at, it)| !quoted.contains(at) && !it.lines.is_empty());
        let others = others
            .take(ROWS)
            .map(|(_, it)| (it.what.clone(), story::quoted(&it.lines)));
        let others = Some(Vec::from_iter(others)).filter(|it| !it.is_empty());
        self.parts.extend(others.map(Part::Changes));
    }

    fn stacks(&mut self, heading: &str, rows: &[StackRow]) {
        let rows = rows.iter().map(|row| {
            let label = check::stack_label(row, ["|- ", "`- ", "|  "]);
            [label, row.ranks.brief(), check::stack_place(row)]
        });
        self.table(heading, ["Stack", "Ranks", "Called at"], rows);
    }

    fn origins(&mut self, findings: &'a Findings) {
        let groups = &findings.origin_groups;
        let (in_full, rest) = groups.split_at(groups.len().min(OriginGroup::IN_FULL));
        for (index, group) in in_full.iter().enumerate() {
            let origin = &findings.origins[group.origin];
            if index > 0 {
                self.origin(
                    findings,
                    format!("Another origin: {}", words::location(&origin.at)),
                    group,
                );
            }
            self.chain(origin, index == 0);
        }
        let rows = rest.iter().map(|group| {
            let Origin { at, cause, .. } = &findings.origins[group.origin];
            let (site, cause) = (words::place(at.place()), words::cause(*cause).to_owned());
            [group.ranks.brief(), site, cause, at.what.clone()]
        });
        self.table("More origins", ["Ranks", "Site", "Cause", "What"], rows);
    }

    fn origin(&mut self, findings: &'a Findings, heading: String, group: &OriginGroup) {
        let origin = &findings.origins[group.origin];
        let values = story::values(&origin.at).map(|values| format!(": {values}"));
        let mut lines = vec![format!(
            "{}: {}{}",
            words::cause(origin.cause),
            origin.at.what,
            values.unwrap_or_default()
        )];
        lines.extend(story::callers(&origin.at));
        lines.extend(
            group
                .last_printed
                .iter()
                .map(|line| format!("after it printed: {line}")),
        );
        let send = |link: &Link| format!("{}: {}", link.what, words::location(link));
        lines.extend(origin.competing.iter().map(send));
        lines.extend(words::alike(&group.ranks));
        lines.extend(Some(group.advice.clone()).filter(|advice| !advice.is_empty()));
        self.parts.extend([
            Part::Heading(heading),
            Part::Lines(lines),
            Part::Source(&origin.at),
        ]);
    }

    fn chain(&mut self, origin: &'a Origin, is_leading: bool) {
        let Some(symptom) = origin.chain.last() else {
            return;
        };
        let steps = origin.steps().map(|step| match step {
            Some(link) => [words::location(link), link.what.clone()],
            None => ["...".into(), words::skipped(origin)],
        });
        self.parts.extend([
            match format!("How it reaches {}", origin.reaches.named()) {
                lead if is_leading => Part::Heading(lead),
                lead => Part::Lines(vec![lead + ":"]),
            },
            Part::Steps(steps.collect()),
            Part::Source(symptom),
        ]);
    }

    fn stops(&mut self, findings: &Findings) {
        let rows = findings.stops.iter().map(|stop| {
            let run = findings.runs[stop.run].name.clone();
            [run, stop.ranks.brief(), words::stop(stop)]
        });
        self.table("Where ranks stopped", ["Run", "Ranks", "Last call"], rows);
    }

    fn ranks(&mut self, findings: &'a Findings) {
        let is_identical = findings.count(Verdict::Identical) == findings.ranks.len() as u64;
        if is_identical || findings.compared == Compared::Results {
            return;
        }
        let rows = findings.classes.iter().map(|class| {
            let example = class.first().unwrap_or(0);
            [
                class.brief(),
                words::number(class.len() as u64),
                words::first_divergence(findings, example),
                words::role(findings, example),
            ]
        });
        let columns = ["Ranks", "Count", "First divergence", "Cause"];
        self.table("Ranks", columns, rows);
        if !findings.sites.is_empty() || findings.ranks.iter().any(|it| it.messages != 0) {
            self.parts.push(Part::Picture(findings));
        }
    }

    fn sites(&mut self, findings: &Findings) {
        let rows = findings.sites.iter().map(|site| {
            let mark = match site.noise {
                None | Some(Reason::Poll) => String::new(),
                Some(reason) => format!(" ({})", story::reason(reason)),
            };
            [
                words::place(&site.places[0]).replacen(
                    &site.places[0].to_string(),
                    &words::site(site),
                    1,
                ),
                format!("{}{mark}", words::kind(site.kind)),
                words::number(site.count),
                site.ranks.brief(),
            ]
        });
        self.table("Sites", ["Site", "Kind", "Count", "Ranks"], rows);
    }

    fn table<const N: usize>(
        &mut self,
        heading: &str,
        columns: [&str; N],
        rows: impl ExactSizeIterator<Item = [String; N]>,
    ) {
        let count = rows.len();
        let table = chain([columns.map(String::from)], rows.take(ROWS)).map(Vec::from);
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

/// A link's line and `context` lines to either side as plain text, from its own run if possible.
pub(super) fn plain_source(link: &Link, context: u32) -> Vec<String> {
    let excerpts = link.excerpts.iter();
    let Some(excerpt) = excerpts.min_by_key(|it| it.run != link.anchor.side.run) else {
        return Vec::new();
    };
    let site = excerpt.place.line.unwrap_or(0);
    let near = (excerpt.lines.iter()).filter(|(number, _)| number.abs_diff(site) <= context);
    let line = |(number, text): &(u32, String)| {
        let mark = if *number == site { '>' } else { ' ' };
        format!("{mark}{number:>5} | {text}")
    };
    near.map(line).collect()
}

/// The labels in one column, and their lines in another.
pub(super) fn plain_story(rows: &[Row]) -> Vec<String> {
    let lines = rows.iter().flat_map(|row| {
        let lines = chain(row.sentences(), plain_quotes(&row.quotes));
        chain([row.label], std::iter::repeat("")).zip(lines)
    });
    lines
        .map(|(label, line)| format!("{label:<14}{line}"))
        .collect()
}

pub(super) fn plain_quotes(quotes: &[Quote]) -> Vec<String> {
    quotes.iter().map(Quote::to_string).collect()
}

/// What a chart shows.
pub(super) fn caption(growth: &Growth) -> String {
    let (function, place, rank) = (&growth.function, &growth.place, growth.anchor.side.rank);
    format!("The relative difference in {function} at {place}, along the run of rank {rank}")
}
