// A private's value is gone after its construct.
#[acc::offload]
pub fn last_square(a: &mut [f64], mut square: f64) -> f64 {
    #[acc::parallel_loop(private(square))]
    for i in 0..a.len() {
        square = a[i] * a[i];
        a[i] = square;
    }
    square
}

fn main() {}
