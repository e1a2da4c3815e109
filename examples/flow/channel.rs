//! The grid and its time loop. Every directive of the example is here.

use crate::lattice::{self, Cell, DIAMETER, DIRECTIONS, Fluid, SPEED, STREAM};
use ndarray::{Array2, Array3};

/// How many times a run reports its progress.
const REPORTS: usize = 10;

/// The force on the cylinder, as coefficients.
pub struct Force {
    pub drag: f32,
    pub lift: f32,
}

/// A stream around a cylinder. The outermost cells never change: they are the stream far away.
pub struct Channel {
    /// Indexed by direction, row and column, so that neighbouring threads read neighbouring values.
    pub populations: Array3<f32>,
    next: Array3<f32>,
    pub solid: Array2<bool>,
}

/// The row and column from which population `q` arrives.
#[acc::routine]
fn upstream(q: usize, y: usize, x: usize) -> (usize, usize) {
    let (dy, dx) = DIRECTIONS[q];
    (y.wrapping_add_signed(-dy), x.wrapping_add_signed(-dx))
}

#[acc::offload]
impl Channel {
    pub fn new(height: usize, width: usize) -> Self {
        let (centre_y, centre_x) = (height as f32 / 2.0, 2.5 * DIAMETER);
        let distance = |y: usize, x: usize, x0: f32| (y as f32 - centre_y).hypot(x as f32 - x0);
        let solid = Array2::from_shape_fn((height, width), |(y, x)| {
            distance(y, x, centre_x) < DIAMETER / 2.0
        });
        // A sideways gust behind the cylinder starts the shedding early.
        let populations = Array3::from_shape_fn((9, height, width), |(q, y, x)| {
            let from_gust = distance(y, x, centre_x + DIAMETER) / DIAMETER;
            let v = SPEED * (-from_gust * from_gust).exp();
            Fluid { v, ..STREAM }.equilibrium()[q]
        });
        Self {
            next: populations.clone(),
            populations,
            solid,
        }
    }

    pub fn run(&mut self, steps: usize, mut report: impl FnMut(usize, Force)) {
        #[acc::data(copy(self.populations, self.next), copyin(self.solid))]
        for step in 1..=steps {
            self.stream_and_collide();
            std::mem::swap(&mut self.populations, &mut self.next);
            if step % steps.div_ceil(REPORTS) == 0 || step == steps {
                report(step, self.force());
            }
        }
    }

    fn stream_and_collide(&mut self) {
        let (height, width) = self.solid.dim();
        #[acc::parallel_loop(collapse = 2)]
        for y in 1..height - 1 {
            for x in 1..width - 1 {
                let arrived: Cell = std::array::from_fn(|q| {
                    let (from_y, from_x) = upstream(q, y, x);
                    self.populations[[q, from_y, from_x]]
                });
                let leaving = lattice::collide(&arrived, self.solid[[y, x]]);
                for (q, population) in leaving.into_iter().enumerate() {
                    self.next[[q, y, x]] = population;
                }
            }
        }
    }

    /// Sums the momentum of what is about to bounce off the cylinder.
    fn force(&self) -> Force {
        let (height, width) = self.solid.dim();
        let (mut drag, mut lift) = (0.0, 0.0);
        #[acc::parallel_loop(collapse = 2, reduction(+: drag, lift))]
        for y in 1..height - 1 {
            for x in 1..width - 1 {
                if !self.solid[[y, x]] {
                    continue;
                }
                for (q, (dy, dx)) in DIRECTIONS.into_iter().enumerate() {
                    let (from_y, from_x) = upstream(q, y, x);
                    if !self.solid[[from_y, from_x]] {
                        let momentum = 2.0 * self.populations[[q, from_y, from_x]];
                        drag += momentum * dx as f32;
                        lift += momentum * dy as f32;
                    }
                }
            }
        }
        let scale = 0.5 * SPEED * SPEED * DIAMETER;
        Force {
            drag: drag / scale,
            lift: lift / scale,
        }
    }

    /// How fast the fluid turns, in units of the stream's speed over the diameter.
    pub fn vorticity(&self) -> Array2<f32> {
        let (height, width) = self.solid.dim();
        let mut vorticity = Array2::zeros((height, width));
        #[acc::parallel_loop(collapse = 2)]
        for y in 1..height - 1 {
            for x in 1..width - 1 {
                let at = |y, x| match self.solid[[y, x]] {
                    true => Fluid { u: 0.0, ..STREAM },
                    false => Fluid::of(&std::array::from_fn(|q| self.populations[[q, y, x]])),
                };
                let curl = (at(y, x + 1).v - at(y, x - 1).v) - (at(y + 1, x).u - at(y - 1, x).u);
                vorticity[[y, x]] = 0.5 * curl * DIAMETER / SPEED;
            }
        }
        vorticity
    }
}
