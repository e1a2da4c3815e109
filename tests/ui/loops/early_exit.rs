// No jump leaves a parallel loop.
#[acc::offload]
pub fn breaks(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        if a[i] < 0.0 {
            break;
        }
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn returns(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        if a[i] < 0.0 {
            return;
        }
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn tries(a: &mut [f64], x: &[f64]) -> Option<()> {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        a[i] = *x.get(i)?;
    }
    Some(())
}

#[acc::offload]
pub fn continues_the_outer_loop(a: &mut [[f64; 8]]) {
    #[acc::parallel_loop(collapse = 2)]
    'rows: for j in 0..a.len() {
        for i in 0..8 {
            if a[j][i] < 0.0 {
                continue 'rows;
            }
            a[j][i] = 0.0;
        }
    }
}

fn main() {}
