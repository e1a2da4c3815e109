//! Resident `ndarray` arrays.

use super::moves;
use acc::Managed;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, s};

const SHAPE: (usize, usize) = (30, 40);
const BYTES: usize = SHAPE.0 * SHAPE.1 * size_of::<i64>();

#[acc::parallel_loop(collapse(2), present(from, to))]
fn add(from: ArrayView2<i64>, mut to: ArrayViewMut2<i64>) {
    for j in 0..SHAPE.0 {
        for i in 0..SHAPE.1 {
            to[[j, i]] += from[[j, i]];
        }
    }
}

#[test]
#[acc::offload]
fn views_are_lent_and_elements_move_alone() {
    moves(2 * BYTES + 2 * 8, BYTES + 3 * 16, || {
        let from = Managed::new(Array2::from_elem(SHAPE, 1));
        let mut to = Array2::zeros(SHAPE.f());
        to.invert_axis(Axis(1));
        #[acc::data(copy(to))]
        for step in 0..4 {
            add(from.view(), to.view_mut());
            if step < 3 {
                assert_eq!(to[(5, 7)], step + 1);
                if step < 2 {
                    to[[20, 3]] += 10;
                } else {
                    assert_eq!(to[[20, 3]], 23);
                }
            }
        }
        assert_eq!((to[[20, 3]], to.sum()), (24, 4 * 1200 + 20));
    });
}

#[test]
#[acc::offload]
fn a_view_parameter_may_be_swapped_or_narrowed() {
    #[acc::offload]
    fn bounce<'a>(mut a: ArrayViewMut2<'a, i64>, mut b: ArrayViewMut2<'a, i64>) {
        for _ in 0..3 {
            add(a.view(), b.view_mut());
            std::mem::swap(&mut a, &mut b);
        }
        a.slice_collapse(ndarray::s![10.., ..]);
        a[[0, 0]] += 100;
    }
    let (mut a, mut b) = (Array2::ones(SHAPE), Array2::zeros(SHAPE));
    #[acc::data(copy(a, b))]
    {
        bounce(a.view_mut(), b.view_mut());
        add(b.view(), a.view_mut());
    }
    assert_eq!((a[[0, 0]], a[[10, 0]], b[[10, 0]]), (5, 105, 103));
}

#[test]
#[acc::offload]
fn a_transposed_view_leaves_the_owner_its_axes() {
    #[acc::offload]
    fn add_transposed(from: ArrayView2<i64>, mut to: ArrayViewMut2<i64>) {
        to.swap_axes(0, 1);
        add(from, to);
    }
    let from = Array2::from_shape_fn(SHAPE, |(j, i)| (100 * j + i) as i64);
    let mut to = Array2::zeros((SHAPE.1, SHAPE.0));
    #[acc::data(copyin(from), copy(to))]
    {
        add_transposed(from.view(), to.view_mut());
        assert_eq!(to[[7, 5]], 507);
    }
}

#[acc::parallel_loop(collapse(2))]
fn number(mut part: ArrayViewMut2<i64>) {
    for j in 0..part.nrows() {
        for i in 0..part.ncols() {
            part[[j, i]] = (100 * j + i) as i64;
        }
    }
}

#[test]
#[acc::offload]
fn a_kernel_works_on_a_view_with_gaps_where_it_lies() {
    let trace = crate::support::stderr_of(&[("ACC_NOTIFY", "2")], || {
        let mut a = Managed::new(Array2::from_elem(SHAPE, -1));
        let mut want = a.clone().into_inner();
        for _ in 0..5 {
            number(a.slice_mut(s![1..29, 1..39]));
            let turned = a.slice_mut(s![3..9;-2, ..;3]);
            number(turned);
        }
        number(want.slice_mut(s![1..29, 1..39]));
        number(want.slice_mut(s![3..9;-2, ..;3]));
        assert_eq!(a, want);
    });
    let resident = trace.iter().flat_map(|it| it.lines()).count();
    assert!(resident <= 8, "{trace:?}");
}

#[test]
#[acc::offload]
fn a_row_or_a_column_moves_alone() {
    let (row, column) = (8 * SHAPE.1, 8 * SHAPE.0);
    moves(2 * BYTES, BYTES + row + column - 8, || {
        let (ones, mut a) = (Array2::ones(SHAPE), Array2::zeros(SHAPE));
        #[acc::data(copyin(ones), copy(a))]
        {
            add(ones.view(), a.view_mut());
            assert_eq!(a.row(4).sum() + a.index_axis(Axis(1), 7).sum(), 70);
            a.column_mut(9).fill(5);
            a.row_mut(0).fill(7);
            a.row_mut(1).assign(&ones.row(1));
            add(ones.view(), a.view_mut());
        }
        assert_eq!([a[[0, 9]], a[[1, 9]], a[[2, 9]], a[[2, 8]]], [8, 2, 6, 2]);
    });
}

#[test]
fn views_with_gaps_are_filled_and_assigned_on_the_device() {
    #[acc::offload]
    fn steps(on: bool) -> Array2<i64> {
        let mut a = Array2::from_shape_fn(SHAPE, |(j, i)| (100 * j + i) as i64);
        let mut old = a.clone();
        #[acc::data(copy(a), create(old), if(on))]
        for step in 0..3 {
            old.assign(&a);
            a.column_mut(step).fill(-1);
            a.column_mut(39).assign(&old.slice(s![step, ..30]));
            a.slice_mut(s![1..29, 4..9])
                .assign(&old.slice(s![2.., 7..12]));
            for mut row in a.outer_iter_mut().step_by(9) {
                row.slice_mut(s![20..;3]).fill(step as i64);
            }
        }
        a
    }
    moves(BYTES, BYTES, || assert_eq!(steps(true), steps(false)));
}
