// Stencils and transposes in place, on nested and on linearised arrays.
#[acc::offload]
pub fn in_place_sweep(u: &mut [f64], nx: usize, ny: usize) {
    #[acc::parallel_loop(collapse = 2)]
    for j in 1..ny - 1 {
        for i in 1..nx - 1 {
            u[j * nx + i] = 0.5 * (u[(j - 1) * nx + i] + u[(j + 1) * nx + i]);
        }
    }
}

#[acc::offload]
pub fn padded_rows(u: &mut [f64], rows: usize, n: usize, ld: usize) {
    #[acc::parallel_loop]
    for j in 1..rows {
        for i in 0..n {
            u[j * ld + i] += u[(j - 1) * ld + i];
        }
    }
}

#[acc::offload]
pub fn one_too_many(u: &mut [f64], rows: usize, n: usize) {
    #[acc::parallel_loop]
    for j in 0..rows {
        for i in 0..=n {
            u[j * n + i] = 1.0;
        }
    }
}

#[acc::offload]
pub fn transpose(m: &mut [[f64; 64]; 64]) {
    #[acc::parallel_loop]
    for r in 0..64 {
        for c in 0..64 {
            m[r][c] = m[c][r];
        }
    }
}

#[acc::offload]
pub fn diagonals(a: &mut [f64], m: usize, n: usize) {
    #[acc::parallel_loop(collapse = 2)]
    for j in 0..m {
        for i in 0..n {
            a[i + j] += 1.0;
        }
    }
}

#[acc::offload]
pub fn along_a_row(u: &mut [[f64; 64]]) {
    #[acc::parallel_loop(gang)]
    for j in 0..u.len() {
        #[acc::for_loop(vector)]
        for i in 1..64 {
            u[j][i] += u[j][i - 1];
        }
    }
}

#[acc::offload]
pub fn array_of_two_axes(u: &mut ndarray::Array2<f64>) {
    #[acc::parallel_loop]
    for j in 1..u.nrows() {
        for i in 0..u.ncols() {
            u[[j, i]] = u[(j - 1, i)];
        }
    }
}

fn main() {}
