//! What was not compared.

use itertools::Itertools;
use provscope_trace::program::Program;
use provscope_trace::program::compilers::unalignable;
use provscope_trace::rank::{CHILDREN, UNHASHED_ACCESS, UNRECORDED_CODE};
use provscope_trace::source::{Language, is_system};
use provscope_trace::stream::Ending;

use crate::align::results::Layout;
use crate::align::{Alignment, Caveat, RankAlignment};
use crate::findings::place::function_name;
use crate::findings::words::counted;
use crate::findings::{Compared, Gap, GapKind, RankSet, RunSummary};
use crate::parse::Run;

/// The gaps, and the notes that are no gaps.
pub(super) fn find(alignment: &Alignment, runs: &[RunSummary]) -> (Vec<Gap>, Vec<String>) {
    let ranks = || (0..).zip(&alignment.ranks);
    let ranks_where = |holds: &dyn Fn(&RankAlignment) -> bool| {
        let found = RankSet::from_iter(ranks().filter(|(_, it)| holds(it)).map(|(rank, _)| rank));
        (!found.is_empty()).then(|| found.named())
    };
    let mut gaps = Vec::from_iter(alignment.runs.iter().filter_map(Gap::of_run).dedup());
    let mut add = |kind, what| gaps.push(Gap { kind, what });
    for (side, run) in runs.iter().map(|run| &run.name).enumerate() {
        if let Some(ranks) = ranks_where(&|rank| rank.endings[side] == Ending::Killed) {
            let state = match alignment.runs[side].is_live() {
                true => "is still running",
                false => "did not finish",
            };
            let what = format!("{ranks} of {run} {state}: compared as far as the record goes");
            add(GapKind::Unfinished, what);
        }
        for (rank, aligned) in ranks() {
            if let Ending::Broken(problem) = &aligned.endings[side] {
                let what = format!("rank {rank} of {run} was not compared in full: {problem}");
                add(GapKind::Damaged, what);
            }
        }
    }
    for problem in alignment
        .runs
        .iter()
        .filter_map(Run::damage_to_surroundings)
    {
        add(
            GapKind::Damaged,
            format!("files were not compared: {problem}"),
        );
    }
    let is_uneven = |it: &RankAlignment| it.notes.computed.is_uneven && it.divergences == 0;
    if let Some(ranks) = ranks_where(&is_uneven).filter(|_| alignment.excuses.tolerance.is_none()) {
        let cause = match alignment.changes.edits.is_empty() {
            true => "the runs have stored other numbers of values",
            false => "an edit has added or dropped a store",
        };
        let what = format!("on {ranks}, {cause}, so not all computed values were compared");
        add(GapKind::UnpairedValues, what);
    }
    if let Some(name) = &alignment.changes.unread {
        let what = format!("{name} was written, but could not be read when its job had ended");
        add(GapKind::UnreadFile, what);
    }
    let surroundings = alignment.runs.iter().filter_map(Run::surroundings);
    if let names @ [_, ..] = &surroundings
        .flat_map(|it| &it.unseen_printing)
        .unique()
        .collect_vec()[..]
    {
        let what = format!(
            "what the program prints with {} was not recorded",
            names.iter().join(", ")
        );
        add(GapKind::UnrecordedCalls, what);
    }
    if alignment.program.lacks_sources() {
        let what = "a run lacks the source of an edited function, so only its calls were compared";
        add(GapKind::EditedFunction, what.into());
    }
    let is_traced = alignment.compared == Compared::Blocks;
    if let Some(what) = refolded(&alignment.program).filter(|_| is_traced) {
        add(GapKind::FoldedBranches, what);
    }
    let has_no_log = |rank: &RankAlignment| {
        rank.blocks.is_some() && rank.calls.is_none() && !rank.caveats.contains(&Caveat::OneCallLog)
    };
    if let Some(ranks) = ranks_where(&has_no_log) {
        let what = format!("{ranks}: neither run has a call log, so messages were not compared");
        add(GapKind::NoCallLog, what);
    }
    let unhashed = match alignment.runs.each_ref().map(Run::manifest) {
        [Some(first), Some(second)] if first.no_data || second.no_data => GapKind::NoData,
        [Some(_), Some(_)] => GapKind::UnhashedData,
        _ => GapKind::NoHashes,
    };
    if let Some(ranks) = ranks_where(&|rank| rank.messages.unhashed) {
        let what = "the content of some messages was not recorded, so it was not compared";
        add(unhashed, format!("{ranks}: {what}"));
    } else if unhashed == GapKind::NoData {
        add(
            unhashed,
            "output and files were not recorded, so they were not compared".into(),
        );
    }
    let has_files = alignment
        .runs
        .each_ref()
        .map(|run| run.surroundings().is_some());
    let has_one_output =
        |rank: &RankAlignment| rank.notes.has_output[0] != rank.notes.has_output[1];
    if unhashed != GapKind::NoData
        && (has_files[0] != has_files[1] || ranks_where(&has_one_output).is_some())
    {
        add(
            GapKind::NoOutput,
            "a run does not hold its output or its files, so they were not compared".into(),
        );
    }
    if let Some(ranks) = ranks_where(&|it| is_traced && it.blocks.is_none() && it.calls.is_some()) {
        let what = format!("{ranks}: a run has no block trace, so only MPI calls were compared");
        add(GapKind::NoBlockTrace, what);
    }
    let notes = alignment.runs.iter().flat_map(|run| &run.notes);
    let mut notes = notes.unique().cloned().collect_vec();
    let [first, second] = alignment
        .runs
        .each_ref()
        .map(|run| run.path.canonicalize().ok());
    if first.is_some() && first == second {
        notes.push("both names lead to one directory, so a run was compared with itself".into());
    }
    let caveats = ranks().flat_map(|(rank, aligned)| std::iter::repeat(rank).zip(&aligned.caveats));
    for (caveat, ranks) in RankSet::group(caveats) {
        let ranks = ranks.named();
        match caveat {
            Caveat::Bounded => {
                let what = "the calls were aligned a window at a time, so a long difference may \
                            look longer than it is";
                add(GapKind::WindowedCalls, format!("{ranks}: {what}"));
            }
            Caveat::VagueSites => {
                let what = "the builds differ and their lines cannot be matched, so some call \
                            sites are not told apart";
                add(GapKind::AmbiguousSites, format!("{ranks}: {what}"));
            }
            Caveat::Unrecorded(what) => {
                let kind = match what.as_str() {
                    UNHASHED_ACCESS => unhashed,
                    CHILDREN => GapKind::UnrecordedCode,
                    _ if what.starts_with(UNRECORDED_CODE) => GapKind::UnrecordedCode,
                    _ => GapKind::UnrecordedCalls,
                };
                add(
                    kind,
                    format!("{ranks}: not recorded, so not compared: {what}"),
                );
            }
            Caveat::OneCallLog => {
                let what = "a run has no call log, so messages were not compared";
                add(GapKind::MissingLog, format!("{ranks}: {what}"));
            }
            Caveat::ExitStatuses(_) => {}
        }
    }
    if let Some(layout) = alignment.layout {
        let why = match layout {
            Layout::Ranks => "the runs have different numbers of ranks".to_owned(),
            Layout::Steps([a, b]) => format!("the runs begin at steps {a} and {b}"),
            Layout::Restart(run) => format!(
                "{} reads a file that the other run wrote, and is taken to end where that does",
                runs[run].name
            ),
        };
        for (run, count) in runs
            .iter()
            .zip(alignment.results.alone)
            .filter(|it| it.1 > 0)
        {
            let what = format!(
                "{} has {} more than the other run, as if that had stopped sooner",
                run.name,
                counted(count, "result")
            );
            add(GapKind::UnpairedResults, what);
        }
        match alignment.results.paired {
            0 => add(
                GapKind::NoResults,
                format!("{why}; they share no result, so watch an array in both"),
            ),
            count => notes.push(format!(
                "{why}, so only their {} compared, and no integers but those of watches",
                counted(count, "common result") + if count == 1 { " was" } else { " were" }
            )),
        }
    } else if let Some([a, b]) = unalignable(alignment.runs.each_ref().map(|run| &run.modules[..]))
    {
        let what = format!(
            "{a} and {b} give the program different control flow, so only MPI calls were \
             compared: build both alike to see branches"
        );
        add(GapKind::NoBlockTrace, what);
    } else if !is_traced {
        let what = "only MPI calls were compared, which is coarser".to_owned();
        let command = alignment.runs.iter().find_map(compiler_for);
        let advice = command.map(|it| format!(": build with `provscope {it}` to see branches"));
        add(GapKind::NoBlockTrace, what + &advice.unwrap_or_default());
    }
    (gaps, notes)
}

fn refolded(program: &Program) -> Option<String> {
    let pair = program.refolded().first()?;
    let [a, b] = pair.map(|it| program.module_of(it).compiler().unwrap_or_default());
    let first = function_name(program, pair[0]);
    let others = match program.refolded().len() - 1 {
        0 => String::new(),
        count => format!(" and {}", counted(count as u64, "other function")),
    };
    Some(format!(
        "{a} and {b} fold the branches of {first}{others} differently, so only calls were \
         compared there"
    ))
}

/// The command that would trace the sources which the user is seen to have.
fn compiler_for(run: &Run) -> Option<&'static str> {
    let own = run
        .files_of_symbols()
        .filter(|path| !is_system(path) && run.source(path).is_ok());
    let commands = own.filter_map(|path| match Language::of(path) {
        Language::C => Some("cc"),
        Language::Fortran | Language::FixedFortran => Some("fc"),
        Language::Python => None,
    });
    commands.max()
}
