//! `provscope index` under a launcher.

use std::fs;

use crate::harness::PROVSCOPE;
use crate::{lab, script};

#[test]
fn shares_give_what_one_process_does_also_when_one_is_missing_and_one_damaged() {
    let lab = lab();
    script::write_run(&lab, "a", &script::chain(7, [1, 2, 3]));
    script::write_run(&lab, "b", &script::chain(7, [1, 9, 3]));
    let alone = lab.diff("a", "b");
    assert_eq!(alone["origins"][0]["rank"], 6);
    for damage in [false, true] {
        _ = fs::remove_dir_all(lab.path("cache"));
        let said = lab
            .mpirun(3, &[PROVSCOPE, "index", "a", "b"])
            .succeeds()
            .stdout;
        for share in ["3 ranks (share 1", "2 ranks (share 2", "2 ranks (share 3"] {
            assert!(said.contains(share), "{said}");
        }
        let mut pairs = fs::read_dir(lab.path("cache/provscope/index")).unwrap();
        let pair = pairs.next().unwrap().unwrap().path();
        assert_eq!(fs::read_dir(&pair).unwrap().count(), 3);
        if damage {
            fs::remove_file(pair.join("share-0")).unwrap();
            let mut bytes = fs::read(pair.join("share-1")).unwrap();
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
            fs::write(pair.join("share-1"), bytes).unwrap();
        }
        assert_eq!(lab.diff("a", "b"), alone);
    }
}
