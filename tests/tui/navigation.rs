use provscope::align::Presence;
use provscope::navigate::Step;
use provscope_trace::position::LevelKind;

use crate::viewer::{COLOUR, Viewer, all_pairs, heat, text_pair};

fn traced_viewers() -> impl Iterator<Item = Viewer> {
    let mut viewers: Vec<_> = (all_pairs().into_iter())
        .map(|pair| Viewer::with(pair, COLOUR, (60, 10)))
        .collect();
    viewers.retain_mut(|viewer| viewer.keys("2").app.position().is_some());
    viewers.into_iter()
}

/// Each new position that the keys lead to, until they lead nowhere.
fn walk(viewer: &mut Viewer, keys: &str) -> Vec<Step> {
    let mut steps = vec![viewer.position()];
    while steps.last() != Some(&viewer.keys(keys).position()) {
        steps.push(viewer.position());
    }
    steps
}

#[test]
fn stepping_back_retraces_stepping_forward() {
    for mut viewer in traced_viewers() {
        let forward = walk(viewer.keys("g"), "s");
        viewer.shows("both runs end here");
        let mut back = walk(&mut viewer, "S");
        back.reverse();
        assert!(forward.len() > 10);
        assert!(forward == back);
    }
}

#[test]
fn unfolding_everything_shows_every_event_in_order() {
    for mut viewer in traced_viewers() {
        let stepped = walk(viewer.keys("g"), "s");
        // A jump starts a fresh outline.
        viewer.keys("1\ng");
        let mut listed = vec![viewer.position()];
        while listed.last() != stepped.last() {
            let before = viewer.text();
            if viewer.keys("l").text() == before {
                viewer.keys("j");
            }
            listed.push(viewer.position());
            assert!(listed.len() < 10 * stepped.len(), "{}", viewer.text());
        }
        listed.dedup();
        assert_eq!(listed, stepped);
    }
}

#[test]
fn d_stops_at_every_divergence_but_polls() {
    let mut viewer = Viewer::new(text_pair("shapes"));
    let stepped = walk(viewer.keys("2g"), "s");
    let partings: Vec<_> = stepped
        .into_iter()
        .filter(|it| it.parting.is_some())
        .collect();
    assert!(partings.len() > 5);
    assert_eq!(walk(viewer.keys("f"), "d"), partings);
    assert!(walk(&mut viewer, "D").iter().eq(partings.iter().rev()));

    let mut viewer = Viewer::new(text_pair("every-call"));
    viewer.keys("2gd").shows("no later divergence");
}

#[test]
fn a_search_finds_each_call_in_both_directions() {
    let mut viewer = Viewer::new(heat("warm", "hot"));
    let stepped = walk(viewer.keys("2g"), "s");
    let is_receive = |step: &Step| {
        let function = step.position().last().unwrap().mpi_function();
        function.is_some_and(|function| function.name() == "MPI_Recv")
    };
    let receives: Vec<_> = stepped.into_iter().filter(is_receive).collect();
    assert_eq!(walk(viewer.keys("g/mpi_recv\n"), "n"), receives);
    assert!(walk(&mut viewer, "N").iter().eq(receives.iter().rev()));

    viewer.keys("g/COOL\n").selects("heat.c:25");
    assert_eq!(viewer.position().presence, Presence::Only(1));
    viewer
        .keys("/nonesuch\n")
        .shows("no function, MPI call or line of code named nonesuch");
}

#[test]
fn go_to_takes_a_rank_an_iteration_or_a_line() {
    let mut viewer = Viewer::new(heat("warm", "hot"));
    viewer.keys(":2\n").shows(" rank 2  main");
    viewer.keys(":i 3\n").shows("main › solve › loop[3]");
    viewer
        .keys(":i 900\n")
        .shows("this loop has no iteration 900");
    viewer
        .keys(":heat.c:35\n")
        .shows("solve › loop[3] › relax › loop[1]");
    assert_eq!(
        viewer.position().position().last().unwrap().kind,
        LevelKind::Block
    );
    viewer
        .keys(":heat.c:26\n")
        .shows("neither run reaches heat.c:26");
    viewer.keys(":3\n").shows("there is no rank 3");
}

#[test]
fn the_cause_leads_to_the_sender_and_backspace_returns() {
    let mut viewer = Viewer::new(heat("warm", "hot"));
    let symptom = viewer.keys(":0\n").selects("heat.c:53").position();
    viewer
        .keys(":i 4\n/MPI_Allreduce\n")
        .selects("different data");
    viewer.keys("c").shows(" rank 1 ").selects("MPI_Allreduce");
    viewer.keys("c").selects("branch at heat.c:45");
    viewer
        .keys("c")
        .shows("no message that this rank has received so far explains this");
    viewer.keys(":2\n:i 4\n/MPI_Waitall\nc");
    viewer
        .shows("rank 1  main › solve › loop[4] › exchange")
        .selects("MPI_Isend to rank 2");
    viewer.keys(&"\x08".repeat(8));
    assert_eq!(viewer.position(), symptom);
}

#[test]
fn enter_goes_to_the_other_end_of_a_message() {
    let mut viewer = Viewer::new(heat("warm", "hot"));
    viewer
        .keys("4g/to rank 2\n")
        .shows(" rank 1 ")
        .selects("MPI_Isend to rank 2 tag 1");
    viewer
        .keys("\n")
        .shows(" rank 2 ")
        .selects("from rank 1 tag 1");
    viewer
        .keys("2")
        .shows("rank 2  main › solve › loop[1] › exchange")
        .selects("MPI_Recv");
    viewer
        .keys("\n")
        .shows(" rank 1 ")
        .selects("MPI_Isend to rank 2 tag 1");
}

#[test]
fn brackets_change_rank_and_class() {
    let mut viewer = Viewer::new(heat("warm", "hot"));
    viewer
        .keys("\n")
        .shows(" rank 1 ")
        .keys("]")
        .shows(" rank 2 ");
    viewer
        .keys("]")
        .shows("no further rank")
        .keys("{")
        .shows(" rank 1 ");
    viewer.keys("}").shows(" rank 0 ").keys("1").selects("0,2");
}

#[test]
fn the_mouse_selects_and_opens() {
    let mut viewer = Viewer::new(heat("warm", "hot"));
    viewer
        .click("Sites")
        .click("heat.c:53")
        .selects("heat.c:53");
    viewer.click("heat.c:53").selects("loop at heat.c:53");
    let before = viewer.position().blocks;
    viewer.click("─────");
    assert!(viewer.position().blocks < before);
}
