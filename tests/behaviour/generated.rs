//! Code that `macro_rules!` has made, or that `cfg` chooses, means what it does without directives.

use crate::support::launches_without_warning;

macro_rules! with_fragments {
    ($i:ident, $sum:expr, $negative:expr, $range:expr, $ends:pat, $slice:ty) => {
        #[acc::routine]
        fn in_routine($i: i32) -> i32 {
            $sum * 3 - $sum + $negative.pow(2)
        }

        #[acc::offload]
        fn in_function(a: $slice) -> i32 {
            #[acc::parallel_loop]
            for $i in $range.rev() {
                assert!($sum * 2 == 2 * $i + 2);
                a[$i as usize] = $sum * in_routine($i) + i32::from(matches!($i, $ends));
            }
            let $i = 5;
            $sum * 2
        }
    };
}

with_fragments!(i, i + 1, -i, 0..4, 0 | 3, &mut [i32]);

#[test]
fn a_fragment_keeps_its_precedence() {
    launches_without_warning(|| {
        let mut a = [0; 4];
        assert_eq!(in_function(&mut a), 12);
        assert_eq!(a, [3, 10, 30, 69]);
    });
}

#[derive(Clone, Copy, acc::DeviceType)]
struct Pair {
    low: i32,
    #[cfg(false)]
    high: i32,
}

#[acc::routine]
fn configured(#[cfg(false)] absent: u8, high: i32) -> i32 {
    let Pair {
        low,
        #[cfg(false)]
        high,
    } = Pair {
        low: 1,
        #[cfg(false)]
        high: 0,
    };
    #[cfg(not(test))]
    let high = 100;
    #[cfg(test)]
    {
        low + high
    }
    #[cfg(not(test))]
    {
        -1
    }
}

#[cfg_attr(test, acc::offload)]
fn fill(a: &mut [i32]) {
    #[cfg_attr(test, acc::data(copy(a)))]
    {
        #[cfg(false)]
        let a = 0;
        #[cfg_attr(test, acc::parallel_loop, allow(unused_labels))]
        #[cfg_attr(not(test), acc::serial)]
        for i in 0..a.len() {
            #[cfg(false)]
            println!("{i}");
            a[i] = match i {
                #[cfg(false)]
                0 => 50,
                #[cfg(test)]
                1 => 60,
                _ => configured(i as i32),
            };
        }
        a[2] *= 10;
    }
}

#[test]
fn cfg_chooses_code_and_directives() {
    launches_without_warning(|| {
        let mut a = [0; 3];
        fill(&mut a);
        assert_eq!(a, [1, 60, 30]);
    });
}
