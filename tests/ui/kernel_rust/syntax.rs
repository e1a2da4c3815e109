// Rust that has no meaning on a device.
macro_rules! first {
    () => {
        0
    };
}

#[acc::offload]
pub fn mutable_static(a: &mut [f64], x: &[f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = x[i] + unsafe { COUNTER };
    }
}

#[acc::offload]
pub fn pointers(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        let _ = &a[i] as *const f64;
    }
}

#[acc::offload]
pub fn dynamic(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        let f: &dyn Fn(f64) -> f64 = &|x| x;
        a[i] = f(a[i]);
    }
}

#[acc::offload]
pub fn futures(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = 0.0;
        let _ = async {};
    }
}

#[acc::offload]
pub fn raw_borrow(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        let _ = &raw const a[i];
    }
}

#[acc::offload]
pub fn huge(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = 999999999999999999999999999999999999999999 as f64;
    }
}

#[acc::offload]
pub fn bare_assert(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        assert_eq!(a[i]);
    }
}

#[acc::offload]
pub fn computed_message(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        assert!(a[i] > 0.0, concat!("not ", "positive"));
    }
}

#[acc::offload]
pub fn macro_pattern(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        if let first!() = i {
            a[i] = 0.0;
        }
    }
}

fn main() {}

static mut COUNTER: f64 = 0.0;
