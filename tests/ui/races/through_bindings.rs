// Bindings, references, closures and slice methods hide no race.
#[acc::offload]
pub fn cursor(a: &mut [f64]) {
    #[acc::parallel_loop]
    for p in 0..1000 {
        let mut at = 2 * p;
        a[at] = 0.0;
        at += 2;
        a[at] = 1.0;
    }
}

#[acc::offload]
pub fn cursor_in_a_loop(a: &mut [f64]) {
    #[acc::parallel_loop]
    for p in 0..1000 {
        let mut at = 3 * p;
        for _ in 0..4 {
            a[at] = 0.0;
            at += 1;
        }
    }
}

#[acc::offload]
pub fn counting_while(a: &mut [f64]) {
    #[acc::parallel_loop]
    for p in 0..1000 {
        let mut k = 0;
        while k <= 3 {
            a[3 * p + k] = 0.0;
            k += 1;
        }
    }
}

#[acc::offload]
pub fn reference(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..1000 {
        let old = a[i];
        let next = &mut a[i + 1];
        *next = old;
    }
}

#[acc::offload]
pub fn swapped(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..1000 {
        if a[i] > a[i + 1] {
            a.swap(i, i + 1);
        }
    }
}

#[acc::offload]
pub fn filled(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..1000 {
        a[4 * i..4 * i + 5].fill(0.0);
    }
}

#[acc::offload]
pub fn iterated(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..1000 {
        for x in a[4 * i..].iter_mut().take(5) {
            *x = 0.0;
        }
    }
}

#[acc::offload]
pub fn summed(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..1000 {
        a[i] = a[..i].iter().sum();
    }
}

#[acc::offload]
pub fn split(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 1..1000 {
        let (done, rest) = a.split_at_mut(i);
        rest[0] += done[i - 1];
    }
}

#[acc::offload]
pub fn closure(a: &mut [f64], n: usize) {
    let at = |j: usize, i: usize| j * (n - 1) + i;
    #[acc::parallel_loop(collapse = 2)]
    for j in 0..n {
        for i in 0..n {
            a[at(j, i)] = 1.0;
        }
    }
}

#[acc::offload]
pub fn matched(a: &mut [f64]) {
    #[acc::parallel_loop]
    for i in 0..1000 {
        let (to, value) = match i % 3 {
            0 => (i + 1, 1.0),
            _ => (i, 2.0),
        };
        a[to] = value;
    }
}

fn main() {}
