macro_rules! izip {
    ($a:expr $(, $b:expr)?) => {
        $a.into_iter()$(.zip($b.into_iter().rev()))?
    };
}

#[acc::offload]
fn main() {
    let (mut a, b) = ([0; 2], [1, 2]);
    #[acc::parallel_loop]
    for (a, b) in izip!(&mut a, &b) {
        *a = *b;
    }
}
