// A chain that no parallel loop spells is refused at the call that is in the way.
use std::collections::HashSet;

#[acc::offload]
pub fn links(a: &mut [u32], text: &str) {
    #[acc::parallel_loop]
    let _: u32 = text.chars().map(|c| c as u32).sum();
    #[acc::parallel_loop]
    let _: Vec<u32> = a.iter().map_while(|x| x.checked_sub(1)).collect();
    #[acc::parallel_loop]
    let _ = a.iter().fold(0, |s, x| 2 * s + x);
    #[acc::parallel_loop]
    let _ = a.iter().filter(|&&x| x > 1).take(9).count();
    #[acc::parallel_loop]
    let _: HashSet<u32> = a.iter().copied().collect();
    #[acc::parallel_loop]
    let _ = a.iter().map(|x| x + 1);
    #[acc::parallel_loop]
    let _ = a.iter_mut().map(|x| *x += 1).skip(1).count();
    #[acc::parallel_loop]
    let _ = a.chunks(2).max();
}

#[acc::offload]
pub fn race(level: &mut [u64]) {
    #[acc::parallel_loop]
    (1..level.len()).for_each(|k| level[k] += level[k - 1]);
}

macro_rules! at {
    ($j:expr, $i:expr) => {
        $j * 8 + $i
    };
}

// The macro is the only error: its index is no race.
#[acc::parallel_loop]
pub fn macro_in_an_index(a: &mut [u32]) {
    for j in 0..8 {
        a[at!(j, 0)] = 1;
    }
}

fn main() {}
