//! The geometry, and the finite-volume scheme along one axis.

use crate::field::{DENSITY, Field, HEAT, MOMENTUM_X, MOMENTUM_Z, VARIABLES};
use crate::physics::{GRAVITY, Rest, pressure};

/// How many cells the stencil reaches on each side of a face.
pub const HALO: isize = 2;
/// The strength of the viscosity that damps the shortest waves.
const DAMPING: f64 = 0.05 / 16.0;

#[derive(Clone, Copy, PartialEq, acc::DeviceType)]
pub enum Axis {
    X,
    Z,
}

/// Square cells, periodic from side to side, between the ground and a lid.
#[derive(acc::DeviceData)]
pub struct Mesh {
    pub levels: isize,
    pub columns: isize,
    /// The side of a cell, in metres.
    pub spacing: f64,
    centres: Vec<Rest>,
    faces: Vec<Rest>,
}

#[acc::offload]
impl Mesh {
    pub fn new(levels: isize, columns: isize, spacing: f64) -> Self {
        let at = |level: f64| Rest::at(level * spacing);
        Self {
            levels,
            columns,
            spacing,
            centres: (-HALO..levels + HALO).map(|k| at(k as f64 + 0.5)).collect(),
            faces: (0..=levels).map(|k| at(k as f64)).collect(),
        }
    }

    pub fn fill_halo(&self, state: &mut Field, axis: Axis) {
        let (levels, columns) = (self.levels, self.columns);
        if axis == Axis::X {
            #[acc::parallel_loop(collapse = 2, async)]
            for v in 0..VARIABLES {
                for k in 0..levels {
                    for h in 0..HALO {
                        state[(v, k, -1 - h)] = state[(v, k, columns - 1 - h)];
                        state[(v, k, columns + h)] = state[(v, k, h)];
                    }
                }
            }
            return;
        }
        let top = levels - 1;
        #[acc::parallel_loop(collapse = 2, async)]
        for v in 0..VARIABLES {
            for i in 0..columns {
                for (ghost, inner) in [(-2, 0), (-1, 0), (top + 1, top), (top + 2, top)] {
                    let thinning = self.rest(ghost).density / self.rest(inner).density;
                    state[(v, ghost, i)] = match v {
                        MOMENTUM_X => state[(v, inner, i)] * thinning,
                        MOMENTUM_Z => 0.0,
                        _ => state[(v, inner, i)],
                    };
                }
            }
        }
    }

    /// Finds how fast `state` changes by what flows along `axis`.
    pub fn rates(&self, state: &Field, flux: &mut Field, rate: &mut Field, axis: Axis, dt: f64) {
        let (dk, di, normal) = match axis {
            Axis::X => (0, 1, MOMENTUM_X),
            Axis::Z => (1, 0, MOMENTUM_Z),
        };
        let damping = DAMPING * self.spacing / dt;
        #[acc::parallel_loop(collapse = 2, async)]
        for k in 0..self.levels + dk {
            for i in 0..self.columns + di {
                let (mut mean, mut roughness) = ([0.0; VARIABLES], [0.0; VARIABLES]);
                for v in 0..VARIABLES {
                    let [a, b, c, d] = [-2, -1, 0, 1].map(|s| state[(v, k + s * dk, i + s * di)]);
                    mean[v] = (7.0 * (b + c) - (a + d)) / 12.0;
                    roughness[v] = d - a + 3.0 * (b - c);
                }
                let rest = match axis {
                    Axis::X => self.rest(k),
                    Axis::Z => self.faces[k as usize],
                };
                mean[DENSITY] += rest.density;
                mean[HEAT] += rest.heat;
                if axis == Axis::Z && (k == 0 || k == self.levels) {
                    (mean[MOMENTUM_Z], roughness[DENSITY]) = (0.0, 0.0);
                }
                let speed = mean[normal] / mean[DENSITY];
                let mut carried = mean.map(|it| it * speed);
                carried[normal] += pressure(mean[HEAT]) - rest.pressure;
                for v in 0..VARIABLES {
                    flux[(v, k, i)] = carried[v] + damping * roughness[v];
                }
            }
        }
        #[acc::parallel_loop(collapse = 3, async)]
        for v in 0..VARIABLES {
            for k in 0..self.levels {
                for i in 0..self.columns {
                    rate[(v, k, i)] = (flux[(v, k, i)] - flux[(v, k + dk, i + di)]) / self.spacing;
                    if axis == Axis::Z && v == MOMENTUM_Z {
                        rate[(v, k, i)] -= GRAVITY * state[(DENSITY, k, i)];
                    }
                }
            }
        }
    }
}

#[acc::routine]
impl Mesh {
    /// The air at rest in the middle of level `k`.
    pub fn rest(&self, k: isize) -> Rest {
        self.centres[(k + HALO) as usize]
    }
}
