//! Enums whose variants hold values, and `Result`.

use crate::support::launches_without_warning;
use std::fmt::Debug;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, acc::DeviceType)]
enum Side {
    Left = 1,
    Right,
}

/// Its tag hides in one of two flags.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, acc::DeviceType)]
enum Flags {
    Both {
        first: bool,
        second: bool,
        count: u8,
    },
    Neither,
    Count(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, acc::DeviceType)]
enum Nested {
    Inner(Flags, f32),
    Outer(Side),
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
#[repr(i16)]
enum Numbered {
    Wide(f64) = -7,
    Narrow([i8; 3]) = 300,
    Empty = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
enum Few<T> {
    One(T),
    Two(T, T),
    Nothing,
}

/// Moves each value through registers to the place of the next.
#[acc::offload]
fn rotates<T: acc::DeviceType + Debug + PartialEq>(values: &[T]) {
    let mut rotated = values.to_vec();
    #[acc::parallel_loop]
    for k in 0..values.len() {
        rotated[k] = values[(k + 1) % values.len()];
    }
    rotated.rotate_right(1);
    assert_eq!(rotated, values);
}

fn flags() -> Vec<Flags> {
    let both = |bits: u8| Flags::Both {
        first: bits & 1 > 0,
        second: bits & 2 > 0,
        count: bits,
    };
    (0..4)
        .map(both)
        .chain([Flags::Neither, Flags::Count(2), Flags::Count(200)])
        .collect()
}

fn nested() -> Vec<Nested> {
    let others = [
        Nested::Outer(Side::Left),
        Nested::Outer(Side::Right),
        Nested::Nothing,
    ];
    flags()
        .into_iter()
        .map(|it| Nested::Inner(it, 1.5))
        .chain(others)
        .collect()
}

#[test]
fn every_layout_is_found() {
    launches_without_warning(|| {
        rotates(&[
            (Numbered::Wide(0.5), Few::One('x'), None, Ok(Side::Right)),
            (
                Numbered::Narrow([1, -2, 3]),
                Few::Two('y', 'z'),
                Some((true, None)),
                Err(()),
            ),
            (
                Numbered::Empty,
                Few::One('\0'),
                Some((false, Some(false))),
                Ok(Side::Left),
            ),
        ]);
        let some = nested()
            .into_iter()
            .map(|it| Some(Few::Two(Nested::Nothing, it)));
        rotates(&Vec::from_iter(
            some.chain([None, Some(Few::One(Nested::Nothing))]),
        ));
    });
}

const LAST: Nested = Nested::Inner(Flags::Count(200), 1.5);

#[acc::routine]
fn advance(value: &mut Nested) {
    use Nested::*;
    match value {
        Inner(
            Flags::Both {
                first: true,
                second,
                ..
            },
            weight,
        ) => (*second, *weight) = (!*second, 2.0),
        Inner(inner @ Flags::Count(0..=9), _) => *inner = Flags::Neither,
        Inner(Flags::Neither, _) | Outer(Side::Left) => *value = Nothing,
        Nothing => *value = LAST,
        &mut LAST => *value = Outer(Side::Left),
        _ => {
            *value = Inner(
                Flags::Both {
                    first: false,
                    second: true,
                    count: 9,
                },
                0.0,
            )
        }
    }
}

#[test]
#[acc::offload]
fn variants_are_matched_changed_and_compared() {
    launches_without_warning(|| {
        let (old, pivot) = (nested(), Nested::Inner(Flags::Neither, 1.5));
        let (mut new, mut orders) = (old.clone(), vec![(None, false); old.len()]);
        #[acc::parallel_loop]
        for k in 0..old.len() {
            advance(&mut new[k]);
            orders[k] = (new[k].partial_cmp(&old[k]), old[k] == pivot);
        }
        for (k, mut expected) in old.iter().copied().enumerate() {
            advance(&mut expected);
            assert_eq!(
                (new[k], orders[k]),
                (expected, (expected.partial_cmp(&old[k]), old[k] == pivot))
            );
        }
    });
}

#[test]
#[acc::offload]
fn a_generic_enum_needs_no_annotations() {
    launches_without_warning(|| {
        let mut values = [Few::One(1), Few::Two(2, 3), Few::Nothing];
        #[acc::parallel_loop]
        for value in &mut values {
            *value = match *value {
                Few::Nothing => 4u8.checked_add(1).map_or(Few::Nothing, Few::One),
                Few::One(only) => Few::Two(only, only),
                Few::Two(..) => Few::Nothing,
            };
        }
        assert_eq!(values, [Few::Two(1, 1), Few::Nothing, Few::One(5)]);
    });
}

#[derive(acc::DeviceData)]
enum Source {
    Off,
    Flat(f64),
    Table { entries: Vec<f64> },
}

#[derive(acc::DeviceData)]
struct Choice<'a> {
    source: &'a Source,
}

#[acc::routine]
fn strongest(sources: &[Source], k: usize) -> f64 {
    let mut best = None;
    for source in sources.iter().take(k) {
        best = Some(Choice { source });
    }
    match best.map(|it| it.source) {
        Some(Source::Table { entries }) => entries[k % entries.len()],
        Some(&Source::Flat(level)) => level,
        Some(Source::Off) | None => 0.0,
    }
}

#[test]
#[acc::offload]
fn variants_own_arrays() {
    launches_without_warning(|| {
        let sources = vec![
            Source::Off,
            Source::Table {
                entries: vec![1.0, 2.0, 3.0],
            },
            Source::Flat(7.0),
        ];
        for (source, offset) in [(Source::Flat(10.0), 10.0), (Source::Off, 0.0)] {
            let mut levels = [0.0; 4];
            #[acc::parallel_loop]
            for k in 0..4 {
                levels[k] = match source {
                    Source::Flat(level) => level,
                    _ => 0.0,
                } + strongest(&sources, k);
            }
            assert_eq!(levels, [0.0, 0.0, 3.0, 7.0].map(|it| it + offset));
        }
    });
}

#[acc::routine]
impl From<Flags> for Nested {
    fn from(flags: Flags) -> Self {
        Self::Inner(flags, 0.25)
    }
}

#[acc::routine]
fn small(x: i32) -> Result<i32, Flags> {
    match u8::try_from(x) {
        Ok(byte @ 20..) => Err(Flags::Count(byte)),
        Ok(_) => Ok(x),
        Err(_) => Err(Flags::Neither),
    }
}

#[acc::routine]
fn doubled(x: i32) -> Result<i32, Nested> {
    let half = x.checked_div(x % 7).ok_or(Nested::Nothing)?;
    Ok(small(2 * small(x)?)? + half)
}

#[acc::routine]
fn described(x: i32) -> Result<usize, &'static str> {
    let position = [1, 5, 9]
        .binary_search(&x)
        .unwrap_or_else(|before| 10 * before);
    if position == 20 {
        Err("in between")
    } else {
        position.checked_sub(1).ok_or("first")
    }
}

#[acc::routine]
fn methods(x: i32) -> [i32; 15] {
    let code = |error| {
        if let Flags::Count(count) = error {
            i32::from(count)
        } else {
            -1
        }
    };
    let (mut result, other) = (small(x), small(30 - x));
    if let Ok(value) = result.as_mut() {
        *value += 1;
    }
    [
        i32::from(result.is_ok()) + 2 * i32::from(other.is_err()),
        i32::from(result.is_ok_and(|it| it > 3))
            + 2 * i32::from(result.is_err_and(|it| code(it) > 0)),
        result.ok().unwrap_or(-2) + result.err().map_or(0, code),
        result.unwrap_or(9) + other.unwrap_or_default(),
        result.map(|it| it * 3).unwrap_or_else(code),
        result.map_or_else(code, |it| it + 1),
        result
            .map_err(code)
            .or_else(|it| small(it - 20))
            .map_or(5, |it| it),
        result.and(other).or(small(4)).unwrap(),
        result.and_then(|it| small(2 * it)).unwrap_or(-3),
        result.as_ref().copied().unwrap_or(0),
        result.into_iter().sum(),
        (x > 2).then(|| vec![x; 2]).as_deref().map_or(0, |it| it[0]),
        result.and_then(|_| small(-1)).map_err(code).unwrap_err(),
        result
            .ok()
            .ok_or_else(|| code(Flags::Neither) - x)
            .unwrap_or_else(|it| it),
        described(x).map_or_else(|text| -(text.len() as i32), |it| it as i32),
    ]
}

#[test]
#[acc::offload]
fn results_are_made_passed_on_and_taken_apart() {
    launches_without_warning(|| {
        let mut outcomes = vec![(Ok(0), [0; 15]); 40];
        #[acc::parallel_loop]
        for (x, outcome) in (-5..).zip(&mut outcomes) {
            *outcome = (doubled(x), methods(x));
        }
        assert_eq!(
            outcomes,
            Vec::from_iter((-5..35).map(|x| (doubled(x), methods(x))))
        );
    });
}

#[derive(Clone, Copy, Debug, PartialEq, acc::DeviceType)]
enum Nearest {
    Nothing,
    At(u16, Option<Side>),
}

#[acc::routine]
fn nearer(a: Nearest, b: Nearest) -> Nearest {
    match (a, b) {
        (Nearest::At(x, _), Nearest::At(y, _)) if y < x => b,
        (Nearest::Nothing, _) => b,
        _ => a,
    }
}

#[test]
#[acc::offload]
fn enums_are_the_results_of_reductions() {
    launches_without_warning(|| {
        let (mut nearest, mut least, mut side) = (Nearest::Nothing, 99, Some(Side::Left));
        #[acc::parallel_loop(reduction(nearer: nearest), reduction(minloc: least))]
        for i in 0..3000u16 {
            let gap = i.abs_diff(1234);
            nearest = nearer(nearest, Nearest::At(gap, (gap == 0).then_some(Side::Right)));
            if gap < least {
                least = gap;
                side = (gap > 0).then_some(Side::Right);
            }
        }
        assert_eq!((nearest, side), (Nearest::At(0, Some(Side::Right)), None));
    });
}
