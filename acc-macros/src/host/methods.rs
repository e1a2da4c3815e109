//! What the methods of slices, `Vec`s and `ndarray` arrays do to the elements.

use super::emit::Access;
use syn::Ident;

const SHAPE: &str = "len is_empty capacity dim raw_dim shape ndim nrows ncols len_of strides \
    is_standard_layout is_square";

const READ: &str = "iter clone to_vec to_owned first last get contains starts_with ends_with \
    chunks chunks_exact rchunks as_chunks windows split_at split_first split_last binary_search \
    binary_search_by partition_point is_sorted concat repeat as_slice as_ref as_ptr as_flattened \
    eq ne par_iter par_chunks view slice t row column rows columns lanes diag index_axis \
    axis_iter outer_iter indexed_iter sum sum_axis mean product fold map mapv dot for_each \
    as_slice_memory_order";

/// Methods of numbers and rows that no struct of the user's is likely to have with `&mut self`.
const READ_ELEMENT: &str = "len iter clone to_vec to_string to_bits is_nan is_finite abs sqrt \
    powi powf exp ln sin cos total_cmp partial_cmp norm norm_sqr";

fn is_among(method: &Ident, names: &str) -> bool {
    names.split_whitespace().any(|name| method == name)
}

/// What `method` does to an array. One that is not listed may do anything.
pub fn on_array(method: &Ident) -> Access {
    if is_among(method, SHAPE) {
        Access::Shape
    } else {
        Access::of_borrow(!is_among(method, READ))
    }
}

/// What `method` does to one element of an array.
pub fn on_element(method: &Ident) -> Access {
    Access::of_borrow(!is_among(method, READ_ELEMENT))
}
