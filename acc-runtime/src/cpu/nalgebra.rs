//! nalgebra's matrices as the headers of loops on the CPU.

use super::sources::Each;
use super::{Elements, Header};
use nalgebra::{
    DMatrix, Dim, Dyn, IsContiguous, Matrix, RawStorageMut, U1, ViewStorage, ViewStorageMut,
};
use std::marker::PhantomData;

/// The elements of a matrix, in column-major order.
#[allow(missing_docs, reason = "each mirrors the matrix's method")]
pub trait Entries<T> {
    fn __acc_iter(&self) -> Each<T, &T>;
    fn __acc_iter_mut(&mut self) -> Each<T, &mut T>;
}

impl<T, R: Dim, C: Dim, S: RawStorageMut<T, R, C> + IsContiguous> Entries<T>
    for Matrix<T, R, C, S>
{
    #[inline]
    fn __acc_iter(&self) -> Each<T, &T> {
        self.as_slice().__acc_iter()
    }

    #[inline]
    fn __acc_iter_mut(&mut self) -> Each<T, &mut T> {
        self.as_mut_slice().__acc_iter_mut()
    }
}

/// The rows or the columns of a `DMatrix`, each as the view `V`.
pub struct Lines<T, V> {
    first: *mut T,
    shape: (usize, usize),
    item: PhantomData<V>,
}

type Column<S, T> = Matrix<T, Dyn, U1, S>;
type Row<S, T> = Matrix<T, U1, Dyn, S>;

impl<T, V> Lines<T, V> {
    fn new(matrix: &DMatrix<T>) -> Self {
        Self {
            first: matrix.as_ptr().cast_mut(),
            shape: matrix.shape(),
            item: PhantomData,
        }
    }
}

macro_rules! lines {
    ($($storage:ident),*) => {$(
        impl<'a, T> Header for Lines<T, Column<$storage<'a, T, Dyn, U1, U1, Dyn>, T>> {
            type Item = Column<$storage<'a, T, Dyn, U1, U1, Dyn>, T>;

            fn trips(&self) -> usize {
                self.shape.1
            }

            #[inline]
            unsafe fn item(&self, position: usize) -> Self::Item {
                let (rows, first) = (Dyn(self.shape.0), self.first.wrapping_add(position * self.shape.0));
                // SAFETY: the columns are disjoint, and were borrowed as the view needs.
                Matrix::from_data(unsafe { $storage::from_raw_parts(first, (rows, U1), (U1, rows)) })
            }
        }

        impl<'a, T> Header for Lines<T, Row<$storage<'a, T, U1, Dyn, U1, Dyn>, T>> {
            type Item = Row<$storage<'a, T, U1, Dyn, U1, Dyn>, T>;

            fn trips(&self) -> usize {
                self.shape.0
            }

            #[inline]
            unsafe fn item(&self, position: usize) -> Self::Item {
                let (shape, strides) = ((U1, Dyn(self.shape.1)), (U1, Dyn(self.shape.0)));
                let first = self.first.wrapping_add(position);
                // SAFETY: the rows are disjoint, and were borrowed as the view needs.
                Matrix::from_data(unsafe { $storage::from_raw_parts(first, shape, strides) })
            }
        }
    )*};
}

lines!(ViewStorage, ViewStorageMut);

/// Declares [`RowsAndColumns`] and implements it, from one list.
macro_rules! rows_and_columns {
    ($($name:ident($($receiver:tt)*) $this:ident -> $view:ty;)*) => {
        /// A matrix's iterators over its rows and columns.
        #[allow(missing_docs, reason = "each mirrors the matrix's method")]
        pub trait RowsAndColumns<T> {
            $(fn $name($($receiver)*) -> Lines<T, $view>;)*
        }

        impl<T> RowsAndColumns<T> for DMatrix<T> {
            $(fn $name($($receiver)*) -> Lines<T, $view> {
                Lines::new($this)
            })*
        }
    };
}

rows_and_columns! {
    __acc_column_iter(&self) self -> Column<ViewStorage<'_, T, Dyn, U1, U1, Dyn>, T>;
    __acc_column_iter_mut(&mut self) self -> Column<ViewStorageMut<'_, T, Dyn, U1, U1, Dyn>, T>;
    __acc_row_iter(&self) self -> Row<ViewStorage<'_, T, U1, Dyn, U1, Dyn>, T>;
    __acc_row_iter_mut(&mut self) self -> Row<ViewStorageMut<'_, T, U1, Dyn, U1, Dyn>, T>;
}
