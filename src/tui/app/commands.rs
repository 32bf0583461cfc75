//! What is done with the selected place or the findings: ignore, copy, edit, export.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{App, Effect, Question};
use crate::explain::ignore;
use crate::findings::{Findings, Place, Side};
use crate::os::printable::printable;
use crate::os::progress::Progress;
use crate::report::{self, Format};
use crate::tui::keys::View;
use crate::tui::rank::OpenRank;
use crate::tui::stack::leader;

impl App {
    pub(super) fn toggle_ignored(&mut self, progress: &Progress) -> Result<()> {
        let is_site = !self.shows_outline()
            || self.selected_calls() != [None; 2]
            || self.open.as_ref().and_then(OpenRank::divergence).is_some();
        let places = self
            .selected_places()
            .filter(|_| is_site && self.view != View::Changes);
        let places = places.context("select a divergence or an MPI call to ignore")?;
        let mut patterns = self.findings.ignore.clone();
        patterns.retain(|pattern| !places.iter().any(|place| ignore::names(pattern, place)));
        let done = if patterns != self.findings.ignore {
            format!("no longer ignoring {}", places[0])
        } else {
            patterns.push(ignore::pattern_for(&places[0]).context("this place has no name")?);
            format!("ignoring {}", places[0])
        };
        self.adopt(self.explainer.findings(&patterns), progress)?;
        self.tell(done);
        Ok(())
    }

    /// Takes new findings about the same runs, and keeps the user's place.
    fn adopt(&mut self, findings: Findings, progress: &Progress) -> Result<()> {
        self.open = match (self.view, &self.open) {
            (view, Some(old)) if view.is_of_rank() => {
                let mut open = OpenRank::new(&self.alignment, &findings, old.number, progress)?;
                open.restore(&old.cursors());
                Some(open)
            }
            _ => None,
        };
        self.findings = findings;
        self.fill_lists();
        if let Some(open) = &self.open {
            self.rank = open.number;
            self.select_class();
        }
        self.arrive(self.view);
        Ok(())
    }

    /// The frame that the source pane shows.
    fn selected_place(&mut self) -> Result<Place> {
        let stack = self.selected_stack();
        self.display.source.turn_to(stack);
        let place = self.display.source.frame().and_then(leader);
        Ok(place.context("this row has no location")?.1.clone())
    }

    pub(super) fn copy(&mut self) -> Result<Effect> {
        let location = ignore::pattern_for(&self.selected_place()?);
        let location = printable(&location.context("this row has no location")?).into_owned();
        self.tell(format!("copied {location}"));
        Ok(Effect::Copy(location))
    }

    /// In the last run that has the selected row.
    pub(super) fn debug(&mut self) -> Result<Effect> {
        let (Side { run, rank }, position) = self
            .selected_position()
            .context("this row is no moment of a run")?;
        let run = &self.alignment.runs[run];
        let job = shell_words::join(
            &run.manifest()
                .context("a text run cannot be replayed")?
                .command,
        );
        let command = position.command(&run.path.to_string_lossy(), run.only.unwrap_or(rank), &job);
        let command = printable(&command).into_owned();
        self.tell(format!("copied {command}"));
        Ok(Effect::Copy(command))
    }

    pub(super) fn edit(&mut self) -> Result<Effect> {
        let place = self.selected_place()?;
        let (path, line) = (place.path.zip(place.line)).context("this row has no source line")?;
        // Absolute, so that no editor takes it for an option or a command.
        let path = std::path::absolute(path)?;
        ensure!(path.is_file(), "{} is not on this machine", path.display());
        let words = shell_words::split(&std::env::var("EDITOR").unwrap_or_default());
        let words = words.context("cannot read $EDITOR")?;
        let mut editor = Command::new(words.first().map_or("vi", String::as_str));
        editor.args(words.iter().skip(1));
        editor.arg(format!("+{line}")).arg(path);
        Ok(Effect::Edit(editor))
    }

    pub(super) fn export(&mut self, path: &str) -> Result<()> {
        if Path::new(path).is_file() {
            self.ask(Question::Replace, path);
            return Ok(());
        }
        self.save(path)
    }

    pub(super) fn save(&mut self, path: &str) -> Result<()> {
        report::save(&self.findings, Format::of(path.as_ref()), path.as_ref())?;
        self.tell(format!("wrote {path}"));
        Ok(())
    }
}
