//! `acc::Rng`.

use super::equal;
use acc::Rng;

/// Philox4x32-10 as its paper gives it.
fn reference(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    let product = |a: u32, b: u32| {
        let wide = u64::from(a) * u64::from(b);
        ((wide >> 32) as u32, wide as u32)
    };
    for _ in 0..10 {
        let (high0, low0) = product(0xD251_1F53, counter[0]);
        let (high1, low1) = product(0xCD9E_8D57, counter[2]);
        counter = [
            high1 ^ counter[1] ^ key[0],
            low1,
            high0 ^ counter[3] ^ key[1],
            low0,
        ];
        key = [
            key[0].wrapping_add(0x9E37_79B9),
            key[1].wrapping_add(0xBB67_AE85),
        ];
    }
    counter
}

/// Two of the known answers of Random123 lie at blocks that no test could count up to.
#[test]
fn the_words_are_philox_s() {
    assert_eq!(
        reference([0; 4], [0; 2]),
        [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]
    );
    assert_eq!(
        reference([!0; 4], [!0; 2]),
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
    );
    assert_eq!(
        reference(
            [0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344],
            [0xa409_3822, 0x299f_31d0]
        ),
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1],
    );
    let mut rng = Rng::new(0x299f_31d0_a409_3822, 0x0370_7344_1319_8a2e);
    for block in 0..3 {
        let want = reference(
            [block, 0, 0x1319_8a2e, 0x0370_7344],
            [0xa409_3822, 0x299f_31d0],
        );
        assert_eq!([(); 4].map(|()| rng.u32()), want);
    }
    assert_eq!(Rng::new(0, 0).u64(), 0xe169_c58d_6627_e8d5);
}

agrees! { kernels_draw_the_host_s_bits, equal,
    for stream in ([0, 1, 77, u64::MAX]) {
        let mut rng = Rng::new(u64::MAX / 3, stream);
        [
            rng.u32() as u64, rng.u64(), rng.f32().to_bits() as u64, rng.f64().to_bits(), rng.below(6u8) as u64,
            rng.below(1000usize) as u64, rng.below(u64::MAX / 3 * 2), rng.normal().to_bits(),
        ]
    }
}

/// Checks the first four moments of 100,000 draws, each within five standard errors.
fn has_moments(mut draw: impl FnMut(&mut Rng) -> f64, moment: impl Fn(i32) -> f64) {
    let streams = (0..10_000).map(|stream| Rng::new(1, stream));
    let draws: Vec<_> = streams
        .flat_map(|mut rng| [(); 10].map(|()| draw(&mut rng)))
        .collect();
    let count = draws.len() as f64;
    for order in 1..=4 {
        let got = draws.iter().map(|x| x.powi(order)).sum::<f64>() / count;
        let error = ((moment(2 * order) - moment(order).powi(2)) / count).sqrt();
        assert!(
            (got - moment(order)).abs() < 5.0 * error,
            "moment {order} is {got}"
        );
    }
}

#[test]
fn distributions_have_their_moments() {
    let uniform = |order| 1.0 / f64::from(order + 1);
    has_moments(|rng| rng.f64(), uniform);
    has_moments(|rng| rng.f32().into(), uniform);
    let large = u64::MAX / 3 * 2;
    has_moments(|rng| rng.below(large) as f64 / large as f64, uniform);
    let die = |order| (0..6).map(|face| f64::from(face).powi(order)).sum::<f64>() / 6.0;
    has_moments(|rng| rng.below(6).into(), die);
    let normal = |order| f64::from((1 - order % 2) * (1..order).step_by(2).product::<i32>());
    has_moments(Rng::normal, normal);
}

#[test]
fn normal_is_the_box_muller_transform() {
    for stream in 0..1000 {
        let mut rng = Rng::new(5, stream);
        let got = { rng }.normal();
        let radius = (-2.0 * (1.0 - rng.f64()).ln()).sqrt();
        let want = radius * (std::f64::consts::PI * (rng.f64() - 0.5)).sin();
        assert!(
            (got - want).abs() <= 1e-14 * want.abs(),
            "{got}, not {want}"
        );
    }
}
