//! Globals, routines and kernels that the tests use from another crate, and of another edition.
#![forbid(unsafe_code)]

pub mod constants {
    #[acc::declare(create)]
    pub static GAIN: acc::Global<i64> = acc::Global::new(0);
    #[acc::declare(create)]
    pub static TABLE: acc::Global<Vec<i64>> = acc::Global::new(Vec::new());
}

#[acc::routine]
fn entry(i: usize) -> i64 {
    constants::TABLE.read()[i]
}

/// Reads one global itself, and one through a private routine.
#[acc::routine]
pub fn amplified(i: usize) -> i64 {
    constants::GAIN.get() * entry(i)
}

/// Panics unless the caller has lent it a resident array.
#[acc::parallel_loop(present(a))]
pub fn negate(a: &mut [i64]) {
    for x in a.iter_mut() {
        *x = -*x;
    }
}
