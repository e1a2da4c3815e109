macro_rules! matches {
    ($value:expr, $other:expr) => {
        $value != $other
    };
}

mod own {
    pub use std::assert_ne as matches;
}

#[acc::parallel_loop]
fn mark(a: &mut [bool]) {
    for i in 0..a.len() {
        a[i] = matches!(i, 1);
    }
}

#[acc::parallel_loop]
fn check(a: &[u8]) {
    for i in 0..a.len() {
        own::matches!(a[i], 1);
    }
}

fn main() {}
