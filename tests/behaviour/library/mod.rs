//! Every method that the manual lists gives in a kernel what it gives in plain Rust.
#![allow(
    clippy::all,
    reason = "the point is to call each method, needed or not"
)]

use acc_kernels::ir::library::{Owner, methods};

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
mod integers;
mod iterators;
mod slices;
mod values;

fn equal<T: PartialEq>(got: T, want: T) -> bool {
    got == want
}

fn same_bits(got: f64, want: f64) -> bool {
    got.to_bits() == want.to_bits() || got.is_nan() && want.is_nan()
}

fn close(got: f64, want: f64) -> bool {
    same_bits(got, want) || (got - want).abs() <= 1e-13 * want.abs()
}

fn pairs<T: Copy>(values: &[T]) -> Vec<(T, T)> {
    values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| (a, b)))
        .collect()
}

/// Each owner, with its title in the manual and the source of its tests.
const OWNERS: [(Owner, &str, &str); 12] = [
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
    (Owner::Optional, "`Option`", include_str!("values.rs")),
    (
        Owner::Slice,
        "Slices, arrays and ranges",
        include_str!("slices.rs"),
    ),
    (Owner::Iterator, "Iterators", include_str!("iterators.rs")),
    (Owner::Complex, "`Complex`", include_str!("complex.rs")),
    (Owner::Ndarray, "`ndarray`", include_str!("arrays.rs")),
];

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
    of_std.collect()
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
