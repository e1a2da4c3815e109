//! The relaxation step of a two-phase D3Q15 lattice Boltzmann model, with a wetting wall at `k = 0`.
//!
//! Each cell starts from a table of relaxation rates made before the loop, patches some of them, and
//! works in three scratch arrays:
//!
//! ```c
//! #pragma acc parallel loop collapse(3) private(equilibrium, source, forcing) firstprivate(rates)
//! ```
//! ```text
//! #[acc::parallel_loop(collapse = 3, private(source), firstprivate(rates))]
//! ```
//!
//! In OpenACC that `firstprivate` is one copy for each gang, so its lanes still race. In acc it is
//! one for each iteration. The other scratch arrays are just `let`s. At the wall the gradient of `c`
//! is replaced inside the loop over directions and carries into its later iterations; that loop
//! runs in order, so nothing need be said about it.
//!
//! acc refuses both ways of getting the table wrong:
//!
//! ```text
//! #[acc::parallel_loop(collapse = 3)]                  // error: every iteration .. writes `rates[m]`
//! #[acc::parallel_loop(collapse = 3, private(rates))]  // error: `rates[m]` is read before the iteration has written it
//! ```

mod support;

use std::f64::consts::TAU;
use support::{assert_close, noise, on_device, timed};

const N: usize = 64;
const Q: usize = 15;
const STEPS: usize = 4;
const DENSITY_GAP: f64 = 0.9;
/// The wall's wetting potential over the surface tension parameter.
const WETTING: f64 = 0.12;

#[rustfmt::skip]
const VELOCITIES: [[i32; 3]; Q] = [
    [0, 0, 0],
    [1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1],
    [1, 1, 1], [-1, 1, 1], [1, -1, 1], [-1, -1, 1], [1, 1, -1], [-1, 1, -1], [1, -1, -1], [-1, -1, -1],
];

const WEIGHTS: [f64; Q] = {
    let (axis, corner) = (1.0 / 9.0, 1.0 / 72.0);
    let mut weights = [corner; Q];
    weights[0] = 2.0 * axis;
    let mut q = 1;
    while q < 7 {
        weights[q] = axis;
        q += 1;
    }
    weights
};

/// For each direction, what it contributes to each moment.
const MOMENTS: [[f64; Q]; Q] = {
    let mut table = [[0.0; Q]; Q];
    let mut q = 0;
    while q < Q {
        let [x, y, z] = VELOCITIES[q];
        let (x, y, z) = (x as f64, y as f64, z as f64);
        let r = x * x + y * y + z * z;
        let h = (5.0 * r - 13.0) / 2.0;
        #[rustfmt::skip]
        let row = [
            1.0, r - 2.0, (15.0 * r * r - 55.0 * r + 32.0) / 2.0,
            x, h * x, y, h * y, z, h * z,
            3.0 * x * x - r, y * y - z * z, x * y, y * z, x * z, x * y * z,
        ];
        table[q] = row;
        q += 1;
    }
    table
};

type Cell = [usize; 3];
type Vector = [f64; 3];

/// The macroscopic fields, each `N` cells along every axis.
struct Fields {
    density: Vec<f64>,
    /// The concentration `c`: 1 in the liquid, 0 in the gas.
    phase: Vec<f64>,
    potential: Vec<f64>,
    mobility: Vec<f64>,
    pressure: Vec<f64>,
    velocity: Vec<Vector>,
    /// The viscous relaxation rate.
    omega: Vec<f64>,
}

#[acc::routine]
fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The field one step from a cell, in a box that wraps around.
#[acc::routine]
fn beside(field: &[f64], cell: Cell, step: [i32; 3]) -> f64 {
    let along = |axis: usize| (cell[axis] as i32 + step[axis] + N as i32) as usize % N;
    field[(along(0) * N + along(1)) * N + along(2)]
}

/// The central difference in the direction of `step`.
#[acc::routine]
fn difference(field: &[f64], cell: Cell, step: [i32; 3]) -> f64 {
    0.5 * (beside(field, cell, step) - beside(field, cell, step.map(|s| -s)))
}

#[acc::routine]
fn gradient(field: &[f64], cell: Cell) -> Vector {
    [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map(|axis| difference(field, cell, axis))
}

#[acc::routine]
fn laplacian(field: &[f64], cell: Cell) -> f64 {
    let here = beside(field, cell, VELOCITIES[0]);
    let excess = |q: usize| WEIGHTS[q] * (beside(field, cell, VELOCITIES[q]) - here);
    6.0 * (1..Q).map(excess).sum::<f64>()
}

/// The equilibrium distribution in direction `e`, over its weight.
#[acc::routine]
fn shape(e: Vector, u: Vector) -> f64 {
    1.0 + 3.0 * dot(e, u) + 4.5 * dot(e, u) * dot(e, u) - 1.5 * dot(u, u)
}

#[acc::routine]
fn equilibrium(pressure: f64, density: f64, chemical: f64, u: Vector) -> [f64; Q] {
    let [jx, jy, jz] = u.map(|component| density * component);
    let (kinetic, flux) = (density * dot(u, u), -7.0 / 3.0);
    [
        pressure,
        -pressure + kinetic + 3.0 * chemical,
        pressure - 5.0 * kinetic - 45.0 * chemical,
        jx,
        flux * jx,
        jy,
        flux * jy,
        jz,
        flux * jz,
        2.0 * jx * u[0] - jy * u[1] - jz * u[2],
        jy * u[1] - jz * u[2],
        jx * u[1],
        jy * u[2],
        jx * u[2],
        0.0,
    ]
}

#[acc::offload]
fn relax(moments: &mut [[f64; Q]], fields: &Fields, mut rates: [f64; Q]) {
    let mut source = [0.0; Q];
    #[acc::parallel_loop(collapse = 3, private(source), firstprivate(rates))]
    for i in 0..N {
        for j in 0..N {
            for k in 0..N {
                let (cell, at) = ([i, j, k], (i * N + j) * N + k);
                let omega = fields.omega[at];
                for m in [4, 6, 8] {
                    rates[m] = 8.0 * (2.0 - omega) / (8.0 - omega);
                }
                rates[9..14].fill(omega);

                let (u, c, mu) = (fields.velocity[at], fields.phase[at], fields.potential[at]);
                let density_slope = gradient(&fields.density, cell);
                let mut phase_slope = gradient(&fields.phase, cell);
                let diffusion = fields.mobility[at] * laplacian(&fields.potential, cell)
                    + dot(
                        gradient(&fields.mobility, cell),
                        gradient(&fields.potential, cell),
                    );
                for q in 0..Q {
                    let (step, e) = (VELOCITIES[q], VELOCITIES[q].map(f64::from));
                    let relative = [e[0] - u[0], e[1] - u[1], e[2] - u[2]];
                    let gamma = WEIGHTS[q] * shape(e, u);
                    let by_density =
                        difference(&fields.density, cell, step) - dot(u, density_slope);
                    let mut by_phase = difference(&fields.phase, cell, step) - dot(u, phase_slope);
                    if k == 0 {
                        phase_slope[2] = WETTING * c * (1.0 - c);
                        by_phase = dot(relative, phase_slope);
                    }
                    let by_diffusion = -DENSITY_GAP * diffusion * dot(relative, u);
                    source[q] = (gamma - WEIGHTS[q]) * by_density
                        + 3.0 * gamma * (mu * by_phase + by_diffusion);
                }

                let target = equilibrium(fields.pressure[at], fields.density[at], c * mu, u);
                for m in 0..Q {
                    let forcing: f64 = (0..Q).map(|q| MOMENTS[q][m] * source[q]).sum();
                    moments[at][m] +=
                        rates[m] * (target[m] - moments[at][m]) + (1.0 - 0.5 * rates[m]) * forcing;
                }
            }
        }
    }
}

#[acc::offload]
fn run(fields: &Fields, rates: [f64; Q]) -> Vec<[f64; Q]> {
    let mut moments = vec![[0.0; Q]; N * N * N];
    #[acc::data(copy(moments))]
    for _ in 0..STEPS {
        relax(&mut moments, fields, rates);
    }
    moments
}

/// One cell's step in plain Rust, written without scratch that outlives it.
fn relax_cell(moments: &mut [f64; Q], at: usize, fields: &Fields, mut rates: [f64; Q]) {
    let (cell, omega) = ([at / (N * N), at / N % N, at % N], fields.omega[at]);
    [rates[4], rates[6], rates[8]] = [8.0 * (2.0 - omega) / (8.0 - omega); 3];
    rates[9..14].fill(omega);
    let (u, c, mu) = (fields.velocity[at], fields.phase[at], fields.potential[at]);
    let [density_slope, phase_slope, mobility_slope, potential_slope] = [
        &fields.density,
        &fields.phase,
        &fields.mobility,
        &fields.potential,
    ]
    .map(|field| gradient(field, cell));
    let wall_slope = [phase_slope[0], phase_slope[1], WETTING * c * (1.0 - c)];
    let diffusion = fields.mobility[at] * laplacian(&fields.potential, cell)
        + dot(mobility_slope, potential_slope);
    let mut forcing = [0.0; Q];
    for ((step, weight), row) in VELOCITIES.into_iter().zip(WEIGHTS).zip(MOMENTS) {
        let relative = std::array::from_fn(|axis| f64::from(step[axis]) - u[axis]);
        let gamma = weight * shape(step.map(f64::from), u);
        let by_phase = match cell[2] {
            0 => dot(relative, wall_slope),
            _ => difference(&fields.phase, cell, step) - dot(u, phase_slope),
        };
        let by_density = difference(&fields.density, cell, step) - dot(u, density_slope);
        let source = (gamma - weight) * by_density
            + 3.0 * gamma * (mu * by_phase - DENSITY_GAP * diffusion * dot(relative, u));
        forcing
            .iter_mut()
            .zip(row)
            .for_each(|(sum, share)| *sum += share * source);
    }
    let target = equilibrium(fields.pressure[at], fields.density[at], c * mu, u);
    for (m, moment) in moments.iter_mut().enumerate() {
        *moment += rates[m] * (target[m] - *moment) + (1.0 - 0.5 * rates[m]) * forcing[m];
    }
}

fn run_in_order(fields: &Fields, rates: [f64; Q]) -> Vec<[f64; Q]> {
    let mut moments = vec![[0.0; Q]; N * N * N];
    for _ in 0..STEPS {
        for (at, cell) in moments.iter_mut().enumerate() {
            relax_cell(cell, at, fields, rates);
        }
    }
    moments
}

/// A drop that sits on the wall, in a gentle swirl.
fn drop_on_wall() -> Fields {
    let position = |at: usize| [at / (N * N), at / N % N, at % N].map(|x| x as f64 / N as f64);
    let concentration = |at| {
        let [x, y, z] = position(at);
        let offset = [x - 0.5, y - 0.5, z];
        0.5 - 0.5 * (20.0 * (dot(offset, offset).sqrt() - 0.3)).tanh()
    };
    let swirl = |at| {
        let [x, y, z] = position(at).map(|x| TAU * x);
        [y.sin(), z.sin(), x.sin()].map(|speed| 0.03 * speed)
    };
    let cells = 0..N * N * N;
    let phase: Vec<f64> = cells.clone().map(concentration).collect();
    let of_phase = |law: fn(f64) -> f64| phase.iter().copied().map(law).collect();
    Fields {
        density: of_phase(|c| 1.0 - DENSITY_GAP * (1.0 - c)),
        potential: of_phase(|c| 0.04 * c * (c - 1.0) * (c - 0.5)),
        mobility: of_phase(|c| 0.02 + 0.1 * c * (1.0 - c)),
        omega: of_phase(|c| 0.8 + 0.6 * c),
        pressure: cells.clone().map(|at| 0.01 * noise(1, at)).collect(),
        velocity: cells.map(swirl).collect(),
        phase,
    }
}

fn main() {
    let fields = drop_on_wall();
    let mut rates = [1.0; Q];
    (rates[1], rates[2], rates[14]) = (1.6, 1.2, 1.2);
    let expected = timed("plain Rust", || run_in_order(&fields, rates));
    let got = on_device("relaxation", || run(&fields, rates));
    assert_close(got.as_flattened(), expected.as_flattened(), 1e-12);
    println!("{STEPS} steps on {N} x {N} x {N} cells agree with plain Rust");
}
