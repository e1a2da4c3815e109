//! Reductions: every operator and spelling, at every level, on scalars, fields and arrays.

/// Values of both signs, with repeats.
fn values(count: i64) -> Vec<i64> {
    (0..count).map(|i| i * 7919 % 1009 - 600).collect()
}

#[test]
#[acc::offload]
fn every_operator_starts_from_the_value_at_entry() {
    let v = values(5003);
    let (mut sum, mut product, mut high, mut low) = (100, 3.0f64, 1000, 0);
    let (mut and, mut or, mut xor, mut all, mut any) = (0x7fu8, 0x100u16, 7u64, true, false);
    #[acc::parallel_loop(reduction(+: sum), reduction(*: product), reduction(max: high),
        reduction(min: low), reduction(&: and), reduction(|: or), reduction(^: xor),
        reduction(&&: all), reduction(||: any))]
    for i in 0..v.len() {
        sum += v[i];
        product *= if i % 1000 == 0 { -2.0 } else { 1.0 };
        high = high.max(v[i]);
        low = low.min(v[i]);
        and &= !(1u8 << (i % 3));
        or |= 1u16 << (i % 4);
        xor ^= i as u64;
        all = all && v[i] < 400;
        any = any || v[i] == 408;
    }
    assert_eq!(sum, 100 + v.iter().sum::<i64>());
    assert_eq!((product, high, low), (192.0, 1000, -600));
    assert_eq!((and, or, all, any), (0x78, 0x10f, false, true));
    assert_eq!(xor, (0..5003).fold(7, |xor, i| xor ^ i));
}

#[test]
#[acc::offload]
#[allow(clippy::assign_op_pattern, reason = "the spellings are what is tested")]
fn updates_may_be_spelt_in_many_ways() {
    let v: Vec<f64> = values(3000).into_iter().map(|x| x as f64).collect();
    let (mut a, mut b, mut c, mut d) = (0.0, 0.0, 0.0, 0.0f64);
    let (mut p, mut q, mut r, mut s) = (-1e9, -1e9, -1e9, -1e9);
    let (mut seen, mut hash) = (false, 0u8);
    #[acc::parallel_loop(reduction(+: a, b, c, d, hash), reduction(max: p, q, r, s), reduction(||: seen))]
    for &x in &v {
        a = x + a;
        b -= x;
        c = c + 2.0 * x - x;
        d = x.mul_add(2.0, d);
        hash = hash.wrapping_add(x as i64 as u8);
        p = f64::max(p, x);
        if x > q {
            q = x;
        }
        if x < 0.0 && r < x {
            r = x;
        }
        s = if s > x { s } else { x };
        if x == 0.0 {
            seen = true;
        }
    }
    let sum: f64 = v.iter().sum();
    assert_eq!([a, b, c, d], [sum, -sum, sum, 2.0 * sum]);
    assert_eq!([p, q, r, s], [408.0, 408.0, -1.0, 408.0]);
    assert_eq!((seen, hash), (true, sum as i64 as u8));
}

#[test]
#[acc::offload]
fn an_unsigned_total_may_count_down() {
    let mut left = 10_000u32;
    #[acc::parallel_loop(reduction(+: left))]
    for i in 0..4000u32 {
        left -= i % 3;
    }
    assert_eq!(left, 10_000 - 3999);
}

#[acc::offload]
fn extremes(v: &[f64], floor: f64) -> ((f64, usize), (f64, [usize; 2])) {
    let (mut peak, mut first) = (floor, usize::MAX);
    let (mut low, mut last) = (f64::INFINITY, [0, 0]);
    #[acc::parallel_loop(collapse = 2, reduction(maxloc: peak), reduction(minloc: low))]
    for j in 0..v.len() / 50 {
        for i in 0..50 {
            let x = v[j * 50 + i];
            if x > peak {
                peak = x;
                first = j * 50 + i;
            }
            if low >= x {
                (low, last) = (x, [j, i]);
            }
        }
    }
    ((peak, first), (low, last))
}

#[test]
fn ties_go_as_in_order_and_nan_never_wins() {
    let mut v: Vec<f64> = values(6000).into_iter().map(|x| x as f64).collect();
    (v[0], v[5999]) = (f64::NAN, f64::NAN);
    let first = v.iter().position(|&x| x == 408.0).unwrap();
    let last = v.iter().rposition(|&x| x == -600.0).unwrap();
    let lowest = (-600.0, [last / 50, last % 50]);
    assert_eq!(extremes(&v, -1e9), ((408.0, first), lowest));
    assert_eq!(extremes(&v, 408.0), ((408.0, usize::MAX), lowest));
    assert_eq!(
        extremes(&[], 1.0),
        ((1.0, usize::MAX), (f64::INFINITY, [0, 0]))
    );
}

#[test]
#[acc::offload]
fn inner_loops_inherit_the_reductions_around_them() {
    let v = values(40 * 150);
    let (mut total, mut peak, mut at) = (5, i64::MIN, (0, 0));
    let mut counts = [0u32; 4];
    #[acc::parallel_loop(gang, reduction(+: total, counts), reduction(maxloc: peak))]
    for row in 0..40 {
        total += 1;
        #[acc::for_loop(vector)]
        for column in 0..150 {
            let x = v[row * 150 + column];
            total += x;
            counts[x.rem_euclid(4) as usize] += 1;
            if x > peak {
                peak = x;
                at = (row, column);
            }
        }
    }
    let first = v.iter().position(|&x| x == 408).unwrap();
    assert_eq!(total, 45 + v.iter().sum::<i64>());
    assert_eq!((peak, at), (408, (first / 150, first % 150)));
    let count = |class| v.iter().filter(|x| x.rem_euclid(4) == class).count() as u32;
    assert_eq!(counts, [0, 1, 2, 3].map(count));
}

#[test]
#[acc::offload]
fn an_inner_reduction_is_complete_after_its_loop() {
    let v = values(30 * 201);
    let mut centred = vec![0; v.len()];
    let mut places = vec![0; 30];
    #[acc::parallel_loop(gang)]
    for row in 0..30 {
        let (mut sum, mut low, mut at) = (row as i64, i64::MAX, 0);
        #[acc::for_loop(vector, reduction(+: sum), reduction(minloc: low))]
        for column in 0..201 {
            let x = v[row * 201 + column];
            sum += x;
            if x < low {
                low = x;
                at = column;
            }
        }
        places[row] = at;
        #[acc::for_loop(vector)]
        for column in 0..201 {
            centred[row * 201 + column] = v[row * 201 + column] - sum - low;
        }
    }
    for (row, line) in v.chunks(201).enumerate() {
        let (at, low) = line.iter().enumerate().min_by_key(|(_, x)| **x).unwrap();
        let shift = row as i64 + line.iter().sum::<i64>() + low;
        let expected: Vec<i64> = line.iter().map(|x| x - shift).collect();
        assert_eq!(
            (places[row], &centred[row * 201..][..201]),
            (at, &expected[..])
        );
    }
}

#[acc::offload]
fn tabulate(v: &[i64], sums: &mut [i64], highs: &mut [[f64; 2]; 5]) {
    #[acc::parallel_loop(reduction(+: sums), reduction(max: highs))]
    for (i, &x) in v.iter().enumerate() {
        let class = x.rem_euclid(5) as usize;
        sums[class] = sums[class] + x - 1;
        if x as f64 > highs[class][i % 2] {
            highs[class][i % 2] = x as f64;
        }
    }
}

#[test]
fn slices_and_nested_arrays_reduce_element_by_element() {
    let v = values(700);
    let (mut sums, mut highs) = (vec![9; 6], [[-1e9; 2]; 5]);
    let (mut expected_sums, mut expected_highs) = (sums.clone(), highs);
    tabulate(&v, &mut sums, &mut highs);
    for (i, &x) in v.iter().enumerate() {
        let class = x.rem_euclid(5) as usize;
        expected_sums[class] += x - 1;
        expected_highs[class][i % 2] = f64::max(expected_highs[class][i % 2], x as f64);
    }
    assert_eq!((sums, highs), (expected_sums, expected_highs));
}

struct Survey {
    title: String,
    samples: Vec<i64>,
    total: i64,
    range: (i64, i64),
}

#[acc::offload]
impl Survey {
    fn summarise(&mut self) {
        #[acc::parallel_loop(reduction(+: self.total), reduction(min: self.range.0), reduction(max: self.range.1))]
        for i in 0..self.samples.len() {
            self.total += self.samples[i];
            self.range.0 = self.range.0.min(self.samples[i]);
            self.range.1 = self.range.1.max(self.samples[i]);
        }
    }
}

#[test]
fn fields_reduce() {
    let mut survey = Survey {
        title: "depths".into(),
        samples: values(2500),
        total: 1,
        range: (0, 0),
    };
    survey.summarise();
    assert_eq!(survey.total, 1 + survey.samples.iter().sum::<i64>());
    assert_eq!((survey.range, &*survey.title), ((-600, 408), "depths"));
}

#[acc::offload]
fn add_squares<T: num_traits::Float + acc::DeviceType>(v: &[T], total: &mut T) {
    #[acc::parallel_loop(reduction(+: total))]
    for i in 0..v.len() {
        *total = *total + v[i] * v[i];
    }
}

#[test]
fn a_generic_total_reduces_through_a_reference() {
    let (mut single, mut double) = (1.0f32, 1.0f64);
    add_squares(&[0.5; 3000], &mut single);
    add_squares(&[3.0; 3000], &mut double);
    assert_eq!((single, double), (751.0, 27_001.0));
}

#[acc::offload]
fn harmonic(terms: usize) -> f32 {
    let mut sum = 0.0;
    #[acc::parallel_loop(reduction(+: sum))]
    for i in 1..=terms {
        sum += 1.0 / i as f32;
    }
    sum
}

#[test]
fn a_float_sum_has_the_same_bits_in_every_run() {
    let first = harmonic(50_000);
    assert!((first - 11.397).abs() < 1e-2, "{first}");
    for _ in 0..5 {
        assert_eq!(harmonic(50_000).to_bits(), first.to_bits());
    }
}

#[test]
#[acc::offload]
fn an_inner_loop_reduces_into_its_gangs_part_of_an_array() {
    crate::support::launches_without_warning(|| {
        let digits: Vec<usize> = (0..6 * 500).map(|i| i * i / 7 % 10).collect();
        let (mut counts, mut totals) = ([1; 6 * 10], [1; 6]);
        #[acc::parallel_loop(gang)]
        for (j, (row, total)) in counts.chunks_mut(10).zip(&mut totals).enumerate() {
            #[acc::for_loop(vector, reduction(+: row, total))]
            for i in 0..500 {
                row[digits[j * 500 + i]] += 1;
                *total += digits[j * 500 + i];
            }
        }
        for (j, digits) in digits.chunks(500).enumerate() {
            let count = |digit| 1 + digits.iter().filter(|&&it| it == digit).count();
            assert_eq!(
                counts[10 * j..][..10],
                std::array::from_fn::<_, 10, _>(count)
            );
            assert_eq!(totals[j], 1 + digits.iter().sum::<usize>());
        }
    });
}

#[test]
#[acc::offload]
fn a_users_own_max_is_not_taken_for_std_s() {
    #[acc::routine]
    fn max(kept: i64, next: i64) -> i64 {
        (2 * kept + next) % 1009
    }
    let said = crate::support::stderr_of(&[], || {
        let mut kept = 0;
        #[acc::parallel_loop(reduction(max: kept))]
        for i in 0..5000 {
            kept = max(kept, i);
        }
        assert_eq!(kept, (0..5000).fold(0, max));
    });
    assert!(said.is_none_or(|said| said.contains("`kept` is updated by a function of your own")));
}

#[test]
#[acc::offload]
fn the_index_of_an_update_may_have_an_effect() {
    let (mut bins, mut want) = ([0; 4], [0; 4]);
    #[acc::parallel_loop(reduction(+: bins))]
    for i in 0..50 {
        let mut rng = acc::Rng::new(1, i);
        bins[rng.u32() as usize % 4] += rng.u32() % 9;
    }
    for i in 0..50 {
        let mut rng = acc::Rng::new(1, i);
        want[rng.u32() as usize % 4] += rng.u32() % 9;
    }
    assert_eq!(bins, want);
}
