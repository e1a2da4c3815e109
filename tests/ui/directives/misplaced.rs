// A directive on the wrong statement, or in the wrong surroundings.
#[acc::offload]
pub fn on_a_while(a: &mut [f64], mut i: usize) {
    #[acc::parallel_loop]
    while i < a.len() {
        a[i] = 0.0;
        i += 1;
    }
}

#[acc::offload]
pub fn outside_a_region(a: &mut [f64]) {
    #[acc::for_loop]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn two_directives(a: &mut [f64]) {
    #[acc::parallel_loop]
    #[acc::kernels]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[acc::offload]
pub fn nested_launch(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        #[acc::parallel_loop]
        for _ in 0..2 {
            a[i] += 1.0;
        }
    }
}

#[acc::offload]
pub fn nested_region(a: &mut [f64]) {
    #[acc::parallel]
    {
        #[acc::parallel_loop]
        for i in 0..a.len() {
            a[i] = 0.0;
        }
        #[acc::for_loop]
        for i in 0..a.len() {
            a[i] = 0.0;
        }
    }
}

#[acc::offload]
pub fn data_in_a_kernel(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        #[acc::data(copy(a))]
        {
            a[i] = 0.0;
        }
    }
}

#[acc::offload]
pub fn inner_while(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        #[acc::for_loop]
        while a[i] > 1.0 {
            a[i] /= 2.0;
        }
    }
}

#[acc::offload]
pub fn on_a_let(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        #[acc::for_loop]
        let x = 1.0;
        a[i] = x;
    }
}

#[acc::offload]
pub fn on_an_arm(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..a.len() {
        match i {
            #[acc::atomic]
            0 => a[i] = 1.0,
            _ => a[i] = 0.0,
        }
    }
}

#[acc::offload]
pub fn out_of_a_host_loop(a: &mut [f64]) {
    'steps: for _ in 0..3 {
        #[acc::parallel_loop]
        for i in 0..a.len() {
            if a[i] < 0.0 {
                break 'steps;
            }
            a[i] = 0.0;
        }
    }
}

fn main() {}
