//! The views whose rows are all known: selecting, opening and filtering them.

use anyhow::{Context, Result, bail, ensure};

use super::App;
use crate::findings::{Anchor, Cause, Event, Origin, words};
use crate::navigate::lines::{First, FirstRuns};
use crate::os::progress::Progress;
use crate::tui::entries::{Entries, Entry, Way};
use crate::tui::keys::View;
use crate::tui::rows::{example_of, growth_at, site_cells};
use crate::tui::selection::Selection;
use crate::tui::stack::Stack;

impl App {
    /// Makes the lists of new findings, and selects the likeliest origin.
    pub(super) fn fill_lists(&mut self) {
        let (findings, story) = (&self.findings, &self.findings.story);
        self.entries = match self.is_partial() {
            true => Entries::of_start(findings, self.early_origin()),
            false => Entries::of(findings, self.shows_caveats),
        };
        let leading = findings.leading_change();
        let site = self.lists[View::Sites as usize].at;
        self.lists[View::Sites as usize] =
            Selection::new(findings.sites.len() + story.growths.len(), site);
        self.lists[View::Changes as usize] =
            Selection::new(story.changes.len(), leading.unwrap_or(0));
        self.lists[View::Overview as usize] = Selection::new(self.entries.all.len(), 0);
        self.select_entry(self.entries.answer);
        self.display.cursor_moved(View::Overview, isize::MAX);
    }

    /// In the start of the runs, a rank that seems to stop has only not been read further.
    fn early_origin(&self) -> Option<&Origin> {
        let is_cut = |it: &&Origin| {
            it.cause == Cause::Stopped || it.at.anchor.event == Event::End || it.is_timing
        };
        self.findings.origins.first().filter(|it| !is_cut(it))
    }

    pub(in crate::tui) fn has_answer(&self) -> bool {
        self.early_origin().is_some()
    }

    /// Of the view, if its rows are all known.
    pub(super) fn selection(&mut self) -> Option<&mut Selection> {
        match self.view {
            View::Trace | View::Messages => None,
            View::Output => Some(&mut self.open.as_mut()?.printout.selection),
            view => Some(&mut self.lists[view as usize]),
        }
    }

    pub(super) fn selected(&self, view: View) -> usize {
        self.lists[view as usize].at
    }

    pub(super) fn entry(&self) -> &Entry {
        &self.entries.all[self.selected(View::Overview)]
    }

    pub(super) fn select_row(&mut self, row: usize) {
        let Some(selection) = self.selection() else {
            return;
        };
        let rows = selection.position_of(row) as isize - selection.position() as isize;
        selection.select(row);
        self.display.cursor_moved(self.view, rows);
        if self.view == View::Overview {
            self.select_entry(row);
        }
    }

    pub(super) fn select_entry(&mut self, index: usize) {
        self.lists[View::Overview as usize].select(index);
        let rank = match self.entry().way {
            Way::Class(at) => (self.findings.classes.get(at))
                .filter(|it| !it.contains(self.rank))
                .and_then(|it| it.first()),
            Way::Event(anchor) => Some(anchor.side.rank),
            _ => None,
        };
        self.rank = rank.unwrap_or(self.rank);
    }

    /// Selects the class of the selected rank in the Overview.
    pub(super) fn select_class(&mut self) {
        let wanted = Way::Class(self.class_of_rank());
        let row = self.entries.all.iter().rposition(|it| it.way == wanted);
        row.into_iter()
            .for_each(|row| self.lists[View::Overview as usize].select(row));
    }

    /// What a search or a filter looks at.
    pub(super) fn row_text(&self, row: usize) -> String {
        let text = match (self.view, &self.open) {
            (View::Sites, _) => site_cells(&self.findings, row)
                .map(|it| it.plain())
                .join(" "),
            (View::Changes, _) => {
                let change = &self.findings.story.changes[row];
                let lines = change.lines.iter().map(|it| &it.text[..]);
                let names = [words::story::change_kind(change.kind), &change.what];
                Vec::from_iter(names.into_iter().chain(lines)).join(" ")
            }
            (View::Output, Some(open)) => {
                let lines = open.printout.pairs[row].lines.iter().flatten();
                Vec::from_iter(lines.map(|it| &it.text[..])).join(" ")
            }
            _ => self.entries.all[row].text(),
        };
        text.to_lowercase()
    }

    /// With no words, all rows come back.
    pub(super) fn filter(&mut self, words: &str, progress: &Progress) -> Result<()> {
        let wanted = Some(words.to_lowercase()).filter(|it| !it.is_empty());
        let is_found = match self.selection().map(|it| it.all()) {
            Some(all) => {
                let rows = wanted
                    .as_ref()
                    .map(|it| Vec::from_iter(all.filter(|row| self.row_text(*row).contains(it))));
                let is_found = rows.as_ref().is_none_or(|rows| !rows.is_empty());
                self.selection()
                    .into_iter()
                    .for_each(|it| it.keep(rows.clone()));
                is_found
            }
            None => self.filter_calls(wanted.as_deref(), progress)?,
        };
        ensure!(is_found, "no row has {words}");
        self.display.cursor_jumped();
        Ok(())
    }

    pub(in crate::tui) fn is_filtered(&mut self) -> bool {
        self.selection().is_some_and(|it| it.is_filtered())
            || self.call_list().is_some_and(|it| it.kept.is_some())
    }

    pub(super) fn open_entry(&mut self, progress: &Progress) -> Result<()> {
        let (from, Entry { way, link, .. }) = (self.bookmark(), self.entry());
        let (view, row) = match (*way, *link) {
            (Way::Nowhere, _) => return Ok(()),
            (Way::Event(anchor), link) => return self.go_to_link(anchor, link, progress),
            (Way::Class(_), _) => return self.go_to_rank(self.rank, progress),
            (Way::Output(rank), _) => return self.open_at(View::Output, rank, None, progress),
            (Way::Source, _) => {
                ensure!(
                    self.display.source.frame().is_some() || !self.display.source.is_shown,
                    "the runs hold no copy to show"
                );
                self.display.source.zoom_in();
                return Ok(());
            }
            (Way::Caveats, _) => {
                self.shows_caveats ^= true;
                self.fill_lists();
                self.select_entry(self.entries.position(Way::Caveats).unwrap_or(0));
                // They open below the story.
                self.display.cursor_lines[View::Overview as usize] =
                    self.shows_caveats.then_some(0).or(Some(isize::MAX));
                return Ok(());
            }
            (Way::Change(row), _) => (View::Changes, row),
            (Way::Site(row), _) => (View::Sites, row),
        };
        self.lists[view as usize].keep(None);
        self.lists[view as usize].select(row);
        self.jumped(from, view);
        Ok(())
    }

    pub(super) fn open_site(&mut self, progress: &Progress) -> Result<()> {
        let row = self.selected(View::Sites);
        if let Some(growth) = growth_at(&self.findings, row) {
            return self.go_to(View::Messages, growth.anchor, progress);
        }
        let site = self.findings.sites.get(row).context("no site diverges")?;
        let rank = example_of(site, self.rank);
        let own = self.findings.ranks[rank as usize]
            .sites
            .iter()
            .find(|own| own.site == row);
        let anchor = own.map(|own| Event::Divergence(own.first_ordinal).on(0, rank));
        self.open_at(View::Trace, rank, anchor, progress)
    }

    /// Starts to find out which edits the selected rank ran.
    pub(super) fn look_for_edits(&mut self) {
        let (alignment, rank) = (&self.alignment, self.rank);
        let is_traced = alignment.ranks[rank as usize].blocks.is_some() && !self.is_partial();
        self.first_runs.take_if(|it| it.0 != rank);
        if is_traced && !alignment.changes.edits.is_empty() && self.first_runs.is_none() {
            let [old, new] = alignment.changes.stretches();
            self.first_runs = Some((rank, FirstRuns::new(alignment, rank, [&old, &new])));
        }
    }

    /// Goes to the first time that an edit ran. Any other change with lines is shown in full.
    pub(super) fn open_change(&mut self, progress: &Progress) -> Result<()> {
        let row = self.selected(View::Changes);
        let change = self
            .findings
            .story
            .changes
            .get(row)
            .context("nothing has changed")?;
        let stack = Stack::of_places(&[change.old_place.clone(), change.place.clone()]);
        let runs = self
            .first_runs
            .as_mut()
            .filter(|it| row < it.1.firsts.len());
        match runs
            .map(|(_, runs)| wait_for(runs, row, progress))
            .transpose()?
        {
            Some(First::At(side, blocks)) => self.go_to_block(side, blocks, stack, progress),
            Some(First::NotYet) => bail!(
                "rank {} did not run this edit; ] tries the next rank",
                self.rank
            ),
            _ if stack.frames.is_empty() => self.go_to_rank(self.rank, progress),
            _ => {
                self.display.source.zoom_in();
                Ok(())
            }
        }
    }

    /// Goes to the event at or after a block, while the source pane shows the block's own line.
    pub(super) fn go_to_block(
        &mut self,
        side: usize,
        blocks: u64,
        line: Stack,
        progress: &Progress,
    ) -> Result<()> {
        let from = self.bookmark();
        let open = self.open_rank(self.rank, progress)?;
        let step = open.blocks()?.navigator().at_block(side, blocks);
        open.jump(step);
        self.jumped(from, View::Trace);
        self.pinned = self.open.as_ref().map(|open| (open.cursors(), line));
        Ok(())
    }

    /// A line is at the MPI call after it.
    pub(super) fn open_line(&mut self, progress: &Progress) -> Result<()> {
        let pair = self.open.as_ref().and_then(|open| open.printout.current());
        let lines = pair.into_iter().flat_map(|it| it.lines.iter().enumerate());
        let line = { lines }.find_map(|(run, line)| Some((run, line.as_ref()?.calls)));
        let (run, call) = line.context("this rank printed nothing")?;
        let calls = self.alignment.ranks[self.rank as usize].calls;
        let event = if calls.is_some_and(|it| call < it[run]) {
            Event::Call(call)
        } else {
            Event::End
        };
        let anchor: Anchor = event.on(run, self.rank);
        self.go_to(View::Trace, anchor, progress)
    }

    /// The selected rank, unless another has more to show in Output.
    pub(super) fn printing_rank(&self) -> u32 {
        let ranks = [self.rank]
            .into_iter()
            .chain(0..self.alignment.ranks.len() as u32);
        let interest = |rank: &u32| {
            let notes = &self.alignment.ranks[*rank as usize].notes;
            (
                !notes.printed.iter().any(|it| it.excuse.is_none()),
                !notes.has_lines,
            )
        };
        ranks.min_by_key(interest).unwrap_or(self.rank)
    }
}

pub(super) fn wait_for(runs: &mut FirstRuns, stretch: usize, progress: &Progress) -> Result<First> {
    progress.begin("searching", 0);
    while runs.firsts[stretch] == First::NotYet && !runs.go_on() {
        progress.check()?;
    }
    Ok(runs.firsts[stretch])
}
