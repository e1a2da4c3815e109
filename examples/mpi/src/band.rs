//! One rank's rows of the plate.

use crate::plate::{self, mean_of_neighbours};
use mpi::Rank;
use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;
use std::ops::Range;

/// The queue of the rows that need no halo.
const INTERIOR: u32 = 1;
/// The queue of the halos, and of the two rows that read them.
const EDGES: u32 = 2;

pub struct Band<'a> {
    world: &'a SimpleCommunicator,
    /// The rows of the plate that this rank updates.
    pub rows: Range<usize>,
    width: usize,
    /// Those rows, with a halo row above and below.
    u: Vec<f64>,
}

/// Sends `edge` to a neighbour and takes its edge into `halo`.
fn exchange(world: &SimpleCommunicator, neighbour: Rank, edge: &[f64], halo: &mut [f64]) {
    let neighbour = world.process_at_rank(neighbour);
    send_receive_into(edge, &neighbour, halo, &neighbour);
}

#[acc::offload]
impl<'a> Band<'a> {
    pub fn new(world: &'a SimpleCommunicator, side: usize) -> Self {
        let first_row = |rank: Rank| 1 + side * rank as usize / world.size() as usize;
        let rows = first_row(world.rank())..first_row(world.rank() + 1);
        let width = side + 2;
        let cells = (rows.start - 1) * width..(rows.end + 1) * width;
        let u = cells.map(|at| plate::initial(at / width, at % width));
        Self {
            world,
            rows,
            width,
            u: u.collect(),
        }
    }

    /// Makes `sweeps` sweeps, and returns the largest change in the last of them.
    pub fn relax(&mut self, sweeps: usize) -> f64 {
        let (w, rows, rank) = (self.width, self.rows.len(), self.world.rank());
        let (first, last) = (w..2 * w, rows * w..(rows + 1) * w);
        let (mut next, mut halo) = (self.u.clone(), vec![0.0; w]);
        let mut change = 0.0f64;
        #[acc::data(copy(self.u), create(next))]
        {
            for _ in 0..sweeps {
                acc::update!(host(self.u[first.clone()], self.u[last.clone()]));

                #[acc::parallel_loop(collapse = 2, async(INTERIOR))]
                for j in 2..rows {
                    for i in 1..w - 1 {
                        next[j * w + i] = mean_of_neighbours(&self.u, j * w + i, w);
                    }
                }

                if rank > 0 {
                    exchange(self.world, rank - 1, &self.u[first.clone()], &mut halo);
                    self.u[..w].copy_from_slice(&halo);
                }
                if rank + 1 < self.world.size() {
                    exchange(self.world, rank + 1, &self.u[last.clone()], &mut halo);
                    self.u[last.end..].copy_from_slice(&halo);
                }
                acc::update!(device(self.u[..w], self.u[last.end..]), async(EDGES));

                #[acc::parallel_loop(async(EDGES))]
                for i in 1..w - 1 {
                    for j in [1, rows] {
                        next[j * w + i] = mean_of_neighbours(&self.u, j * w + i, w);
                    }
                }
                std::mem::swap(&mut self.u, &mut next);
            }

            #[acc::parallel_loop(reduction(max: change))]
            for at in first.start..last.end {
                change = change.max((self.u[at] - next[at]).abs());
            }
        }
        change
    }

    /// The rows of all ranks, on `root`.
    pub fn gather(&self, root: Rank) -> Option<Vec<f64>> {
        let own = &self.u[self.width..self.u.len() - self.width];
        if self.world.rank() != root {
            self.world.process_at_rank(root).send(own);
            return None;
        }
        let rows_of = |rank| match rank == root {
            true => own.to_vec(),
            false => self.world.process_at_rank(rank).receive_vec().0,
        };
        Some((0..self.world.size()).flat_map(rows_of).collect())
    }
}
