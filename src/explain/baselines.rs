//! The gaps that come of baselines. What one sets aside is noise only if it had the first run's
//! input, and varied about as much.

use itertools::Itertools;
use provscope_trace::format::layout;
use provscope_trace::surroundings::{File, Role};
use rustc_hash::FxHashSet;

use super::Explainer;
use super::outputs::Outputs;
use crate::align::messages::How;
use crate::align::{Alignment, RankAlignment};
use crate::findings::words::counted;
use crate::findings::{ChangeKind, Findings, Gap, GapKind, Reason};
use crate::parse::Run;

pub(super) fn gaps(alignment: &Alignment, outputs: &Outputs, findings: &Findings) -> Vec<Gap> {
    let all = [
        changed_input(alignment, findings),
        unsure_noise(outputs, findings),
    ];
    all.into_iter().flatten().collect()
}

fn unsure_noise(outputs: &Outputs, findings: &Findings) -> Option<Gap> {
    let unsure = (findings.noise.iter()).filter(|it| it.reason == Reason::Unsure);
    let places = unsure.map(|it| it.place.to_string()).unique().collect_vec();
    let more = match places.len().checked_sub(1)? {
        0 => String::new(),
        count => format!(" and {}", counted(count as u64, "other place")),
    };
    let example = outputs
        .first_unsure()
        .map(|[a, b]| format!(", as in `{a}` | `{b}`"));
    Some(Gap {
        kind: GapKind::UnsureNoise,
        what: format!(
            "the baseline varies at {}{more}, but does not explain all that differs there{}",
            places[0],
            example.unwrap_or_default()
        ),
    })
}

fn changed_input(alignment: &Alignment, findings: &Findings) -> Option<Gap> {
    findings.has_noise(Reason::Baseline).then_some(())?;
    let what = (alignment.excuses.baselines.iter().find_map(other_input))
        .or_else(|| lasting_change(alignment, findings))?;
    Some(Gap {
        kind: GapKind::ChangedInput,
        what: format!("{what}, so the baseline may set aside more than noise"),
    })
}

fn files(run: &Run, role: Role) -> impl Iterator<Item = &File> {
    let all = run.surroundings().into_iter().flat_map(|it| &it.files);
    all.filter(move |it| it.role == role)
}

fn left_by(run: &Run) -> impl Iterator<Item = &String> {
    let made = run.surroundings().into_iter().flat_map(|it| &it.made);
    made.chain(files(run, Role::Output).map(|it| &it.path))
}

fn other_input(baseline: &Alignment) -> Option<String> {
    let [first, second] = &baseline.runs;
    let written = FxHashSet::from_iter(files(first, Role::Output).map(|it| &it.path));
    let own = files(first, Role::Input).find(|it| it.hash.is_none());
    let passed_on =
        files(second, Role::Input).find(|it| it.hash.is_none() || written.contains(&it.path));
    if let Some(file) = own.or(passed_on) {
        return Some(format!("the job changed its own input, {}", file.name));
    }
    let mut changes = baseline.changes.others.iter();
    if let Some(change) = changes.find(|it| it.kind == ChangeKind::InputFile) {
        return Some(format!("the baseline had another input ({})", change.what));
    }
    let series = || baseline.ranks.iter().flat_map(|it| &it.messages.series);
    if series().any(|it| it.first.leader().1.function.reads_file()) {
        return Some("the baseline read other data through MPI-IO".to_owned());
    }
    let is_forced = second.manifest().is_some_and(|it| it.replay_of.is_some())
        && !baseline.ranks.iter().any(RankAlignment::has_other_clocks);
    let has_strayed = baseline.ranks.iter().any(|it| !it.sites.is_empty())
        || series().any(|it| it.first.how == How::Alone);
    (is_forced && has_strayed && !written.is_empty()).then(|| {
        "the baseline took another path, perhaps because it found the first job's files".to_owned()
    })
}

/// That a file is there is an input too, and no run holds that. But noise differs in each job, while
/// what the first job has left is alike in the later ones, unless each adds to it.
fn lasting_change(alignment: &Alignment, findings: &Findings) -> Option<String> {
    let Alignment { runs, excuses, .. } = alignment;
    let Some(stricter) = &excuses.stricter else {
        let is_own = |it: &Alignment| it.runs[1].path == layout::baseline(&runs[0].path);
        return (runs[0].has_changed_files() && excuses.baselines.iter().any(is_own))
            .then(|| "the first job changed files, and there is no second baseline".into());
    };
    let [earlier, later] = stricter.excuses.baselines.last()?.runs.each_ref();
    let old = FxHashSet::from_iter(left_by(earlier));
    if let Some(new) = left_by(later).find(|it| !old.contains(it)) {
        return Some(format!("each job leaves something new, such as {new}"));
    }
    let stricter = Explainer::new(stricter).findings(&findings.ignore);
    let weight = |it: &Findings| (it.differs(), it.story.results_differ);
    (weight(&stricter) > weight(findings)).then(|| {
        "both baselines differ from the first job in the same way, as if it had left something"
            .into()
    })
}
