//! The problem, and its answer in plain Rust. Rows and columns `0` and `side + 1` are held fixed.

/// The temperature at the start. It varies everywhere, so a wrong halo shows in the first sweep.
pub fn initial(row: usize, column: usize) -> f64 {
    50.0 + 50.0 * (0.05 * row as f64).sin() * (0.03 * column as f64).cos()
}

#[acc::routine]
pub fn mean_of_neighbours(u: &[f64], at: usize, width: usize) -> f64 {
    0.25 * (u[at - 1] + u[at + 1] + u[at - width] + u[at + width])
}

/// Rows `1..=side` after `sweeps` sweeps in one process.
pub fn relax(side: usize, sweeps: usize) -> Vec<f64> {
    let width = side + 2;
    let cells = 0..width * width;
    let mut u: Vec<f64> = cells.map(|at| initial(at / width, at % width)).collect();
    let mut next = u.clone();
    for _ in 0..sweeps {
        for row in 1..=side {
            for column in 1..=side {
                let at = row * width + column;
                next[at] = mean_of_neighbours(&u, at, width);
            }
        }
        std::mem::swap(&mut u, &mut next);
    }
    u[width..(side + 1) * width].to_vec()
}
