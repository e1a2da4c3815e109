static WIDTH: acc::Global<usize> = acc::Global::new(0);

#[acc::offload]
fn main() {
    acc::update!(device(WIDTH));
    #[acc::data(present(WIDTH))]
    {}
}
