fn main() {
    let a = vec![0.0f64; 100];
    acc::enter_data!(copyin(a));
}
