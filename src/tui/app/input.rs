//! Routes each event to the prompt, the help, or the view under them.

use std::time::Instant;

use anyhow::{Result, anyhow};
use crossterm::event::{Event, KeyCode, MouseButton, MouseEvent, MouseEventKind};

use super::{App, Effect, Prompt, Question};
use crate::os::progress::Progress;
use crate::parse::Run;
use crate::tui::display::Hit;
use crate::tui::keys::{Action, Direction, Key};

const WHEEL_ROWS: usize = 3;

impl App {
    /// This may be long work, which `progress` reports and cancels.
    pub fn handle(&mut self, event: &Event, progress: &Progress) -> Option<Effect> {
        self.display.key_pressed = Some(Instant::now());
        let outcome = match event {
            Event::Key(key) if !key.is_release() => {
                self.notice = None;
                self.press(Key::of(*key), progress)
            }
            Event::Paste(text) => {
                self.paste(text);
                Ok(None)
            }
            Event::Mouse(mouse) if self.prompt.is_none() => self.use_mouse(*mouse, progress),
            _ => Ok(None),
        };
        let runs = self.alignment.runs.each_ref();
        if let [Some(change), _] | [_, Some(change)] = runs.map(Run::take_change) {
            self.complain(&anyhow!(change));
            return outcome.unwrap_or_default();
        }
        outcome.unwrap_or_else(|error| {
            self.complain(&error);
            None
        })
    }

    fn press(&mut self, key: Key, progress: &Progress) -> Result<Option<Effect>> {
        if let Some(prompt) = self.prompt.take() {
            return self.type_into(prompt, key, progress).map(|()| None);
        }
        match key.action() {
            Some(action) if self.display.help.is_none() => self.act(action, progress),
            Some(
                action @ (Action::Move(_) | Action::Page(_) | Action::End(_) | Action::Suspend),
            ) => self.act(action, progress),
            _ => {
                self.display.help = None;
                Ok(None)
            }
        }
    }

    /// Pasted text is only ever part of an answer, and never a command.
    fn paste(&mut self, text: &str) {
        if let Some(prompt) = (self.prompt.as_mut()).filter(|it| it.question != Question::Replace) {
            (prompt.answer).extend(text.chars().filter(|letter| !letter.is_control()));
        }
    }

    fn type_into(&mut self, mut prompt: Prompt, key: Key, progress: &Progress) -> Result<()> {
        let is_yes_or_no = prompt.question == Question::Replace;
        match key {
            Key::Plain(KeyCode::Char('y')) if is_yes_or_no => return self.save(&prompt.answer),
            _ if is_yes_or_no => return Ok(()),
            Key::Plain(KeyCode::Enter) => return self.answer(prompt, progress),
            Key::Plain(KeyCode::Esc) | Key::Control('c') => return Ok(()),
            Key::Plain(KeyCode::Backspace) if prompt.answer.pop().is_none() => return Ok(()),
            Key::Plain(KeyCode::Char(letter)) => prompt.answer.push(letter),
            Key::Control('u') => prompt.answer.clear(),
            _ => {}
        }
        self.prompt = Some(prompt);
        Ok(())
    }

    fn answer(&mut self, Prompt { question, answer }: Prompt, progress: &Progress) -> Result<()> {
        match (question, answer.trim()) {
            (Question::Filter, words) => self.filter(words, progress),
            (_, "") => Ok(()),
            (Question::Search, query) => {
                self.query = query.to_lowercase();
                self.search(Direction::Forward, progress)
            }
            (Question::GoTo, goal) => self.go_to_named(goal, progress),
            (Question::Export | Question::Replace, path) => self.export(path),
        }
    }

    fn use_mouse(&mut self, mouse: MouseEvent, progress: &Progress) -> Result<Option<Effect>> {
        let hit = self.display.hit(mouse.column, mouse.row);
        let direction = match mouse.kind {
            MouseEventKind::ScrollDown => Some(Direction::Forward),
            MouseEventKind::ScrollUp => Some(Direction::Back),
            MouseEventKind::Down(MouseButton::Left) => None,
            _ => return Ok(None),
        };
        self.notice = None;
        self.display.source.is_focused = hit == Some(Hit::Source);
        match (direction, hit) {
            (Some(direction), _) => self.move_by(direction, WHEEL_ROWS),
            _ if self.display.help.take().is_some() => {}
            (_, Some(Hit::Tab(view))) => self.show(view, progress)?,
            (_, Some(Hit::Row(0))) => self.open_row(progress)?,
            (_, Some(Hit::Row(offset @ 1..))) => self.move_by(Direction::Forward, offset as usize),
            (_, Some(Hit::Row(offset))) => self.move_by(Direction::Back, offset.unsigned_abs()),
            (_, Some(Hit::Strip(length))) => self.go_to_length(length),
            (_, Some(Hit::Source) | None) => {}
        }
        Ok(None)
    }
}
