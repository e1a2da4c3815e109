static TABLE: acc::Global<[usize; 8]> = acc::Global::new([0; 8]);

#[acc::parallel_loop]
fn main() {
    for i in 0..8 {
        TABLE.write()[i] = i;
    }
}
