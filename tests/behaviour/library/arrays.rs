//! The methods of `ndarray` arrays, on a view that is neither contiguous nor in order.
#![cfg(feature = "ndarray")]

use super::slices::digest;
use crate::support::launches_without_warning;
use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut2, Axis, s};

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
        row -= &b.slice(s![1, ..4]);
    }
    a.index_axis_mut(Axis(1), 2).scaled_add(3, &b.column(0));
    a.slice_mut(s![1.., 2..]).mapv_inplace(|x| x % 7);
    a.diag_mut().map_inplace(|x| *x += 5);
    a.zip_mut_with(&b.slice(s![.., ..1]), |x, y| *x ^= y);
    a.lanes_mut(Axis(0))
        .into_iter()
        .for_each(|mut lane| lane *= 3);
    a.axis_iter_mut(Axis(1))
        .for_each(|mut line| line[0] += line[1]);
    a.row_mut(1)
        .exact_chunks_mut(3)
        .into_iter()
        .for_each(|mut block| block[2] += 1);
    a.axis_chunks_iter_mut(Axis(1), 3)
        .for_each(|mut slab| slab[[0, 0]] += 9);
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

#[acc::routine]
fn views(a: ArrayView2<i32>, k: usize) -> [i32; 13] {
    let (axis, corner) = (Axis(k % 2), |block: ArrayView2<i32>| {
        block[[0, 0]] + 100 * block.sum()
    });
    [
        a.len_of(axis) as i32 + 10 * a.is_square() as i32,
        a.first().unwrap() - a.last().unwrap(),
        digest(a.index_axis(axis, k).iter().copied()),
        digest(a.diag().iter().copied()),
        digest(a.slice(s![k, 1..]).iter().copied()),
        digest(a.slice(s![1..-1, ..=k]).iter().copied()),
        digest(a.slice(s![k + 1..2, -1]).iter().copied()),
        digest(a.lanes(axis).into_iter().map(|lane| lane[k])),
        digest(a.axis_iter(axis).map(|line| line[k])),
        digest(a.windows((2, k + 1)).into_iter().map(corner)),
        digest(a.row(0).exact_chunks(k + 1).into_iter().map(|it| it[k])),
        digest(a.axis_chunks_iter(Axis(0), k + 1).map(corner)),
        // SAFETY: `k` is below both extents.
        unsafe { *a.uget([k, 1]) },
    ]
}

#[acc::routine]
fn computed(a: &Array2<f64>, k: usize) -> [f64; 15] {
    let (row, column) = (a.row(k), a.column(k));
    let mut total = 0.0;
    row.for_each(|x| total += x);
    let mut own = row.to_owned();
    own += &column;
    own *= 0.3;
    own[k] = 7.0;
    [
        total,
        own.mean().unwrap(),
        row.fold(1.0, |product, x| product * x),
        (&row - &column).mapv(|gap| gap * gap).sum(),
        (2.0 * &row / &column + 1.0).dot(&own),
        (1.0 / -&row).abs().sqrt().pow2().powi(2).sum(),
        (&row * &a.slice(s![0, ..1]))
            .map(|x| x + 1.0)
            .mapv_into(f64::recip)[k],
        (row.exp().ln().sum() * 1e6).round(),
        column.to_vec().iter().rev().sum(),
        (&a.slice(s![1..4, ..]) * &column - &a.slice(s![..3, k..=k])).sum(),
        a.dot(&column)[k] - row.dot(a)[1],
        row.var(1.0) + column.std(0.0) + (row.powf(1.5)[0] * 1e6).round(),
        (Array2::<f64>::ones((2, 2)) + ndarray::arr1(&[total, 2.0]))[[1, 0]],
        Array2::from_shape_fn((3, k + 1), |(j, i)| a[[i, j]])[[2, k]]
            + Array1::from_vec(vec![1.0, total]).dot(&ArrayView1::from(&[2.0, 3.0][..])),
        *row.slice(s![k]).into_scalar(),
    ]
}

#[test]
fn views_and_new_arrays() {
    #[acc::offload]
    fn compare() {
        let (grid, a) = (
            grid(),
            Array2::from_shape_fn((11, 11), |(j, i)| 1.0 / (1 + j * j + i) as f64),
        );
        let view = grid.slice(s![..;-2, 1..;2]);
        let mut got = vec![([0; 13], [0.0; 15]); 4];
        #[acc::parallel_loop]
        for k in 0..4 {
            got[k] = (views(view, k), computed(&a, k));
        }
        assert_eq!(got, [0, 1, 2, 3].map(|k| (views(view, k), computed(&a, k))));
    }
    launches_without_warning(compare);
}

#[test]
fn parallel_loops_go_over_parts() {
    #[acc::offload]
    fn compare() {
        let (mut got, mut want, source) = (grid(), grid(), grid());
        #[acc::parallel_loop]
        for mut column in got.axis_iter_mut(Axis(1)) {
            column += &source.column(2);
        }
        want += &source.slice(s![.., 2..3]);
        #[acc::parallel_loop]
        for (k, mut block) in got.exact_chunks_mut((4, 3)).into_iter().enumerate() {
            block *= k as i32;
        }
        (0..)
            .zip(want.exact_chunks_mut((4, 3)))
            .for_each(|(k, mut block)| block *= k);
        #[acc::parallel_loop]
        for (k, mut slab) in got.axis_chunks_iter_mut(Axis(0), 4).enumerate() {
            slab -= k as i32;
        }
        (0..)
            .zip(want.axis_chunks_iter_mut(Axis(0), 4))
            .for_each(|(k, mut slab)| slab -= k);
        let mut inner = got.slice_mut(s![1..8, 1..7]);
        #[acc::parallel_loop]
        for (x, window) in inner.iter_mut().zip(source.windows((3, 3))) {
            *x += window.sum();
        }
        let mut inner = want.slice_mut(s![1..8, 1..7]);
        inner
            .iter_mut()
            .zip(source.windows((3, 3)))
            .for_each(|(x, window)| *x += window.sum());
        assert_eq!(got, want);
    }
    launches_without_warning(compare);
}

#[test]
fn the_number_of_axes_need_not_be_written() {
    #[derive(acc::DeviceData)]
    struct Field<T, D: ndarray::Dimension> {
        cells: ndarray::Array<T, D>,
    }
    #[acc::offload]
    fn double<D: ndarray::Dimension>(field: &mut Field<i32, D>) {
        #[acc::parallel_loop]
        for x in field.cells.iter_mut() {
            *x *= 2;
        }
    }
    fn compare<D: ndarray::Dimension>(cells: ndarray::Array<i32, D>) {
        let want = &cells * 2;
        let mut field = Field { cells };
        double(&mut field);
        assert_eq!(field.cells, want);
    }
    launches_without_warning(|| {
        compare(grid());
        compare(grid().into_dyn());
        compare(grid().row(1).to_owned().into_dyn());
    });
}

#[test]
fn a_loop_takes_a_mutable_view_by_value() {
    #[acc::offload]
    fn compare() {
        let mut got = grid();
        let (upper, lower) = got.view_mut().split_at(Axis(0), 4);
        #[acc::parallel_loop]
        for x in upper {
            *x = 1;
        }
        #[acc::parallel_loop]
        ndarray::Zip::from(lower)
            .and(grid().slice(s![4.., ..]))
            .for_each(|x, y| *x -= y);
        assert_eq!(got.sum(), 32);
    }
    launches_without_warning(compare);
}

#[test]
fn a_long_list_of_vectors_is_packed() {
    #[acc::offload]
    fn compare() {
        let mut got = Vec::from_iter((0..40).map(|k| Array1::from_iter(0..k % 5)));
        let want = Vec::from_iter(got.iter().map(|it| it + it.sum()));
        #[acc::parallel_loop]
        for vector in &mut got {
            let sum = vector.sum();
            *vector += sum;
        }
        assert_eq!(got, want);
    }
    launches_without_warning(compare);
}
