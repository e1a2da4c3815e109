//! `acc::Global` and `acc::declare`. Each test has globals of its own, since tests run at once.

use super::{BYTES, N, moves, panics_with, ramped};
use acc::Global;

#[test]
fn globals_routines_and_regions_work_across_crates() {
    use second_crate::constants::{self, GAIN as RENAMED};

    #[acc::offload]
    fn apply(a: &mut [i64]) {
        #[acc::data(copy(a))]
        {
            #[acc::parallel_loop(present(RENAMED))]
            for i in 0..a.len() {
                a[i] = second_crate::amplified(i) + RENAMED.get();
            }
            second_crate::negate(a);
        }
    }
    let mut a = vec![0; N];
    for (gain, publish) in [(2, true), (3, false)] {
        RENAMED.set(gain);
        constants::TABLE.set(ramped(gain));
        if publish {
            acc::update!(device(RENAMED, constants::TABLE));
        }
        apply(&mut a);
        let want = (0..N as i64).map(|i| -(gain * gain * i + gain));
        assert_eq!(a, Vec::from_iter(want));
    }
    assert_eq!(second_crate::amplified(2), 18);
}

#[acc::declare(create)]
static HISTORY: Global<Vec<i64>> = Global::new(Vec::new());
#[acc::declare(copyin)]
static ROUNDS: Global<i64> = Global::new(0);

#[acc::offload]
fn advance(n: usize) {
    #[acc::serial]
    {
        ROUNDS.set(ROUNDS.get() + 1);
    }
    #[acc::parallel_loop]
    for i in 0..n {
        HISTORY.write()[i] += ROUNDS.get() * i as i64;
    }
}

#[test]
fn kernels_write_globals_which_stay_on_the_device() {
    let Some(trace) = crate::support::stderr_of(&[("ACC_NOTIFY", "2")], || {
        HISTORY.set(vec![0; N]);
        (0..3).for_each(|_| advance(N));
        assert_eq!((ROUNDS.get(), HISTORY.get()), (3, ramped(6)));
        HISTORY.write().resize(2 * N, 1);
        advance(2 * N);
        assert_eq!((HISTORY.read()[9], HISTORY.read()[N]), (90, 4001));
    }) else {
        return;
    };
    let of_history = trace.lines().filter(|it| it.contains("variable=HISTORY"));
    let sizes = of_history.map(|line| super::bytes_in(line, "acc: "));
    assert_eq!(Vec::from_iter(sizes), [BYTES, BYTES, 2 * BYTES, 2 * BYTES]);
}

#[acc::declare(create)]
static WEIGHTS: Global<[i64; N]> = Global::new([1; N]);

#[acc::offload]
fn weigh() -> i64 {
    let mut sum = 0;
    #[acc::parallel_loop(reduction(+: sum))]
    for i in 0..N {
        sum += WEIGHTS.read()[i];
    }
    sum
}

#[test]
fn a_guard_held_across_a_launch_panics() {
    let words = ["globals.rs:", "`WEIGHTS`", "guard"];
    panics_with(&words, || (WEIGHTS.write(), weigh()).1);
    panics_with(&words, || (WEIGHTS.read(), weigh()).1);
    panics_with(&["guard"], || (WEIGHTS.read(), WEIGHTS.set([0; N])).1);
    assert_eq!(weigh(), N as i64);
}

#[test]
fn an_update_moves_a_global_once() {
    moves(BYTES, 0, || {
        acc::update!(device(WEIGHTS));
        acc::update!(device(WEIGHTS[..10]), host(WEIGHTS));
        assert_eq!(weigh() + weigh(), 2 * N as i64);
    });
}

static UNDECLARED: Global<i64> = Global::new(0);
#[acc::declare(create)]
static OFFSET: Global<i64> = Global::new(0);
#[acc::declare(create)]
static UNRELATED: Global<i64> = Global::new(0);

#[acc::routine]
fn offset_after(steps: u32) -> i64 {
    if steps == 0 {
        OFFSET.get()
    } else {
        offset_after(steps - 1)
    }
}

/// None of this may be taken for a missing update.
#[test]
#[acc::offload]
fn updates_calls_and_branches_satisfy_the_compile_time_rule() {
    fn publish() {}
    let mut a = vec![0; N];
    for round in 0..4 {
        UNRELATED.set(round);
        UNDECLARED.set(round);
        match round {
            0 => {}
            1 => {
                OFFSET.set(10);
                publish();
            }
            _ => {
                OFFSET.set(10 * round);
                acc::update!(device(self::OFFSET));
            }
        }
        #[acc::parallel_loop]
        for i in 0..N {
            a[i] += offset_after(2) + UNDECLARED.get();
        }
        assert_eq!(OFFSET.get(), 10 * round);
    }
    assert_eq!(a, [66; N]);
}

#[acc::declare(create)]
static PAIR: Global<[i64; 2]> = Global::new([0, 0]);

#[test]
fn a_launch_sees_whole_values_while_another_thread_sets_them() {
    #[acc::offload]
    fn imbalance() -> i64 {
        let mut sum = 0;
        #[acc::parallel_loop(reduction(+: sum))]
        for i in 0..N {
            sum += PAIR.read()[i % 2];
        }
        sum
    }
    std::thread::scope(|scope| {
        scope.spawn(|| (0..2000).for_each(|k| PAIR.set([k, -k])));
        assert!((0..50).all(|_| imbalance() == 0));
    });
}

#[acc::declare(create)]
static LIMIT: Global<usize> = Global::new(0);

#[test]
#[acc::offload]
fn a_region_needs_no_update_between_its_own_parts() {
    let mut a = vec![0; N];
    #[acc::parallel]
    {
        LIMIT.set(10);
        #[acc::for_loop]
        for i in 0..LIMIT.get() {
            a[i] = LIMIT.get();
        }
    }
    assert_eq!(a.iter().sum::<usize>(), 100);
}

#[acc::declare(create)]
static AMBIENT: acc::Global<i32> = acc::Global::new(0);

#[derive(Clone, Copy, acc::DeviceType)]
struct Air(i32);

#[acc::routine]
impl Default for Air {
    fn default() -> Self {
        Air(AMBIENT.get())
    }
}

#[test]
#[acc::offload]
fn a_default_that_reads_a_global_is_no_constant() {
    crate::support::launches_without_warning(|| {
        let mut sums = [0; 4];
        for ambient in 1..=3 {
            AMBIENT.set(ambient);
            acc::update!(device(AMBIENT));
            #[acc::parallel_loop]
            for sum in &mut sums {
                *sum += Air::default().0;
            }
        }
        assert_eq!(sums, [6; 4]);
    });
}
