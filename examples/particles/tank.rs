//! Weakly compressible smoothed-particle hydrodynamics, in metres and seconds. Water's density is 1.

use crate::vector::Vector;
use acc::{Managed, Rng};
use std::f32::consts::PI;
use std::ops::Range;

pub const SIZE: Vector = Vector { x: 2.0, y: 1.4 };
pub const SPACING: f32 = 0.0125;
/// How many particles wide and high the water starts.
const BLOCK: (usize, usize) = (48, 72);
/// The distance up to which particles feel each other, and the side of a cell.
const REACH: f32 = 2.6 * SPACING;
/// A border of empty cells lies around the tank.
const COLUMNS: usize = (SIZE.x / REACH) as usize + 3;
const ROWS: usize = (SIZE.y / REACH) as usize + 3;
const GRAVITY: f32 = 9.81;
const SOUND: f32 = 22.0;
const VISCOSITY: f32 = 0.04 * SOUND * REACH / 2.0;
const TIME_STEP: f32 = 2.5e-4;
/// The walls are springs.
const STIFFNESS: f32 = 1e6;

#[derive(Clone, Copy, acc::DeviceType)]
pub struct Particle {
    pub at: Vector,
    pub velocity: Vector,
}

pub struct Tank {
    pub particles: Managed<Vec<Particle>>,
    pub densities: Managed<Vec<f32>>,
    accelerations: Managed<Vec<Vector>>,
    /// For each cell, how many particles it has and which is its first.
    counts: Managed<Vec<u32>>,
    starts: Managed<Vec<u32>>,
}

/// What the water does as a whole.
pub struct Survey {
    pub front: f32,
    /// The mean velocity.
    pub flow: Vector,
    pub top_speed: f32,
    pub energy: f32,
}

#[acc::routine]
fn cell(at: Vector) -> usize {
    let place = |x: f32, cells: usize| ((x / REACH) as usize + 1).min(cells - 2);
    place(at.y, ROWS) * COLUMNS + place(at.x, COLUMNS)
}

/// The particles in the three cells of one of the three rows around `at`.
#[acc::routine]
fn neighbours(starts: &[u32], at: Vector, row: usize) -> Range<usize> {
    let middle = cell(at) + row * COLUMNS - COLUMNS;
    starts[middle - 1] as usize..starts[middle + 2] as usize
}

/// Wendland's kernel, times a particle's mass.
const PEAK: f32 = 7.0 / PI * (SPACING / REACH) * (SPACING / REACH);

/// What a particle adds to the density at this offset from it.
#[acc::routine]
pub fn weight(offset: Vector) -> f32 {
    let q = (offset.length() / REACH).min(1.0);
    PEAK * (1.0 - q).powi(4) * (1.0 + 4.0 * q)
}

#[acc::routine]
fn gradient(offset: Vector) -> Vector {
    offset * (-20.0 * PEAK / (REACH * REACH) * (1.0 - offset.length() / REACH).powi(3))
}

/// The pressure over the square of the density.
#[acc::routine]
fn stress(density: f32) -> f32 {
    SOUND * SOUND * (density - 1.0).max(0.0) / (density * density)
}

#[acc::routine]
fn push_of_walls(x: f32, size: f32) -> f32 {
    STIFFNESS * (x.clamp(0.0, size) - x)
}

#[acc::offload]
impl Tank {
    pub fn new() -> Self {
        let count = BLOCK.0 * BLOCK.1;
        #[acc::parallel_loop]
        let particles: Vec<_> = (0..count)
            .map(|i| {
                let mut random = Rng::new(2026, i as u64);
                let mut place = |step: usize| (step as f32 + 0.02 * random.f32()) * SPACING * 1.02;
                let at = Vector {
                    x: place(i % BLOCK.0),
                    y: place(i / BLOCK.0),
                };
                Particle {
                    at,
                    velocity: Vector::default(),
                }
            })
            .collect();
        Self {
            particles: Managed::new(particles),
            densities: Managed::new(vec![1.0; count]),
            accelerations: Managed::new(vec![Vector::default(); count]),
            counts: Managed::new(vec![0; ROWS * COLUMNS]),
            starts: Managed::new(vec![0; ROWS * COLUMNS + 1]),
        }
    }

    fn sort_into_cells(&mut self) {
        #[acc::kernels]
        {
            self.particles.sort_by_key(|particle| cell(particle.at));
            self.counts.fill(0);
        }
        #[acc::parallel_loop]
        for particle in self.particles.iter() {
            #[acc::atomic]
            self.counts[cell(particle.at)] += 1;
        }
        let mut through = 0;
        #[acc::parallel_loop(scan(+: through))]
        for c in 0..ROWS * COLUMNS {
            through += self.counts[c];
            self.starts[c + 1] = through;
        }
    }

    pub fn find_densities(&mut self) {
        self.sort_into_cells();
        #[acc::parallel_loop]
        for (density, own) in self.densities.iter_mut().zip(self.particles.iter()) {
            *density = 0.0;
            for row in 0..3 {
                for other in &self.particles[neighbours(&self.starts, own.at, row)] {
                    *density += weight(own.at - other.at);
                }
            }
        }
    }

    pub fn step(&mut self) {
        self.find_densities();
        #[acc::parallel_loop]
        for i in 0..self.particles.len() {
            let (own, density) = (self.particles[i], self.densities[i]);
            let mut sum = Vector {
                x: push_of_walls(own.at.x, SIZE.x),
                y: push_of_walls(own.at.y, SIZE.y) - GRAVITY,
            };
            for row in 0..3 {
                for j in neighbours(&self.starts, own.at, row) {
                    let (other, offset) = (self.particles[j], own.at - self.particles[j].at);
                    let square = offset.dot(offset);
                    if square < REACH * REACH {
                        let closing = (other.velocity - own.velocity).dot(offset).max(0.0);
                        let friction = VISCOSITY * closing / (square + 0.01 * SPACING * SPACING);
                        sum += gradient(offset)
                            * -(stress(density) + stress(self.densities[j]) + friction);
                    }
                }
            }
            self.accelerations[i] = sum;
        }
        #[acc::parallel_loop]
        for (particle, &acceleration) in self.particles.iter_mut().zip(self.accelerations.iter()) {
            particle.velocity += acceleration * TIME_STEP;
            particle.at += particle.velocity * TIME_STEP;
        }
    }

    pub fn survey(&self) -> Survey {
        let (mut front, mut flow, mut top_speed, mut energy) =
            (0.0f32, Vector::default(), 0.0f32, 0.0);
        #[acc::parallel_loop(reduction(+: flow, energy), reduction(max: front, top_speed))]
        for &Particle { at, velocity } in self.particles.iter() {
            front = front.max(at.x);
            flow += velocity;
            top_speed = top_speed.max(velocity.length());
            energy += 0.5 * velocity.dot(velocity) + GRAVITY * at.y;
        }
        let flow = flow * (self.particles.len() as f32).recip();
        Survey {
            front,
            flow,
            top_speed,
            energy,
        }
    }

    /// Where the particles are that have left the body of the water.
    pub fn spray(&self) -> Vec<Vector> {
        let mut drops = Vec::new();
        #[acc::parallel_loop]
        for (particle, &density) in self.particles.iter().zip(self.densities.iter()) {
            if density < 0.5 {
                drops.push(particle.at);
            }
        }
        drops
    }
}
