use super::*;

fn excuses(
    a: &[&str],
    b: &[&str],
    tolerance: Option<Tolerance>,
    marks: &Marks,
) -> Vec<Option<Reason>> {
    compare(
        [a, b],
        tolerance,
        &[Baseline {
            marks,
            has_other_clocks: false,
            pid_shift: 0.0,
        }],
    )
    .0
    .iter()
    .map(|it| it.excuse)
    .collect()
}

#[test]
fn rows_pair_up_past_an_added_line() {
    let (found, _) = compare(
        [
            &["step 1 0.5", "step 2 0.6"],
            &["note", "step 1 0.5", "step 2  -0.7"],
        ],
        None,
        &[],
    );
    let lines = found.iter().map(|it| it.lines).collect_vec();
    assert_eq!(lines, [[None, Some(0)], [Some(1), Some(2)]]);
}

#[test]
fn a_baseline_excuses_only_the_numbers_that_vary_in_it() {
    let (_, marks) = compare([&["energy 1.5 pid 7"], &["energy 1.5 pid 8"]], None, &[]);
    let against = |line| excuses(&["energy 1.5 pid 7"], &[line], None, &marks);
    assert_eq!(against("energy 1.5 pid 9"), [Some(Reason::Baseline)]);
    assert_eq!(against("energy 1.6 pid 9"), [None]);
}

#[test]
fn a_baseline_that_differs_by_rounding_excuses_no_large_change() {
    let (_, marks) = compare([&["pid 7: 1.0"], &["pid 8: 1.000000000000001"]], None, &[]);
    let against = |line| excuses(&["pid 7: 1.0"], &[line], None, &marks);
    assert_eq!(against("pid 9: 1.00000000000002"), [Some(Reason::Baseline)]);
    assert_eq!(against("pid 9: 1.1"), [None]);
}

#[test]
fn coarse_noise_excuses_only_as_much_as_its_column_shows() {
    let good = ["1.00eV", "1.00eV", "pid 1000."];
    let (_, mut marks) = compare([&good, &["1.05eV", "1.00001eV", "pid 1001."]], None, &[]);
    pool(&mut marks, |_| ());
    let near = excuses(&good, &["0.9eV", "1.1eV", "pid 1020."], None, &marks);
    assert_eq!(near, [Some(Reason::Baseline); 3]);
    let far = excuses(&good, &["1000.0eV", "-1.0eV", good[2]], None, &marks);
    assert_eq!(far, [None; 2]);
}

/// What the baseline makes of each line that differs in `other`.
fn weighed(good: &str, baseline: &str, other: &str) -> Vec<Option<Reason>> {
    let [good, baseline, other] = [good, baseline, other].map(|it| it.lines().collect_vec());
    let (_, mut marks) = compare([&good, &baseline], None, &[]);
    pool(&mut marks, |_| ());
    excuses(&good, &other, None, &marks)
}

fn passes(good: &str, baseline: &str, other: &str) -> bool {
    (weighed(good, baseline, other).iter()).all(|it| *it == Some(Reason::Baseline))
}

const NOISE: [Option<Reason>; 1] = [Some(Reason::Baseline)];
const UNSURE: [Option<Reason>; 1] = [Some(Reason::Unsure)];

#[test]
fn a_count_that_changes_far_more_than_in_the_baseline_is_unsure() {
    let against = |line| weighed("hits 785123", "hits 785600", line);
    assert_eq!(against("hits 783000"), NOISE);
    assert_eq!(against("hits 400000"), UNSURE);
    assert_eq!(against("hits ******"), [None]);
    assert_eq!(weighed("retries 0", "retries 1", "retries 3"), NOISE);
    assert_eq!(weighed("retries 0", "retries 1", "retries 900"), UNSURE);
}

#[test]
fn a_baseline_that_gives_a_number_no_size_leaves_it_unsure() {
    assert_eq!(weighed("x 1.0000001", "x nan", "x 5000.0"), UNSURE);
    assert_eq!(weighed("x 1.0000001", "x failed", "x 5000.0"), UNSURE);
    assert_eq!(weighed("dt 999.9us", "dt 1.001ms", "dt 500.0s"), UNSURE);
}

#[test]
fn a_hexadecimal_float_is_a_number_and_an_address_is_not() {
    let against = |line| weighed("sum 0x1.0000000001p+0", "sum 0x1.0000000002p+0", line);
    assert_eq!(against("sum 0x1.ffffffffffp-1"), NOISE);
    assert_eq!(against("sum 0x1.8p+9"), [None]);
    assert_eq!(weighed("at 0x7f01", "at 0x7f02", "at 0x5500aa"), NOISE);
}

#[test]
fn an_integer_that_moves_with_the_process_id_is_noise() {
    let good = ["[1000.3] parent 990 hits 500"];
    let (_, marks) = compare([&good, &["[1040.3] parent 1031 hits 501"]], None, &[]);
    let baseline = Baseline {
        marks: &marks,
        has_other_clocks: false,
        pid_shift: 70_000.0,
    };
    let against = |line| [compare([&good, &[line]], None, &[baseline]).0[0].excuse];
    assert_eq!(against("[71000.3] parent 70985 hits 498"), NOISE);
    assert_eq!(against("[71000.3] parent 70985 hits 5000"), UNSURE);
}

#[test]
fn a_number_that_is_all_noise_excuses_no_large_one() {
    let against = |line| weighed("residual 0.0", "residual 3e-17", line);
    assert_eq!(against("residual -1e-16"), NOISE);
    assert_eq!(against("residual 5.0"), [None]);
    assert_eq!(against("residual failed"), [None]);
    assert_eq!(against("residual NaN"), [None]);
}

#[test]
fn coarse_noise_is_unsure_from_ten_times_to_thirty() {
    let against = |line| weighed("yield 12.0", "yield 12.5", line);
    assert_eq!(against("yield 9.0"), NOISE);
    assert_eq!(against("yield 0.0"), UNSURE);
    assert_eq!(against("yield 40.0"), [None]);
}

#[test]
fn a_number_takes_no_noise_from_a_far_larger_row_or_another_quantity() {
    let against = |text| weighed("r 500.0\nr 5e-12", "r 450.0\nr 2e-12", text);
    assert_eq!(against("r 500.0\nr 5.0"), [None]);
    let against = |text| weighed("seed 7\nn 100009", "seed 912\nn 100109", text);
    assert_eq!(against("seed 7\nn 500024"), UNSURE);
}

#[test]
fn a_number_is_measured_whatever_touches_it() {
    for form in ["#m2", "#_kg", "#e3m-2", "energy-#", "3-#E-16"] {
        let [good, baseline, near, far] =
            ["1.501", "1.502", "1.503", "151.5"].map(|it| form.replace('#', it));
        assert_eq!(weighed(&good, &baseline, &near), NOISE, "{form}");
        assert_eq!(weighed(&good, &baseline, &far), [None], "{form}");
    }
    assert!(passes(" 3-6.5E-16", " 3 2.5E-16", " 3 1.5E-16"));
}

#[test]
fn a_last_digit_that_ties_in_the_baseline_is_unsure_if_its_column_varies() {
    let good = "t 1.50e2 at 1\nt 2.50e2 at 2";
    let against = |line| {
        weighed(
            good,
            "t 1.51e2 at 1\nt 2.50e2 at 2",
            &format!("t 1.50e2 at 1\n{line}"),
        )
    };
    assert_eq!(against("t 2.53e2 at 2"), UNSURE);
    assert_eq!(against("t 2.70e2 at 2"), [None]);
    assert_eq!(against("t 2.50e2 at 3"), [None]);
}

#[test]
fn marks_of_another_first_line_give_no_finding_if_it_splits_otherwise() {
    let (_, marks) = compare([&["key a/b/c is 7"], &["key d is 8"]], None, &[]);
    assert_eq!(
        excuses(&["key e is 6"], &["key f is 9"], None, &marks),
        UNSURE
    );
}

#[test]
fn random_text_is_noise_however_it_splits() {
    let keys = ["aB/x9==", "q/7/Zz=", "MnOpQr==", "k2/Lm==", "/abcdef"];
    for keys in keys.iter().permutations(3) {
        let line = |at: usize, end| format!("key {} is {end}", keys[at]);
        let against = |end| weighed(&line(0, "ok"), &line(1, "ok"), &line(2, end));
        assert_eq!(against("ok"), NOISE, "{keys:?}");
        assert_eq!(against("bad"), [None], "{keys:?}");
    }
}

#[test]
fn words_that_come_and_go_excuse_nothing_around_them() {
    let against = |line| weighed("on a b: 7 ok", "on c: 7 ok", line);
    assert_eq!(against("on d e f: 7 ok"), NOISE);
    assert_eq!(against("on d e: 9 ok"), [None]);
    assert_eq!(against("on d: 7 bad"), [None]);
    assert_eq!(weighed("on w w ok", "on w w w ok", "on w ok"), NOISE);
    assert_eq!(weighed("on w w ok", "on w w w ok", "on w bad"), [None]);
    assert_eq!(weighed("a b 7 c", "d 7 e", "f g 9 h"), [None]);
}

#[test]
fn what_stays_amid_varying_text_is_not_excused() {
    let against = |line| weighed("a/b,100,ok,c", "d,100,ok,e", line);
    assert_eq!(against("f/g/h,100,ok,i"), NOISE);
    for line in ["f/g/h,900,ok,i", "f/g,100,failed,i"] {
        assert_eq!(against(line), UNSURE);
    }
    assert_eq!(weighed("a ok b c", "d ok e", "f failed g"), UNSURE);
}

#[test]
fn numbers_with_no_partner_in_the_baseline_are_unsure() {
    let against = |line| weighed("roots 1.5 2.5", "roots 1.5", line);
    assert_eq!(against("roots 1.5 9.5"), UNSURE);
    assert_eq!(against("roots 1.5 2.5 9.5"), UNSURE);
    assert_eq!(against("poles 1.5 2.5"), [None]);
    let against = |text| weighed("loss 1.5\nend", "end", text);
    assert_eq!(against("end"), NOISE);
    assert_eq!(against("loss 9.5\nend"), UNSURE);
}

#[test]
fn numbers_that_touch_are_measured_apart() {
    let (good, baseline) = ("1.00001E+00-1.00001E+00", "1.00002E+00-1.00002E+00");
    assert!(passes(good, baseline, "1.00003E+00-1.00003E+00"));
    assert!(!passes(good, baseline, "1.00003E+00-1.00003E+03"));
    assert!(!passes(
        "1.0001+1.0001i",
        "1.0002+1.0002i",
        "1.0003+9.0003i"
    ));
    assert!(passes("id 12-ab-34", "id 1e-56-cd", "id ff-01-2d"));
}

#[test]
fn a_word_that_varies_excuses_only_itself() {
    let against = |line| passes("job abc: ok 1.5", "job def: ok 1.5", line);
    assert!(against("job ghi: ok 1.5") && against("job g7i: ok 1.5"));
    assert!(!against("job ghi: ok 1500.0") && !against("job ghi: bad 1.5"));
}

#[test]
fn a_line_whose_length_varies_keeps_its_decimals() {
    let against = |line| passes("## 2 of 1.5", "### 3 of 1.5", line);
    assert!(against("# 1 of 1.5") && against("## 9 of 1.5"));
    assert!(!against("# 1 of 2.5") && !against("## 2 of NaN") && !against("# 1 of NaN"));
}

#[test]
fn an_added_line_excuses_only_its_like() {
    let against = |text| passes("energy 1.5", "retrying\nenergy 1.5", text);
    assert!(against("retrying\nretrying\nenergy 1.5"));
    assert!(!against("energy 2.5") && !against(""));
    assert!(!against("failed\nenergy 1.5"));
}

#[test]
fn random_names_pair_up_with_or_without_digits() {
    assert!(passes(
        "to ab\nto c1\nto de",
        "to f2\nto gh\nto i3",
        "to jk\nto lm\nto n4"
    ));
}

#[test]
fn a_long_number_that_other_clocks_leave_alone_is_no_timing() {
    let good = ["took 0.51234", "energy 1.23456"];
    let (_, marks) = compare([&good, &["took 0.61234", good[1]]], None, &[]);
    let baseline = Baseline {
        marks: &marks,
        has_other_clocks: true,
        pid_shift: 0.0,
    };
    let changed = ["took 0.71234", "energy 1.33456"];
    let (found, _) = compare([&good, &changed], None, &[baseline]);
    let timings = found.iter().map(|it| it.could_be_timing).collect_vec();
    assert_eq!(timings, [true, false]);
}

#[test]
fn a_tolerance_admits_near_floats_but_no_count_and_no_nan() {
    let tolerance = Some(Tolerance {
        relative: 0.1,
        absolute: 0.0,
    });
    let (a, b) = (
        ["x=1.00D+00", "y 1.0", "n 36", "z 1.0"],
        ["x=1.01D+00", "y 1.3", "n 37", "z NaN"],
    );
    assert_eq!(
        excuses(&a, &b, tolerance, &Marks::new()),
        [Some(Reason::Tolerance), None, None, None]
    );
}

#[test]
fn a_run_that_repeats_the_baseline_gives_no_finding_on_any_line() {
    let pieces = [
        " ", " ", "a", "é", "e", "D", "1", "07", ".", "-", "+", "/", ",", "_", "2.5", "inf", "NaN",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let [good, other] = [(); 2].map(|()| {
            let count = rng.usize(1..8);
            String::from_iter((0..count).map(|_| pieces[rng.usize(..pieces.len())]))
        });
        let found = weighed(&good, &other, &other);
        assert!(found.iter().all(Option::is_some), "{good:?} {other:?}");
    }
}
