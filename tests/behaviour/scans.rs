//! `scan` gives each iteration the value that it would have in order.

use crate::support::{launches_without_warning, panic_of, stderr_of};

/// Either side of a warp, a small tile and a whole one, and enough tiles for two levels of them.
const COUNTS: [usize; 5] = [1, 33, 257, 4096, 140_001];

fn values(count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.u32(..16)).collect()
}

#[acc::offload]
fn running(values: &[u32], on_device: bool) -> impl PartialEq + use<> {
    let mut out = vec![(0, 0, 0.0, 0); values.len()];
    let (mut before, mut high, mut sum, mut parity, mut area) = (7u64, 3, 0.5, 0u8, 0);
    #[acc::parallel_loop(if(on_device), scan(+: before, sum), scan(max: high), scan(^: parity), reduction(+: area))]
    for (i, &x) in values.iter().enumerate() {
        out[i].0 = before;
        before += u64::from(x);
        high = high.max(x * i as u32 % 1000);
        sum += f64::from(x);
        parity ^= x as u8;
        (out[i].1, out[i].2, out[i].3) = (high, sum, parity);
        area += before;
    }
    (out, before, high, sum, parity, area)
}

#[test]
fn values_are_read_before_and_after_their_updates() {
    launches_without_warning(|| {
        for values in COUNTS.map(values) {
            assert!(running(&values, true) == running(&values, false));
        }
    });
}

#[test]
#[acc::offload]
fn a_count_gives_each_iteration_its_places() {
    launches_without_warning(|| {
        for values in COUNTS.map(values) {
            let (mut kept, mut count) = (vec![0; 3 * values.len()], 0);
            #[acc::parallel_loop(scan(+: count))]
            for i in 0..values.len() {
                if values[i] >= 8 {
                    continue;
                }
                for _ in 0..values[i] % 4 {
                    kept[count] = i;
                    count += 1;
                }
            }
            let times = |x: u32| if x < 8 { x as usize % 4 } else { 0 };
            let want = values
                .iter()
                .enumerate()
                .flat_map(|(i, &x)| std::iter::repeat_n(i, times(x)));
            assert!(kept[..count].iter().copied().eq(want));
        }
    });
}

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
struct Step {
    times: u32,
    plus: u32,
}

/// One step and then another, which does not commute.
#[acc::routine]
fn then(first: Step, second: Step) -> Step {
    Step {
        times: first.times.wrapping_mul(second.times),
        plus: first
            .plus
            .wrapping_mul(second.times)
            .wrapping_add(second.plus),
    }
}

#[test]
#[acc::offload]
fn an_operator_need_not_commute() {
    launches_without_warning(|| {
        let (width, first) = (131, Step { times: 3, plus: 1 });
        let steps: Vec<_> = values(70 * width)
            .into_iter()
            .map(|x| Step {
                times: 2 * x + 1,
                plus: x,
            })
            .collect();
        let (mut so_far, mut all, mut out) = (first, first, vec![0; steps.len()]);
        #[acc::parallel_loop(collapse = 2, scan(then: so_far, all))]
        for j in 0..70 {
            for i in 0..width {
                so_far = then(so_far, steps[j * width + i]);
                all = then(all, steps[j * width + i]);
                out[j * width + i] = so_far.plus;
            }
        }
        let mut last = first;
        for (&step, &plus) in steps.iter().zip(&out) {
            last = then(last, step);
            assert_eq!(plus, last.plus);
        }
        assert_eq!((so_far, all), (last, last));
    });
}

#[test]
#[acc::offload]
fn a_field_gets_the_sum_of_another_and_inner_loops_scan() {
    launches_without_warning(|| {
        let mut cells: Vec<_> = values(5000).into_iter().map(|x| (x, 0, [x; 3])).collect();
        let mut total = 0;
        #[acc::parallel_loop(scan(+: total))]
        for cell in &mut cells {
            cell.1 = total;
            total += cell.0;
        }
        #[acc::parallel_loop(gang)]
        for cell in &mut cells {
            let mut product = 1;
            #[acc::for_loop(vector, scan(*: product))]
            for x in &mut cell.2 {
                product *= *x;
                *x = product;
            }
        }
        assert!(cells.windows(2).all(|it| it[1].1 == it[0].1 + it[0].0));
        assert!(
            cells
                .iter()
                .all(|&(x, _, powers)| powers == [x, x * x, x * x * x])
        );
    });
}

#[test]
#[acc::offload]
fn an_update_that_depends_on_the_running_value_through_memory_runs_in_order() {
    let said = stderr_of(&[], || {
        let (mut seen, mut total) = (vec![0u64; 40], 1);
        #[acc::parallel_loop(scan(+: total))]
        for i in 0..40 {
            seen[i] = total;
            total += seen[i];
        }
        assert_eq!(total, 1 << 40);
    });
    let is_on_a_gpu = matches!(
        acc::device_type(),
        acc::DeviceKind::Emulator | acc::DeviceKind::Nvidia
    );
    assert!(said.is_none_or(|said| said.contains("`seen`") == is_on_a_gpu));
}

#[test]
#[acc::offload]
fn too_little_room_is_a_panic() {
    let (values, mut kept, mut count) = (values(9000), vec![0; 100], 0);
    let message = panic_of(|| {
        #[acc::parallel_loop(scan(+: count))]
        for &x in &values {
            if x < 8 {
                kept[count] = x;
                count += 1;
            }
        }
    });
    assert!(message.contains("`kept`"), "{message}");
}

#[test]
fn iterations_after_a_panic_stay_within_the_arrays() {
    #[acc::parallel_loop(scan(+: count))]
    fn number(out: &mut [u32]) {
        let mut count = 0;
        for slot in out {
            *slot = count;
            assert!(count < 100, "too many");
            count += 1;
        }
    }
    let test = || assert!(panic_of(|| number(&mut [0; 1000])).contains("too many"));
    if let Some(trace) = stderr_of(&[("ACC_NOTIFY", "2")], test) {
        // The last iteration runs too, so the device must have its element.
        assert!(trace.contains("variable=out bytes=4000"), "{trace}");
    }
}
