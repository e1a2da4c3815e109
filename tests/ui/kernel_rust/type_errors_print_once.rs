#[acc::routine]
fn half(x: f64) -> f64 {
    0.5 * x
}

#[acc::parallel_loop]
fn slips(a: &mut [f64], b: &[f64], narrow: &[f32], limit: i32) {
    for i in 0..a.len() {
        a[i] = i;
        a[i] = half(narrow[i]);
        a[i] = b[i].powi(2.0);
        a[i] = b[i].max(0);
        a[i] = if i < limit { 1.0 } else { 0 };
    }
}

fn main() {}
