//! Iterator chains and whole-array statements, against the same code with no directive.

use crate::support::{launches_without_warning, panic_of};
use rayon::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
struct Bead {
    mass: f64,
    id: usize,
}

#[acc::routine]
fn twice(x: i32) -> i32 {
    2 * x
}

/// Many of them are equal.
fn numbers(count: usize) -> Vec<i32> {
    (0..count as i32).map(|i| i * 7 % 13 - 5).collect()
}

/// A test that each expression has one value with the directive and without, on few and many numbers.
macro_rules! agree {
    ($name:ident($k:ident, $beads:ident) { $([$($chain:tt)*])* }) => {
        #[test]
        fn $name() {
            #[acc::offload]
            fn check($k: &[i32], $beads: &[Bead]) {$(
                #[acc::parallel_loop]
                let got = $($chain)*;
                assert_eq!(got, $($chain)*, "{}", stringify!($($chain)*));
            )*}
            launches_without_warning(|| {
                for k in [0, 1, 3001].map(numbers) {
                    let bead = |(id, &k): (usize, &i32)| Bead { mass: f64::from(k), id };
                    check(&k, &Vec::from_iter(k.iter().enumerate().map(bead)));
                }
            });
        }
    };
}

agree!(ends_reduce(k, beads) {
    [0.5 * beads.par_iter().zip(k).map(|(b, &k)| b.mass * f64::from(k)).sum::<f64>().abs()]
    [(k.par_iter().any(|&x| x == 7), k.iter().all(|x| *x < 7))]
    [k.iter().filter_map(|&x| { let y = x.checked_div(x - 1)?; (y > 0).then_some(y) }).count()]
    [k.iter().take(9).map(|&x| i64::from(x | 1)).product::<i64>()]
    [beads.iter().fold(0.0f64, |peak, b| peak.max(b.mass.abs()))]
    [k.par_iter().fold(|| 0i64, |s, &x| s + i64::from(x)).sum::<i64>()]
    // Composing affine maps is associative, but not commutative.
    [k.par_iter().map(|&x| (x | 1, x)).reduce(|| (1, 0), |f: (i32, i32), g| {
        (f.0.wrapping_mul(g.0), g.0.wrapping_mul(f.1).wrapping_add(g.1))
    })]
});

agree!(extremes_settle_ties_as_std_does(k, beads) {
    [k.iter().max().map(std::ptr::from_ref)]
    [k.iter().enumerate().rev().min_by_key(|(_, x)| *x)]
    [(0..beads.len()).max_by(|&i, &j| beads[i].mass.total_cmp(&beads[j].mass))]
    [beads.iter().map(|b| (b, b.mass.abs())).filter(|it| it.1 > 3.0).min_by(|(_, a), (_, b)| a.partial_cmp(b).unwrap())]
    [k.chunks(5).max_by_key(|row| row.iter().sum::<i32>())]
});

agree!(adaptors_keep_the_order(k, beads) {
    [k.iter().map(|k| k + 1).map(|x| x + k[0]).enumerate().skip(2).step_by(3).rev().collect::<Vec<_>>()]
    [k.par_iter().copied().map(twice).with_min_len(8).filter(|x| x % 3 == 0).collect::<Vec<_>>()]
    [k.iter().filter(|x| **x > 0).enumerate().map(|(rank, &x)| (rank, x)).collect::<Vec<_>>()]
    [(k, beads).into_par_iter().map(|(k, b)| -> (i32, usize) { (*k, b.id) }).unzip::<_, _, Vec<_>, Vec<_>>()]
    [k.rchunks(40).map(|row| row.par_iter().cloned().reduce(|| 0, |a, b| a ^ b)).collect::<Vec<_>>()]
});

agree!(nests_keep_the_order(k, beads) {
    [(0..3).into_par_iter().rev().flat_map(|j| { let shift = 9 * j; k.par_iter().map(move |x| x + shift) }).collect::<Vec<_>>()]
    [k.iter().flat_map(|&x| 0..x).filter(|x| x % 2 == 0).collect::<Vec<_>>()]
    [k.par_iter().flat_map_iter(|&x| vec![twice(x), 1]).map(i64::from).sum::<i64>()]
    [k.chunks(7).flatten().map(|&x| (x, x % 2)).max_by_key(|it| it.1)]
    [(0..4).map(|j| beads.iter().map(|b| b.id * j).collect::<Vec<_>>()).collect::<Vec<_>>()]
    [k.par_chunks(9).map(|row| row.iter().filter(|&&x| x > row[0]).map(|&x| (x as u8, 0.5)).collect()).collect::<Vec<Vec<_>>>()]
});

agree!(folds_update_in_place(k, beads) {
    [k.par_iter().fold(|| vec![0u32; 13], |mut bins, &x| { bins[(x + 5) as usize] += 1; bins })
        .reduce(|| vec![0; 13], |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())]
    [beads.iter().fold((0, f64::MIN), |(count, peak), b| (count + b.id, peak.max(b.mass)))]
    [k.par_iter().map_init(|| vec![0; 2], |pair, &x| { pair.fill(x); pair[1] }).collect::<Vec<_>>()]
});

agree!(rayon_searches(k, beads) {
    [(k.par_iter().position_last(|&x| x == 3), beads.par_iter().find_first(|b| b.mass > 6.0))]
    [k.par_iter().try_for_each(|&x| if x < 7 { Ok(()) } else { Err(x) })]
    [k.par_iter().map(|&x| x.checked_div(x + 9)).collect::<Option<Vec<_>>>()]
});

struct Flock {
    place: Vec<f32>,
    speed: Vec<f32>,
}

#[acc::offload]
impl Flock {
    fn step(&mut self, dt: f32) -> f32 {
        #[acc::parallel_loop]
        (self.place.par_iter_mut().zip_eq(&self.speed)).for_each(|(x, &v)| {
            if v < 0.0 {
                return;
            }
            *x += dt * v;
        });
        #[acc::parallel_loop]
        self.speed = self.speed.par_iter().map(|v| v + 1.0).collect();
        #[acc::parallel_loop]
        self.place.par_iter().sum()
    }
}

#[test]
fn the_directive_stands_on_any_statement() {
    let mut flock = Flock {
        place: vec![0.0; 600],
        speed: [-1.0, 4.0].repeat(300),
    };
    assert_eq!([flock.step(0.5), flock.step(0.5)], [600.0, 1350.0]);
    flock.speed.pop();
    assert!(panic_of(|| flock.step(0.5)).contains("the same length"));
}

#[test]
#[acc::offload]
fn a_move_closure_changes_its_own_copy() {
    let (mut seen, mut total) = ([0u8; 64], 0);
    #[acc::parallel_loop]
    (0..64).for_each(move |i| {
        seen[i] = 1;
        assert_eq!(seen[i], 1);
    });
    #[acc::parallel_loop(reduction(+: total))]
    (1..=64).for_each(|i| total += i);
    assert_eq!((seen, total), ([0; 64], 2080));
}

#[test]
#[acc::offload]
fn a_variable_may_name_the_source() {
    let (width, mut pixels) = (7, vec![0; 700]);
    let bands: Vec<(usize, &mut [usize])> = pixels.chunks_mut(width).enumerate().collect();
    let last = width - 1;
    #[acc::parallel_loop]
    bands.into_par_iter().for_each(|(j, band)| band[last] = j);
    let ends = pixels.iter_mut().skip(last).step_by(width);
    #[acc::parallel_loop]
    for end in ends {
        *end += 1;
    }
    assert!((0..700).all(|p| pixels[p] == (p / 7 + 1) * usize::from(p % 7 == 6)));
}

#[test]
fn kernels_finds_chains_and_whole_array_statements() {
    #[acc::offload]
    fn grow(u: &mut [f64], old: &mut [f64]) -> f64 {
        let mut change = 0.0;
        #[acc::kernels]
        for _ in 0..3 {
            let gain = |terms: usize| (0..terms).map(|k| k as f64 + 0.5).sum::<f64>();
            old.copy_from_slice(u);
            u[1..].fill(0.0);
            u.par_iter_mut()
                .zip(&*old)
                .for_each(|(u, o)| *u += gain(2) * o);
            change = u.iter().zip(&*old).map(|(u, o)| u - o).sum();
        }
        change
    }
    launches_without_warning(|| {
        let mut u = vec![1.0; 20_001];
        assert_eq!(grow(&mut u, &mut vec![0.0; 20_001]), 18.0 + 80_000.0);
        assert_eq!((u[0], u[20_000]), (27.0, 8.0));
        assert!(panic_of(|| grow(&mut u, &mut [0.0])).contains("does not match"));
    });
}

#[cfg(feature = "ndarray")]
#[test]
fn a_zip_takes_any_producer() {
    use ndarray::{Array1, Array2, ArrayViewMut2, Axis, Zip, azip, s};

    macro_rules! steps {
        ($name:ident $(#[$directive:meta])?) => {
            #[acc::offload]
            fn $name(a: &Array2<f64>, mut b: ArrayViewMut2<'_, f64>) -> (Array2<f64>, f64) {
                let mut sums = Array1::<f64>::zeros(a.ncols());
                let change;
                let scaled;
                $(#[$directive])?
                {
                    Zip::indexed(&mut b).and(a).for_each(|(j, i), b, &a| *b = a + (j * i) as f64);
                    Zip::from(b.slice_mut(s![1.., ..])).and(a.slice(s![..-1, ..;-1])).for_each(|b, a| *b -= a);
                    Zip::indexed(&mut sums).and(a.axis_iter(Axis(1))).for_each(|i, sum, column| *sum = column[i]);
                    Zip::from(&mut b).and_broadcast(&sums).for_each(|b, sum| *b += sum);
                    b.outer_iter_mut().for_each(|mut row| azip!((b in &mut row, &sum in &sums) *b *= sum));
                    b.mapv_inplace(f64::abs);
                    change = Zip::from(a).and(&b).fold(0.0, |change, a, b| change + (b - a));
                    scaled = Zip::indexed(a).map_collect(|at, &a| a * b[at]);
                }
                (scaled, change)
            }
        };
    }
    steps!(plain);
    steps!(parallel #[acc::kernels]);

    launches_without_warning(|| {
        let a = Array2::from_shape_fn((70, 33), |(j, i)| ((j * 5 + i) % 11) as f64);
        let mut b = Array2::zeros((33, 70)).reversed_axes();
        let mut want = b.clone();
        assert_eq!(parallel(&a, b.view_mut()), plain(&a, want.view_mut()));
        assert_eq!(b, want);
        let message = panic_of(|| parallel(&a, b.view_mut().reversed_axes()));
        assert!(message.contains("dimension mismatch"), "{message}");
    });
}

#[test]
fn any_accumulator_is_folded_in_parts() {
    macro_rules! folds {
        ($name:ident $(#[$directive:meta])?) => {
            #[acc::offload]
            fn $name(points: &[[u32; 2]], k: usize) -> String {
                let merge = |(mut a, m): (Vec<Vec<u32>>, u32), (b, n): (Vec<Vec<u32>>, u32)| {
                    (a.iter_mut().flatten().zip(b.concat())).for_each(|(a, b)| *a += b);
                    (a, m + n)
                };
                $(#[$directive])?
                let clusters = points.par_iter().filter(|p| p[1] != 3).fold(
                    || (vec![vec![0; 2]; k], 0),
                    |(mut sums, count), p| {
                        sums[p[0] as usize % k].iter_mut().zip(p).for_each(|(s, x)| *s += x);
                        (sums, count + 1)
                    },
                ).reduce_with(merge);
                $(#[$directive])?
                let peaks = points.par_iter().map(|p| vec![p[0], p[1] % 5]).reduce(
                    || vec![0; 2],
                    |a, b| a.iter().zip(b).map(|(a, b)| b.max(*a)).collect(),
                );
                $(#[$directive])?
                let odd = points.par_iter().fold(Vec::new, |mut found, p| {
                    if p[0] % 2 == 1 {
                        found.push(p[1]);
                    }
                    found
                }).reduce(Vec::new, |a, b| [a, b].concat());
                format!("{clusters:?} {peaks:?} {odd:?}")
            }
        };
    }
    folds!(plain);
    folds!(parallel #[acc::parallel_loop]);

    launches_without_warning(|| {
        for len in [0, 1, 65, 5000] {
            let points = Vec::from_iter((0..len).map(|i| [i * 7 % 13, i]));
            assert_eq!(parallel(&points, 3), plain(&points, 3));
        }
    });
}

#[test]
fn a_sum_that_is_not_what_plus_gives_stops_the_program() {
    #[derive(Clone, Copy, acc::DeviceType)]
    struct Mean(u64);

    #[acc::routine]
    impl std::ops::Add for Mean {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self(self.0 + other.0)
        }
    }

    impl std::iter::Sum for Mean {
        fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
            let (sum, count) = terms.fold((0, 0), |(sum, count), it| (sum + it.0, count + 1));
            Self(sum / count.max(1))
        }
    }

    #[acc::offload]
    fn mean(terms: &[Mean]) -> Mean {
        #[acc::parallel_loop]
        terms.iter().copied().sum()
    }
    let message = panic_of(|| mean(&[Mean(2), Mean(4)]));
    assert!(message.contains("another value than `+`"), "{message}");
}

#[test]
fn the_macros_of_itertools_spell_loops() {
    use itertools::{iproduct, izip};

    #[acc::routine]
    fn pairs(k: &[i32]) -> i32 {
        iproduct!(izip!(0..3, k), k)
            .map(|((i, a), b)| i * a + b)
            .sum()
    }

    #[acc::offload]
    fn spelt(k: &[i32], sums: &mut [i32]) -> Vec<i32> {
        #[acc::parallel_loop]
        for (sum, a, b) in izip!(&mut *sums, k, &k[1..]) {
            *sum = pairs(k) + izip!(k, 0..*a).map(|(c, i)| c * i - b).sum::<i32>();
        }
        #[acc::parallel_loop]
        itertools::iproduct!(0..3, k)
            .map(|(i, a)| 100 * i + a)
            .collect()
    }
    launches_without_warning(|| {
        let (k, mut sums) = (numbers(40), vec![0; 39]);
        let products = spelt(&k, &mut sums);
        assert!(iproduct!(0..3, &k).map(|(i, a)| 100 * i + a).eq(products));
        let sum = |(a, b): (&i32, &i32)| izip!(&k, 0..*a).map(|(c, i)| c * i - b).sum::<i32>();
        assert!(izip!(&k, &k[1..]).map(|it| pairs(&k) + sum(it)).eq(sums));
    });
}
