//! The same time steps in plain Rust, streaming whole planes at once.

use crate::lattice::{DIRECTIONS, collide};
use ndarray::{Array2, Array3, Axis, Zip, aview1, s};

pub fn run(start: &Array3<f32>, solid: &Array2<bool>, steps: usize) -> Array3<f32> {
    let (_, height, width) = start.dim();
    let (last_y, last_x) = (height as isize - 1, width as isize - 1);
    let mut populations = start.clone();
    for _ in 0..steps {
        for (mut plane, (dy, dx)) in populations.outer_iter_mut().zip(DIRECTIONS) {
            let upstream = s![1 - dy..last_y - dy, 1 - dx..last_x - dx];
            let arriving = plane.slice(upstream).to_owned();
            plane.slice_mut(s![1..last_y, 1..last_x]).assign(&arriving);
        }
        let mut inside = populations.slice_mut(s![.., 1..last_y, 1..last_x]);
        Zip::from(inside.lanes_mut(Axis(0)))
            .and(solid.slice(s![1..last_y, 1..last_x]))
            .for_each(|mut cell, &is_solid| {
                let leaving = collide(&std::array::from_fn(|q| cell[q]), is_solid);
                cell.assign(&aview1(&leaving));
            });
    }
    populations
}
