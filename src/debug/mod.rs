//! Stops one rank of a replay in gdb.
//!
//! The rank waits for gdb somewhat before the position. gdb then watches the byte of the token that
//! leads there, so that the program runs at full speed.

mod find;

use provscope_trace::orders::{Moment, Waiting};

pub use find::target;

const LATE: &str =
    "the optimiser has moved that line, so this is just after it, perhaps in the next iteration";

pub struct Target {
    /// Where the rank waits.
    pub moment: Moment,
    way: Way,
    /// What the user should know about where it stops.
    pub caveat: Option<&'static str>,
}

/// How gdb goes on from there.
enum Way {
    /// To the frame of this function, if it is known.
    Up(Option<String>),
    /// Until the rank dies, or the user interrupts it.
    ToTheEnd,
    ToLine {
        /// In the buffer: the last byte that is written before the line's block, and the first after it.
        bytes: (u64, Option<u64>),
        line: (String, u32),
    },
}

impl Target {
    pub fn gdb_commands(&self, waiting: &Waiting) -> Vec<String> {
        let watch = |byte: u64| format!("watch *(char *) {:#x}", waiting.buffer + byte);
        let go_on = ["continue", "delete"].map(str::to_owned);
        // gdb speaks the language of the frame that it is in.
        let mut commands = vec![
            "set language c".to_owned(),
            format!("set var *(char *) {:#x} = 1", waiting.gate),
        ];
        match &self.way {
            Way::Up(function) => {
                commands.extend(
                    function
                        .iter()
                        .filter(|it| is_plain(it))
                        .map(|it| format!("frame function {it}")),
                );
            }
            Way::ToTheEnd => {
                commands.extend(["exit", "_exit"].map(|it| format!("break {it}")));
                commands.extend(go_on);
            }
            Way::ToLine {
                bytes,
                line: (file, line),
            } => {
                commands.push(watch(bytes.0));
                commands.extend(go_on.clone());
                if is_plain(file) {
                    // An optimiser may have moved the line away, and gdb must not run on to its next turn.
                    commands.push("set $late = 0".to_owned());
                    commands.extend(bytes.1.map(|it| format!("{} if ($late = 1)", watch(it))));
                    commands.push(format!("tbreak -source '{file}' -line {line}"));
                    commands.extend(go_on);
                    commands.push(format!(
                        r#"printf "%s", $late ? "provscope: {LATE}\n" : """#
                    ));
                }
            }
        }
        commands.extend(["set language auto", "frame"].map(str::to_owned));
        commands
    }
}

/// A name comes from a run, which may be a stranger's, and gdb's commands can do anything.
fn is_plain(name: &str) -> bool {
    name.chars()
        .all(|c| c.is_alphanumeric() || "_-+. ".contains(c))
}
