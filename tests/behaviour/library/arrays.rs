//! The methods of `ndarray` arrays, on a view that is neither contiguous nor in order.
#![cfg(feature = "ndarray")]

use super::slices::digest;
use crate::support::launches_without_warning;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, s};

fn grid() -> Array2<i32> {
    Array2::from_shape_fn((9, 8), |(j, i)| (j * j + 3 * i) as i32)
}

#[acc::routine]
fn read(a: ArrayView2<i32>, k: usize) -> [i32; 15] {
    [
        (a.dim().0 * 10 + a.dim().1) as i32,
        a.shape()[k % 2] as i32,
        (a.nrows() * 10 + a.ncols()) as i32,
        a.ndim() as i32,
        a.len() as i32,
        a.is_empty() as i32,
        a.get((k, k + 1)).map_or(-7, |x| *x),
        digest(a.row(k).iter().copied()),
        digest(a.column(k).iter().copied()),
        digest(a.t().iter().copied()),
        a.view()[[k, 1]],
        digest(a.indexed_iter().map(|((j, i), x)| (j * 7 + i) as i32 * x)),
        digest(a.rows().into_iter().map(|row| row[k])),
        digest(a.columns().into_iter().map(|column| column[k])),
        digest(a.outer_iter().map(|row| row[k])),
    ]
}

#[acc::routine]
fn change(mut a: ArrayViewMut2<i32>, b: ArrayView2<i32>) {
    a.row_mut(0).fill(1);
    a.column_mut(1).assign(&b.column(2));
    a.swap([0, 1], [2, 3]);
    if let Some(x) = a.get_mut([3, 3]) {
        *x = -4;
    }
    a.view_mut().iter_mut().for_each(|x| *x += 1);
    for ((j, i), x) in a.indexed_iter_mut() {
        *x += (j * i) as i32;
    }
    for mut row in a.rows_mut() {
        row[0] += row[1];
    }
    for mut column in a.columns_mut() {
        column[0] -= column[1];
    }
    for mut row in a.outer_iter_mut() {
        row[2] *= 2;
    }
}

#[test]
fn methods_that_read() {
    #[acc::offload]
    fn compare() {
        let grid = grid();
        let view = grid.slice(s![..;-2, 1..;2]);
        let mut got = vec![[0; 15]; 4];
        #[acc::parallel_loop]
        for k in 0..4 {
            got[k] = read(view, k);
        }
        assert_eq!(got, [0, 1, 2, 3].map(|k| read(view, k)));
    }
    launches_without_warning(compare);
}

#[acc::routine]
fn sums(a: &Array2<f32>, k: usize) -> [f32; 6] {
    let (row, column) = (a.row(k), a.column(k));
    [
        a.sum(),
        a.t().sum(),
        row.sum(),
        column.sum(),
        row.dot(&a.row(0)),
        row.dot(&column),
    ]
}

#[test]
fn sums_round_as_on_the_host() {
    #[acc::offload]
    fn compare() {
        let mut a = Array2::from_shape_fn((21, 21), |(j, i)| 1.0 / (1 + j * j + i) as f32);
        for axis in [0, 1, 0] {
            let mut got = vec![[0.0; 6]; 21];
            #[acc::parallel_loop]
            for k in 0..21 {
                got[k] = sums(&a, k);
            }
            assert_eq!(got, (0..21).map(|k| sums(&a, k)).collect::<Vec<_>>());
            a.invert_axis(Axis(axis));
        }
    }
    launches_without_warning(compare);
}

#[test]
fn methods_that_change() {
    #[acc::offload]
    fn compare() {
        let (mut got, mut want, other) = (grid(), grid(), grid());
        let source = other.slice(s![2..7, ..]);
        let mut view = got.slice_mut(s![..;-2, 1..;2]);
        #[acc::serial]
        {
            change(view.view_mut(), source);
        }
        change(want.slice_mut(s![..;-2, 1..;2]), source);
        assert_eq!(got, want);
    }
    launches_without_warning(compare);
}
