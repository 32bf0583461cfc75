use provscope::tui::Effect;

use crate::harness::{Lab, Mpi};
use crate::viewer::{Viewer, heat};

#[test]
fn ignoring_a_site_moves_the_first_divergence_until_it_is_undone() {
    let mut viewer = Viewer::new(heat("warm", "hot"));
    let first = viewer.keys("f").shows("divergence 1/2").position();
    viewer
        .keys("i")
        .selects("ignored at heat.c:45")
        .shows("1 ignored");
    viewer
        .keys("f")
        .selects("loop at heat.c:53")
        .shows("divergence 1/1");
    viewer.keys("D").shows("no earlier divergence");
    viewer.keys("3g").selects("ignored").keys("if");
    assert_eq!(viewer.position(), first);
    assert!(!viewer.text().contains("ignored"));
}

#[test]
fn the_ending_of_the_path_picks_the_format_of_an_export() {
    let lab = Lab::new(Mpi::OpenMpi);
    let mut viewer = Viewer::new(heat("warm", "hot"));
    let path = lab.path("report.json");
    viewer
        .keys(&format!("ie{}\n", path.display()))
        .shows("wrote");
    let report: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(report["ranks"][1]["first"]["line"], 53);
    viewer.keys(&format!("e{}\n", lab.path("no/such.md").display()));
    viewer.shows("cannot write");
}

#[test]
fn an_export_asks_before_it_replaces_a_file() {
    let lab = Lab::new(Mpi::OpenMpi);
    let mut viewer = Viewer::new(heat("warm", "hot"));
    let path = lab.write("notes.html", "mine");
    let export = format!("e{}\n", path.display());
    viewer.keys(&export).shows("Press y to replace").keys("n");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "mine");
    viewer.keys(&export).keys("y");
    assert!(std::fs::read_to_string(&path).unwrap().contains("<html"));
}

#[test]
fn the_location_is_copied_and_a_file_that_is_gone_is_not_edited() {
    let mut viewer = Viewer::new(heat("warm", "hot"));
    viewer.keys("y");
    assert!(matches!(&viewer.effect, Some(Effect::Copy(text)) if text == "heat.c:45"));
    viewer
        .keys("o")
        .shows("/mnt/heat/heat.c is not on this machine");
    assert!(viewer.effect.is_none());
}
