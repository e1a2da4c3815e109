// What the generated statements call. The program has this twice: as it is, and with no directive.

pub const N: usize = 64;

#[acc::parallel_loop]
pub fn ramp(a: &mut [i64]) {
    for i in 0..a.len() {
        a[i] = (3 * a[i] + i as i64) % 1009;
    }
}

#[acc::parallel_loop]
pub fn mix(from: &[i64], to: &mut [i64]) {
    for i in 0..to.len().min(from.len()) {
        to[i] = (to[i] + from[i]) % 1009;
    }
}

#[acc::offload]
pub fn total(a: &[i64]) -> i64 {
    let mut sum = 0;
    #[acc::parallel_loop(reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i];
    }
    sum % 1009
}

#[acc::offload]
pub fn sweep(a: &mut [i64]) -> i64 {
    ramp(a);
    total(a)
}

#[acc::offload]
pub fn probe(a: &[i64], at: i64) -> i64 {
    total(a) + a[slot(at) % a.len()]
}

#[acc::offload]
pub fn regrow(a: &mut Vec<i64>, value: i64) -> i64 {
    ramp(a);
    a.truncate(N);
    a.shrink_to_fit();
    a.push(value);
    sweep(a)
}

pub fn slot(value: i64) -> usize {
    value.rem_euclid(N as i64) as usize
}

pub fn peek(a: &[i64], extra: i64) -> i64 {
    a.iter().fold(extra, |sum, x| (7 * sum + x) % 1009)
}

pub fn poke(a: &mut [i64], value: i64) -> i64 {
    a[0] = value;
    sweep(a)
}

/// Methods with the library's names.
pub trait Namesakes {
    fn row(&mut self, j: usize) -> &mut [i64];
    fn sum(&mut self) -> i64;
    fn dim(&self) -> i64;
}

impl Namesakes for [i64] {
    fn row(&mut self, j: usize) -> &mut [i64] {
        &mut self[8 * (j % 8)..][..8]
    }

    fn sum(&mut self) -> i64 {
        std::mem::take(&mut self[5])
    }

    fn dim(&self) -> i64 {
        self[9]
    }
}

pub trait Scalar {
    fn norm(&mut self) -> i64;
}

impl Scalar for i64 {
    fn norm(&mut self) -> i64 {
        *self %= 10;
        *self
    }
}

/// With this on its right, Rust evaluates the left of `+=` first.
pub struct Late(pub i64);

impl std::ops::AddAssign<Late> for i64 {
    fn add_assign(&mut self, by: Late) {
        *self += by.0;
    }
}

pub struct Grid {
    pub u: Vec<i64>,
    pub v: Vec<i64>,
}

pub trait Solver {
    fn step(&mut self) -> i64;
    fn relax(&mut self) -> i64;
}

#[acc::offload]
impl Solver for Grid {
    fn step(&mut self) -> i64 {
        sweep(&mut self.u)
    }

    fn relax(&mut self) -> i64 {
        mix(&self.u, &mut self.v);
        std::mem::swap(&mut self.u, &mut self.v);
        self.u[3]
    }
}

impl Grid {
    pub fn step(&mut self) -> i64 {
        self.u[1] += 1;
        Solver::step(self) + self.u[2]
    }
}

macro_rules! bump {
    ($array:expr, $by:expr) => {{
        let by = $by;
        $array[2] += by;
        $array[7]
    }};
}
