// A routine may use all that it is given.
#[acc::routine]
fn clear(part: &mut [f64]) {
    part.fill(0.0);
}

#[acc::routine]
fn mean(part: &[f64]) -> f64 {
    part.iter().sum::<f64>() / part.len() as f64
}

#[acc::offload]
pub fn whole_array(mut grid: Vec<f64>) {
    #[acc::parallel_loop]
    for _ in 0..10 {
        clear(&mut grid);
    }
}

#[acc::offload]
pub fn reborrowed(grid: &mut [f64]) {
    #[acc::parallel_loop]
    for _ in 0..10 {
        clear(grid);
    }
}

#[acc::offload]
pub fn overlapping_rows(grid: &mut [f64], n: usize) {
    #[acc::parallel_loop]
    for row in 0..100 {
        clear(&mut grid[row * n..(row + 2) * n]);
    }
}

#[acc::offload]
pub fn moving_average(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 1..999 {
        a[i] = mean(&a[i - 1..=i + 1]);
    }
}

fn main() {}
