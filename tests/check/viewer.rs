//! The viewer on one run: keys in, screen out.

use crossterm::event::{Event, KeyCode};
use provscope::check::check;
use provscope::os::progress::Progress;
use provscope::parse::Run;
use provscope::tui::{OneRun, Theme, Viewer};
use ratatui::layout::Rect;

use crate::assert_has;
use crate::harness::{Lab, PROVSCOPE_TUI};

/// `a` is the run of `skipped_write.c` that hung.
pub fn steps_through_the_ranks_of_a_hang(lab: &Lab) {
    let progress = &Progress::default();
    let run = Run::open(&lab.path("a"), progress).unwrap();
    let checked = check(&run, None, progress).unwrap();
    let theme = Theme {
        colour: false,
        unicode: true,
    };
    let mut viewer = OneRun::new(run, checked, Run::open, theme);
    let mut after = |keys: &str| {
        for key in keys.chars() {
            let code = if key == '\n' {
                KeyCode::Enter
            } else {
                KeyCode::Char(key)
            };
            viewer.handle(&Event::Key(code.into()), progress);
        }
        let mut screen = viewer.draw(Rect::new(0, 0, 100, 30));
        while !viewer.is_settled() {
            screen = viewer.draw(screen.area);
        }
        let lines = screen
            .content
            .chunks(100)
            .map(|line| String::from_iter(line.iter().map(|it| it.symbol())));
        Vec::from_iter(lines).join("\n")
    };
    let first = after("");
    assert_has(
        &first,
        "> Deadlock: rank 2, skipped_write.c:7 in dump, step 3",
    );
    assert_has(&first, "├─ dump > MPI_File_write_at_all  0-1");
    assert_has(&first, "if (count == 0) return;");
    let pair = after("\n");
    assert_has(&pair, "A rank 2, B rank 0");
    assert_has(&pair, "skipped_write.c:7");
    assert_has(&after("c"), "that key needs two runs");
    assert_eq!(after("1"), first);
    assert_has(&after(":1\n"), " rank 1 ");
    assert_has(&after("4"), "MPI_File_write_at_all");
    assert_has(&after("1:7\n"), "there is no rank 7");

    let piped = lab.run(&[PROVSCOPE_TUI, "a"]).exits(1);
    assert_eq!(piped.stdout, lab.provscope(&["check", "a"]).stdout);
}
