//! A D3Q15 multiple-relaxation-time collision with a forcing term.

use super::{tabulate, uniform};
use acc::Managed;

pub const Q: usize = 15;
pub const RATES: [f64; Q] = [
    1.0, 1.6, 1.2, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.2,
];

/// The lattice velocities: at rest, along the axes, and towards the corners.
const E: [[f64; 3]; Q] = {
    let mut e = [[0.0; 3]; Q];
    let mut axis = 0;
    while axis < 3 {
        (e[1 + 2 * axis][axis], e[2 + 2 * axis][axis]) = (1.0, -1.0);
        let mut corner = 0;
        while corner < 8 {
            e[7 + corner][axis] = if corner >> axis & 1 == 1 { -1.0 } else { 1.0 };
            corner += 1;
        }
        axis += 1;
    }
    e
};

const W: [f64; Q] = {
    let (a, c) = (1.0 / 9.0, 1.0 / 72.0);
    [2.0 / 9.0, a, a, a, a, a, a, c, c, c, c, c, c, c, c]
};

/// `MOMENTS[q]` is column `q` of the matrix from populations to moments.
const MOMENTS: [[f64; Q]; Q] = {
    let mut columns = [[0.0; Q]; Q];
    let mut q = 0;
    while q < Q {
        let [x, y, z] = E[q];
        let r = x * x + y * y + z * z;
        let h = (5.0 * r - 13.0) / 2.0;
        #[rustfmt::skip]
        let column = [
            1.0, r - 2.0, (15.0 * r * r - 55.0 * r + 32.0) / 2.0,
            x, h * x, y, h * y, z, h * z,
            3.0 * x * x - r, y * y - z * z, x * y, y * z, x * z, x * y * z,
        ];
        columns[q] = column;
        q += 1;
    }
    columns
};

/// The fields that a collision reads, each a cube of `side` cells a side.
pub struct Fields {
    pub side: usize,
    pub rho: Managed<Vec<f64>>,
    pub c: Managed<Vec<f64>>,
    pub mu: Managed<Vec<f64>>,
    pub p: Managed<Vec<f64>>,
    pub ux: Managed<Vec<f64>>,
    pub uy: Managed<Vec<f64>>,
    pub uz: Managed<Vec<f64>>,
    pub omega: Managed<Vec<f64>>,
}

impl Fields {
    /// The workload's inputs.
    pub fn new(side: usize) -> Self {
        let field = |stream, offset: f64, scale: f64| {
            Managed::new(tabulate(side.pow(3), |n| {
                offset + scale * uniform(stream, n)
            }))
        };
        Self {
            side,
            rho: field(2, 1.0, 1.0),
            c: field(3, 0.0, 1.0),
            mu: field(4, 0.0, 0.01),
            p: field(5, 0.0, 1.0),
            ux: field(6, -0.05, 0.1),
            uy: field(7, -0.05, 0.1),
            uz: field(8, -0.05, 0.1),
            omega: field(9, 0.5, 1.0),
        }
    }
}

/// The moments of each cell before the first call.
pub fn moments(side: usize) -> Vec<[f64; Q]> {
    tabulate(side.pow(3), |n| {
        std::array::from_fn(|m| uniform(1, n * Q + m))
    })
}

/// The fields at one cell.
#[derive(Clone, Copy, acc::DeviceType)]
pub struct Cell {
    pub rho: f64,
    pub c: f64,
    pub mu: f64,
    pub p: f64,
    pub u: [f64; 3],
    pub omega: f64,
    pub grad_rho: [f64; 3],
    pub grad_c: [f64; 3],
}

#[acc::routine]
fn inner(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Relaxes the moments `f` of one cell.
#[acc::routine]
pub fn collide(f: &mut [f64; Q], cell: Cell, mut s: [f64; Q]) {
    let Cell {
        rho,
        c,
        mu,
        p,
        u,
        omega,
        grad_rho,
        grad_c,
    } = cell;
    let odd = 8.0 * (2.0 - omega) / (8.0 - omega);
    (s[4], s[6], s[8]) = (odd, odd, odd);
    s[9..14].fill(omega);
    let uu = inner(u, u);
    let mut force = [0.0; Q];
    for q in 0..Q {
        let eu = inner(E[q], u);
        let gamma = W[q] * (1.0 + 3.0 * eu + 4.5 * eu * eu - 1.5 * uu);
        let peculiar = [E[q][0] - u[0], E[q][1] - u[1], E[q][2] - u[2]];
        let g = (gamma - W[q]) * inner(peculiar, grad_rho) + gamma * mu * inner(peculiar, grad_c);
        for m in 0..Q {
            force[m] += MOMENTS[q][m] * g;
        }
    }
    let ([ux, uy, uz], third) = (u, -7.0 / 3.0);
    let (jx, jy, jz) = (rho * ux, rho * uy, rho * uz);
    #[rustfmt::skip]
    let eq = [
        p, -p + rho * uu + 3.0 * c * mu, p - 5.0 * rho * uu - 45.0 * c * mu,
        jx, third * jx, jy, third * jy, jz, third * jz,
        2.0 * jx * ux - jy * uy - jz * uz, jy * uy - jz * uz, jx * uy, jy * uz, jx * uz, 0.0,
    ];
    for m in 0..Q {
        f[m] = f[m] * (1.0 - s[m]) + eq[m] * s[m] + (1.0 - 0.5 * s[m]) * force[m];
    }
}

/// The periodic central difference of `v`.
#[acc::routine]
fn gradient(v: &[f64], side: usize, [i, j, k]: [usize; 3]) -> [f64; 3] {
    let at = |i: usize, j: usize, k: usize| v[(i * side + j) * side + k];
    let next = |x: usize| if x + 1 == side { 0 } else { x + 1 };
    let previous = |x: usize| if x == 0 { side - 1 } else { x - 1 };
    [
        0.5 * (at(next(i), j, k) - at(previous(i), j, k)),
        0.5 * (at(i, next(j), k) - at(i, previous(j), k)),
        0.5 * (at(i, j, next(k)) - at(i, j, previous(k))),
    ]
}

#[acc::parallel_loop(fma, collapse(3))]
pub fn relax(f: &mut [[f64; Q]], fields: &Fields, rates: [f64; Q]) {
    let side = fields.side;
    for i in 0..side {
        for j in 0..side {
            for k in 0..side {
                let n = (i * side + j) * side + k;
                let cell = Cell {
                    rho: fields.rho[n],
                    c: fields.c[n],
                    mu: fields.mu[n],
                    p: fields.p[n],
                    u: [fields.ux[n], fields.uy[n], fields.uz[n]],
                    omega: fields.omega[n],
                    grad_rho: gradient(&fields.rho, side, [i, j, k]),
                    grad_c: gradient(&fields.c, side, [i, j, k]),
                };
                collide(&mut f[n], cell, rates);
            }
        }
    }
}
