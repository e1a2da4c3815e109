//! A grid type that owns its array.

use std::ops::{Index, IndexMut};

/// The variables, as differences from the air at rest.
pub const DENSITY: usize = 0;
pub const MOMENTUM_X: usize = 1;
pub const MOMENTUM_Z: usize = 2;
/// Density times potential temperature.
pub const HEAT: usize = 3;
pub const VARIABLES: usize = 4;

/// A variable, a level and a column.
type At = (usize, isize, isize);

/// All variables on a grid, whose levels and columns count from `-halo`.
#[derive(Clone, acc::DeviceData)]
pub struct Field {
    values: Vec<f64>,
    levels: isize,
    columns: isize,
    halo: isize,
}

impl Field {
    pub fn zeros(levels: isize, columns: isize, halo: isize) -> Self {
        let (levels, columns) = (levels + 2 * halo, columns + 2 * halo);
        Self {
            values: vec![0.0; VARIABLES * (levels * columns) as usize],
            levels,
            columns,
            halo,
        }
    }

    #[acc::routine]
    fn position(&self, (v, k, i): At) -> usize {
        ((v as isize * self.levels + k + self.halo) * self.columns + i + self.halo) as usize
    }
}

#[acc::routine]
impl Index<At> for Field {
    type Output = f64;

    fn index(&self, at: At) -> &f64 {
        &self.values[self.position(at)]
    }
}

#[acc::routine]
impl IndexMut<At> for Field {
    fn index_mut(&mut self, at: At) -> &mut f64 {
        let position = self.position(at);
        &mut self.values[position]
    }
}
