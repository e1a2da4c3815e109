//! Stand-ins: what the methods and operators of other crates do in a kernel.
//!
//! To add a crate, describe its types in `acc-runtime/src/libraries`, and write its functions
//! here. A stand-in does the real function's operations in the real order, so that it gives the
//! same bits, and `tests/behaviour/library` compares the two.
//!
//! A `stand_ins!` block is kernel Rust that rustc does not type, with these rules:
//!
//! - `use glam::*;` says whose types the block names.
//! - A parameter's type is a pattern: a foreign record, `Number`, `Slice`, `Tuple`, `Ndarray`,
//!   `Any`, or an `enum` that lists several. `<Float>`, `<Integer>`, `<Signed>` or `<f32>` narrows
//!   its numbers. The first function of a block that fits a call is taken; blocks must not overlap.
//! - A method's `self` fits only the types that really have it. On any other type that name is a
//!   trait's of the user.
//! - An argument arrives as a copy unless its pattern has `&`. A parameter named `result` is no
//!   argument, but a value of the type that the call gives.
//! - `1` is a `usize`. `1.0` and `x as Element` have the type of the first foreign argument's
//!   numbers, which may be integers.
//! - Only `pub` functions are open to kernels. `#[also(..)]` adds names, and `#[field]` makes one a
//!   field that the real type has through `Deref`.
//! - Short loops are unrolled, and `numbers`, `shaped`, `each`, `tabulate` and `part` take values
//!   of any size apart (`instantiate/library/shapes.rs` in `acc-kernels`).

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "glam")]
mod glam;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
mod sorts;
mod standard;
mod wrappers;

use acc_macros::stand_ins;

stand_ins! {
    /// `f` over the numbers of `values`, from the first on.
    fn combined(values: Any, f: Any) -> Number {
        let values = numbers(values);
        let mut result = values[0];
        for k in 1..values.len() { result = f(result, values[k]); }
        result
    }
    fn total(values: Any) -> Number { combined(values, |a, b| a + b) }
    fn all_of(values: Any, test: Any) -> bool { combined(each(values, test), |a, b| a & b) }
    fn any_of(values: Any, test: Any) -> bool { combined(each(values, test), |a, b| a | b) }

    /// By squaring, as `num_traits::pow` does.
    fn power(mut base: Any, mut exponent: u32, one: Any) -> Any {
        if exponent == 0u32 { return one; }
        while exponent & 1u32 == 0u32 { base = base * base; exponent >>= 1; }
        let mut product = base;
        while exponent > 1u32 {
            exponent >>= 1;
            base = base * base;
            if exponent & 1u32 == 1u32 { product = product * base; }
        }
        product
    }
}
