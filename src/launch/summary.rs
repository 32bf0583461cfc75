//! What `replay` says when the job has ended. Ranks with the same thing to say share a line.

use provscope_trace::format::RunReader;
use provscope_trace::rank::{Departure, End, RankInfo, ReplayTally};
use provscope_trace::symbols::Symbols;

use crate::findings::RankSet;
use crate::toolchain::tool;

pub fn of_replay(run: &RunReader) -> Vec<String> {
    let present = run.ranks().into_iter().flatten();
    let infos: Vec<_> = present.flat_map(|rank| run.rank(rank)?.info()).collect();
    let tallies = || infos.iter().filter_map(|info| info.replay.as_ref());
    if tallies().next().is_none() {
        return vec!["nothing was replayed".to_owned()];
    }
    let total = |count: fn(&ReplayTally) -> u64| tallies().map(count).sum::<u64>();
    let mut lines = vec![format!(
        "decisions: {} forced, {} free, {} released",
        total(|tally| tally.forced),
        total(|tally| tally.free),
        total(|tally| tally.released)
    )];
    let symbols = run.symbols().unwrap_or_default();
    let said = infos
        .iter()
        .flat_map(|info| std::iter::repeat(info.rank).zip(remarks(run, &symbols, info)));
    let groups = RankSet::group(said).into_iter();
    lines.extend(groups.map(|(remark, ranks)| format!("{}: {remark}", ranks.named())));
    let size = infos.iter().map(|info| info.size).max().unwrap_or_default();
    let exact = infos.iter().filter(|info| info.replayed_exactly()).count();
    lines.push(match exact == size as usize {
        true if run.stop_cause().is_some() => {
            "part of the job was neither replayed nor recorded".to_owned()
        }
        true => "exact replay: every MPI call did what the original's did".to_owned(),
        false => format!(
            "{} of {size} ranks differ from the original or could not be checked; \
             `provscope diff` says more",
            (size as usize).saturating_sub(exact)
        ),
    });
    lines
}

fn remarks(run: &RunReader, symbols: &Symbols, info: &RankInfo) -> Vec<String> {
    let Some(tally) = &info.replay else {
        return vec!["not replayed".to_owned()];
    };
    let mut remarks = Vec::new();
    // A killed rank's tally is from some time before its end.
    let payloads = match (tally.payloads_differed, info.end) {
        (0, _) if tally.payloads_unchecked > 0 => "not all payloads were compared",
        (0, End::Unknown) => "payloads matched as far as they were checked",
        (0, _) => "payloads matched",
        _ => "payloads differed",
    };
    remarks.push(payloads.to_owned());
    if let Some(departure) = &tally.departure {
        let place = place(run, info.rank, symbols, departure);
        let place = place
            .map(|place| format!(" at {place}"))
            .unwrap_or_default();
        remarks.push(format!("first departure{place}: {}", departure.what));
    }
    if !tally.faithful {
        remarks
            .push("not faithful: a receive matched another message than the recorded one".into());
    }
    if info.end == End::Unknown {
        remarks.push(info.end.to_string());
    } else if info.end != tally.original_end {
        remarks.push(format!(
            "{}, but the original {}",
            info.end, tally.original_end
        ));
    }
    if info.end != End::Unknown && !tally.reached_end {
        remarks.push("ended before the original did".to_owned());
    }
    remarks.extend((info.uncontrolled.keys()).map(|what| format!("not controlled: {what}")));
    let only_before =
        (tally.original_uncontrolled.iter()).filter(|what| !info.uncontrolled.contains_key(*what));
    remarks.extend(only_before.map(|what| format!("not controlled in the original: {what}")));
    remarks
}

fn place(run: &RunReader, rank: u32, symbols: &Symbols, departure: &Departure) -> Option<String> {
    let log = run.rank(rank).ok()?.calls().ok()?;
    let site = log.cursor().get(departure.call).ok()??.site?;
    let (module, offset) = log.site(site)?;
    let line = (symbols.get(&module.path, offset)).and_then(|at| at.file.as_ref().zip(at.line));
    Some(match line {
        Some((file, line)) => format!("{}:{line}", tool::file_name(file.as_ref())),
        None => format!("{}+{offset:#x}", tool::file_name(module.path.as_ref())),
    })
}
