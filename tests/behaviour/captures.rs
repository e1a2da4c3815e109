//! A body may use what it captures in every way that plain Rust allows.

use crate::support::{launches_without_warning, panic_of};
use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

const N: usize = 3000;

#[derive(Clone, Copy, Debug, Default, PartialEq, acc::DeviceType)]
struct Pair {
    low: i64,
    high: i64,
}

#[acc::routine]
impl Pair {
    fn len(&self) -> i64 {
        self.high - self.low
    }

    fn swap(&mut self) {
        (self.low, self.high) = (self.high, self.low);
    }

    fn widen(&mut self, by: i64) {
        self.high += by;
    }
}

#[acc::routine]
fn first(values: &[i64]) -> i64 {
    values[0]
}

#[test]
#[acc::offload]
fn containers_and_guards_are_transparent() {
    let counted = Rc::new(vec![1i64; N]);
    let shared: Arc<[i64]> = vec![10; N].into();
    let (cell, lock) = (RefCell::new(vec![100i64; N]), Mutex::new(vec![0; N]));
    let (borrowed, mut guard) = (cell.borrow(), lock.lock().unwrap());
    let (scale, boxed) = (&2i64, Box::new([1000i64; 3]));
    let twice = &&shared[..];
    #[acc::parallel_loop]
    for i in 0..guard.len() {
        let whole = first(&counted) + first(&shared) + first(twice) + first(&*boxed);
        (*guard)[i] = *scale * (counted[i] + (*shared)[i] + borrowed[i]) + scale * whole;
    }
    assert_eq!(*guard, [2 * 111 + 2 * 1021; N]);
}

#[acc::parallel_loop]
fn rearrange(pairs: &mut [Pair], rows: &mut [[usize; 4]]) {
    for i in 0..pairs.len() {
        std::mem::swap(&mut pairs[i].low, &mut pairs[i].high);
        pairs[i].widen(pairs[i].low);
        pairs[i].swap();
        let Pair { ref mut low, high } = pairs[i];
        *low += high;
        rows[i][rows[i].len() - 1] = pairs[i].len().unsigned_abs() as usize % 3;
        rows[i][rows[i][3]] += 10;
        [rows[i][0], _] = [rows[i][0] + 1, 0];
        rows[i][..2].reverse();
    }
}

#[test]
fn one_statement_may_borrow_an_element_more_than_once() {
    let mut pairs = Vec::from_iter((0..N as i64).map(|low| Pair { low, high: 3 }));
    let mut rows = vec![[0; 4]; N];
    rearrange(&mut pairs, &mut rows);
    for (i, (pair, row)) in pairs.into_iter().zip(rows).enumerate() {
        assert_eq!((pair.low, pair.high), (i as i64 + 6, 3));
        let want = [[0, 11, 0, 0], [10, 1, 0, 1], [0, 1, 10, 2]];
        assert_eq!(row, want[i % 3]);
    }
}

#[test]
#[acc::offload]
fn a_capture_keeps_its_type_wherever_it_stands() {
    let (low, limit, key, maybe) = (4, &7i64, vec![1u8, 2], Some(5));
    let (bytes, r#type) = (&[1u8, 2, 1][..], (Pair::default(), [2i64; 2]));
    let mut got = vec![Pair::default(); N];
    #[acc::parallel_loop]
    for i in 0..N {
        let (here, mut high) = (&(i as i64), 0);
        high += i64::from(here < limit) + 2 * i64::from(bytes[i % 2..][..2] == key);
        for byte in bytes {
            high += 4 * i64::from(*byte);
        }
        if let Some(ref extra) = maybe {
            high += extra * r#type.1.into_iter().sum::<i64>() + r#type.0.len();
        }
        assert_eq!(limit, &7, "{limit} is not {low}");
        got[i] = Pair { low, high };
    }
    for (i, got) in got.into_iter().enumerate() {
        let high = i64::from(i < 7) + 2 * i64::from(i % 2 == 0) + 16 + 20;
        assert_eq!(got, Pair { low, high });
    }
}

#[test]
#[acc::offload]
fn a_move_closure_keeps_the_value_that_it_saw() {
    let (mut offset, mut got) = (5, vec![0; N]);
    #[acc::parallel_loop(firstprivate(offset))]
    for i in 0..N {
        let shifted = move |x| x + offset;
        offset += 100;
        got[i] = shifted(i) + offset;
    }
    assert_eq!(got, Vec::from_iter(110..110 + N));

    let (mut total, mut state) = (1, Some(1));
    #[acc::serial]
    {
        let before = move || total;
        total += 10;
        if let Some(ref mut value) = state {
            *value += before() + total;
        }
    }
    assert_eq!((total, state), (11, Some(13)));
}

#[acc::routine]
fn staircase(scratch: &mut [usize], top: usize) -> usize {
    for (k, step) in scratch.iter_mut().enumerate() {
        *step += k * top;
    }
    scratch.iter().sum()
}

#[acc::parallel_loop(firstprivate(scratch), reduction(+: total))]
fn staircases(scratch: &mut [usize], total: &mut usize) {
    for top in 0..N {
        if top % 2 == 0 {
            *total += 1;
            continue;
        }
        *total += staircase(scratch, top);
    }
}

#[test]
fn a_borrowed_slice_may_be_private() {
    let (mut scratch, mut total) = ([1; 4], 9);
    staircases(&mut scratch, &mut total);
    assert_eq!(total, 9 + 5 * N / 2 + 6 * (N / 2) * (N / 2));
}

#[test]
#[acc::offload]
fn parts_of_elements_reduce() {
    let (mut pairs, mut grid) = (vec![Pair::default(); 5], [[1.0f32; 2]; 3]);
    #[acc::parallel_loop(reduction(+: pairs), reduction(max: grid))]
    for i in 0..N {
        pairs[i % 5].low += 1;
        pairs[i % 5].high += 2;
        grid[i % 3][1] = grid[i % 3][1].max(i as f32);
    }
    let low = N as i64 / 5;
    assert_eq!(pairs, [Pair { low, high: 2 * low }; 5]);
    assert_eq!(grid, [[1.0, 2997.0], [1.0, 2998.0], [1.0, 2999.0]]);
}

/// Nothing but the user's own code knows what this `+` does.
#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
struct Longest(u32);

#[acc::routine]
impl std::ops::AddAssign for Longest {
    fn add_assign(&mut self, other: Self) {
        self.0 = self.0.max(other.0);
    }
}

#[test]
#[acc::offload]
fn a_reduction_with_the_user_s_own_operator_keeps_its_meaning() {
    let mut longest = Longest(3);
    #[acc::parallel_loop(reduction(+: longest))]
    for i in 0..N as u32 {
        longest += Longest(i % 1000);
    }
    assert_eq!(longest, Longest(999));
}

struct Sample {
    values: Vec<i64>,
    weights: Option<Vec<i64>>,
}

#[acc::offload]
impl Sample {
    fn total(&mut self, mask: Option<&[bool]>, offsets: Option<&Vec<i64>>) -> i64 {
        let mut total = 0;
        #[acc::parallel_loop(reduction(+: total))]
        for i in 0..self.values.len() {
            if mask.is_some_and(|mask| !mask[i]) {
                continue;
            }
            if let Some(weights) = &self.weights {
                self.values[i] *= weights[i];
            }
            total += self.values[i] + offsets.map_or(0, |offsets| offsets[i % offsets.len()]);
        }
        total
    }
}

#[test]
#[acc::offload]
fn an_array_may_be_optional() {
    launches_without_warning(|| {
        let (values, weights) = (vec![1, 2, 3], None);
        let mut sample = Sample { values, weights };
        #[acc::data(copy(sample.values, sample.weights))]
        {
            assert_eq!(sample.total(None, None), 6);
            assert_eq!(sample.total(Some(&[true, false, true]), None), 4);
            sample.weights = Some(vec![10; 3]);
            assert_eq!(sample.total(None, Some(&vec![1, 2])), 64);
            sample.weights.as_mut().unwrap()[2] = 0;
            assert_eq!(sample.total(None, None), 300);
            sample.weights = None;
            assert_eq!(sample.total(None, None), 300);
        }
        let message = panic_of(|| sample.total(Some(&[]), None));
        assert!(message.contains("out of bounds"), "{message}");
    });
}

#[test]
#[acc::offload]
fn text_is_read_as_bytes() {
    let (text, costs) = ("abca".repeat(N), Cow::Borrowed(&[1, 10, 100][..]));
    let mut total = 0;
    #[acc::parallel_loop(reduction(+: total))]
    for &letter in text.as_bytes() {
        total += costs[usize::from(letter - b'a')];
    }
    assert_eq!(total, 112 * N);
}

#[test]
#[acc::offload]
fn a_closure_has_the_types_that_the_host_gives_it() {
    let tenth = || 0.1;
    let narrow: f32 = tenth();
    let table = vec![1.0, 2.0, 4.0];
    let mut shift = 0;
    shift += 1;
    let moved = move |i: usize| i + shift;
    let entry = |i: usize| &table[moved(i) % 3];
    let others = |i: usize| table.iter().skip(i).map(|x| 2.0 * x);
    let magnitudes = |i: usize| table[i..].iter().copied().map(f64::abs);
    let mut results = [0.0; 3];
    #[acc::parallel_loop]
    for i in 0..3 {
        results[i] = tenth() as f64 * (entry(i) + others(i).chain(magnitudes(i)).sum::<f64>());
    }
    shift = 0;
    assert_eq!(
        results[shift..],
        [23.0, 22.0, 13.0].map(|x| f64::from(narrow) * x)
    );
}
