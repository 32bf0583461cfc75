//! The report for a bug tracker.

use std::io::{self, Write};

use super::outline::{Outline, Part, plain_source};
use crate::findings::Findings;
use crate::os::printable::printable;

pub(super) fn write(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    let outline = Outline::of(findings);
    writeln!(out, "# {}\n", escape(&outline.title))?;
    writeln!(out, "**Verdict: {}**", outline.verdict)?;
    for part in outline.parts {
        let lines = format(part);
        if !lines.is_empty() {
            writeln!(out, "\n{}", lines.join("\n"))?;
        }
    }
    Ok(())
}

fn format(part: Part) -> Vec<String> {
    match part {
        Part::Heading(heading) => vec![format!("## {}", escape(&heading))],
        Part::Lines(lines) => {
            let lines: Vec<_> = lines.iter().map(|line| escape(line)).collect();
            vec![lines.join("\\\n")]
        }
        Part::List(items) => (items.iter())
            .map(|item| format!("- {}", escape(item)))
            .collect(),
        Part::Steps(steps) => ((1..).zip(steps))
            .map(|(number, [at, what])| format!("{number}. **{}**: {}", escape(&at), escape(&what)))
            .collect(),
        Part::Table(rows) => {
            let cells = |row: &Vec<String>| row.iter().map(|cell| escape(cell)).collect::<Vec<_>>();
            let line = |row| format!("| {} |", cells(row).join(" | "));
            let mut lines: Vec<_> = rows.iter().map(line).collect();
            lines.insert(1, format!("{}|", "|---".repeat(rows[0].len())));
            lines
        }
        Part::Source(link) => {
            let lines = plain_source(link, 3);
            if lines.is_empty() {
                return lines;
            }
            // Each line begins with its number, so none can close the fence.
            let lines = lines.iter().map(|line| printable(line).into_owned());
            let fence = || "```".to_owned();
            [fence()]
                .into_iter()
                .chain(lines)
                .chain([fence()])
                .collect()
        }
        Part::Picture => Vec::new(),
    }
}

/// Escapes whatever could begin markup, a link, a mention or a formula.
fn escape(text: &str) -> String {
    let text = printable(text);
    let indent = text.len() - text.trim_start().len();
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word = before.ends_with(char::is_alphanumeric);
        let is_markup = match c {
            '_' => !(in_word && after.starts_with(char::is_alphanumeric)),
            ':' => after.starts_with("//"),
            '.' if before.ends_with("www") => true,
            '.' | ')' => at == digits,
            '-' | '+' | '=' => at == indent,
            _ => "\\`*[]<>|#&~!$@".contains(c),
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn markup_is_escaped_and_plain_names_are_kept() {
        assert_eq!(escape("MPI_Recv at cg.c:140"), "MPI_Recv at cg.c:140");
        assert_eq!(
            escape("<b>|[a](http://b) _c_ `d`"),
            r"\<b\>\|\[a\](http\://b) \_c\_ \`d\`"
        );
        assert_eq!(escape("1. a\n- b"), r"1\. a\\n- b");
    }
}
