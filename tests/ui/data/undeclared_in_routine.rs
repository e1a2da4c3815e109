static WIDTH: acc::Global<usize> = acc::Global::new(4);

#[acc::routine]
fn wrap(j: usize) -> usize {
    j % WIDTH.get()
}

fn main() {}
