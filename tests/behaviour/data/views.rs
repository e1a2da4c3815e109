//! Resident `ndarray` arrays.

use super::moves;
use acc::Managed;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder};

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
