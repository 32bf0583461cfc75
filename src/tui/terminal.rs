//! Takes the terminal, and gives it back on every way out: return, panic, signal or Ctrl-Z.

use std::io::{self, BufWriter, Stdout, stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{clipboard::CopyToClipboard, cursor, execute};
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use rustix::process::{Signal, kill_current_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// Whether the terminal is in our modes. The panic hook and the signal thread need it too.
static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    screen: ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    mouse: bool,
    stop_requested: Arc<AtomicBool>,
    /// While the terminal is lent, Ctrl-Z stops this process at once, as it would any other.
    is_lent: Arc<AtomicBool>,
}

impl Terminal {
    pub fn take() -> io::Result<Self> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
        }));
        let signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        std::thread::spawn(|| die_on(signals));
        let mut terminal = Self {
            screen: blank_screen()?,
            mouse: false,
            stop_requested: Arc::default(),
            is_lent: Arc::default(),
        };
        signal_hook::flag::register(SIGTSTP, terminal.stop_requested.clone())?;
        signal_hook::flag::register_conditional_default(SIGTSTP, terminal.is_lent.clone())?;
        terminal.enter()?;
        Ok(terminal)
    }

    fn enter(&mut self) -> io::Result<()> {
        TAKEN.store(true, SeqCst);
        terminal::enable_raw_mode()?;
        let clear = terminal::Clear(terminal::ClearType::All);
        execute!(stdout(), EnterAlternateScreen, EnableBracketedPaste, clear)?;
        self.screen = blank_screen()?;
        self.set_mouse(self.mouse)
    }

    pub fn area(&self) -> io::Result<Rect> {
        self.screen.size().map(Rect::from)
    }

    pub fn show(&mut self, screen: &Buffer) -> io::Result<()> {
        // Locked, so that a signal cannot give the terminal back in the middle of a frame.
        let _output = stdout().lock();
        if TAKEN.load(SeqCst) {
            self.screen.draw(|frame| {
                for cell in frame.area().intersection(screen.area).positions() {
                    frame.buffer_mut()[cell] = screen[cell].clone();
                }
            })?;
        }
        Ok(())
    }

    pub fn set_mouse(&mut self, on: bool) -> io::Result<()> {
        self.mouse = on;
        match on {
            true => execute!(stdout(), EnableMouseCapture),
            false => execute!(stdout(), DisableMouseCapture),
        }
    }

    pub fn copy(&self, text: &str) -> io::Result<()> {
        execute!(stdout(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Runs `guest` with the terminal as it was before.
    pub fn lend<T>(&mut self, guest: impl FnOnce() -> T) -> io::Result<T> {
        give_back();
        self.is_lent.store(true, SeqCst);
        let result = guest();
        self.is_lent.store(false, SeqCst);
        self.stop_requested.store(false, SeqCst);
        self.enter().map(|()| result)
    }

    /// Stops the whole process group, as Ctrl-Z would, since the shell waits for all of it.
    pub fn suspend(&mut self) -> io::Result<()> {
        self.lend(|| _ = kill_current_process_group(Signal::TSTP))
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.stop_requested.load(SeqCst)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

fn blank_screen() -> io::Result<ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>> {
    ratatui::Terminal::new(CrosstermBackend::new(BufWriter::new(stdout())))
}

fn die_on(mut signals: Signals) {
    for signal in &mut signals {
        // While an editor has the terminal, Ctrl-C is meant for it.
        if TAKEN.load(SeqCst) || !matches!(signal, SIGINT | SIGQUIT) {
            give_back();
            _ = emulate_default_handler(signal);
        }
    }
}

/// Errors are dropped: a terminal that fails here is gone.
fn give_back() {
    let mut output = stdout().lock();
    if TAKEN.swap(false, SeqCst) {
        _ = execute!(
            output,
            DisableBracketedPaste,
            DisableMouseCapture,
            LeaveAlternateScreen,
            cursor::Show
        );
        _ = terminal::disable_raw_mode();
    }
}
