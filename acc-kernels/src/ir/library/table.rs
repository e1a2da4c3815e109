//! The table of the library's methods and functions.
//!
//! A name may have a signature: `fold(_,2)` takes a closure of two parameters as its second
//! argument, and the type of `sum->?` cannot be told from its arguments.

use super::Effect::{Changes, Reads, Shape};
use super::Owner::*;
use super::Role::*;
use super::{Effect, Owner, Role};

/// Names that have one owner and do the same kind of thing.
pub(super) struct Row(pub Owner, pub Effect, pub Role, pub &'static str);

/// What kernels may call.
#[rustfmt::skip]
pub(super) const IN_KERNELS: &[Row] = &[
    Row(Any, Reads, OfStdTrait, "clone eq ne lt le gt ge cmp partial_cmp add sub mul div rem neg not
        bitand bitor bitxor from->? into->? try_from->? try_into->?"),
    Row(Any, Changes, OfStdTrait, "add_assign sub_assign mul_assign div_assign"),
    Row(Any, Reads, Other, "min max clamp"),
    Row(Any, Reads, Constant, "default size_of align_of"),
    Row(Any, Reads, Free, "swap replace take drop min max black_box identity->?"),

    Row(Number, Reads, Other, "from_bits->? to_bits from_le_bytes->? from_be_bytes->?
        from_ne_bytes->? to_le_bytes to_be_bytes to_ne_bytes cast_signed cast_unsigned"),

    Row(Integer, Reads, Other, "abs unsigned_abs abs_diff signum is_positive is_negative pow isqrt
        ilog ilog2 ilog10 div_euclid rem_euclid div_ceil next_multiple_of is_multiple_of midpoint
        is_power_of_two next_power_of_two count_ones count_zeros leading_zeros leading_ones
        trailing_zeros trailing_ones rotate_left rotate_right reverse_bits swap_bytes to_be to_le
        wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem wrapping_neg
        wrapping_abs wrapping_shl wrapping_shr wrapping_pow wrapping_add_signed
        wrapping_div_euclid wrapping_rem_euclid
        checked_add checked_sub checked_mul checked_div checked_rem checked_neg checked_abs
        checked_shl checked_shr checked_pow checked_add_signed checked_div_euclid
        checked_rem_euclid checked_ilog2
        overflowing_add overflowing_sub overflowing_mul overflowing_div overflowing_rem
        overflowing_neg overflowing_abs overflowing_shl overflowing_shr overflowing_pow
        overflowing_add_signed
        saturating_add saturating_sub saturating_mul saturating_div saturating_neg
        saturating_abs saturating_pow saturating_add_signed
        checked_isqrt checked_ilog10 checked_next_power_of_two unbounded_shl unbounded_shr
        wrapping_add_unsigned wrapping_sub_unsigned carrying_add borrowing_sub from_be from_le"),

    Row(Float, Reads, Other, "abs signum copysign floor ceil round trunc fract recip sqrt cbrt hypot
        mul_add powi powf exp exp2 exp_m1 ln ln_1p log log2 log10 sin cos tan sin_cos asin acos atan
        atan2 sinh cosh tanh asinh acosh atanh to_degrees to_radians min max clamp is_nan is_finite
        is_infinite is_normal is_subnormal is_sign_positive is_sign_negative"),
    Row(StdFloat, Reads, Other, "round_ties_even div_euclid rem_euclid midpoint total_cmp next_up
        next_down"),

    Row(NumTraits, Reads, Other, "is_zero is_one to_f32 to_f64 to_i32 to_i64 to_isize to_u32 to_u64
        to_usize to_i8 to_i16 to_u8 to_u16 from_i8->? from_i16->? from_isize->? from_u8->?
        from_u16->? from_f32->? from_f64->? from_i32->? from_i64->? from_u32->? from_u64->?
        from_usize->?"),
    Row(NumTraits, Reads, OfStdTrait, "as_->?"),
    Row(NumTraits, Reads, Constant, "zero one neg_zero nan infinity neg_infinity epsilon min_value
        max_value min_positive_value PI TAU E FRAC_PI_2 FRAC_PI_4 FRAC_1_PI FRAC_1_SQRT_2 SQRT_2
        LN_2 LN_10 FRAC_PI_3 FRAC_PI_6 FRAC_PI_8 FRAC_2_PI FRAC_2_SQRT_PI LOG2_E LOG10_E"),
    Row(NumTraits, Reads, Free, "cast->? clamp"),

    Row(Character, Reads, Other, "then then_some is_ascii is_ascii_digit is_ascii_hexdigit
        is_ascii_alphabetic is_ascii_alphanumeric is_ascii_lowercase is_ascii_uppercase
        is_ascii_whitespace is_ascii_punctuation is_ascii_graphic is_ascii_control
        to_ascii_lowercase to_ascii_uppercase eq_ignore_ascii_case to_digit is_digit from_u32->?
        is_eq is_ne is_lt is_le is_gt is_ge reverse then_with(0)"),

    Row(Optional, Reads, Other, "is_some is_none is_some_and(1) is_none_or(1) is_ok is_err ok unwrap
        expect unwrap_or unwrap_or_else(0) unwrap_or_default map(1) map_or(_,1) map_or_else(0,1) and
        and_then(1) or or_else(0) xor filter(1) zip flatten copied cloned as_ref as_deref ok_or
        ok_or_else(0) err is_ok_and(1) is_err_and(1) unwrap_err map_err(1)"),
    Row(Optional, Changes, Other, "as_mut as_deref_mut take replace insert get_or_insert get_or_insert_with(0)"),

    Row(Slice, Shape, Other, "len is_empty"),
    Row(Slice, Reads, View, "get first last split_at split_at_checked split_first split_last as_slice
        as_flattened each_ref"),
    Row(Slice, Changes, View, "get_mut first_mut last_mut split_at_mut split_first_mut
        split_last_mut as_mut_slice as_flattened_mut as_mut each_mut"),
    Row(Slice, Reads, Source, "iter into_iter chunks chunks_exact rchunks windows"),
    Row(Slice, Changes, Source, "iter_mut chunks_mut chunks_exact_mut"),
    Row(Slice, Reads, Other, "as_ref contains starts_with ends_with is_sorted is_sorted_by(2) binary_search
        binary_search_by(1) binary_search_by_key(_,1)
        partition_point(1) to_vec to_owned map(1) start end"),
    Row(Slice, Changes, Other, "swap fill fill_with(0) copy_from_slice clone_from_slice copy_within
        swap_with_slice reverse rotate_left rotate_right sort sort_by(2) sort_by_key(1)
        sort_unstable sort_unstable_by(2) sort_unstable_by_key(1) select_nth_unstable
        select_nth_unstable_by(_,2)"),
    Row(Slice, Reads, Free, "from_fn(1)->?"),

    Row(Iterator, Reads, Adaptor, "rev step_by skip take zip enumerate copied cloned into_iter"),
    Row(Iterator, Changes, Other, "next next_back nth nth_back"),
    Row(Iterator, Reads, Other, "map(1) filter(1) filter_map(1) flat_map(1) flatten chain
        take_while(1) skip_while(1) map_while(1) scan(_,2) inspect(1) cycle by_ref
        collect->? remainder into_remainder last count len sum->? product->? fold(_,2) rfold(_,2) reduce(2) for_each(1) any(1)
        all(1) find(1) rfind(1) find_map(1) position(1) rposition(1) min max min_by(2) max_by(2)
        min_by_key(1) max_by_key(1)"),
    Row(Iterator, Reads, Free, "once repeat->? repeat_n repeat_with(0) successors(_,1) zip"),

    Row(Foreign, Reads, Constant, "i pi two_pi frac_pi_2 frac_pi_4 e default_epsilon"),
    Row(Foreign, Reads, View, "fixed_rows->? fixed_view->?"),
    Row(Foreign, Reads, Source, "column_iter row_iter"),
    Row(Foreign, Changes, Source, "column_iter_mut row_iter_mut"),
    Row(Foreign, Reads, Free, "vec2->? vec3->? vec3a->? vec4->? dvec2->? dvec3->? dvec4->? ivec2->?
        ivec3->? ivec4->? uvec2->? uvec3->? uvec4->? center distance distance_squared convert->?"),

    Row(Ndarray, Shape, Other, "dim shape nrows ncols ndim len len_of is_empty is_square"),
    Row(Ndarray, Reads, View, "get first last row column index_axis slice diag t view"),
    Row(Ndarray, Changes, View, "get_mut row_mut column_mut index_axis_mut slice_mut diag_mut
        view_mut"),
    Row(Ndarray, Reads, Source, "iter indexed_iter rows columns lanes outer_iter axis_iter windows
        exact_chunks axis_chunks_iter"),
    Row(Ndarray, Changes, Source, "iter_mut indexed_iter_mut rows_mut columns_mut lanes_mut
        outer_iter_mut axis_iter_mut exact_chunks_mut axis_chunks_iter_mut"),
    Row(Ndarray, Reads, Other, "into_scalar sum dot mean fold(_,2) for_each(1) to_vec to_owned map(1) mapv(1)
        mapv_into(1) abs sqrt exp ln pow2 powi powf var std"),
    Row(Ndarray, Reads, Free, "arr1->?"),
    Row(Ndarray, Changes, Other, "fill assign swap scaled_add zip_mut_with(_,2) map_inplace(1)
        mapv_inplace(1)"),
];

/// What only host code may call on an array.
#[rustfmt::skip]
pub(super) const ON_THE_HOST: &[Row] = &[
    Row(Slice, Shape, Other, "capacity"),
    Row(Slice, Reads, View, "as_chunks"),
    Row(Slice, Reads, Source, "par_iter par_chunks par_chunks_exact par_windows"),
    Row(Slice, Changes, Source, "par_iter_mut par_chunks_mut par_chunks_exact_mut"),
    Row(Slice, Reads, Other, "concat repeat as_ptr"),
    Row(Slice, Changes, Resizes, "push pop extend extend_from_slice resize truncate clear remove
        swap_remove retain drain append dedup"),

    Row(Ndarray, Shape, Other, "raw_dim strides is_standard_layout"),
    Row(Ndarray, Reads, View, "as_slice as_slice_memory_order"),
    Row(Ndarray, Changes, View, "as_slice_mut as_slice_memory_order_mut"),
    Row(Ndarray, Reads, Other, "sum_axis product"),
];
