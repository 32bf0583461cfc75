//! Every file of a threaded rank, flipped, cut and removed. `tests/align` does this to a serial one.

use std::fs;

use crate::harness::{Lab, Mpi, repo};

fn twins() -> Lab {
    let lab = Lab::new(Mpi::OpenMpi);
    let run = repo("tests/format/format-1/threaded/a");
    for copy in ["a", "b"] {
        lab.run(&["cp", "-r", run.to_str().unwrap(), copy])
            .succeeds();
    }
    lab.provscope(&["diff", "a", "b"]).succeeds();
    lab
}

#[test]
fn damage_to_any_file_of_a_threaded_rank_is_named() {
    let lab = twins();
    for file in fs::read_dir(lab.path("b/ranks/1")).unwrap() {
        let name = format!("b/ranks/1/{}", file.unwrap().file_name().display());
        let whole = fs::read(lab.path(&name)).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 0x80;
        for bytes in [&flipped, &whole[..whole.len() - 1]] {
            lab.write(&name, bytes);
            let report = lab.diff("a", "b");
            assert_eq!(report["verdict"], "incomplete", "{name}");
            assert!(report["damage"].to_string().contains(&name), "{report}");
            assert_eq!(report["ranks"][0]["complete"][1], true);
            let info = lab.provscope(&["info", "b"]).stdout;
            assert!(info.contains(&name), "{name}: {info}");
        }
        fs::remove_file(lab.path(&name)).unwrap();
        assert_eq!(lab.diff("a", "b")["verdict"], "incomplete", "{name}");
        lab.write(&name, whole);
    }
}
