//! The physics of one cell, in lattice units.

/// The speed of the stream.
pub const SPEED: f32 = 0.11;
/// Of the cylinder.
pub const DIAMETER: f32 = 23.0;
const REYNOLDS_NUMBER: f32 = 180.0;
const VISCOSITY: f32 = SPEED * DIAMETER / REYNOLDS_NUMBER;
const RELAXATION_RATE: f32 = 1.0 / (3.0 * VISCOSITY + 0.5);

/// How far each population moves in a step, as `(dy, dx)`.
pub const DIRECTIONS: [(isize, isize); 9] = [
    (0, 0),
    (0, 1),
    (1, 0),
    (0, -1),
    (-1, 0),
    (1, 1),
    (1, -1),
    (-1, -1),
    (-1, 1),
];
const OPPOSITE: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const WEIGHTS: [f32; 9] = {
    let (rest, axis, diagonal) = (4.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0);
    [
        rest, axis, axis, axis, axis, diagonal, diagonal, diagonal, diagonal,
    ]
};

/// How much fluid moves in each of the [`DIRECTIONS`].
pub type Cell = [f32; 9];

#[derive(Clone, Copy, acc::DeviceType)]
pub struct Fluid {
    pub density: f32,
    pub u: f32,
    pub v: f32,
}

pub const STREAM: Fluid = Fluid {
    density: 1.0,
    u: SPEED,
    v: 0.0,
};

#[acc::routine]
impl Fluid {
    pub fn of(cell: &Cell) -> Self {
        let density: f32 = cell.iter().sum();
        let (mut u, mut v) = (0.0, 0.0);
        for (population, (dy, dx)) in cell.iter().zip(DIRECTIONS) {
            u += population * dx as f32;
            v += population * dy as f32;
        }
        let (u, v) = (u / density, v / density);
        Self { density, u, v }
    }

    pub fn equilibrium(self) -> Cell {
        let at_rest = 1.0 - 1.5 * (self.u * self.u + self.v * self.v);
        std::array::from_fn(|q| {
            let (dy, dx) = DIRECTIONS[q];
            let along = self.u * dx as f32 + self.v * dy as f32;
            WEIGHTS[q] * self.density * (at_rest + along * (3.0 + 4.5 * along))
        })
    }
}

/// What leaves a cell, given what arrived: a solid sends it back, and a fluid relaxes it.
#[acc::routine]
pub fn collide(cell: &Cell, is_solid: bool) -> Cell {
    if is_solid {
        return OPPOSITE.map(|q| cell[q]);
    }
    let equilibrium = Fluid::of(cell).equilibrium();
    std::array::from_fn(|q| cell[q] + RELAXATION_RATE * (equilibrium[q] - cell[q]))
}
