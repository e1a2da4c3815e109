fn max(a: i32, b: i32) -> i32 {
    if a.abs() > b.abs() { a } else { b }
}

#[acc::parallel_loop]
fn largest(peaks: &mut [i32], values: &[i32]) {
    for i in 0..values.len() {
        #[acc::atomic]
        {
            peaks[i % 4] = max(peaks[i % 4], values[i]);
        }
    }
}

fn main() {}
