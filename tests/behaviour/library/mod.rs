//! Every method that the manual lists gives in a kernel what it gives in plain Rust.
#![allow(
    clippy::all,
    reason = "the point is to call each method, needed or not"
)]

use acc_kernels::ir::library::GROUPS;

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

/// The tests of the group with this title.
fn tests_of(title: &str) -> &'static str {
    match title {
        "Integers" => include_str!("integers.rs"),
        "Floats" | "`f32` and `f64` alone" | "Constant functions" => include_str!("floats.rs"),
        _ if title.contains("num_traits") => include_str!("floats.rs"),
        "Slices, arrays and ranges" => include_str!("slices.rs"),
        "Iterators" => include_str!("iterators.rs"),
        "`Complex`" => include_str!("complex.rs"),
        "`ndarray`" => include_str!("arrays.rs"),
        _ => include_str!("values.rs"),
    }
}

#[test]
fn every_listed_name_is_called_by_a_test() {
    for group in GROUPS {
        let tests = tests_of(group.title);
        let is_called = |name: &str| {
            let forms =
                [".", "::"].map(|before| ["(", "::<"].map(|after| [before, name, after].concat()));
            forms.as_flattened().iter().any(|form| tests.contains(form))
        };
        let untested: Vec<_> = group.names().filter(|name| !is_called(name)).collect();
        assert!(untested.is_empty(), "{}: {untested:?}", group.title);
    }
}

#[test]
fn the_manual_lists_exactly_those_names() {
    let manual = include_str!("../../../docs/kernel-rust.md");
    for group in GROUPS {
        let names: Vec<_> = group.names().map(|name| format!("`{name}`")).collect();
        let row = format!("| {} | {} |", group.title, names.join(" "));
        assert!(
            manual.lines().any(|line| line == row),
            "the manual lacks:\n{row}"
        );
    }
}
