//! Solves for the temperature in a block of two materials, by conjugate gradients on a sparse matrix.
//!
//! A solver is a struct with small methods, and no block of code encloses its life. C pairs
//! `enter data` with `exit data` for each field, and must `update` before the host looks:
//!
//! ```c
//! #pragma acc enter data copyin(a[:1], a->starts[:n + 1], a->columns[:nnz], a->values[:nnz])
//!
//! #pragma acc parallel loop gang present(a, x, y)
//! for (int row = 0; row < n; row++) {
//!     double sum = 0;
//!     #pragma acc loop vector reduction(+: sum)
//!     for (int k = a->starts[row]; k < a->starts[row + 1]; k++) ..
//! ```
//!
//! Here the fields are `Managed`, so there is no data directive at all, and one source serves `f32`
//! and `f64`:
//!
//! ```text
//! struct Csr<T> { starts: Managed<Vec<usize>>, columns: Managed<Vec<u32>>, values: Managed<Vec<T>> }
//!
//! #[acc::parallel_loop(gang)]
//! for row in 0..y.len() {
//!     let mut sum = T::zero();
//!     #[acc::for_loop(vector, reduction(+: sum))]
//!     for k in self.starts[row]..self.starts[row + 1] { .. }
//! ```
//!
//! The tempting mistake is to store half of a symmetric matrix and scatter the other half. Two rows
//! then add into one element, which C compiles and acc refuses:
//!
//! ```text
//! y[columns[k] as usize] += values[k] * x[row];  // error: iterations of the parallel loop over
//!                                                // `row` may write the same `y[columns[k] as _]`
//! ```

use acc::Managed;
use num_traits::{Float, NumAssign};
use std::time::Instant;

/// Cells along each edge of the block.
const SIDE: usize = 64;
const MOST_STEPS: usize = 2000;

trait Real: Float + NumAssign + acc::DeviceType {}
impl Real for f32 {}
impl Real for f64 {}

/// A square matrix in compressed sparse rows.
struct Csr<T> {
    starts: Managed<Vec<usize>>,
    columns: Managed<Vec<u32>>,
    values: Managed<Vec<T>>,
}

#[acc::offload]
impl<T: Real> Csr<T> {
    fn from_rows(rows: &[Row]) -> Self {
        let (mut starts, mut columns, mut values) = (vec![0], vec![], vec![]);
        for row in rows {
            for &(column, value) in row {
                columns.push(column as u32);
                values.push(T::from(value).unwrap());
            }
            starts.push(columns.len());
        }
        Self {
            starts: Managed::new(starts),
            columns: Managed::new(columns),
            values: Managed::new(values),
        }
    }

    /// `y = A x`
    fn multiply(&self, x: &[T], y: &mut [T]) {
        #[acc::parallel_loop(gang)]
        for row in 0..y.len() {
            let mut sum = T::zero();
            #[acc::for_loop(vector, reduction(+: sum))]
            for k in self.starts[row]..self.starts[row + 1] {
                sum += self.values[k] * x[self.columns[k] as usize];
            }
            y[row] = sum;
        }
    }

    fn inverse_diagonal(&self) -> Managed<Vec<T>> {
        let mut inverse = Managed::new(vec![T::one(); self.starts.len() - 1]);
        #[acc::parallel_loop]
        for (row, inverse) in inverse.iter_mut().enumerate() {
            let mut entries = self.starts[row]..self.starts[row + 1];
            if let Some(k) = entries.find(|&k| self.columns[k] as usize == row) {
                *inverse = self.values[k].recip();
            }
        }
        inverse
    }
}

#[acc::offload]
fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    let mut sum = T::zero();
    #[acc::parallel_loop(reduction(+: sum))]
    for (&a, &b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}

/// Conjugate gradients, preconditioned with the diagonal.
struct Solver<T> {
    matrix: Csr<T>,
    preconditioner: Managed<Vec<T>>,
    solution: Managed<Vec<T>>,
    residual: Managed<Vec<T>>,
    direction: Managed<Vec<T>>,
    /// The matrix times the direction.
    product: Managed<Vec<T>>,
}

#[acc::offload]
impl<T: Real> Solver<T> {
    fn new(matrix: Csr<T>, right_side: Vec<T>) -> Self {
        let zeros = || Managed::new(vec![T::zero(); right_side.len()]);
        Self {
            preconditioner: matrix.inverse_diagonal(),
            matrix,
            solution: zeros(),
            direction: zeros(),
            product: zeros(),
            residual: Managed::new(right_side),
        }
    }

    /// Moves along the direction, and returns the residual's preconditioned square.
    fn advance(&mut self, distance: T) -> T {
        let mut square = T::zero();
        #[acc::parallel_loop(reduction(+: square))]
        for i in 0..self.solution.len() {
            self.solution[i] += distance * self.direction[i];
            self.residual[i] -= distance * self.product[i];
            square += self.preconditioner[i] * self.residual[i].powi(2);
        }
        square
    }

    fn turn(&mut self, kept: T) {
        #[acc::parallel_loop]
        for (i, direction) in self.direction.iter_mut().enumerate() {
            *direction = self.preconditioner[i] * self.residual[i] + kept * *direction;
        }
    }

    /// Shrinks the residual by `tolerance`, and returns how many steps that took.
    fn solve(&mut self, tolerance: T) -> Option<usize> {
        let first = self.advance(T::zero());
        let (mut square, mut previous) = (first, first);
        for step in 0..MOST_STEPS {
            if square.sqrt() <= tolerance * first.sqrt() {
                return Some(step);
            }
            self.turn(square / previous);
            self.matrix.multiply(&self.direction, &mut self.product);
            previous = square;
            square = self.advance(square / dot(&self.direction, &self.product));
        }
        None
    }
}

/// The columns and values of one row's entries.
type Row = Vec<(usize, f64)>;

fn coordinates(cell: usize) -> [usize; 3] {
    [cell % SIDE, cell / SIDE % SIDE, cell / (SIDE * SIDE)]
}

/// A ball in the middle conducts twenty times as well as the rest.
fn conductivity(cell: usize) -> f64 {
    let squares = coordinates(cell).map(|x| x.abs_diff(SIDE / 2).pow(2));
    let in_ball = squares.iter().sum::<usize>() < (SIDE / 4).pow(2);
    if in_ball { 20.0 } else { 1.0 }
}

/// The heat that leaves a cell through its six faces, with the outside held at zero.
fn heat_balance(cell: usize) -> Row {
    let own = conductivity(cell);
    let (mut row, mut diagonal) = (vec![], 0.0);
    for (x, stride) in coordinates(cell).into_iter().zip([1, SIDE, SIDE * SIDE]) {
        let below = (x > 0).then(|| cell - stride);
        let above = (x + 1 < SIDE).then(|| cell + stride);
        for neighbour in [below, above] {
            let face = 2.0 / (own.recip() + neighbour.map_or(own, conductivity).recip());
            row.extend(neighbour.map(|neighbour| (neighbour, -face)));
            diagonal += face;
        }
    }
    row.push((cell, diagonal));
    row
}

/// Makes the right side from `expected` in plain Rust, and checks that the solver gets back to it.
fn recover<T: Real>(rows: &[Row], expected: &[f64], tolerance: f64) {
    let times_expected = |row: &Row| row.iter().map(|&(at, a)| a * expected[at]).sum::<f64>();
    let right_side = rows.iter().map(|row| T::from(times_expected(row)).unwrap());
    let mut solver = Solver::new(Csr::from_rows(rows), right_side.collect());

    let start = Instant::now();
    let steps = solver.solve(T::from(tolerance).unwrap());
    let time = start.elapsed();

    let steps = steps.expect("the solver should converge");
    let mut worst = 0.0;
    for (got, expected) in solver.solution.iter().zip(expected) {
        let error = (got.to_f64().unwrap() - expected).abs();
        assert!(error < 1e3 * tolerance, "a cell is off by {error:e}");
        worst = error.max(worst);
    }
    let (name, device) = (std::any::type_name::<T>(), acc::device_type());
    println!("{name}: {steps} steps in {time:.2?} on {device}, largest error {worst:.1e}");
}

fn main() {
    let rows: Vec<Row> = (0..SIDE.pow(3)).map(heat_balance).collect();
    let entries: usize = rows.iter().map(Vec::len).sum();
    println!("{} unknowns, {entries} entries", rows.len());

    let temperature = |cell| {
        let [x, y, z] = coordinates(cell).map(|x| x as f64 / SIDE as f64);
        (7.0 * x).sin() * (5.0 * y).cos() + z * z
    };
    let expected: Vec<f64> = (0..rows.len()).map(temperature).collect();
    recover::<f32>(&rows, &expected, 1e-6);
    recover::<f64>(&rows, &expected, 1e-11);
}
