//! Every colour, and what becomes of colours and line art where a terminal has none.
//!
//! Views always draw in colour and Unicode; [`Theme::adapt`] then reduces the finished screen.
//! Most colours are the terminal's own, so that they suit a light background too.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};

use crate::findings::Verdict;

/// The terminal's own blue is often too dark to read on black.
const BLUE: Color = Color::Indexed(32);

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().add_modifier(Modifier::BOLD);
pub const FAINT: Style = Style::new().fg(Color::Indexed(244));
pub const RULE: Style = Style::new().fg(Color::Indexed(240));
pub const KEY: Style = STRONG.fg(BLUE);
pub const CURRENT_TAB: Style = STRONG.fg(BLUE).add_modifier(Modifier::REVERSED);
pub const SAME: Style = Style::new().fg(Color::Green);
pub const DIFFERS: Style = Style::new().fg(Color::Yellow);
pub const DIVERGES: Style = STRONG.fg(Color::Red);
/// The letter and the colour of each run.
pub const LETTERS: [&str; 2] = ["A", "B"];
pub const SIDES: [Style; 2] = [
    Style::new().fg(Color::Cyan),
    Style::new().fg(Color::Magenta),
];

/// The characters that changed, in each run.
pub const CHANGED: [Style; 2] = [
    STRONG.fg(Color::Indexed(16)).bg(Color::Indexed(87)),
    STRONG.fg(Color::Indexed(16)).bg(Color::Indexed(219)),
];

const SELECTED: Color = Color::Indexed(238);
/// The selection of the pane that does not have the focus.
const MARKED: Color = Color::Indexed(235);

/// Shades a line, but for its changed characters.
pub fn select(screen: &mut Buffer, area: Rect, focused: bool) {
    for cell in area.intersection(screen.area).positions() {
        if screen[cell].bg == Color::Reset {
            screen[cell].bg = if focused { SELECTED } else { MARKED };
        }
    }
}

pub fn difference(differs: bool) -> Style {
    if differs { DIFFERS } else { PLAIN }
}

pub fn verdict(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Identical | Verdict::Equivalent => SAME,
        Verdict::ValuesDiffer | Verdict::MessagesDiffer | Verdict::Incomplete => DIFFERS,
        Verdict::Diverged => DIVERGES,
    }
}

/// For a kind of token of the highlighter.
pub fn syntax(kind: &str) -> Style {
    match kind {
        "comment" => FAINT,
        "keyword" | "boolean" => Style::new().fg(BLUE),
        "string" | "character" => Style::new().fg(Color::Green),
        "digit" | "attribute" | "macro" => Style::new().fg(Color::Yellow),
        "function" => STRONG,
        _ => PLAIN,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Theme {
    pub colour: bool,
    pub unicode: bool,
}

impl Theme {
    pub fn from_environment() -> Self {
        let set = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(set);
        let is_utf8 = |locale: String| locale.to_lowercase().replace('-', "").contains("utf8");
        Self {
            colour: set("NO_COLOR").is_none(),
            unicode: locale.is_some_and(is_utf8),
        }
    }

    pub fn adapt(self, screen: &mut Buffer) {
        for cell in &mut screen.content {
            let is_shaded = [SELECTED, MARKED].contains(&cell.bg);
            if !self.colour {
                if cell.bg == SELECTED {
                    cell.modifier.insert(Modifier::REVERSED);
                } else if !is_shaded && cell.bg != Color::Reset {
                    cell.modifier.insert(Modifier::UNDERLINED);
                }
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            } else if is_shaded {
                cell.fg = on_dark(cell.fg);
            }
            if !self.unicode && !cell.symbol().is_ascii() {
                cell.set_char(ascii(cell.symbol()));
            }
        }
    }
}

/// The selection is dark whatever the terminal's background is.
fn on_dark(colour: Color) -> Color {
    match colour {
        Color::Reset => Color::Indexed(231),
        Color::Red => Color::Indexed(210),
        Color::Green => Color::Indexed(120),
        Color::Yellow => Color::Indexed(222),
        Color::Cyan => Color::Indexed(87),
        Color::Magenta => Color::Indexed(219),
        BLUE => Color::Indexed(75),
        Color::Indexed(_) => Color::Indexed(250),
        other => other,
    }
}

fn ascii(symbol: &str) -> char {
    match symbol {
        "│" => '|',
        "─" | "▾" => '-',
        "▸" | "┬" | "┴" | "┤" | "├" | "╭" | "╮" | "╰" | "╯" | "└" => '+',
        "→" | "›" | "»" => '>',
        "▁" | "▂" => '_',
        "▃" | "▄" => '-',
        "▅" | "▆" | "▇" => '=',
        "…" | "·" | "░" => '.',
        "█" | "▮" => '#',
        "◆" => '@',
        _ => '?',
    }
}
