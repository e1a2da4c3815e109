//! The methods and functions of std, `num-traits`, `num-complex` and `ndarray` that kernels may
//! call, by name.

/// The names that one sort of value offers.
#[derive(Clone, Copy, Debug)]
pub struct Group {
    /// The sort of value, as the manual heads it.
    pub title: &'static str,
    names: &'static str,
}

impl Group {
    /// The names of its methods and functions.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.names.split_ascii_whitespace()
    }

    fn has(self, name: &str) -> bool {
        self.names().any(|known| known == name)
    }
}

const ANY_VALUE: Group = Group {
    title: "Any value",
    names: "clone eq ne lt le gt ge cmp partial_cmp min max clamp swap replace take drop \
        add sub mul div rem neg not default size_of",
};

const CONVERSIONS: Group = Group {
    title: "Conversions",
    names: "from into try_from try_into from_bits to_bits from_le_bytes from_be_bytes \
        from_ne_bytes to_le_bytes to_be_bytes to_ne_bytes cast_signed cast_unsigned",
};

const INTEGERS: Group = Group {
    title: "Integers",
    names: "abs unsigned_abs abs_diff signum is_positive is_negative pow isqrt ilog ilog2 ilog10 \
        div_euclid rem_euclid div_ceil next_multiple_of is_multiple_of midpoint is_power_of_two \
        next_power_of_two count_ones count_zeros leading_zeros leading_ones trailing_zeros \
        trailing_ones rotate_left rotate_right reverse_bits swap_bytes to_be to_le \
        wrapping_add wrapping_sub wrapping_mul wrapping_div wrapping_rem wrapping_neg \
        wrapping_abs wrapping_shl wrapping_shr wrapping_pow wrapping_add_signed \
        wrapping_div_euclid wrapping_rem_euclid \
        checked_add checked_sub checked_mul checked_div checked_rem checked_neg checked_abs \
        checked_shl checked_shr checked_pow checked_add_signed checked_div_euclid \
        checked_rem_euclid checked_ilog2 \
        overflowing_add overflowing_sub overflowing_mul overflowing_div overflowing_rem \
        overflowing_neg overflowing_abs overflowing_shl overflowing_shr overflowing_pow \
        overflowing_add_signed \
        saturating_add saturating_sub saturating_mul saturating_div saturating_neg \
        saturating_abs saturating_pow saturating_add_signed",
};

const FLOATS: Group = Group {
    title: "Floats",
    names: "abs signum copysign floor ceil round trunc fract recip sqrt cbrt hypot mul_add powi \
        powf exp exp2 exp_m1 ln ln_1p log log2 log10 sin cos tan sin_cos asin acos atan atan2 \
        sinh cosh tanh asinh acosh atanh to_degrees to_radians min max clamp is_nan is_finite \
        is_infinite is_normal is_subnormal is_sign_positive is_sign_negative",
};

const STD_FLOATS: Group = Group {
    title: "`f32` and `f64` alone",
    names: "round_ties_even div_euclid rem_euclid midpoint total_cmp next_up next_down",
};

const NUM_TRAITS: Group = Group {
    title: "`num_traits`",
    names: "is_zero is_one to_f32 to_f64 to_i32 to_i64 to_isize to_u32 to_u64 to_usize",
};

const NUM_TRAITS_FUNCTIONS: Group = Group {
    title: "`num_traits` functions",
    names: "from_f32 from_f64 from_i32 from_i64 from_u32 from_u64 from_usize as_",
};

const CONSTANTS: Group = Group {
    title: "Constant functions",
    names: "default size_of align_of zero one neg_zero nan infinity neg_infinity epsilon \
        min_value max_value min_positive_value PI TAU E",
};

const CHARACTERS: Group = Group {
    title: "`bool`, `char`, `u8` and `Ordering`",
    names: "then then_some is_ascii is_ascii_digit is_ascii_hexdigit is_ascii_alphabetic \
        is_ascii_alphanumeric is_ascii_lowercase is_ascii_uppercase is_ascii_whitespace \
        is_ascii_punctuation is_ascii_graphic is_ascii_control to_ascii_lowercase \
        to_ascii_uppercase eq_ignore_ascii_case to_digit is_digit from_u32 \
        is_eq is_ne is_lt is_le is_gt is_ge reverse then_with",
};

const OPTIONS: Group = Group {
    title: "`Option`, and the `Result` of a conversion",
    names: "is_some is_none is_some_and is_none_or is_ok is_err ok unwrap expect unwrap_or \
        unwrap_or_else unwrap_or_default map map_or map_or_else and and_then or or_else xor \
        filter zip flatten copied cloned as_ref as_mut take replace insert get_or_insert \
        get_or_insert_with",
};

const SLICES: Group = Group {
    title: "Slices, arrays and ranges",
    names: "len is_empty get get_mut first first_mut last last_mut split_at split_at_mut \
        split_first split_first_mut split_last split_last_mut as_slice as_mut_slice iter \
        iter_mut into_iter chunks chunks_mut chunks_exact chunks_exact_mut rchunks windows \
        contains starts_with ends_with is_sorted binary_search partition_point swap fill \
        fill_with copy_from_slice clone_from_slice copy_within swap_with_slice reverse \
        rotate_left rotate_right sort sort_by sort_by_key sort_unstable sort_unstable_by \
        sort_unstable_by_key to_vec map from_fn as_flattened as_flattened_mut start end",
};

const ITERATORS: Group = Group {
    title: "Iterators",
    names: "rev step_by skip take zip enumerate copied cloned map filter filter_map flat_map \
        flatten chain take_while skip_while map_while scan inspect cycle by_ref \
        next next_back nth last count len sum product fold rfold reduce for_each any all find \
        rfind find_map position rposition min max min_by max_by min_by_key max_by_key \
        once repeat repeat_n successors",
};

const COMPLEX: Group = Group {
    title: "`Complex`",
    names: "new i cis from_polar to_polar conj norm norm_sqr l1_norm arg scale unscale inv finv \
        exp ln sqrt powi powu powf powc sin cos tan sinh cosh tanh is_nan is_finite is_infinite",
};

const NDARRAY: Group = Group {
    title: "`ndarray`",
    names: "dim shape nrows ncols ndim len is_empty get get_mut row row_mut column column_mut t \
        view view_mut iter iter_mut indexed_iter indexed_iter_mut rows rows_mut columns \
        columns_mut outer_iter outer_iter_mut fill assign swap sum dot",
};

/// Everything that kernels may call.
pub const GROUPS: [Group; 14] = [
    ANY_VALUE,
    CONVERSIONS,
    INTEGERS,
    FLOATS,
    STD_FLOATS,
    NUM_TRAITS,
    NUM_TRAITS_FUNCTIONS,
    CONSTANTS,
    CHARACTERS,
    OPTIONS,
    SLICES,
    ITERATORS,
    COMPLEX,
    NDARRAY,
];

/// Whether some library type has a method or function of this name that kernels may call.
pub fn is_supported(name: &str) -> bool {
    GROUPS.iter().any(|group| group.has(name))
}

/// Whether `num_traits::Float` or one of its supertraits has a method of this name.
pub fn is_float_method(name: &str) -> bool {
    FLOATS.has(name) || NUM_TRAITS.has(name)
}

/// Whether a call's type cannot be told from its arguments, as with `sum` or `from`.
pub fn needs_result_type(name: &str) -> bool {
    NUM_TRAITS_FUNCTIONS.has(name)
        || matches!(
            name,
            "sum"
                | "product"
                | "into"
                | "try_into"
                | "from"
                | "try_from"
                | "from_fn"
                | "from_bits"
                | "from_le_bytes"
                | "from_be_bytes"
                | "from_ne_bytes"
        )
}

/// Whether a call of this name with no arguments is a constant, as `T::zero()` is.
pub fn is_constant_function(name: &str) -> bool {
    CONSTANTS.has(name) || name == "i"
}

/// Whether a library method of this name may change its receiver, or lend it out to be changed.
pub fn changes_receiver(name: &str) -> bool {
    name.ends_with("_mut")
        || name.starts_with("sort")
        || name.starts_with("get_or_insert")
        || matches!(
            name,
            "as_mut_slice"
                | "swap"
                | "fill"
                | "fill_with"
                | "assign"
                | "copy_from_slice"
                | "clone_from_slice"
                | "copy_within"
                | "swap_with_slice"
                | "reverse"
                | "rotate_left"
                | "rotate_right"
                | "take"
                | "replace"
                | "insert"
        )
}

/// How many parameters the closure has that the method takes as its argument number `argument`.
pub fn closure_arity(name: &str, argument: usize) -> Option<usize> {
    match (name, argument) {
        (
            "unwrap_or_else" | "or_else" | "get_or_insert_with" | "map_or_else" | "fill_with"
            | "then_with",
            0,
        ) => Some(0),
        (
            "map"
            | "filter"
            | "filter_map"
            | "flat_map"
            | "take_while"
            | "skip_while"
            | "map_while"
            | "inspect"
            | "for_each"
            | "any"
            | "all"
            | "find"
            | "rfind"
            | "find_map"
            | "position"
            | "rposition"
            | "min_by_key"
            | "max_by_key"
            | "and_then"
            | "is_some_and"
            | "is_none_or"
            | "sort_by_key"
            | "sort_unstable_by_key"
            | "partition_point"
            | "from_fn",
            0,
        )
        | ("map_or" | "map_or_else" | "successors", 1) => Some(1),
        ("reduce" | "min_by" | "max_by" | "sort_by" | "sort_unstable_by", 0)
        | ("fold" | "rfold" | "scan", 1) => Some(2),
        _ => None,
    }
}

/// What to write instead of a well-known method that kernels may not call, such as `push`.
pub fn advice(name: &str) -> Option<&'static str> {
    Some(match name {
        "push" | "pop" | "extend" | "extend_from_slice" | "resize" | "truncate" | "clear"
        | "remove" | "swap_remove" | "retain" | "drain" | "append" | "dedup" | "with_capacity" => {
            "size the `Vec` before the loop and assign its elements"
        }
        "collect" | "unzip" | "partition" | "concat" => {
            "fill a `vec![x; n]` or an array in a `for` loop, or use `array::from_fn`"
        }
        "to_string" | "parse" | "chars" | "bytes" => {
            "kernels have no strings: work on the bytes, as a `&[u8]` made before the loop"
        }
        "peekable" | "peek" | "try_fold" | "try_for_each" => "write a `for` or `while` loop",
        "get_unchecked" | "get_unchecked_mut" => {
            "index with `[]`: acc removes the checks that it can prove"
        }
        "par_iter" | "par_iter_mut" | "into_par_iter" => {
            "write a `for` loop under `#[acc::for_loop]`"
        }
        "lock" | "fetch_add" | "fetch_sub" | "fetch_max" | "fetch_min" | "borrow_mut" => {
            "update a plain variable under `#[acc::atomic]`, or use a `reduction`"
        }
        "slice" | "slice_mut" | "index_axis" | "index_axis_mut" | "len_of" => {
            "take the view before the loop, or use `row`, `column` and `dim`"
        }
        "axis_iter" | "axis_iter_mut" => {
            "use `outer_iter`, `rows` or `columns`, or their `_mut` forms"
        }
        "mapv" | "mean" => "write it with `iter`, as in `a.iter().zip(b).map(..).sum()`",
        _ => return None,
    })
}

/// The library types that have an inherent method or function of some name.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names are the types'")]
pub struct Owners {
    pub floats: bool,
    /// With `bool`, `char` and `Ordering`.
    pub integers: bool,
    /// With arrays and `Vec`.
    pub slices: bool,
    pub options: bool,
    pub complex: bool,
    pub ndarray: bool,
}

/// The types on which `name` is the library's, whatever traits the user has.
pub fn owners(name: &str) -> Owners {
    let converts = CONVERSIONS.has(name) && !is_std_trait_method(name);
    Owners {
        floats: FLOATS.has(name) || STD_FLOATS.has(name) || converts,
        integers: INTEGERS.has(name) || CHARACTERS.has(name) || converts,
        slices: SLICES.has(name),
        options: OPTIONS.has(name),
        complex: COMPLEX.has(name),
        ndarray: NDARRAY.has(name),
    }
}

/// Whether a trait of std that any type may implement has this method, and no user's trait would.
pub fn is_std_trait_method(name: &str) -> bool {
    const NAMES: &str = "clone eq ne lt le gt ge cmp partial_cmp add sub mul div rem neg not \
        from into try_from try_into as_";
    NAMES.split_ascii_whitespace().any(|known| known == name)
}

/// The library trait, other than `Float`, from which a type parameter may have this method.
pub fn providing_trait(name: &str) -> Option<&'static str> {
    Some(match name {
        "min" | "max" | "clamp" => "Ord",
        "abs" | "signum" | "is_positive" | "is_negative" => "Signed",
        "is_zero" => "Zero",
        "is_one" => "One",
        _ if NUM_TRAITS.has(name) => "ToPrimitive",
        _ if INTEGERS.has(name) => "PrimInt",
        _ => return None,
    })
}

/// Whether the library has a function of this name that belongs to no type.
pub fn is_free_function(name: &str) -> bool {
    const NAMES: &str =
        "swap replace take drop min max from_fn once repeat repeat_n successors zip";
    NAMES.split_ascii_whitespace().any(|known| known == name)
}
