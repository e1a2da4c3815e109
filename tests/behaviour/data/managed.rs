//! `acc::Managed`.

use super::{BYTES, N, moves, panics_with, ramp, ramped, successor, total};
use acc::Managed;

struct Wave {
    now: Managed<Vec<i64>>,
    next: Managed<Vec<i64>>,
}

#[acc::offload]
impl Wave {
    fn step(&mut self) {
        #[acc::parallel_loop]
        for i in 0..self.now.len() {
            self.next[i] = self.now[i].wrapping_add(1);
        }
        successor(&self.next, &mut self.now);
        std::mem::swap(&mut self.now, &mut self.next);
    }
}

#[test]
fn it_stays_resident_between_methods_and_as_a_slice() {
    moves(BYTES, BYTES, || {
        let mut wave = Wave {
            now: vec![0; N].into(),
            next: std::iter::repeat_n(0, N).collect(),
        };
        (0..10).for_each(|_| wave.step());
        assert_eq!(wave.now.len(), N);
        assert_eq!(wave.now.into_inner(), [10; N]);
    });
}

#[test]
#[acc::offload]
fn indexing_moves_only_what_it_names() {
    moves(BYTES + 80, 8 + 80, || {
        let mut a = Managed::new(vec![0; N]);
        ramp(&mut a);
        assert_eq!(a[9], 9);
        a[20..30].iter_mut().for_each(|x| *x = 0);
        assert_eq!(total(&a[..30]), 190);
        ramp(&mut a[500..]);
    });
}

#[test]
#[acc::offload]
fn another_argument_that_reads_it_sees_current_values() {
    #[acc::offload]
    fn sum_plus(a: &[i64], extra: i64) -> i64 {
        total(a) + extra
    }
    let mut a = Managed::new(vec![0; N]);
    ramp(&mut a);
    let other_name = &a;
    assert_eq!(sum_plus(&a[..a[3] as usize], other_name[50]), 53);
}

#[test]
#[acc::offload]
fn a_fixed_array_may_move_while_the_device_is_ahead() {
    let mut a = Managed::new([0; N]);
    ramp(&mut *a);
    let mut moved = vec![a];
    moved.reserve(100);
    assert_eq!(moved[0].to_vec(), ramped(1));
}

#[test]
#[acc::offload]
fn the_standard_traits_see_current_values() {
    let mut a = Managed::new(vec![0; N]);
    ramp(&mut a);
    assert_eq!(a.clone(), ramped(1));
    ramp(&mut a);
    assert_eq!(format!("{a:?}"), format!("{:?}", ramped(2)));
    ramp(&mut a);
    assert!(a > Managed::new(ramped(2)) && a != Managed::default());
    for x in &mut a {
        *x = 0;
    }
    ramp(&mut a);
    assert!(a.into_iter().eq(ramped(1)));
}

#[test]
#[acc::offload]
fn enter_and_exit_data_move_it_early() {
    moves(2 * BYTES, BYTES, || {
        let (mut a, mut b) = (Managed::new(vec![0; N]), Managed::new(vec![0; N]));
        acc::enter_data!(copyin(a), create(b));
        successor(&a, &mut b);
        acc::exit_data!(copyout(b), delete(a));
        assert!(!acc::is_present(&a));
        panics_with(&["`b`", "not present", "enter_data!"], || {
            #[acc::data(present(b))]
            {}
        });
        ramp(&mut a);
        assert!(acc::is_present(&a) && b == vec![1; N]);
    });
}

#[test]
#[acc::offload]
fn threads_share_it_for_reading() {
    let mut a = Managed::new(vec![0; N]);
    ramp(&mut a);
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(total(&a), 999 * 500));
            scope.spawn(|| assert_eq!(*a, ramped(1)));
        }
    });
}
#[test]
#[acc::offload]
fn it_stays_resident_inside_arrays_and_behind_references() {
    moves(3 * BYTES, 0, || {
        let mut fields = [0; 2].map(|_| Managed::new(vec![0; N]));
        let mut waves = [Wave {
            now: vec![0; N].into(),
            next: Managed::default(),
        }];
        for k in 0..2 {
            ramp(&mut fields[k]);
            ramp(&mut waves[0].now);
        }
        for field in &mut fields {
            ramp(field);
        }
        let (first, other) = (&fields[0], &waves[0].now);
        assert_eq!(
            [total(first), total(other), total(&fields[1])],
            [999_000; 3]
        );
    });
}
