//! The methods and functions of std, `num-traits`, `num-complex` and `ndarray` that kernels may
//! call, by name.

/// Whether some library type has a method or function of this name that kernels may call.
pub fn is_supported(name: &str) -> bool {
    name == "len"
}

/// Whether `num_traits::Float` or one of its supertraits has a method of this name.
pub fn is_float_method(name: &str) -> bool {
    name == "sqrt"
}

/// Whether a call's type cannot be told from its arguments, as with `sum` or `from`.
pub fn needs_result_type(name: &str) -> bool {
    matches!(
        name,
        "sum" | "product" | "into" | "try_into" | "from" | "try_from" | "from_fn" | "from_bits"
    )
}

/// Whether a call of this name with no arguments is a constant, as `T::zero()` is.
pub fn is_constant_function(name: &str) -> bool {
    matches!(name, "default" | "zero" | "one" | "size_of")
}

/// How many parameters the closure has that the method takes as its argument number `argument`.
pub fn closure_arity(name: &str, argument: usize) -> Option<usize> {
    match (name, argument) {
        ("map", 0) => Some(1),
        ("fold", 1) => Some(2),
        _ => None,
    }
}

/// What to write instead of a well-known method that kernels may not call, such as `push`.
pub fn advice(name: &str) -> Option<&'static str> {
    (name == "push").then_some("size the `Vec` before the loop and assign its elements")
}
