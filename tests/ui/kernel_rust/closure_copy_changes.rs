macro_rules! double {
    ($variable:ident) => {
        $variable *= 2.0
    };
}

#[acc::offload]
fn scale(a: &mut [f64]) {
    let mut factor = 1.0;
    let scaled = move |x: f64| factor * x;
    double!(factor);
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = scaled(a[i]) + factor;
    }
}

fn main() {}
