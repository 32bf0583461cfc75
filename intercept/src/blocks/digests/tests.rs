use fastrand::Rng;

use super::super::values::DETACHED;
use super::*;

fn batch(words: &[u64], team: Option<u16>) -> Batch<'_> {
    Batch {
        words,
        stream: 0,
        start: DETACHED,
        team,
    }
}

/// Entries and strips, in which one value in `rarity` is not finite, muted or from elsewhere.
fn random_words(rng: &mut Rng, rarity: u32) -> Vec<u64> {
    let mut words = Vec::new();
    for _ in 0..8 {
        let (kernel, is_single) = (rng.usize(..3), rng.u8(..4) == 0);
        let site = |rng: &mut Rng, kinds: &[Kind], kernel| {
            let is_single = is_single ^ (rng.u32(..rarity) == 0);
            Site::new(
                "sweep",
                (7, 1),
                *rng.choice(kinds).unwrap(),
                is_single,
                kernel,
            )
        };
        let bits = |rng: &mut Rng, site: Site| match (rng.u32(..rarity), site.is_single()) {
            (0, _) => site.exponent() | rng.u64(..3),
            (_, true) => rng.f32().to_bits().into(),
            (_, false) => rng.f64().to_bits(),
        };
        let muted = |rng: &mut Rng| u64::from(rng.u32(..rarity) == 0) << 63;
        if rng.bool() {
            let sites = Vec::from_iter(
                (0..rng.usize(1..4)).map(|_| site(rng, &[Kind::Stored], Some(kernel))),
            );
            let iterations = rng.usize(..100);
            let word = Strip::word(sites.len()) | (iterations as u64) << Strip::ITERATIONS_SHIFT;
            words.extend([rng.u64(..9), word | muted(rng)]);
            words.extend(sites.iter().map(|it| it.word()));
            words.extend(sites.repeat(iterations).into_iter().map(|it| bits(rng, it)));
            continue;
        }
        use Kind::*;
        let kinds = &[Stored, Copied, Operand, Local, Returned, Fetched][..rng.usize(1..7)];
        let is_kernel = rng.u8(..3) > 0;
        for _ in 0..rng.usize(..200) {
            let kernel = (is_kernel ^ (rng.u32(..rarity) == 0)).then_some(kernel);
            let site = site(rng, kinds, kernel);
            words.extend([bits(rng, site), site.word() | muted(rng)]);
        }
    }
    words
}

#[test]
fn runs_and_strips_are_digested_as_their_values_are_one_by_one() {
    let mut rng = Rng::with_seed(1);
    for round in 0..300 {
        let team = (round % 4 == 0).then_some(1);
        let [mut fast, mut plain] = [(); 2].map(|()| Digests::default());
        let index = rng.u64(..40);
        (fast.open.iter_mut().chain(&mut plain.open)).for_each(|it| it.index = index);
        for nth in 0..4 {
            let words = random_words(&mut rng, [5, 100, 100_000][round % 3]);
            let batch = batch(&words, team);
            fast.fold(batch);
            batch.values().for_each(|it| _ = plain.take_one(&batch, it));
            let [a, b] = [&fast, &plain].map(|it| {
                (
                    it.open.each_ref().map(|it| (it.digest, it.index)),
                    it.of_team,
                )
            });
            assert_eq!(a, b, "round {round}");
            for digests in [&mut fast, &mut plain].into_iter().filter(|_| nth == 1) {
                digests.open[0]
                    .digest
                    .iter_mut()
                    .for_each(|it| it.count = MAX_STRETCH - 70);
            }
        }
    }
}

#[test]
fn a_kernels_entries_are_taken_as_one_run() {
    let site = Site::new("sweep", (7, 1), Kind::Stored, false, Some(0));
    let words = [1.5_f64.to_bits(), site.word()].repeat(100);
    let room = Room {
        count: 1,
        most: MAX_STRETCH,
        site,
        mask: Site::LOOP,
    };
    let run = batch(&words, None).take_run(room).unwrap();
    assert_eq!(run.map(|it| it.count), Some(100));
}
