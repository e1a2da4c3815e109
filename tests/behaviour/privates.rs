//! Data that belongs to one iteration, or to one gang.

#[test]
#[acc::offload]
fn each_iteration_has_its_own_private() {
    let mut out = vec![0; 3000];
    let (mut scratch, mut scale) = ([0usize; 5], 1);
    assert_eq!(scale, 1);
    #[acc::parallel_loop(private(scratch, scale))]
    for i in 0..3000 {
        scale = i % 7;
        scratch[0] = i;
        for k in 1..5 {
            scratch[k] = scratch[k - 1] + scale;
        }
        out[i] = scratch[i % 5];
    }
    assert!((0..3000).all(|i| out[i] == i + i % 5 * (i % 7)));
}

#[test]
#[acc::offload]
fn firstprivate_restarts_in_every_iteration() {
    let mut out = vec![0; 40 * 50];
    let (mut table, mut offset) = (vec![10, 20, 30], 1000);
    #[acc::parallel_loop(collapse = 2, firstprivate(table, offset))]
    for j in 0..40 {
        for i in 0..50 {
            table[i % 3] += j;
            offset += i;
            out[j * 50 + i] = offset + table.iter().sum::<usize>();
        }
    }
    assert!((0..2000).all(|p| out[p] == 1060 + p / 50 + p % 50));
}

#[test]
#[acc::offload]
fn a_private_may_be_assigned_and_used_after_its_loop() {
    let mut out = vec![0; 1000];
    let mut pair = (0, 0);
    #[acc::parallel_loop(private(pair))]
    for i in 0..1000 {
        pair.0 = i;
        pair.1 = pair.0 * 2;
        out[i] = pair.0 + pair.1;
    }
    pair = (out[1], out[999]);
    assert_eq!(pair, (3, 2997));
}

#[acc::routine]
fn fill_with_multiples(scratch: &mut [u64], of: u64) {
    for (k, slot) in scratch.iter_mut().enumerate() {
        *slot += of * k as u64;
    }
}

#[acc::offload]
fn sums_of_multiples(count: usize, length: usize) -> Vec<u64> {
    let mut out = vec![0; count];
    #[acc::parallel_loop]
    for i in 0..count {
        let mut scratch = vec![1; length];
        fill_with_multiples(&mut scratch, i as u64);
        out[i] = scratch.iter().sum();
    }
    out
}

#[test]
fn scratch_of_a_run_time_size_starts_afresh() {
    for length in [0u64, 1, 77] {
        let expected = (0..1500).map(|i| length + i * (0..length).sum::<u64>());
        assert!(
            sums_of_multiples(1500, length as usize)
                .into_iter()
                .eq(expected)
        );
    }
}

#[test]
#[acc::offload]
fn a_private_array_may_be_large() {
    let mut out = vec![0; 300];
    #[acc::parallel_loop]
    for i in 0..300 {
        let mut sieve = [1u32; 20_000];
        for k in (0..20_000).step_by(i + 1) {
            sieve[k] = 0;
        }
        out[i] = sieve.iter().sum::<u32>();
    }
    assert!((0..300).all(|i| out[i] == 20_000 - 20_000u32.div_ceil(i as u32 + 1)));
}

#[test]
#[acc::offload]
fn lanes_share_what_is_private_to_their_gang() {
    let mut mirrored = vec![[0; 130]; 20];
    let mut row = [0; 130];
    #[acc::parallel_loop(gang, vector_length(64), private(row))]
    for r in 0..20 {
        #[acc::for_loop(vector)]
        for c in 0..130 {
            row[c] = 1000 * r + c;
        }
        #[acc::for_loop(vector)]
        for c in 0..130 {
            mirrored[r][c] = row[129 - c];
        }
    }
    assert!((0..20).all(|r| (0..130).all(|c| mirrored[r][c] == 1000 * r + 129 - c)));
}

#[test]
#[acc::offload]
fn a_region_s_private_serves_its_gang_loop() {
    let mut out = vec![[0; 70]; 25];
    let (mut row, mut weights) = ([0; 70], [3, 0]);
    #[acc::parallel(private(row), firstprivate(weights))]
    {
        #[acc::for_loop(gang)]
        for r in 0..25 {
            weights[1] = r;
            #[acc::for_loop(vector)]
            for c in 0..70 {
                row[c] = weights[0] * c + weights[1];
            }
            #[acc::for_loop(vector)]
            for c in 0..70 {
                out[r][c] = row[(c + 1) % 70];
            }
        }
    }
    assert!((0..25).all(|r| (0..70).all(|c| out[r][c] == 3 * ((c + 1) % 70) + r)));
}

#[test]
#[acc::offload]
fn an_inner_loop_privatises_what_its_gang_declared() {
    let mut out = vec![[0; 90]; 12];
    #[acc::parallel_loop(gang)]
    for r in 0..12 {
        let mut digits = [r, 0];
        #[acc::for_loop(vector, firstprivate(digits))]
        for c in 0..90 {
            digits[1] += c;
            out[r][c] = 100 * digits[0] + digits[1];
        }
    }
    assert!((0..12).all(|r| (0..90).all(|c| out[r][c] == 100 * r + c)));
}

struct Smoother {
    signal: Vec<i32>,
    smooth: Vec<i32>,
    window: [i32; 3],
}

#[acc::offload]
impl Smoother {
    fn take_medians(&mut self) {
        #[acc::parallel_loop(private(self.window))]
        for i in 0..self.smooth.len() {
            self.window.copy_from_slice(&self.signal[i..i + 3]);
            self.window.sort_unstable();
            self.smooth[i] = self.window[1];
        }
    }
}

#[test]
fn a_field_may_be_private() {
    let mut smoother = Smoother {
        signal: (0..1002).map(|i| i * 31 % 17).collect(),
        smooth: vec![0; 1000],
        window: [0; 3],
    };
    smoother.take_medians();
    let median = |w: &[i32]| w[0].max(w[1]).min(w[0].min(w[1]).max(w[2]));
    assert!(smoother.signal.windows(3).map(median).eq(smoother.smooth));
}

#[test]
#[acc::offload]
fn a_temporary_may_be_declared_without_a_value() {
    let mut sums = [0.0; 40];
    let mut sum: f32;
    let mut step;
    #[acc::parallel_loop(private(sum, step))]
    for i in 0..sums.len() {
        (sum, step) = (0.0, 0);
        while step < i {
            sum += step as f32;
            step += 1;
        }
        sums[i] = sum;
    }
    let mut last = 0.0;
    let mut root: f32;
    let mut twice;
    root = 0.0;
    #[acc::kernels]
    {
        for i in 0..sums.len() {
            twice = 2.0 * sums[i];
            sums[i] = twice + i as f32;
        }
        for i in 0..sums.len() {
            root = sums[i].sqrt();
            last += root;
        }
    }
    assert_eq!((sums[7], root, last), (49.0, 39.0, 780.0));
}

#[test]
#[acc::offload]
fn a_private_variable_takes_its_type_from_other_code_and_frees_its_name() {
    let (mut sizes, mut x);
    sizes = vec![0; 100];
    x = 1.0f32;
    sizes[0] = x as u64;
    #[acc::parallel_loop(private(x))]
    for k in 1..100 {
        x = 16_777_217.0;
        sizes[k] = x as u64;
    }
    assert!(sizes[1..].iter().all(|x| *x == 16_777_216), "{sizes:?}");
}
