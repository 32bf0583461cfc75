//! Shows a large pair while it is being compared.
//!
//! One thread compares all of it. If that takes long, another compares only the start of the runs,
//! and its answer is shown until the whole one comes.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Result, bail};
use crossterm::event::Event;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::app::{App, Effect};
use super::driver::Viewer;
use super::keys::{Action, Key};
use super::theme::Theme;
use super::view;
use crate::os::progress::Progress;

/// A small or cached pair opens within this time, and so is never seen in part.
const HEAD_START: Duration = Duration::from_millis(150);
/// The bytes of each run that are tried in turn, until they show a difference.
const STARTS: [u64; 2] = [2 << 20, 64 << 20];

/// Compares so many bytes from the start of the runs, or all.
type Open = dyn Fn(Option<u64>, &Progress) -> Result<App> + Send + Sync;

enum News {
    Start(App),
    Whole(Result<App>),
}

pub struct Filling {
    app: Option<App>,
    /// `None` once the whole comparison is shown.
    news: Option<Receiver<News>>,
    /// Of the whole comparison, and of the one of its start.
    progress: [Arc<Progress>; 2],
    /// What was typed before there was anything to show.
    typed: Vec<Event>,
    theme: Theme,
}

impl Filling {
    pub fn new(
        open: impl Fn(Option<u64>, &Progress) -> Result<App> + Send + Sync + 'static,
        has_start: bool,
        theme: Theme,
    ) -> Result<Self> {
        let (open, (sender, news)): (Arc<Open>, _) = (Arc::new(open), mpsc::channel());
        let progress = [(); 2].map(|()| Arc::new(Progress::default()));
        // Keys use the global pool, and must not queue behind this work.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads())
            .build()?;
        let (running, finished) = mpsc::channel::<()>();
        let (whole, own) = ((open.clone(), sender.clone()), progress.clone());
        std::thread::spawn(move || {
            let app = pool.install(|| whole.0(None, &own[0]));
            _ = whole.1.send(News::Whole(app));
            own[1].cancel();
            drop(running);
        });
        let own = progress[1].clone();
        std::thread::spawn(move || {
            if has_start && finished.recv_timeout(HEAD_START) == Err(RecvTimeoutError::Timeout) {
                compare_starts(&*open, &sender, &own);
            }
        });
        Ok(Self {
            app: None,
            news: Some(news),
            progress,
            typed: Vec::new(),
            theme,
        })
    }

    fn show(&mut self, mut app: App, progress: &Progress) {
        if let Some(old) = self.app.take() {
            app.take_place_of(&old, progress);
        }
        self.app = Some(app);
    }
}

/// An error is left for the whole comparison to meet.
fn compare_starts(open: &Open, sender: &Sender<News>, progress: &Progress) -> Option<()> {
    for bytes in STARTS {
        let app = open(Some(bytes), progress).ok()?;
        let has_answer = app.has_answer();
        sender
            .send(News::Start(app))
            .ok()
            .filter(|()| !has_answer)?;
    }
    Some(())
}

impl Drop for Filling {
    fn drop(&mut self) {
        self.progress.iter().for_each(|it| it.cancel());
    }
}

impl Viewer for Filling {
    fn handle(&mut self, event: &Event, progress: &Progress) -> Option<Effect> {
        if let Some(app) = &mut self.app {
            return app.handle(event, progress);
        }
        match event
            .as_key_press_event()
            .and_then(|key| Key::of(key).action())
        {
            Some(Action::Cancel | Action::Quit) => return Some(Effect::Quit),
            Some(Action::Suspend) => return Some(Effect::Suspend),
            _ => self.typed.push(event.clone()),
        }
        None
    }

    fn catch_up(&mut self, progress: &Progress) -> Result<Vec<Event>> {
        // Until there is a screen, no key can be kept waiting.
        let patience = HEAD_START * u32::from(self.app.is_none()) / 3;
        match self.news.as_ref().map(|news| news.recv_timeout(patience)) {
            Some(Ok(News::Start(app))) => self.show(app, progress),
            Some(Ok(News::Whole(app))) => {
                self.show(app?, progress);
                self.news = None;
            }
            Some(Err(RecvTimeoutError::Disconnected)) => bail!("the comparison broke off"),
            Some(Err(RecvTimeoutError::Timeout)) | None => {}
        }
        Ok(self
            .app
            .as_ref()
            .map(|_| std::mem::take(&mut self.typed))
            .unwrap_or_default())
    }

    fn is_waiting(&self) -> bool {
        self.news.is_some()
    }

    fn draw(&mut self, area: Rect) -> Buffer {
        let Some(app) = &mut self.app else {
            let mut screen = Buffer::empty(area);
            view::progress(&mut screen, &self.progress[0]);
            self.theme.adapt(&mut screen);
            return screen;
        };
        app.display.filled = self.news.as_ref().map(|_| self.progress[0].fraction());
        view::draw(app, area)
    }

    fn is_settled(&self) -> bool {
        self.app.as_ref().is_none_or(App::is_settled)
    }

    fn complain(&mut self, error: &anyhow::Error) {
        self.app.iter_mut().for_each(|app| app.complain(error));
    }
}
