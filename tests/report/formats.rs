//! The four forms of the report.

use std::fs;

use crate::harness::runs;
use provscope_trace::format::{encode_file, layout};
use provscope_trace::map::{Exit, SourceFile};
use provscope_trace::rank::End;
use provscope_trace::token;
use serde_json::Value;

use crate::harness::{Lab, repo};
use crate::synthetic::{block, function, function_id, module, write_rank};
use crate::{lab, script};

const HOSTILE: &str = "<script>alert(1)<\\script>\"'&amp;`[x](y)|\x1b[2J\n# z";

/// Two ranks of a function with one branch, which rank 1 takes differently in `b`.
fn branching(name: &str, source: &str) -> Lab {
    let blocks = vec![
        block(2, &[], Exit::Decide(vec![1, 2])),
        block(3, &[], Exit::Jump(2)),
        block(4, &[], Exit::Return),
    ];
    let mut module = module(vec![function(name, blocks, &[])]);
    let file = format!("{name}.c");
    module.files = vec![SourceFile {
        name: file.clone(),
        path: file.clone(),
        ..SourceFile::default()
    }];
    let lab = lab();
    for (run, decisions) in [("a", [1, 1]), ("b", [1, 2])] {
        let run = lab.path(run);
        for (rank, decision) in (0..).zip(decisions) {
            let mut tokens = Vec::new();
            token::push(&mut tokens, token::ENTRY, function_id(&module, 0));
            tokens.push(decision);
            write_rank(&run, &module, [rank, 2], &tokens, 64, []);
        }
        lab.write(
            layout::source(&run, &file).to_str().unwrap(),
            encode_file(source.as_bytes()),
        );
    }
    lab
}

pub fn plain() -> Lab {
    branching("clamp", "void clamp(void) {\n  if (x > 9)\n    x = 9;\n}\n")
}

fn report(lab: &Lab, format: &str) -> String {
    let ran = lab.provscope(&["diff", "a", "b", "--format", format]);
    ran.exits(1).stdout
}

#[test]
fn text_and_markdown_lead_with_the_verdict_and_the_origin() {
    let lab = plain();
    insta::assert_snapshot!("text", report(&lab, "text"));
    insta::assert_snapshot!("markdown", report(&lab, "markdown"));
}

#[test]
fn the_picture_marks_only_the_rank_that_diverges() {
    let page = report(&plain(), "html");
    let marks: Vec<_> = page.split("<rect class=\"part\"").skip(1).collect();
    assert_eq!(marks.len(), 1, "{page}");
    assert!(marks[0].split('>').next().unwrap().contains("y=\"20\""));
}

#[test]
fn hostile_names_stay_text() {
    let line = HOSTILE.replace('\n', "");
    let lab = branching(HOSTILE, &format!("```\n{line}\n</pre><img src=x>\n"));
    for format in ["text", "markdown", "html", "json"] {
        let text = report(&lab, format);
        assert!(text.contains("alert(1)"), "{text}");
        assert!(!text.contains('\x1b') && !text.contains("\n# z"), "{text}");
    }
    let page = report(&lab, "html");
    assert!(
        !page.contains("<script") && !page.contains("<img"),
        "{page}"
    );
    assert!(page.contains("&lt;script&gt;alert(1)") && page.contains("&amp;amp;"));
    let markdown = report(&lab, "markdown");
    let parts: Vec<_> = markdown.split("\n```\n").collect();
    assert_eq!(parts.len(), 3, "one fence: {markdown}");
    for prose in [parts[0], parts[2]] {
        assert!(
            !prose.contains("<script>") && !prose.contains("[x]"),
            "{prose}"
        );
    }
    assert_eq!(lab.diff("a", "b")["origins"][0]["function"], HOSTILE);
}

#[test]
fn json_follows_its_schema_which_names_every_field() {
    let text = fs::read_to_string(repo("docs/report.schema.json")).unwrap();
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    let address = "urn:provscope:report";
    compiler
        .add_resource(address, serde_json::from_str(&text).unwrap())
        .unwrap();
    let schema = compiler.compile(address, &mut schemas).unwrap();

    let lab = plain();
    script::write_run(&lab, "c", &script::chain(3, [1, 2, 3]));
    script::write_run(&lab, "d", &script::chain(3, [1, 9, 3]));
    let race = ["run_orig", "run_replay"].map(|run| repo("tests/text/runs/message-race").join(run));
    let race = lab.diff(race[0].to_str().unwrap(), race[1].to_str().unwrap());
    runs::edit_info(&lab.path("d"), 1, |info| info.end = End::Aborted(1));
    let stopped = lab.diff("c", "d");
    assert_eq!(stopped["stopped"][0]["ranks"], "1");
    for mut report in [lab.diff("a", "b"), lab.diff("a", "a"), stopped, race] {
        schemas.validate(&report, schema).unwrap();
        for field in fields(&report) {
            assert!(text.contains(&format!("\"{field}\": {{")), "{field}");
        }
        report["ranks"][0]["complete"] = true.into();
        assert!(schemas.validate(&report, schema).is_err());
    }
}

fn fields(value: &Value) -> Vec<&String> {
    match value {
        Value::Object(object) => object
            .keys()
            .chain(object.values().flat_map(fields))
            .collect(),
        Value::Array(items) => items.iter().flat_map(fields).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn the_ending_of_the_output_picks_the_format() {
    let lab = plain();
    for (file, format) in [
        ("r.html", "html"),
        ("r.md", "markdown"),
        ("r.json", "json"),
        ("r", "text"),
    ] {
        assert_eq!(
            lab.provscope(&["diff", "a", "b", "-o", file])
                .exits(1)
                .stdout,
            ""
        );
        assert_eq!(
            fs::read_to_string(lab.path(file)).unwrap(),
            report(&lab, format)
        );
    }
}

#[test]
fn what_is_ignored_stays_counted_and_a_pattern_that_names_nothing_is_noted() {
    let lab = plain();
    for site in ["clamp.c:2", "clamp", "clamp:entry:0"] {
        let text = lab
            .provscope(&["diff", "a", "b", "--ignore", site])
            .exits(0)
            .stdout;
        assert!(text.contains("apart from what is ignored") && text.contains("1 divergence"));
    }
    let text = lab
        .provscope(&["diff", "a", "b", "--ignore", "clamp.c:3"])
        .exits(1)
        .stdout;
    assert!(
        text.contains("nothing differs at the ignored site clamp.c:3"),
        "{text}"
    );
}
