//! The report for a bug tracker.

use std::io::{self, Write};

use itertools::Itertools;

use super::outline::{Outline, Part, caption, plain_quotes, plain_source, plain_story};
use crate::findings::words::story;
use crate::os::printable::printable;

pub(super) fn write(outline: Outline, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# {}\n", escape(&outline.title))?;
    writeln!(out, "**Verdict: {}**", outline.verdict)?;
    for part in outline.parts {
        if let Some(block) = format(part) {
            writeln!(out, "\n{block}")?;
        }
    }
    Ok(())
}

fn format(part: Part) -> Option<String> {
    Some(match part {
        Part::Heading(heading) => format!("## {}", escape(&heading)),
        Part::Lines(lines) => lines.iter().map(|line| escape(line)).join("\\\n"),
        Part::List(items) => format!("- {}", items.iter().map(|it| escape(it)).join("\n- ")),
        Part::Steps(steps) => ((1..).zip(steps))
            .map(|(number, [at, what])| format!("{number}. **{}**: {}", escape(&at), escape(&what)))
            .join("\n"),
        Part::Table(rows) => {
            let cells = |row: &Vec<String>| row.iter().map(|cell| escape(cell)).join(" | ");
            let mut lines = Vec::from_iter(rows.iter().map(|row| format!("| {} |", cells(row))));
            lines.insert(1, format!("{}|", "|---".repeat(rows[0].len())));
            lines.join("\n")
        }
        Part::Source(link) => fenced("", &plain_source(link, 3))?,
        Part::Quote(quotes) => fenced("diff", &plain_quotes(&quotes))?,
        Part::Story(rows) => fenced("", &plain_story(&rows))?,
        Part::Chart(growth) => {
            let chart = story::chart(growth.first, &growth.chart).join(" ");
            format!("{}: `{chart}`", escape(&caption(growth)))
        }
        Part::Changes(changes) => {
            let change = |(what, quotes): &(String, Vec<_>)| {
                Some(format!(
                    "{}\n\n{}",
                    escape(what),
                    fenced("diff", &plain_quotes(quotes))?
                ))
            };
            format!(
                "## Other changes\n\n{}",
                changes.iter().filter_map(change).join("\n\n")
            )
        }
        Part::Picture(_) => return None,
    })
}

/// No line is only backticks, since each has a number, a mark or a label, or is far indented.
fn fenced(language: &str, lines: &[String]) -> Option<String> {
    let text = lines.iter().map(|line| printable(line)).join("\n");
    (!lines.is_empty()).then(|| format!("```{language}\n{text}\n```"))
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
