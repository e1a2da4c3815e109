#[acc::offload]
fn main() {
    let mut a = vec![0.0f64; 100];
    let part = &mut a[..50];
    #[acc::data(copy(part))]
    {
        #[acc::parallel_loop]
        for i in 0..50 {
            part[i] = 1.0;
        }
        drop(a);
    }
}
