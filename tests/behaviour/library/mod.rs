//! Every method that the manual lists gives in a kernel what it gives in plain Rust.
#![allow(
    clippy::all,
    reason = "the point is to call each method, needed or not"
)]

use acc_kernels::ir::library::{Owner, methods};
use std::fmt::Debug;

/// A test that evaluates an array expression for each input, in a kernel and on the host, and
/// compares the two arrays' elements with `$same`.
macro_rules! agrees {
    ($name:ident, $same:expr, for $input:pat in ($inputs:expr) { $($body:tt)* }) => {
        #[test]
        fn $name() {
            #[acc::offload]
            fn compare() {
                let inputs = $inputs;
                let want: Vec<_> = inputs.iter().map(|&$input| { $($body)* }).collect();
                let mut got = want.clone();
                got.iter_mut().for_each(|row| row.fill(Default::default()));
                #[acc::parallel_loop]
                for case in 0..inputs.len() {
                    let $input = inputs[case];
                    got[case] = { $($body)* };
                }
                for ((input, got), want) in inputs.iter().zip(got).zip(want) {
                    for (item, (got, want)) in got.into_iter().zip(want).enumerate() {
                        assert!($same(got, want), "item {item} for {input:?}: {got:?}, not {want:?}");
                    }
                }
            }
            crate::support::launches_without_warning(compare);
        }
    };
}

mod arrays;
#[cfg(feature = "num-complex")]
mod complex;
mod floats;
#[cfg(feature = "glam")]
mod glam;
mod integers;
mod iterators;
#[cfg(feature = "nalgebra")]
mod nalgebra;
mod random;
mod slices;
mod values;
mod wrappers;

fn equal<T: PartialEq>(got: T, want: T) -> bool {
    got == want
}

fn same_bits(got: f64, want: f64) -> bool {
    got.to_bits() == want.to_bits() || got.is_nan() && want.is_nan()
}

fn close(got: f64, want: f64) -> bool {
    same_bits(got, want) || (got - want).abs() <= 1e-13 * want.abs()
}

/// Whether the two print alike, which tells all floats apart but the NaNs.
#[allow(dead_code, reason = "only some features need it")]
fn alike<T: Debug>(got: T, want: T) -> bool {
    format!("{got:?}") == format!("{want:?}")
}

/// Whether the numbers that the two print differ only as two libraries' `f32` functions may.
#[allow(dead_code, reason = "only some features need it")]
fn nearly_alike<T: Debug>(got: T, want: T) -> bool {
    let [got, want] = [got, want].map(|value| {
        let text = format!("{value:?}");
        let words = text.split([' ', ',', '(', ')', '[', ']']);
        let numbers = words.filter_map(|word| word.parse().ok());
        numbers.collect::<Vec<f64>>()
    });
    let is_near = |(&got, &want): (&f64, &f64)| {
        same_bits(got, want) || (got - want).abs() <= 1e-5 * want.abs().max(1.0)
    };
    !want.is_empty() && got.len() == want.len() && got.iter().zip(&want).all(is_near)
}

/// `count` arrays of numbers: awkward ones first, then seeded ones that round in every operation.
#[allow(dead_code, reason = "only some features need it")]
fn samples<const N: usize>(count: usize) -> Vec<[f64; N]> {
    let mut rng = fastrand::Rng::with_seed(7);
    let awkward = [0.0, -0.0, 1.0, -0.5, 2.5, -0.25];
    let mut number = |case| match case {
        0 => 0.0,
        1..8 => awkward[rng.usize(..awkward.len())],
        _ => 6.0 * rng.f64() - 3.0,
    };
    let sample = |case| std::array::from_fn(|_| number(case));
    (0..count).map(sample).collect()
}

fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| (a, b)))
        .collect()
}

/// Each owner, with its title in the manual and the source of its tests.
const OWNERS: [(Owner, &str, &str); 11] = [
    (Owner::Any, "Any value", include_str!("values.rs")),
    (Owner::Number, "Numbers", include_str!("values.rs")),
    (Owner::Integer, "Integers", include_str!("integers.rs")),
    (Owner::Float, "Floats", include_str!("floats.rs")),
    (
        Owner::StdFloat,
        "`f32` and `f64` alone",
        include_str!("floats.rs"),
    ),
    (Owner::NumTraits, "`num_traits`", include_str!("floats.rs")),
    (
        Owner::Character,
        "`bool`, `char`, `u8` and `Ordering`",
        include_str!("values.rs"),
    ),
    (
        Owner::Optional,
        "`Option` and `Result`",
        concat!(
            include_str!("values.rs"),
            include_str!("../types/enums.rs"),
            include_str!("../types/lists.rs")
        ),
    ),
    (
        Owner::Slice,
        "Slices, arrays and ranges",
        include_str!("slices.rs"),
    ),
    (Owner::Iterator, "Iterators", include_str!("iterators.rs")),
    (Owner::Ndarray, "`ndarray`", include_str!("arrays.rs")),
];

/// Each crate that has stand-ins of its own types, likewise.
const CRATES: [(&str, &str); 3] = [
    ("num_complex", include_str!("complex.rs")),
    ("glam", include_str!("glam.rs")),
    ("nalgebra", include_str!("nalgebra.rs")),
];

/// Whether a stand-in of this name is reached by an operator or a field, or by another method.
fn is_syntax(name: &str) -> bool {
    const NAMES: &str = "add sub mul div rem neg not bitand bitor bitxor shl shr eq index \
        zero one default";
    name.starts_with('.') || name.ends_with("_assign") || NAMES.split(' ').any(|it| it == name)
}

/// A row of the manual, and the tests of the names in it.
struct Listed {
    title: String,
    names: Vec<&'static str>,
    tests: &'static str,
}

fn listed() -> Vec<Listed> {
    let of_std = OWNERS.into_iter().map(|(owner, title, tests)| {
        let own = methods().filter(|method| method.in_kernels && method.owner == owner);
        let mut names: Vec<_> = own.map(|method| method.name).collect();
        names.sort_unstable();
        names.dedup();
        let title = title.to_owned();
        Listed {
            title,
            names,
            tests,
        }
    });
    let of_crates = CRATES.into_iter().filter_map(|(library, tests)| {
        let all = acc::__private::libraries::stand_ins().iter();
        let own = all.filter(|it| it.is_public && it.library == library);
        let names = own.flat_map(|it| &it.names).map(String::as_str);
        let mut names: Vec<_> = names.filter(|name| !is_syntax(name)).collect();
        names.sort_unstable();
        names.dedup();
        (!names.is_empty()).then(|| Listed {
            title: format!("`{library}`"),
            names,
            tests,
        })
    });
    of_std.chain(of_crates).collect()
}

#[test]
fn every_listed_name_is_called_by_a_test() {
    for Listed {
        title,
        names,
        tests,
    } in listed()
    {
        let is_called = |name: &str| {
            let forms =
                [".", "::"].map(|before| ["(", "::<"].map(|after| [before, name, after].concat()));
            forms.as_flattened().iter().any(|form| tests.contains(form))
        };
        let untested: Vec<_> = names.iter().filter(|name| !is_called(name)).collect();
        assert!(untested.is_empty(), "{title}: {untested:?}");
    }
}

#[test]
fn the_manual_lists_exactly_those_names() {
    let manual = include_str!("../../../docs/libraries.md");
    let rows = listed()
        .into_iter()
        .map(|Listed { title, names, .. }| format!("| {title} | `{}` |", names.join("` `")));
    let lacking: Vec<_> = rows
        .filter(|row| !manual.lines().any(|line| line == row))
        .collect();
    assert!(
        lacking.is_empty(),
        "the manual lacks:\n{}",
        lacking.join("\n")
    );
}
