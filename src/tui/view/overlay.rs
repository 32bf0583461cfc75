//! The help, and the progress bar.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use crate::os::progress::Progress;
use crate::tui::keys::BINDINGS;
use crate::tui::paint::{self, Text};
use crate::tui::theme;

const KEYS_WIDTH: usize = 15;

pub fn help(screen: &mut Buffer, mut area: Rect, top: &mut usize) {
    let sign = |sign: &str, style, meaning: &str| {
        (Text::new(format!(" {sign}"), style).padded(KEYS_WIDTH + 1)).and(meaning, theme::PLAIN)
    };
    let in_source = "in the source: who ran the line in this iteration or call";
    let in_strip = "along the run: divergences, other messages, noise, cursor";
    let signs = [
        Text::default(),
        sign("=", theme::SAME, "both runs did this"),
        sign("~", theme::DIFFERS, "the same path, but messages differ"),
        sign("!", theme::DIVERGES, "the runs part here, or inside"),
        sign("<", theme::SIDES[0], "only A, the first run, did this"),
        sign(">", theme::SIDES[1], "only B, the second run, did this"),
        sign(
            "*",
            theme::DIFFERS,
            "the same path, on an edited line or perhaps through one",
        ),
        sign("- +", theme::STRONG, "a line as A has it, and as B does"),
        sign("»", theme::STRONG, "a line that the rank printed"),
        sign("A B", theme::STRONG, in_source),
        sign("▮ ~ · ◆", theme::STRONG, in_strip),
    ];
    let keys = (BINDINGS.iter()).map(|it| sign(&it.names().join(" "), theme::KEY, it.help));
    let lines = Vec::from_iter(keys.chain(signs));
    let heading = paint::take_lines(&mut area, 1);
    let hidden = lines.len().saturating_sub(area.height.into());
    *top = hidden.min(*top);
    let more = Text::new(if *top < hidden { "more below" } else { "" }, theme::FAINT);
    let title = Text::new("Keys and signs", theme::STRONG);
    paint::rule(screen, heading, title, more);
    for (line, area) in lines[*top..].iter().zip(area.rows()) {
        line.draw(screen, area);
    }
}

/// Covers the footer.
pub fn progress(screen: &mut Buffer, progress: &Progress) {
    let area = paint::take_last_lines(&mut screen.area.clone(), 1);
    paint::fill(screen, area, " ", theme::PLAIN);
    let stage = Some(progress.stage()).filter(|stage| !stage.is_empty());
    let stage = Text::new(format!(" {} ", stage.unwrap_or("working")), theme::STRONG);
    let fraction = progress.fraction();
    let end = Text::new(format!(" {:3.0}%", fraction * 100.0), theme::PLAIN)
        .and("  Esc ", theme::KEY)
        .and("cancel ", theme::FAINT);
    let width = usize::from(area.width).saturating_sub(stage.width() + end.width());
    let done = (fraction * width as f64) as usize;
    let bar = Text::new("█".repeat(done), theme::KEY).and("░".repeat(width - done), theme::RULE);
    stage.join(bar).join(end).draw(screen, area);
}
