//! The report as one page that loads nothing and runs nothing.

use std::io::{self, Write};

use itertools::Itertools;

use super::outline::{Outline, Part, Tone, caption};
use super::{chart, picture};
use crate::findings::words::quote::Quote;
use crate::findings::words::story::Row;
use crate::findings::{Excerpt, Link};
use crate::os::printable::printable;

const STYLE: &str = include_str!("report.css");

pub(super) fn write(outline: Outline, out: &mut dyn Write) -> io::Result<()> {
    let title = escape(&outline.title);
    let class = match outline.tone {
        Tone::Same => "same",
        Tone::Unsure => "unsure",
        Tone::Apart => "apart",
    };
    writeln!(
        out,
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>\n\
         <p class=\"verdict {class}\">Verdict: {}</p>",
        outline.verdict
    )?;
    for part in outline.parts {
        writeln!(out, "{}", format(&outline.run_names, part))?;
    }
    writeln!(out, "</body>\n</html>")
}

pub(super) fn escape(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

fn each(tag: &str, texts: &[String]) -> String {
    let element = |text: &String| format!("<{tag}>{}</{tag}>", escape(text));
    texts.iter().map(element).collect()
}

fn format(run_names: &[&str], part: Part) -> String {
    match part {
        Part::Heading(heading) => each("h2", &[heading]),
        Part::Lines(lines) => each("p", &lines),
        Part::List(items) => format!("<ul>{}</ul>", each("li", &items)),
        Part::Steps(steps) => {
            let step = |[at, what]: &[String; 2]| {
                format!("<li><b>{}</b><br>{}</li>\n", escape(at), escape(what))
            };
            format!("<ol>{}</ol>", steps.iter().map(step).collect::<String>())
        }
        Part::Table(rows) => {
            let row = |(index, row): (usize, &Vec<String>)| {
                let tag = if index == 0 { "th" } else { "td" };
                format!("<tr>{}</tr>\n", each(tag, row))
            };
            let rows: String = rows.iter().enumerate().map(row).collect();
            format!("<table>{rows}</table>")
        }
        Part::Quote(lines) => quotes(&lines),
        Part::Story(rows) => {
            let row = |row: &Row| {
                let lines = each("div", &row.sentences()) + &quotes(&row.quotes);
                format!("<tr><th>{}</th><td>{lines}</td></tr>\n", row.label)
            };
            format!(
                "<table class=\"story\">{}</table>",
                String::from_iter(rows.iter().map(row))
            )
        }
        Part::Chart(growth) => chart::figure(growth, &escape(&caption(growth))),
        Part::Changes(changes) => {
            let all = changes
                .into_iter()
                .map(|(what, lines)| each("p", &[what]) + &quotes(&lines));
            format!("<h2>Other changes</h2>{}", String::from_iter(all))
        }
        Part::Source(link) => sources(run_names, link),
        Part::Picture(findings) => picture::figure(findings),
    }
}

fn quotes(quotes: &[Quote]) -> String {
    let line = |quote: &Quote| {
        let piece = |(text, changed)| match changed {
            true => format!("<b>{}</b>", escape(text)),
            false => escape(text),
        };
        let (tag, text) = (
            ["del", "ins"][quote.run],
            String::from_iter(quote.pieces().map(piece)),
        );
        format!("<{tag}>{}{text}</{tag}>", escape(&quote.lead))
    };
    match quotes {
        [] => String::new(),
        _ => format!(
            "<pre class=\"diff\">{}</pre>",
            String::from_iter(quotes.iter().map(line))
        ),
    }
}

/// Each run's own source side by side, or one for both where they agree.
fn sources(run_names: &[&str], link: &Link) -> String {
    let agree = link
        .excerpts
        .iter()
        .map(|it| (it.place.line, &it.lines))
        .all_equal();
    let pane = |Excerpt { run, place, lines }: &Excerpt| {
        let run = if agree {
            String::new()
        } else {
            format!("{}: ", run_names[*run])
        };
        let line = |(number, text): &(u32, String)| {
            let is_site = place.line == Some(*number);
            let tag = if is_site { "mark" } else { "span" };
            format!("<{tag}><i>{number}</i>{}</{tag}>", escape(text))
        };
        format!(
            "<figure><figcaption>{}</figcaption><pre>{}</pre></figure>",
            escape(&format!("{run}{place}")),
            lines.iter().map(line).collect::<String>()
        )
    };
    let panes: String = link
        .excerpts
        .iter()
        .take(if agree { 1 } else { 2 })
        .map(pane)
        .collect();
    format!("<div class=\"sources\">{panes}</div>")
}
