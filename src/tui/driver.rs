//! The event loop. Any key may turn out to be long work, so every key is handled on another thread
//! while this one stays free to show progress and to hear Esc.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use crossterm::event::{self, Event};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::{App, Effect};
use super::keys::{Action, Key};
use super::terminal::Terminal;
use super::theme::Theme;
use super::view;
use crate::os::progress::{Cancelled, Progress};

/// Work that reports its progress shows it after this long.
const FIRST_REPORT: Duration = Duration::from_millis(10);
/// After this long any work shows its progress, and Esc cancels it.
const LONG_WORK: Duration = Duration::from_millis(150);
const REFRESH: Duration = Duration::from_millis(50);
/// How often an idle viewer looks for a signal to stop.
const IDLE: Duration = Duration::from_millis(200);

struct Driver {
    terminal: Terminal,
    theme: Theme,
    screen: Buffer,
    /// What was typed during long work.
    waiting: VecDeque<Event>,
}

/// The state of a viewer: events in, screens out.
pub trait Viewer: Send {
    /// This may be long work, which `progress` reports and cancels.
    fn handle(&mut self, event: &Event, progress: &Progress) -> Option<Effect>;
    fn draw(&mut self, area: Rect) -> Buffer;
    /// False if the latest screen is still to be completed.
    fn is_settled(&self) -> bool;
    fn complain(&mut self, error: &anyhow::Error);

    /// Takes in what other threads have found, and gives the events that had to wait for that.
    fn catch_up(&mut self, _: &Progress) -> Result<Vec<Event>> {
        Ok(Vec::new())
    }

    /// Whether more is to come from them.
    fn is_waiting(&self) -> bool {
        false
    }
}

impl Viewer for App {
    fn handle(&mut self, event: &Event, progress: &Progress) -> Option<Effect> {
        self.handle(event, progress)
    }

    fn draw(&mut self, area: Rect) -> Buffer {
        view::draw(self, area)
    }

    fn is_settled(&self) -> bool {
        self.is_settled()
    }

    fn complain(&mut self, error: &anyhow::Error) {
        self.complain(error);
    }
}

/// Shows the progress of `open`, and then its viewer until the user quits.
pub fn run<V: Viewer>(
    theme: Theme,
    open: impl FnOnce(&Progress) -> Result<V> + Send,
) -> Result<()> {
    let mut driver = Driver {
        terminal: Terminal::take().context("cannot use the terminal")?,
        theme,
        screen: Buffer::default(),
        waiting: VecDeque::new(),
    };
    match driver.off_thread(open)? {
        Err(error) if error.is::<Cancelled>() => Ok(()),
        app => driver.serve(app?),
    }
}

impl Driver {
    fn serve(&mut self, mut app: impl Viewer) -> Result<()> {
        let mut event = None;
        loop {
            let area = self.terminal.area()?;
            let (effect, typed, screen) = self.off_thread(|progress| {
                let effect = event.and_then(|event| app.handle(&event, progress));
                (effect, app.catch_up(progress), app.draw(area))
            })?;
            self.waiting.extend(typed?);
            self.screen = screen;
            self.terminal.show(&self.screen)?;
            event = None;
            match effect {
                None => event = self.next_event(app.is_settled(), app.is_waiting())?,
                Some(Effect::Quit) => return Ok(()),
                Some(Effect::Suspend) => self.terminal.suspend()?,
                Some(Effect::Mouse(on)) => self.terminal.set_mouse(on)?,
                Some(Effect::Copy(text)) => self.terminal.copy(&text)?,
                Some(Effect::Edit(command)) => {
                    if let Err(error) = self.terminal.lend(|| edit(command))? {
                        app.complain(&error);
                    }
                }
            }
        }
    }

    /// Waits for an event only if the screen is complete.
    fn next_event(&mut self, is_settled: bool, is_waiting: bool) -> Result<Option<Event>> {
        if let Some(event) = self.waiting.pop_front() {
            return Ok(Some(event));
        }
        let patience = if is_waiting { REFRESH } else { IDLE };
        while !event::poll(patience * u32::from(is_settled))? {
            if self.terminal.is_asked_to_stop() {
                self.terminal.suspend()?;
            } else if is_settled && !is_waiting {
                continue;
            }
            return Ok(None);
        }
        Ok(Some(event::read()?))
    }

    fn off_thread<T: Send>(&mut self, work: impl FnOnce(&Progress) -> T + Send) -> Result<T> {
        let progress = &Progress::default();
        let (running, finished) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let worker = scope.spawn(move || {
                let _running = running;
                work(progress)
            });
            let (started, mut wait) = (Instant::now(), FIRST_REPORT);
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                self.show_progress(progress, started.elapsed() > LONG_WORK)
                    .inspect_err(|_| progress.cancel())?;
                wait = REFRESH;
            }
            Ok((worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn show_progress(&mut self, progress: &Progress, is_late: bool) -> Result<()> {
        if !is_late && progress.stage().is_empty() {
            return Ok(());
        }
        while is_late && event::poll(Duration::ZERO)? {
            let event = event::read()?;
            match (event.as_key_press_event()).and_then(|key| Key::of(key).action()) {
                Some(Action::Suspend) => self.terminal.suspend()?,
                Some(action @ (Action::Cancel | Action::Quit)) => {
                    progress.cancel();
                    self.waiting = VecDeque::from_iter((action == Action::Quit).then_some(event));
                }
                _ => self.waiting.push_back(event),
            }
        }
        let mut screen = Buffer::empty(self.terminal.area()?);
        if screen.area == self.screen.area {
            screen.clone_from(&self.screen);
        }
        view::progress(&mut screen, progress);
        self.theme.adapt(&mut screen);
        Ok(self.terminal.show(&screen)?)
    }
}

fn edit(mut editor: Command) -> Result<()> {
    let name = editor.get_program().display().to_string();
    let status = (editor.status()).with_context(|| format!("cannot run {name}; set $EDITOR"))?;
    ensure!(status.success(), "{name} ended with {status}");
    Ok(())
}
