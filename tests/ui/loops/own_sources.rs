// A chain's loop iterates as rayon's source would, so one of the user's with that name is refused.
use rayon::iter::ParallelIterator;

trait AfterFirst {
    fn par_iter(&self) -> std::slice::Iter<'_, i32>;
}

impl AfterFirst for [i32; 3] {
    fn par_iter(&self) -> std::slice::Iter<'_, i32> {
        self[1..].iter()
    }
}

#[acc::offload]
pub fn of_a_trait(numbers: [i32; 3]) -> i32 {
    #[acc::parallel_loop]
    numbers.par_iter().sum()
}

#[derive(acc::DeviceData)]
pub struct Padded(Vec<i32>);

#[acc::routine]
impl std::ops::Deref for Padded {
    type Target = [i32];
    fn deref(&self) -> &[i32] {
        &self.0
    }
}

impl Padded {
    fn par_chunks(&self, size: usize) -> rayon::slice::Chunks<'_, i32> {
        rayon::slice::ParallelSlice::par_chunks(&self.0[1..], size)
    }
}

#[acc::offload]
pub fn inherent(padded: &Padded) -> i32 {
    #[acc::parallel_loop]
    padded.par_chunks(2).map(|pair| pair[0]).sum()
}

fn main() {}
