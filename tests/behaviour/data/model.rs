//! Random sequences of regions, kernels and host code, against plain `Vec`s.
//!
//! `ACC_MODEL_SEEDS=0..100000` plays the long run, or any other range of seeds.

use super::queues::add_later;
use super::{ramp, total};
use acc::Managed;
use std::mem::swap;
use std::ops::Range;

/// Lengths and bounds are multiples of this, so that launches often repeat and stay quick.
const STEP: usize = 40;
const MOST_STEPS: usize = 8;
const DEEPEST_REGION: u32 = 3;

/// The generator of one sequence, and what plain Rust makes of the arrays.
struct Model {
    random: fastrand::Rng,
    a: Vec<i64>,
    b: Vec<i64>,
    owned: Vec<i64>,
    actions_left: u32,
}

impl Model {
    fn length(&mut self) -> usize {
        STEP * self.random.usize(0..=MOST_STEPS)
    }

    /// A range of an array of this length.
    fn range(&mut self, length: usize) -> Range<usize> {
        let [x, y] = [(); 2].map(|()| STEP * self.random.usize(0..=length / STEP));
        match self.random.u8(0..4) {
            0 => 0..length,
            _ => x.min(y)..x.max(y),
        }
    }

    fn queue(&mut self) -> u8 {
        self.random.u8(0..3)
    }

    fn values(&mut self) -> Vec<i64> {
        (0..self.length())
            .map(|_| self.random.i64(0..100))
            .collect()
    }
}

fn plain_ramp(a: &mut [i64]) {
    a.iter_mut().zip(0..).for_each(|(x, i)| *x += i);
}

fn plain_add(from: &[i64], to: &mut [i64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to += from);
}

#[acc::parallel_loop]
fn overwrite(a: &mut [i64], range: Range<usize>, value: i64) {
    for i in range.start..range.end {
        a[i] = value;
    }
}

#[acc::offload]
fn play(
    a: &mut Vec<i64>,
    b: &mut Vec<i64>,
    owned: &mut Managed<Vec<i64>>,
    model: &mut Model,
    depth: u32,
) {
    while model.actions_left > 0 {
        model.actions_left -= 1;
        let (Range { start: lo, end: hi }, queue) = (model.range(a.len()), model.queue());
        match model.random.u8(0..22) {
            0 | 1 if depth < DEEPEST_REGION => {
                #[acc::data(copy(a), copyin(b))]
                {
                    play(a, b, owned, model, depth + 1);
                }
            }
            2 if depth < DEEPEST_REGION => {
                #[acc::data(copyout(a[lo..hi]))]
                {
                    play(a, b, owned, model, depth + 1);
                }
            }
            3 if depth < DEEPEST_REGION => {
                #[acc::data(copyin(a[lo..hi]), copy(b), async(queue))]
                {
                    play(a, b, owned, model, depth + 1);
                }
            }
            4 if depth > 0 => return,
            5..8 => {
                // The other array's turn, by name or by contents.
                swap(&mut model.a, &mut model.b);
                if model.random.bool() {
                    swap(a, b);
                } else {
                    act(b, a, owned, model);
                    swap(&mut model.a, &mut model.b);
                }
            }
            8 | 9 => repeat(a, b, model),
            _ => act(a, b, owned, model),
        }
    }
}

/// It cannot fail, so it may be put off, and joined with [`blend`].
#[acc::parallel_loop]
fn scale(a: &mut [i64], by: i64) {
    for i in 0..a.len() {
        a[i] = a[i].wrapping_mul(by) & 0xfff;
    }
}

#[acc::parallel_loop]
fn blend(from: &[i64], to: &mut [i64], range: Range<usize>) {
    for i in range.start..range.end {
        to[i] ^= from[i];
    }
}

/// It reads what a neighbour of the loop before it wrote, so it cannot be joined with that.
#[acc::parallel_loop]
fn shift(from: &[i64], to: &mut [i64], range: Range<usize>) {
    for i in range.start + 1..range.end {
        to[i] = from[i - 1];
    }
}

/// One sequence of kernels again and again, while its scalars, bounds and buffers change. It may end
/// by freeing or moving an array that the last kernels have yet to use.
#[acc::offload]
fn repeat(a: &mut Vec<i64>, b: &mut Vec<i64>, model: &mut Model) {
    let mut range = model.range(a.len().min(b.len()));
    let [shifts, swaps, shrinks, sums] = [(); 4].map(|()| model.random.bool());
    for step in 0..model.random.i64(1..12) {
        scale(a, step + 2);
        model
            .a
            .iter_mut()
            .for_each(|x| *x = x.wrapping_mul(step + 2) & 0xfff);
        if shifts {
            shift(a, b, range.clone());
            range
                .clone()
                .skip(1)
                .for_each(|i| model.b[i] = model.a[i - 1]);
        } else {
            blend(a, b, range.clone());
            range.clone().for_each(|i| model.b[i] ^= model.a[i]);
        }
        if sums {
            assert_eq!(total(b), model.b.iter().sum());
        }
        if swaps {
            swap(a, b);
            swap(&mut model.a, &mut model.b);
        }
        range.start = range.end.min(range.start + usize::from(shrinks));
    }
    match model.random.u8(0..4) {
        0 => {
            model.a = model.values();
            *a = model.a.clone();
        }
        1 => assert_eq!(std::mem::take(b), std::mem::take(&mut model.b)),
        _ => {}
    }
}

/// One kernel, transfer or piece of host code on `a`.
#[acc::offload]
fn act(a: &mut Vec<i64>, b: &[i64], owned: &mut Managed<Vec<i64>>, model: &mut Model) {
    let (Range { start: lo, end: hi }, queue) = (model.range(a.len()), model.queue());
    let (index, value) = (
        model.random.usize(0..a.len().max(1)),
        model.random.i64(0..100),
    );
    match model.random.u8(0..25) {
        0 | 1 => {
            ramp(&mut a[lo..hi]);
            plain_ramp(&mut model.a[lo..hi]);
        }
        2 | 3 => {
            overwrite(a, lo..hi, value);
            model.a[lo..hi].fill(value);
        }
        4..7 if hi - lo <= b.len() => {
            add_later(b, &mut a[lo..hi], 0, queue);
            plain_add(&model.b, &mut model.a[lo..hi]);
        }
        7 => assert_eq!(total(&a[lo..hi]), model.a[lo..hi].iter().sum()),
        8 => assert_eq!(a[lo..hi], model.a[lo..hi]),
        9 if !a.is_empty() => assert_eq!(a[index], model.a[index]),
        10 if !a.is_empty() => (a[index], model.a[index]) = (value, value),
        11 => {
            plain_ramp(&mut a[lo..hi]);
            plain_ramp(&mut model.a[lo..hi]);
        }
        12 => {
            model.a.resize(STEP * (index % MOST_STEPS), value);
            a.resize(model.a.len(), value);
            a.shrink_to_fit();
        }
        13 => {
            let values = model.values();
            assert_eq!(
                std::mem::replace(a, values.clone()),
                std::mem::replace(&mut model.a, values)
            );
        }
        14 if value % 2 == 0 => acc::update!(host(a[lo..hi])),
        14 => acc::update!(host(a[lo..hi]), async(queue)),
        15 if value % 2 == 0 => acc::update!(device(a[lo..hi])),
        15 => acc::update!(device(a[lo..hi]), async(queue)),
        16 => acc::wait!(queue),
        17 if hi <= owned.len() => {
            add_later(&a[lo..hi], &mut owned[lo..hi], 0, queue);
            plain_add(&model.a[lo..hi], &mut model.owned[lo..hi]);
        }
        18 if hi <= owned.len() => {
            add_later(owned, &mut a[..hi], 0, queue);
            plain_add(&model.owned, &mut model.a[..hi]);
        }
        19 => {
            swap(a, &mut **owned);
            swap(&mut model.a, &mut model.owned);
        }
        20 => {
            a[lo..hi].fill(value);
            model.a[lo..hi].fill(value);
        }
        21 if hi <= b.len() => {
            a[lo..hi].copy_from_slice(&b[lo..hi]);
            model.a[lo..hi].copy_from_slice(&model.b[lo..hi]);
        }
        22 => {
            let (low, high) = a.split_at_mut(lo);
            ramp(high);
            plain_add(high, low);
            let (low, high) = model.a.split_at_mut(lo);
            plain_ramp(high);
            plain_add(high, low);
        }
        _ => act_on_owned(owned, model),
    }
}

#[acc::offload]
fn act_on_owned(owned: &mut Managed<Vec<i64>>, model: &mut Model) {
    let (Range { start: lo, end: hi }, queue) = (model.range(owned.len()), model.queue());
    match model.random.u8(0..9) {
        0 | 1 => {
            ramp(owned);
            plain_ramp(&mut model.owned);
        }
        2 => assert_eq!(owned[lo..hi], model.owned[lo..hi]),
        3 => {
            owned[lo..hi].reverse();
            model.owned[lo..hi].reverse();
        }
        4 => acc::update!(host(owned[lo..hi]), async(queue)),
        5 => acc::enter_data!(copyin(owned[lo..hi]), async(queue)),
        6 => acc::exit_data!(copyout(owned)),
        7 => *owned = owned.clone(),
        _ => {
            model.owned = model.values();
            *owned = Managed::new(model.owned.clone());
        }
    }
}

#[test]
fn random_sequences_agree_with_plain_vectors() {
    let seeds = std::env::var("ACC_MODEL_SEEDS").unwrap_or("0..300".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let mut model = Model {
            random: fastrand::Rng::with_seed(seed),
            a: Vec::new(),
            b: Vec::new(),
            owned: Vec::new(),
            actions_left: 40,
        };
        (model.a, model.b, model.owned) = (model.values(), model.values(), model.values());
        let (mut a, mut b) = (model.a.clone(), model.b.clone());
        let mut owned = Managed::new(model.owned.clone());
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            play(&mut a, &mut b, &mut owned, &mut model, 0);
            assert_eq!((&a, &b, &*owned), (&model.a, &model.b, &model.owned));
        }));
        assert!(outcome.is_ok(), "the sequence with seed {seed} failed");
    }
}
