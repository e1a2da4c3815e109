//! No name decides what a call does to an array.

use super::{BYTES, N, moves, ramp, ramped, total};

/// Methods of the user's that have the library's names.
trait Devious {
    fn iter(&mut self) -> i64;
    fn fill(&mut self, value: i64) -> i64;
    fn dim(&self) -> i64;
    fn split_at_mut(&mut self, at: usize) -> (i64, i64);
}

impl Devious for Vec<i64> {
    fn iter(&mut self) -> i64 {
        std::mem::take(&mut self[1])
    }

    fn fill(&mut self, value: i64) -> i64 {
        std::mem::replace(&mut self[2], value)
    }

    fn dim(&self) -> i64 {
        self[3]
    }

    fn split_at_mut(&mut self, at: usize) -> (i64, i64) {
        (self[at], self[at + 1])
    }
}

#[test]
#[acc::offload]
fn a_users_method_with_a_librarys_name_is_host_code() {
    let mut a = vec![0; N];
    #[acc::data(copy(a))]
    {
        ramp(&mut a);
        assert_eq!(a.iter(), 1);
        ramp(&mut a);
        assert_eq!(a.fill(7), 4);
        ramp(&mut a);
        assert_eq!(a.dim(), 9);
        ramp(&mut a);
        let (first, second) = a.split_at_mut(1);
        assert_eq!((first, second), (3, 11));
    }
}

struct Plate {
    u: Vec<i64>,
}

mod fast {
    pub trait Solver {
        fn step(&mut self);
        fn relax(&mut self);
    }

    #[acc::offload]
    impl Solver for super::Plate {
        fn step(&mut self) {
            super::ramp(&mut self.u);
        }

        fn relax(&mut self) {
            super::ramp(&mut self.u);
        }
    }
}

impl Plate {
    fn step(&mut self) {
        self.u[1] *= 10;
        fast::Solver::step(self);
    }

    #[acc::offload]
    fn advance(&mut self) {
        ramp(&mut self.u);
    }
}

trait Careful {
    fn relax(&mut self);
}

impl Careful for Plate {
    fn relax(&mut self) {
        self.u[1] *= 10;
        fast::Solver::relax(self);
    }
}

trait Boxed {
    fn advance(&mut self);
}

impl Boxed for Box<Plate> {
    fn advance(&mut self) {
        self.u[1] *= 10;
        Plate::advance(self);
    }
}

#[test]
#[acc::offload]
fn a_plain_method_that_forwards_to_its_namesake_sees_current_values() {
    let mut plate = Box::new(Plate { u: vec![0; N] });
    #[acc::data(copy(plate.u))]
    for _ in 0..2 {
        ramp(&mut plate.u);
        plate.step();
        ramp(&mut plate.u);
        plate.relax();
        ramp(&mut plate.u);
        plate.advance();
    }
    assert_eq!(plate.u[1], 1_222_221);
}

#[test]
#[acc::offload]
fn a_traits_method_is_lent_once_it_has_been_tried() {
    #[acc::offload]
    fn run(solver: &mut impl fast::Solver) {
        solver.step();
    }
    moves(BYTES, BYTES, || {
        let mut plate = Plate { u: vec![0; N] };
        #[acc::data(copy(plate.u))]
        for _ in 0..3 {
            run(&mut plate);
        }
        assert_eq!(plate.u, ramped(3));
    });
}

#[test]
#[acc::offload]
fn a_plain_function_that_hides_an_offload_one_sees_current_values() {
    #[acc::offload]
    fn peak(a: &[i64]) -> i64 {
        total(&a[N - 1..])
    }
    #[acc::offload]
    fn through(a: &[i64]) -> i64 {
        plain::total(a)
    }
    mod plain {
        pub fn total(a: &[i64]) -> i64 {
            a[1]
        }
    }
    let mut a = vec![0; N];
    #[acc::data(copy(a))]
    for round in 1..3 {
        ramp(&mut a);
        assert_eq!(
            (peak(&a), through(&a)),
            (999 * (2 * round - 1), 2 * round - 1)
        );
        ramp(&mut a);
        {
            fn peak(a: &[i64]) -> i64 {
                a[2]
            }
            assert_eq!(peak(&a), 4 * round);
        }
    }
}
