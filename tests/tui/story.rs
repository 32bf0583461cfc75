//! From the opening screen to the answer, on runs that are recorded here.

use std::fs;

use crate::harness::{Lab, Mpi, line_of, repo};
use crate::viewer::{BARE, COLOUR, Viewer};

const SOLVER: &str = "tests/tui/solver.c";
const DECK: &str = "units lj\nrate 0.5\n";

/// The solver, and then the same with some of its source and deck replaced.
fn solver(edits: &[(&str, &str)]) -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    let texts = [fs::read_to_string(repo(SOLVER)).unwrap(), DECK.to_owned()];
    for (run, edits) in [("a", &[][..]), ("b", edits)] {
        let edited = |text: &String| {
            edits
                .iter()
                .fold(text.clone(), |text, (old, new)| text.replace(old, new))
        };
        lab.write("deck", edited(&texts[1]));
        lab.compile(lab.write("solver.c", edited(&texts[0])), "app", &["-O1"]);
        lab.record(run, 2, &["./app"]).succeeds();
    }
    lab
}

fn view(lab: &Lab) -> Viewer {
    Viewer::new([lab.path("a"), lab.path("b")])
}

fn at(marker: &str) -> String {
    format!("solver.c:{}", line_of(SOLVER, marker))
}

#[test]
fn an_edit_shows_its_characters_its_numbers_and_where_it_first_ran() {
    let lab = solver(&[("= 0.25;", "= 0.2501;"), ("\"never\"", "\"not ever\"")]);
    let mut viewer = view(&lab);
    viewer
        .shows("An edit may have changed the run")
        .shows("= 0.2501;")
        .marks("01");
    viewer
        .selects("0.25 | 0.2501, 4e-4 apart")
        .shows("over 40 calls");
    viewer.shows("4e-4 ▁▂▃");

    viewer
        .keys("k\n")
        .selects("likely cause  rank 0 ran it")
        .shows("rank 0 did not run it");
    viewer.keys("j\n").shows("rank 0 did not run this edit");
    viewer
        .keys("k\n")
        .shows("loop[1] › decay")
        .shows("+…")
        .marks("01");
    viewer.keys("hh").selects("decay()  may run an edit");
    viewer.keys("hh").shows("» + step 2 heat");
    assert!(!viewer.keys("G").text().contains("identical"));

    let mut bare = Viewer::with([lab.path("a"), lab.path("b")], BARE, (80, 24));
    assert!(bare.marks("01").text().is_ascii());
}

#[test]
fn a_second_edit_that_ran_is_quoted_under_the_first_and_can_be_opened() {
    let lab = solver(&[("= 0.25;", "= 0.2501;"), ("heat * rate", "(heat * rate)")]);
    view(&lab)
        .shows("An edit may have changed the run")
        .shows("Or this edit: solver.c:")
        .shows("= 0.2501;")
        .keys("k\n")
        .selects("possible cause  rank 0 ran it");
}

#[test]
fn the_source_has_two_columns_only_where_it_differs_and_both_fit() {
    let lab = solver(&[("heat *= 1.5", "heat *= 1.25")]);
    let columns = |width, keys| {
        let mut viewer = Viewer::with([lab.path("a"), lab.path("b")], COLOUR, (width, 12));
        let text = viewer.keys(keys).text();
        text.lines()
            .map(|line| line.matches("step >= 3").count())
            .max()
            .unwrap()
    };
    assert_eq!([columns(80, "5z"), columns(230, "5z")], [1, 2]);
    view(&lab)
        .keys("5z")
        .marks("25")
        .keys("LL")
        .shows("…")
        .shows("far_too_long_for_the_screen;");
}

#[test]
fn a_line_of_an_edited_function_is_reached_by_its_number() {
    let lab = solver(&[(
        "if (step >= 3) heat *= 1.5;",
        "if (step >= 5) { if (step < 7)\nheat *= 2; }",
    )]);
    let mut viewer = view(&lab);
    let added = format!("solver.c:{}", line_of(SOLVER, "step >= 3") + 1);
    viewer
        .keys("2G")
        .keys(&format!(":{added}\n"))
        .shows("› decay");
    assert!(!viewer.text().contains("neither run"), "{}", viewer.text());
    viewer.shows(&format!("─ {added} in decay"));
    let later = format!("solver.c:{}", line_of(SOLVER, "my_allreduce(&heat)") + 1);
    viewer
        .keys(&format!(":{later}\n"))
        .shows(&format!("─ {later} in main"));
    viewer
        .keys(&format!(":{}\n", at("static void unused")))
        .shows("neither run reaches");
}

#[test]
fn the_stack_starts_past_a_wrapper_and_keys_move_along_it() {
    let lab = solver(&[("rate 0.5", "rate 0.505")]);
    let [wrapper, caller] =
        [at("MPI_IN_PLACE"), at("my_allreduce(&heat)")].map(|it| format!("─ {it} in"));
    for keys in ["", "\n", "4"] {
        let mut viewer = view(&lab);
        viewer.keys(keys).shows(&caller).keys("U").shows(&wrapper);
        viewer.keys("U").shows("innermost").keys("u").shows(&caller);
    }
    for (file, marked) in [("report.html", "0.5<b>05</b>"), ("report.md", "```diff")] {
        lab.provscope(&["diff", "a", "b", "-o", file]).exits(1);
        let report = fs::read_to_string(lab.path(file)).unwrap();
        assert!(
            report.contains(marked) && report.contains("along the run of rank 0"),
            "{report}"
        );
        assert!(
            report.contains("heat = decay(") && !report.contains("MPI_IN_PLACE"),
            "{report}"
        );
    }
}

#[test]
fn a_changed_deck_leads_to_the_first_printed_step_that_differs() {
    let lab = solver(&[("rate 0.5", "rate 0.505")]);
    let mut viewer = view(&lab);
    viewer
        .shows("The input changed: deck:2")
        .shows("+    2 | rate 0.505")
        .marks("05");
    viewer
        .keys("6")
        .selects("step 31 heat")
        .shows("step 30 heat")
        .shows("difference 1/10");
    viewer.keys("d").selects("step 32 heat");
    viewer
        .keys("\n")
        .shows("loop[33]")
        .shows("» + step 32 heat");
    viewer
        .keys("\x08Fstep 4\n")
        .shows("filtered")
        .shows("step 4 heat")
        .shows("step 40 heat");
    assert!(!viewer.text().contains("step 39"));
    viewer.keys("\x1b").shows("step 39");

    viewer
        .keys("4Fallreduce\nG")
        .selects("MPI_Allreduce")
        .shows("along the run");
    assert!(!viewer.text().contains("MPI_Finalize "));
    viewer.keys("Fno such call\n").shows("no row has");
    viewer
        .keys("3")
        .selects("sent")
        .keys("\n")
        .selects("1e-2 apart");
}

#[test]
fn a_stray_barrier_is_on_the_first_screen_and_caveats_take_one_line() {
    const RING: &str = "tests/check/programs/ring.f90";
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile_plain(RING, "app", &["-g"]);
    lab.record("a", 4, &["./app", "none"]).succeeds();
    lab.launch(
        &["record", "--timeout=10", "-o", "b"],
        4,
        &["./app", "barrier"],
    );
    let barrier = format!("rank 2, ring.f90:{}", line_of(RING, "MPI_Barrier"));
    let mut viewer = view(&lab);
    viewer.shows(&barrier).shows("MPI_Barrier").shows("caveats");
    viewer
        .selects("Collectives disagree in b")
        .keys("\n")
        .selects("MPI_Barrier");
    viewer
        .keys("6")
        .shows("─ rank 0")
        .keys("4")
        .shows(" rank 2 ")
        .keys("1");
    assert!(!viewer.text().contains("coarser"));
    viewer.keys("/caveats\n\n").shows("which is coarser");
    assert!(!viewer.text().contains("provscope cc"));
    viewer
        .keys("\n/─ mpi_barrier\n")
        .shows("WHERE THE RANKS OF b ARE");
}

#[test]
fn both_sends_of_a_race_are_on_the_first_screen() {
    let lab = Lab::new(Mpi::OpenMpi);
    lab.compile("exs/offsets/offsets.c", "app", &[]);
    for (run, slow) in [("a", "SLOW=1"), ("b", "SLOW=2")] {
        lab.record(run, 3, &["env", slow, "./app"]);
    }
    let mut viewer = view(&lab);
    viewer
        .shows("MPI_Send won in a: rank 2")
        .shows("MPI_Send won in b: rank 1");
    viewer
        .keys("j\n")
        .shows(" rank 2 ")
        .selects("MPI_Send to rank 0");
}

#[test]
fn a_value_stands_beside_its_line_and_a_key_gives_the_command_that_stops_there() {
    let lab = solver(&[("= 0.25;", "= 0.2501;")]);
    let mut viewer = view(&lab);
    viewer
        .shows("← 0.25 | 0.2501")
        .keys("b")
        .shows("copied provscope debug");
    viewer.keys("2f").keys("b").shows("copied provscope debug");
}
