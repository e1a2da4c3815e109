static TABLE: acc::Global<[f64; 8]> = acc::Global::new([0.0; 8]);

#[acc::offload]
fn clear(a: &mut [f64]) {
    #[acc::data(copy(a))]
    a.fill(0.0);
    acc::update!(async(1));
    #[acc::host_data(use_device(TABLE))]
    {}
}

fn main() {}
