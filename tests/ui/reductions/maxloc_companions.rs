// What travels with the winner is an outer variable that the loop uses nowhere else.
#[acc::offload]
pub fn runner_up(x: &[f64], mut peak: f64, mut second: f64) -> f64 {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        if x[i] > peak {
            second = peak;
            peak = x[i];
        }
    }
    second
}

#[acc::offload]
pub fn read_elsewhere(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        if x[i] > peak {
            peak = x[i];
            at = i;
        }
        assert!(at <= i);
    }
    at
}

#[acc::offload]
pub fn element(x: &[f64], mut peak: f64, records: &mut [bool]) {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        if x[i] > peak {
            peak = x[i];
            records[i] = true;
        }
    }
}

#[acc::offload]
pub fn local(x: &[f64], mut peak: f64, records: &mut [bool]) {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        let mut won = false;
        if x[i] > peak {
            peak = x[i];
            won = true;
        }
        records[i] = won;
    }
}

fn main() {}
