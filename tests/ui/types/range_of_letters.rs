// A parallel loop counts in integers.
#[acc::offload]
pub fn over_letters(total: &mut u32) {
    #[acc::parallel_loop(reduction(+: total))]
    for letter in 'a'..='z' {
        *total += letter as u32;
    }
}

fn main() {}
