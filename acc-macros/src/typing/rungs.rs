//! What the library's table says of a method's name, in the runtime's terms.

use acc_kernels::ir::library::{self, Effect, Owner};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;

/// The trait of `std::ops` that has the method `name`.
pub fn operator_trait(name: &str) -> Option<Ident> {
    const TRAITS: [&str; 10] = [
        "Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr",
    ];
    let (operation, suffix) = name
        .strip_suffix("_assign")
        .map_or((name, ""), |it| (it, "Assign"));
    let found = TRAITS.iter().find(|it| it.to_lowercase() == operation);
    let found = found.map(|it| format!("{it}{suffix}")).or_else(|| {
        let others = [
            ("neg", "Neg"),
            ("not", "Not"),
            ("index", "Index"),
            ("index_mut", "IndexMut"),
        ];
        Some(others.iter().find(|it| it.0 == name)?.1.to_owned())
    });
    found.map(|it| Ident::new(&it, Span::call_site()))
}

/// The traits of the library from which a type may have the method, by the names of their rungs.
fn bounds(name: &str) -> Vec<&'static str> {
    let mut bounds = Vec::new();
    let mut add = |has: bool, names: &[&'static str]| bounds.extend(names.iter().filter(|_| has));
    let (is_float, is_signed) = (
        library::has(Owner::Float, name),
        matches!(name, "abs" | "signum" | "is_positive" | "is_negative"),
    );
    add(is_float || is_signed, &["Field"]);
    add(is_signed, &["SignedFloat"]);
    add(is_float, &["Float", "Real", "FloatCore"]);
    add(is_signed, &["Signed"]);
    add(
        library::has(Owner::Integer, name) && !is_signed,
        &["PrimInt"],
    );
    add(
        name.starts_with("to_") && library::has(Owner::NumTraits, name),
        &["ToPrimitive"],
    );
    let steps = "next next_back nth nth_back find rfind find_map position rposition any all by_ref";
    add(steps.split(' ').any(|it| it == name), &["IteratorStep"]);
    add(
        library::has(Owner::Iterator, name) && !matches!(name, "into_iter" | "len"),
        &["Iterator"],
    );
    bounds.extend_from_slice(match name {
        "len" => &["ExactSize"],
        "is_zero" => &["Zero"],
        "is_one" => &["One"],
        "as_" => &["AsPrimitive"],
        "clone" => &["Clone"],
        "eq" | "ne" => &["PartialEq"],
        "lt" | "le" | "gt" | "ge" | "partial_cmp" => &["PartialOrd"],
        "cmp" => &["Cmp", "SliceOrd"],
        "min" | "max" | "clamp" => &["Ord"],
        "into" => &["Into"],
        "try_into" => &["TryFromSlice"],
        "as_ref" => &["AsRef"],
        "as_mut" => &["AsMut"],
        "into_iter" => &["IntoIterator", "IntoIteratorLater"],
        _ => &[],
    });
    bounds
}

/// The rungs that may apply to `name`, as nested pairs.
pub(super) fn ladder(name: &str) -> TokenStream {
    let is_listed = library::is_supported(name);
    let rung = |name: &str| {
        let name = format_ident!("{name}");
        quote!(method::rung::#name)
    };
    let bound = |name: &str| {
        let name = format_ident!("{name}");
        quote!(method::bound::#name)
    };
    let is_of_pointer = matches!(name, "as_ref" | "as_mut" | "clone");
    let mut rungs = Vec::from_iter(is_of_pointer.then(|| rung("OfPointer")));
    rungs.push(rung("First"));
    if is_listed || library::resizes(name) {
        let owners = classes(name).into_iter().map(|it| it.1);
        let modes: BTreeSet<_> = owners.filter(|&mode| mode != "OfNumber").collect();
        rungs.extend(modes.into_iter().map(|mode| {
            let mode = format_ident!("{mode}");
            quote!(method::rung::Inherent<method::#mode>)
        }));
    }
    if is_listed {
        rungs.extend(["Hidden", "Number"].map(rung));
    }
    rungs.extend(["ByValue", "Shared", "Unique"].map(|mode| {
        let mode = format_ident!("{mode}");
        quote!(method::rung::Marked<#mode>)
    }));
    rungs.extend(["MarkedReference", "Later"].map(rung));
    rungs.extend(is_listed.then(|| rung("OnSlice")));
    rungs.extend(["MarkedSlice", "Blanket"].map(rung));
    rungs.extend(match name {
        "into" => Some(bound("From")),
        "try_into" => Some(bound("TryFrom")),
        "sum" => Some(quote!(method::bound::Total<operation::Sum>)),
        "product" => Some(quote!(method::bound::Total<operation::Product>)),
        _ => None,
    });
    rungs.push(rung(foreign_rung(name)));
    // An integer that lacks such a method does not get it from `PrimInt`.
    rungs
        .extend((is_listed && (needs_sign(name) || needs_no_sign(name))).then(|| rung("Unlisted")));
    rungs.extend(bounds(name).into_iter().map(bound));
    if let Some(operator) = operator_trait(name) {
        let assigns = name.ends_with("_assign") || name == "index_mut";
        let rung = bound(if assigns { "Assignment" } else { "Operator" });
        rungs.push(quote!(#rung<operation::#operator>));
        rungs.push(quote!(method::bound::OperatorOfReference<operation::#operator>));
    }
    rungs.extend(["Beyond", "Anywhere", "Plain"].map(rung));
    rungs.extend((!is_listed).then(|| rung("Unlisted")));
    rungs.push(rung("Late"));
    rungs
        .iter()
        .rfold(quote!(()), |rest, rung| quote!((#rung, #rest)))
}

/// Whether only the signed integers have the method.
fn needs_sign(name: &str) -> bool {
    let others = "signum is_positive is_negative saturating_neg checked_isqrt";
    name.ends_with("abs") || name.ends_with("_unsigned") || others.split(' ').any(|it| it == name)
}

/// Whether only the unsigned ones have it.
fn needs_no_sign(name: &str) -> bool {
    let ends = "power_of_two multiple_of _signed div_ceil carrying_add borrowing_sub";
    ends.split(' ').any(|it| name.ends_with(it))
}

/// The sorts of type that have an inherent method `name`, each with the mode of its rivals. A
/// class must have it in every member, or a user's trait would pass for it, unless the mode says
/// that not all have.
fn classes(name: &str) -> Vec<(&'static str, &'static str)> {
    let has = |owners: &[Owner]| owners.iter().any(|&owner| library::has(owner, name));
    let among = |names: &str| names.split(' ').any(|it| it == name);
    let changes =
        |owner| library::named(name).any(|it| it.owner == owner && it.effect == Effect::Changes);
    let of_number = match name.contains("ascii") || name == "total_cmp" {
        true => "Shared",
        false => "OfNumber",
    };
    let (of_container, of_slice) = match changes(Owner::Slice) {
        true => ("Unique", "UniqueSlice"),
        false if name == "map" => ("ByValue", "SharedSlice"),
        false => ("Shared", "SharedSlice"),
    };
    let of_option = match name {
        _ if changes(Owner::Optional) => "Unique",
        "as_ref" | "as_deref" | "is_some" | "is_none" | "is_ok" | "is_err" => "Shared",
        _ => "ByValue",
    };
    let (of_ndarray, of_ndarray_ref) = (
        match name {
            // A test that may reach the method itself cannot be given a closure.
            _ if foreign_rung(name) != "Foreign" => "OfNdarray",
            "mapv_into" => "ByValue",
            _ => "OfSlice",
        },
        match changes(Owner::Ndarray) {
            true => "UniqueSlice",
            false => "SharedSlice",
        },
    );
    let is_of_floats = has(&[Owner::Float, Owner::StdFloat, Owner::Number]);
    let is_of_integers = has(&[Owner::Integer, Owner::Character, Owner::Number]);
    let is_of_wide = is_of_integers && !name.contains("ascii");
    let is_of_arrays = among("map as_slice as_mut_slice each_ref each_mut");
    let is_of_slices =
        has(&[Owner::Slice]) && !is_of_arrays && !among("start end into_iter as_ref as_mut");
    let is_of_vectors = among("len is_empty as_slice as_mut_slice") || library::resizes(name);
    let (is_of_options, is_of_ndarrays) = (has(&[Owner::Optional]), has(&[Owner::Ndarray]));
    let lacks_option = among("is_ok is_err ok err is_ok_and is_err_and unwrap_err map_err");
    let lacks_result = name.contains("some")
        || name.contains("none")
        || name.contains("insert")
        || among("xor filter zip ok_or ok_or_else take replace");
    let classes = [
        (is_of_floats, "Floats", of_number),
        (is_of_wide && !needs_no_sign(name), "Signed", of_number),
        (is_of_wide && !needs_sign(name), "Unsigned", of_number),
        (is_of_integers && !needs_sign(name), "Characters", of_number),
        (is_of_slices, "Slices", of_slice),
        (is_of_arrays, "Arrays", of_container),
        (is_of_vectors, "Vectors", of_container),
        (among("len is_empty"), "Strings", of_slice),
        (among("contains is_empty"), "Ranges", of_container),
        (
            among("contains is_empty start end"),
            "InclusiveRanges",
            of_container,
        ),
        (name == "contains", "OpenRanges", of_container),
        (is_of_options && !lacks_option, "Options", of_option),
        (is_of_options && !lacks_result, "Results", of_option),
        (
            is_of_ndarrays && !among("mapv_into into_scalar"),
            "NdarrayRefs",
            of_ndarray_ref,
        ),
        (is_of_ndarrays, "Ndarrays", of_ndarray),
    ];
    let found = classes.into_iter().filter(|it| it.0);
    found.map(|(_, class, mode)| (class, mode)).collect()
}

/// An `impl` of the runtime's `Has` for each of the [`classes`].
pub(super) fn owners(name: &str) -> TokenStream {
    let impls = classes(name).into_iter().map(|(class, mode)| {
        let (class, mode) = (format_ident!("{class}"), format_ident!("{mode}"));
        quote!(impl method::Has<classes::#class> for Name { type Mode = method::#mode; })
    });
    impls.collect()
}

/// The traits of its elements that a container's or an iterator's method `name` uses.
pub(super) fn needs(name: &str) -> &'static [&'static str] {
    match name {
        "clone" | "cloned" | "fill" | "to_vec" | "to_owned" | "clone_from_slice" | "assign"
        | "resize" | "extend_from_slice" => &["Clone"],
        "contains" | "starts_with" | "ends_with" => &["PartialEq"],
        "is_sorted" => &["PartialOrd"],
        "min" | "max" | "sort" | "sort_unstable" | "select_nth_unstable" | "binary_search" => {
            &["Ord"]
        }
        _ => &[],
    }
}

/// The trait that gives a number the method `name`, if no prelude brings it in.
pub(super) fn import(name: &str) -> Option<TokenStream> {
    let of_num_traits = match name {
        "is_zero" => quote!(Zero),
        "is_one" => quote!(One),
        "as_" => quote!(AsPrimitive),
        _ if name.starts_with("to_") && library::has(Owner::NumTraits, name) => quote!(ToPrimitive),
        _ => {
            let operator = operator_trait(name).filter(|_| library::is_supported(name))?;
            return Some(quote!(::core::ops::#operator));
        }
    };
    Some(quote!(::acc::__private::typing::num_traits::#of_num_traits))
}

/// A library's own trait would be taken for a rival, and the result of `cast` has no type in a test.
fn foreign_rung(name: &str) -> &'static str {
    let is_swizzle = name.chars().all(|letter| "xyzw".contains(letter));
    let of_trait = [Owner::Any, Owner::NumTraits]
        .into_iter()
        .any(|it| library::has(it, name));
    let takes_closure = (0..2).any(|at| library::closure_arity(name, at).is_some());
    match is_swizzle
        || of_trait
        || takes_closure
        || matches!(name, "as_ref" | "into_iter" | "shl" | "shr")
    {
        true => "Foreign",
        false => "InherentForeign",
    }
}
