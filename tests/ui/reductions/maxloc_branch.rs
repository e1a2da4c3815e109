// The `if` of a `maxloc` holds plain assignments and nothing else.
#[acc::offload]
pub fn counts_records(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        if x[i] > peak {
            peak = x[i];
            at += 1;
        }
    }
    at
}

#[acc::offload]
pub fn conditional(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        if x[i] > peak {
            peak = x[i];
            if i % 2 == 0 {
                at = i;
            }
        }
    }
    at
}

#[acc::offload]
pub fn other_value(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        if x[i] > peak {
            peak = x[i] + 1.0;
            at = i;
        }
    }
    at
}

#[acc::offload]
pub fn has_else(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        let mut lost = 0;
        if x[i] > peak {
            peak = x[i];
            at = i;
        } else {
            lost += 1;
        }
        assert!(lost < 2);
    }
    at
}

#[acc::offload]
pub fn wrong_way(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        if x[i] < peak {
            peak = x[i];
            at = i;
        }
    }
    at
}

#[acc::offload]
pub fn effect_in_test(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        let mut k = i;
        if x[{
            k /= 2;
            k
        }] > peak
        {
            peak = x[k];
            at = i;
        }
    }
    at
}

#[acc::offload]
pub fn effect_in_value(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        let mut k = i;
        if x[i] > peak {
            peak = x[i];
            at = {
                k /= 2;
                k
            };
        }
    }
    at
}

#[acc::offload]
pub fn unlike_tests(x: &[f64], mut peak: f64, mut at: usize) -> usize {
    #[acc::parallel_loop(reduction(maxloc: peak))]
    for i in 0..x.len() {
        if x[i] > peak {
            peak = x[i];
            at = i;
        }
        if -x[i] >= peak {
            peak = -x[i];
            at = i;
        }
    }
    at
}

fn main() {}
