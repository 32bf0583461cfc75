//! Programs that were not built with `provscope cc`.

use serde_json::json;

use crate::{Sample, origins};

fn plain(name: &str, ranks: u32) -> Sample {
    let sample = Sample::unbuilt(name, ranks);
    (sample.lab).compile_plain(&sample.source, "app", &["-O1", "-g", "-lm"]);
    sample
}

#[test]
fn the_origin_has_its_line_and_empty_polls_are_noise() {
    let relay = plain("relay", 6);
    let report = relay.compare("0 0 never", "7 0 never");
    assert_eq!(report["compared"], "calls");
    assert_eq!(report["verdict"], "messages-differ");
    assert_eq!(report["ranks"][0]["blocks"], json!(null));
    assert_eq!(
        origins(&report),
        [relay.origin("input", 4, "far fault", &[])]
    );
    let text = relay.lab.provscope(&["diff", "a", "b"]).exits(1).stdout;
    assert!(text.contains("only MPI calls were compared"), "{text}");
}

#[test]
fn more_iterations_are_one_divergence_and_leave_the_first_ones_in_step() {
    let stencil = plain("stencil", 4);
    let report = stencil.compare("0 0.3", "0 0.2");
    assert_eq!(
        origins(&report),
        [stencil.origin("input", 0, "tolerance", &[])]
    );
    for rank in report["ranks"].as_array().unwrap() {
        assert_eq!(rank["divergences"], 1);
        assert_eq!(rank["first"]["kind"], "loop");
    }
}

#[test]
fn the_directory_and_the_build_do_not_matter_but_the_program_does() {
    let stencil = plain("stencil", 4);
    stencil.record("a", "./app 0 0.3");
    std::fs::create_dir(stencil.lab.path("elsewhere")).unwrap();
    std::fs::copy(stencil.lab.path("app"), stencil.lab.path("elsewhere/copy")).unwrap();
    stencil.record("moved", "elsewhere/copy 0 0.3");
    assert_eq!(stencil.lab.diff("a", "moved")["verdict"], "identical");

    stencil
        .lab
        .compile(&stencil.source, "traced", &["-O2", "-lm"]);
    stencil.record("traced-run", "./traced 0 0.3");
    let report = stencil.lab.diff("a", "traced-run");
    assert_eq!(
        json!([report["verdict"], report["compared"]]),
        json!(["identical", "calls"])
    );

    stencil
        .lab
        .compile_plain("tests/origins/stop.c", "other", &["-g"]);
    stencil.record("unrelated", "./other 0");
    stencil
        .lab
        .provscope(&["diff", "a", "unrelated"])
        .exits(2)
        .says("unrelated programs");
}
