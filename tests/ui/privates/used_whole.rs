// A method of the struct would read the field itself, and not the iteration's copy.
#[derive(acc::DeviceData)]
pub struct Solver {
    scratch: f64,
}

#[acc::routine]
impl Solver {
    fn doubled(&self) -> f64 {
        2.0 * self.scratch
    }
}

#[acc::offload]
impl Solver {
    pub fn apply(&mut self, values: &mut [f64]) {
        #[acc::parallel_loop(private(self.scratch))]
        for value in values {
            self.scratch = *value;
            *value = self.doubled();
        }
    }
}

fn main() {}
