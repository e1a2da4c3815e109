//! The state of the air, and its steps in time.

use crate::field::{DENSITY, Field, HEAT, MOMENTUM_X, MOMENTUM_Z, VARIABLES};
use crate::mesh::{Axis, HALO, Mesh};
use crate::physics::{GRAVITY, THETA, internal_energy};
use std::f64::consts::FRAC_PI_2;

/// The height of the lid in metres. The domain is twice as wide.
const HEIGHT: f64 = 1.0e4;
/// The bubble's radius, and the height of its centre.
const RADIUS: f64 = 2000.0;
/// How much warmer its centre is, in kelvin.
pub const WARMTH: f64 = 3.0;
/// A step lets a wave of this speed cross one cell.
const STEP_SPEED: f64 = 300.0;
const REPORTS: usize = 10;

pub struct Model {
    pub mesh: Mesh,
    state: Field,
    stage: Field,
    flux: Field,
    rate: Field,
    order: [Axis; 2],
}

/// Sums over all cells.
#[derive(Clone, Copy)]
pub struct Totals {
    pub mass: f64,
    pub energy: f64,
    /// The mean height of the warm air, in metres.
    pub height: f64,
}

#[acc::offload]
impl Model {
    pub fn warm_bubble(levels: isize) -> Self {
        let (columns, spacing) = (2 * levels, HEIGHT / levels as f64);
        let mesh = Mesh::new(levels, columns, spacing);
        let mut state = Field::zeros(levels, columns, HALO);
        #[acc::parallel_loop(collapse = 2)]
        for k in 0..levels {
            for i in 0..columns {
                let [z, x] = [k, i].map(|cell| (cell as f64 + 0.5) * spacing);
                let distance = ((x - HEIGHT).hypot(z - RADIUS) / RADIUS).min(1.0);
                let warmth = WARMTH * (distance * FRAC_PI_2).cos().powi(2);
                state[(HEAT, k, i)] = mesh.rest(k).density * warmth;
            }
        }
        Self {
            mesh,
            stage: state.clone(),
            state,
            flux: Field::zeros(levels + 1, columns + 1, 0),
            rate: Field::zeros(levels, columns, 0),
            order: [Axis::X, Axis::Z],
        }
    }

    /// Advances by `seconds`, and tells `report` the time and the totals now and then.
    pub fn run(&mut self, seconds: f64, mut report: impl FnMut(f64, Totals)) -> usize {
        let between_reports =
            (seconds * STEP_SPEED / self.mesh.spacing / REPORTS as f64).ceil() as usize;
        let steps = REPORTS * between_reports;
        let dt = seconds / steps as f64;
        #[acc::data(copy(self.state), create(self.stage, self.flux, self.rate), copyin(self.mesh))]
        for step in 1..=steps {
            self.step(dt);
            if step.is_multiple_of(between_reports) {
                report(step as f64 * dt, self.totals());
            }
        }
        steps
    }

    /// Three Runge-Kutta stages along each axis. The axes take turns to go first.
    fn step(&mut self, dt: f64) {
        for axis in self.order {
            for stages_left in [3, 2, 1] {
                let dt = dt / f64::from(stages_left);
                let from = if stages_left == 3 {
                    &mut self.state
                } else {
                    &mut self.stage
                };
                self.mesh.fill_halo(from, axis);
                self.mesh
                    .rates(from, &mut self.flux, &mut self.rate, axis, dt);
                #[acc::parallel_loop(collapse = 3, async)]
                for v in 0..VARIABLES {
                    for k in 0..self.mesh.levels {
                        for i in 0..self.mesh.columns {
                            self.stage[(v, k, i)] =
                                self.state[(v, k, i)] + dt * self.rate[(v, k, i)];
                        }
                    }
                }
            }
            std::mem::swap(&mut self.state, &mut self.stage);
        }
        self.order.reverse();
    }

    pub fn totals(&self) -> Totals {
        let (mut mass, mut energy, mut warmth, mut moment) = (0.0, 0.0, 0.0, 0.0);
        #[acc::parallel_loop(collapse = 2, reduction(+: mass, energy, warmth, moment))]
        for k in 0..self.mesh.levels {
            for i in 0..self.mesh.columns {
                let cell: [f64; VARIABLES] = std::array::from_fn(|v| self.state[(v, k, i)]);
                let (rest, height) = (self.mesh.rest(k), (k as f64 + 0.5) * self.mesh.spacing);
                let density = cell[DENSITY] + rest.density;
                let kinetic = 0.5 * (cell[MOMENTUM_X].powi(2) + cell[MOMENTUM_Z].powi(2)) / density;
                let excess = cell[HEAT] - THETA * cell[DENSITY];
                mass += density;
                energy +=
                    kinetic + internal_energy(cell[HEAT] + rest.heat) + density * GRAVITY * height;
                warmth += excess;
                moment += excess * height;
            }
        }
        Totals {
            mass,
            energy,
            height: moment / warmth,
        }
    }

    /// How much warmer a cell is than the air at rest, in kelvin.
    pub fn warmth(&self, k: isize, i: isize) -> f64 {
        let rest = self.mesh.rest(k);
        (self.state[(HEAT, k, i)] + rest.heat) / (self.state[(DENSITY, k, i)] + rest.density)
            - THETA
    }
}
